"""Lessons: TOML files that set a tab's state, show only what matters, and ask a question."""

import math
import tomllib
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, ClassVar

import param

from hawkesviz.dashboard.components import asset
from hawkesviz.dashboard.internals import Component

BUILT_IN = Path(__file__).parent / "lessons"
REQUIRED = {"title": str, "question": str, "answer": str, "controls": list}
KEYS = REQUIRED | {"panels": list, "tab": str, "settings": dict, "steps": dict}
KINDS = {str: "a text in quotes", list: "a list, such as [...]", dict: "a table"}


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
    file: Path = field(kw_only=True)

    def step(self, index: int, defaults: dict[str, Any]) -> dict[str, Any]:
        """A step's settings. It undoes what the other steps set, so that their order does not matter."""
        start = defaults | self.settings
        touched = {name: start[name] for step in self.steps.values() for name in step}
        return touched | list(self.steps.values())[index]


def _split(file: Path) -> tuple[float, str]:
    """03-kappa.toml is the lesson kappa, in place 3. Those without a number come last."""
    number, _, rest = file.stem.partition("-")
    return (int(number), rest) if number.isdecimal() and rest else (math.inf, file.stem)


def _read(file: Path) -> Lesson:
    keys = tomllib.loads(file.read_text(encoding="utf-8-sig"))
    for key, value in keys.items():
        if key not in KEYS:
            raise ValueError(f"it has an unknown key, `{key}`. The keys are {', '.join(KEYS)}.")
        if not isinstance(value, KEYS[key]):
            raise ValueError(f"`{key}` must be {KINDS[KEYS[key]]}.")
    if missing := [key for key in REQUIRED if key not in keys]:
        raise ValueError(f"it lacks `{'` and `'.join(missing)}`, which must come before any [table].")
    for text, step in keys.get("steps", {}).items():
        if not isinstance(step, dict):
            raise ValueError(f"the step {text!r} must be a table of settings, such as {{seed = 1}}.")
    return Lesson(**keys, file=file)


def read_lessons(folder: Path | str, known: Mapping[str, Lesson]) -> dict[str, Lesson]:
    """Those of `folder` among the `known`, by name and in order."""
    lessons = dict(known)
    for file in sorted(Path(folder).glob("*.toml")):
        _, name = _split(file)
        if name in lessons:
            other = lessons[name].file
            whose = "a built-in lesson" if other.parent == BUILT_IN else other.name
            raise ValueError(f"{file.name} and {whose} would both open at ?lesson={name}. Rename the file.")
        try:
            lessons[name] = _read(file)
        except ValueError as error:
            raise ValueError(f"{file.name} is not a lesson: {error}") from None
    return {name: lessons[name] for name in sorted(lessons, key=lambda name: _split(lessons[name].file)[0])}


LESSONS = read_lessons(BUILT_IN, {})


class Banner(Component):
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
