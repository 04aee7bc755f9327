"""The dashboard: a toolbar over tabs, each built when it is first opened."""

from collections.abc import Mapping
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

import panel as pn
import panel_material_ui as pmui

# Panel tells only one connected visitor of a component that is imported later, with its tab.
from hawkesviz.dashboard import libraries, links, notebook, upload, words  # noqa: F401
from hawkesviz.dashboard.components import Status
from hawkesviz.dashboard.lesson import LESSONS, Banner, Lesson, read_lessons
from hawkesviz.dashboard.tab import Focus, Tab
from hawkesviz.dashboard.toolbar import Toolbar
from hawkesviz.dashboard.your_data import widgets  # noqa: F401
from hawkesviz.plots import theme

# The name in links: the title, and the Tab class within hawkesviz.dashboard.
TABS = {
    "simulation": ("Simulation", "simulation.tab:SimulationTab"),
    "data": ("Your data", "your_data.tab:DataTab"),
    "study": ("Study", "study.tab:StudyTab"),
    "curves": ("Curves", "curves.tab:CurvesTab"),
}
LESSON = "lesson:"  # starts the name of a lesson's tab
BUTTON = {"textTransform": "none", "fontSize": "clamp(14px, 1.02vw, 20px) !important", "lineHeight": 1.5}
THEME = {
    mode: {"palette": {"primary": {"main": colour}}, "typography": {"button": BUTTON}}
    for mode, colour in {"light": theme.ACCENT, "dark": "#6aaaf2"}.items()
}
PAPER = {"elevation": 0, "sizing_mode": "stretch_width", "margin": 0, "theme_config": THEME}


def tab_class(name: str) -> type[Tab]:
    if name not in TABS:
        raise ValueError(f"tab must be one of {', '.join(TABS)}, not {name!r}.")
    if name != "simulation":  # which alone is built without them
        libraries.load()
    return resolve_name(f"hawkesviz.dashboard.{TABS[name][1]}")


def make_settings(tab: str, values: Mapping[str, Any]) -> Any:
    return tab_class(tab).Settings(**values)


def add_lessons(folder: Path | str) -> None:
    """Offer the lessons of `folder` too. A mistake in one is found now, and not in front of the class."""
    lessons = read_lessons(folder, LESSONS)
    if len(lessons) == len(LESSONS):
        raise ValueError(f"There is no .toml file in {folder}.")
    for name in lessons.keys() - LESSONS.keys():
        lesson = lessons[name]
        try:
            for step in lesson.steps.values():
                make_settings(lesson.tab, lesson.settings | step)
            _build_lesson(lesson, {}).runner.cancel()
        except KeyError as error:
            raise ValueError(f"The lesson {name} names {error}, which is no control or panel.") from None
        except (ValueError, TypeError) as error:
            raise ValueError(f"The lesson {name}: {error}") from None
    LESSONS.clear()
    LESSONS.update(lessons)


