"""Lessons: TOML files that set a tab's state, show only what matters, and ask a question."""

import tomllib
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, ClassVar

import param
from panel.custom import JSComponent

from hawkesviz.dashboard.components import asset

BUILT_IN = Path(__file__).parent / "lessons"


@dataclass(frozen=True)
class Lesson:
    title: str
    question: str
    answer: str
    controls: list[str]
    panels: list[str] = field(default_factory=list)  # all of them, if empty
    tab: str = "simulation"
    settings: dict[str, Any] = field(default_factory=dict)
    steps: dict[str, dict[str, Any]] = field(default_factory=dict)  # what to try, and the settings for it

    def step(self, index: int, defaults: dict[str, Any]) -> dict[str, Any]:
        """A step's settings. It undoes what the other steps set, so that their order does not matter."""
        start = defaults | self.settings
        touched = {name: start[name] for step in self.steps.values() for name in step}
        return touched | list(self.steps.values())[index]


def read_lessons(folder: Path | str) -> dict[str, Lesson]:
    """By file name, in order. A leading number, as in 03-kappa.toml, orders them and is not part of it."""
    lessons = {}
    for file in sorted(Path(folder).glob("*.toml")):
        number, _, rest = file.stem.partition("-")
        try:
            lesson = Lesson(**tomllib.loads(file.read_text(encoding="utf-8-sig")))
        except (TypeError, ValueError) as error:
            raise ValueError(f"{file.name} is not a lesson: {error}") from None
        lessons[rest if number.isdigit() and rest else file.stem] = lesson
    return lessons


LESSONS = read_lessons(BUILT_IN)


class Banner(JSComponent):
    """A lesson's words above the results, with a button for each thing to try."""

    title = param.String()
    question = param.String()
    answer = param.String()
    steps = param.List()
    active = param.Integer(-1, doc="The step whose settings are now in force, if any.")
    following = param.String(doc="The next lesson's title.")

    _esm = asset("banner.js")
    _stylesheets: ClassVar = [asset("banner.css")]

    def __init__(self, lesson: Lesson, on_click: Callable[[int | str], None], **params: Any) -> None:
        words = {"title": lesson.title, "question": lesson.question, "answer": lesson.answer}
        super().__init__(steps=list(lesson.steps), sizing_mode="stretch_width", margin=0, **words, **params)
        self._on_click = on_click

    def _handle_msg(self, step: int | str) -> None:
        self._on_click(step)
