"""What every tab has in common."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, ClassVar, NamedTuple

import panel as pn
import param

from hawkesviz.dashboard import links
from hawkesviz.dashboard.components import asset
from hawkesviz.dashboard.runner import Runner

PINNED = {
    "position": "sticky",
    "top": "0",
    "z-index": "30",
    "background": "var(--mui-palette-background-paper)",
}


class Settings(param.Parameterized):
    """A tab's settings. Param would take a name that it does not know as a new attribute, to no effect."""

    def __init__(self, **values: Any) -> None:
        for name in values:
            self._check(name)
        super().__init__(**values)

    def __setattr__(self, name: str, value: Any) -> None:
        if not name.startswith("_"):
            self._check(name)
        super().__setattr__(name, value)

    @classmethod
    def _check(cls, name: str) -> None:
        if name not in cls.param:
            raise ValueError(
                f"There is no setting {name!r}. The settings are: {', '.join(links.fields(cls))}."
            )


class Focus(NamedTuple):
    """The names of the only controls and panels that a lesson shows. No panels means all."""

    controls: Sequence[str]
    panels: Sequence[str]


class Tab(pn.viewable.Viewer):
    """Controls on the left; the runner's status and the results on the right.

    A subclass names its `Settings`, builds its figures once in `__init__`, and calls `arrange`.
    The settings arrive with the link's values already set, and the link follows them from then on.
    """

    Settings: ClassVar[type[Settings]] = Settings
    # Errors stay in view when the page is scrolled; this makes progress do so.
    pins_progress: ClassVar = False

    def __init__(self, settings: Any = None, focus: Focus | None = None) -> None:
        super().__init__()
        self.settings = self.Settings() if settings is None else settings
        self.focus = focus
        self.runner = Runner()
        self.runner.status.param.watch(self._pin, ["busy", "failed", "stopped"])

    def arrange(
        self, controls: Mapping[str, Any], results: Sequence[Any], sidebar: Sequence[Any] = ()
    ) -> None:
        """`controls` maps settings' names to widgets, for lessons. They are the `sidebar`, unless given."""
        if self.focus:
            sidebar = [controls[name] for name in self.focus.controls]
        elif not sidebar:
            sidebar = list(controls.values())
        self.sidebar = pn.Column(*sidebar, css_classes=["controls"])
        self.main = pn.Column(self.runner.status, *results, css_classes=["results"])
        self.layout = pn.Row(self.sidebar, self.main, sizing_mode="stretch_width", css_classes=["tab"])
        for part in self.sidebar, self.main, self.layout:
            part.stylesheets = [asset("tab.css")]

    def has_unlinked_work(self, is_open: bool) -> bool:
        """Whether the visitor has made something here that the link, which is of the open tab, lacks."""
        return False

    def results(self) -> dict[str, Any]:
        """The objects behind the figures, by name. Like code and downloads, never of earlier settings."""
        return {}

    def code(self) -> str:
        """Python that gives the numbers now shown."""
        raise ValueError("This view has no code to copy.")

    def downloads(self) -> dict[str, Callable[[], str | bytes]]:
        """File names, each with a function that makes the file. It is called in a thread."""
        return {}

    def _pin(self, *_: Any) -> None:
        status = self.runner.status
        pinned = status.failed or (self.pins_progress and (status.busy or status.stopped))
        status.styles = PINNED if pinned else {}

    def __panel__(self) -> pn.Row:
        return self.layout