class Explorer(pn.viewable.Viewer):
    """The dashboard, for a notebook cell or a Panel app.

    Parameters
    ----------
    tab : "simulation", "data", "study" or "curves". It is "data" if `data` or `example` is given.
    lesson : the name of a lesson to open in place of a tab.
    settings : values for the controls of that tab. `data` is a DataFrame, `Paths` or the result of
        `analyse`, which the Your data tab then shows with no upload.

    Examples
    --------
    >>> from hawkesviz import scenario
    >>> explorer = Explorer(data=scenario(1, 4).simulate(30, end_time=5), method="lasso", view="edges")
    >>> explorer.results["fitted"].adjacency_.shape
    (4, 4)
    """

    def __init__(self, tab: str | None = None, lesson: str | None = None, **settings: Any) -> None:
        super().__init__()
        if tab is None:
            tab = "data" if {"data", "example"} & set(settings) else "simulation"
        if lesson is not None and lesson not in LESSONS:
            raise ValueError(f"lesson must be one of {', '.join(LESSONS)}, not {lesson!r}.")
        self.tabs: dict[str, Tab] = {}
        self.notice = Status(visible=False)
        self.body = pn.Column(self.notice, sizing_mode="stretch_width")
        self.toolbar = Toolbar(
            lambda: self.current,
            tabs=[(name, title) for name, (title, _) in TABS.items()],
            lessons=[(LESSON + name, one.title) for name, one in LESSONS.items()],
            tab=tab if lesson is None else LESSON + lesson,
        )
        self._cells = notebook.Cells(self.toolbar, self.body, **PAPER)
        self._open(self.toolbar.tab, settings)
        self.toolbar.param.watch(lambda event: self._open(event.new, {}), "tab")

    @classmethod
    def from_link(cls, texts: Mapping[str, str]) -> "Explorer":
        """From the fields of a link. Those that are not valid are named on the page, and the rest apply."""
        texts = {name: text for name, text in texts.items() if name not in ("v", "theme")}
        place, ignored = {"tab": "simulation"}, []
        for field, known in ("tab", TABS), ("lesson", LESSONS):
            if (name := texts.pop(field, "")) in known:
                place[field] = name
            elif name:
                ignored.append(f"{field}={name[:40]} (choose from {', '.join(known)})")
        lesson = LESSONS.get(place.get("lesson", ""))
        start = lesson.settings if lesson else {}
        settings = make_settings(lesson.tab if lesson else place["tab"], start)
        ignored += links.apply(settings, texts)
        explorer = cls(**place, **links.changed(settings, start))
        if ignored:
            text = f"Ignored in the link: {'; '.join(ignored)}."
            explorer.notice.param.update(text=text, failed=True, visible=True)
        return explorer

    @property
    def current(self) -> Tab:
        return self.tabs[self.toolbar.tab]

    @property
    def settings(self) -> Any:
        """The open tab's settings. Assigning to them moves the controls."""
        return self.current.settings

    @property
    def results(self) -> dict[str, Any]:
        """The open tab's results for its present settings and files, by name. It waits for them."""
        self.current.runner.wait()
        return self.current.results()

    def _open(self, name: str, values: dict[str, Any]) -> None:
        with pn.io.hold():
            if name not in self.tabs:
                tab = self._teach(name, values) if name.startswith(LESSON) else _build(name, values)
                tab.settings.param.watch(self._update_link, links.fields(tab.settings))
                # A lesson starts afresh each time, so none is kept.
                for old in [other for other in self.tabs if other.startswith(LESSON)]:
                    self.tabs.pop(old).runner.cancel()
                self.tabs[name] = tab
                self.body[:] = [self.notice, *(one.layout for one in self.tabs.values())]
            for other, tab in self.tabs.items():
                tab.layout.visible = other == name
            self._update_link()

    def _teach(self, name: str, values: dict[str, Any]) -> Tab:
        names = [key for key, _ in self.toolbar.lessons]
        lesson = LESSONS[name.removeprefix(LESSON)]
        following = dict(self.toolbar.lessons[names.index(name) + 1 :][:1])
        tab = _build_lesson(lesson, values)

        def clicked(step: Any) -> None:
            if step == "next":
                [self.toolbar.tab] = following
            else:
                tab.settings.param.update(steps[step])

        def mark(*_: Any) -> None:
            now = tab.settings.param.values()
            banner.active = next((index for index, step in enumerate(steps) if now | step == now), -1)

        steps = [lesson.step(index, tab.Settings.param.values()) for index in range(len(lesson.steps))]
        banner = Banner(lesson, clicked, following="".join(following.values()))
        tab.settings.param.watch(mark, links.fields(tab.settings))
        mark()
        tab.main.insert(0, banner)
        return tab

    def _update_link(self, *_: Any) -> None:
        name = self.toolbar.tab.removeprefix(LESSON)
        if name != self.toolbar.tab:
            values = {"lesson": name} | links.changed(self.settings, LESSONS[name].settings)
        else:
            values = ({} if name == "simulation" else {"tab": name}) | links.changed(self.settings)
        query, omitted = links.query(values)
        unlinked = any(tab.has_unlinked_work(tab is self.current) for tab in self.tabs.values())
        self.toolbar.param.update(query=query, omitted=omitted, unsaved=unlinked or bool(omitted))
        self.notice.visible = False

    def __panel__(self) -> Any:
        if loop := notebook.kernel_loop():
            notebook.load_panel()
            return self._cells.output(loop)
        return pmui.Paper(self.toolbar, self.body, **PAPER)


def _build(tab: str, values: Mapping[str, Any], focus: Focus | None = None) -> Tab:
    return tab_class(tab)(make_settings(tab, values), focus)


def _build_lesson(lesson: Lesson, values: Mapping[str, Any]) -> Tab:
    return _build(lesson.tab, {**lesson.settings, **values}, Focus(lesson.controls, lesson.panels))
