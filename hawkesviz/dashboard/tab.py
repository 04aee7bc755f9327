"""What every tab has in common."""

from collections.abc import Callable, Sequence
from typing import Any, ClassVar

import panel as pn
import param

from hawkesviz.dashboard.components import asset
from hawkesviz.dashboard.runner import Runner

PINNED = {"top": "0", "z-index": "30", "background": "var(--mui-palette-background-paper)"}


class Tab(pn.viewable.Viewer):
    """Controls on the left; the runner's status and the results on the right.

    A subclass names its `Settings`, builds its figures once in `__init__`, and calls `arrange`.
    The settings arrive with the link's values already set, and the link follows them from then on.
    """

    Settings: ClassVar[type[param.Parameterized]] = param.Parameterized
    pins_progress: ClassVar = (
        False  # Errors stay in view when the page is scrolled; this makes progress do so.
    )

    def __init__(self, settings: Any = None) -> None:
        super().__init__()
        self.settings = self.Settings() if settings is None else settings
        self.runner = Runner()
        self.runner.status.param.watch(self._pin, ["busy", "failed"])
        self.controls: dict[str, Any] = {}

    def arrange(self, controls: dict[str, Any], results: Sequence[Any], sidebar: Sequence[Any] = ()) -> None:
        """`controls` maps settings' names to widgets, for lessons. They are the `sidebar`, unless given."""
        self.controls = controls
        self.sidebar = pn.Column(*(sidebar or controls.values()), css_classes=["controls"])
        self.results = pn.Column(self.runner.status, *results, css_classes=["results"])
        self.layout = pn.Row(self.sidebar, self.results, sizing_mode="stretch_width", css_classes=["tab"])
        for part in self.sidebar, self.results, self.layout:
            part.stylesheets = [asset("tab.css")]

    def focus(self, controls: Sequence[str], panels: Sequence[str] = ()) -> None:
        """Show only what a lesson needs."""
        self.sidebar[:] = [self.controls[name] for name in controls]

    def code(self) -> str:
        """Python that gives the numbers now shown."""
        raise ValueError("This view has no code to copy.")

    def downloads(self) -> dict[str, Callable[[], str | bytes]]:
        """File names, each with a function that makes the file. It is called in a thread."""
        return {}

    def _pin(self, *_: Any) -> None:
        status = self.runner.status
        status.styles = (
            PINNED | {"position": "sticky"} if status.failed or (status.busy and self.pins_progress) else {}
        )

    def __panel__(self) -> pn.Row:
        return self.layout
