"""The dashboard: a toolbar over tabs, each built when it is first opened."""

from collections.abc import Mapping
from pkgutil import resolve_name
from typing import Any

import panel as pn
import panel_material_ui as pmui

from hawkesviz.dashboard import links
from hawkesviz.dashboard.components import Status
from hawkesviz.dashboard.tab import Tab
from hawkesviz.dashboard.toolbar import Toolbar
from hawkesviz.plots import theme

# The name in links: the title, and the Tab class within hawkesviz.dashboard.
TABS = {
    "simulation": ("Simulation", "simulation.tab:SimulationTab"),
    "curves": ("Curves", "curves:CurvesTab"),
}
THEME = {
    "palette": {"primary": {"main": theme.ACCENT}},
    "typography": {"button": {"textTransform": "none"}},
}


def tab_class(name: str) -> type[Tab]:
    if name not in TABS:
        raise ValueError(f"tab must be one of {', '.join(TABS)}, not {name!r}.")
    return resolve_name(f"hawkesviz.dashboard.{TABS[name][1]}")


class Explorer(pn.viewable.Viewer):
    """The dashboard, for a notebook cell or a Panel app. `settings` are those of the opening `tab`."""

    def __init__(self, tab: str = "simulation", **settings: Any) -> None:
        super().__init__()
        self.tabs: dict[str, Tab] = {}
        self.notice = Status(on_cancel=lambda: None, visible=False)
        self.body = pn.Column(self.notice, sizing_mode="stretch_width")
        titles = [(name, title) for name, (title, _) in TABS.items()]
        self.toolbar = Toolbar(lambda: self.current, tabs=titles, tab=tab)
        self._open(tab, settings)
        self.toolbar.param.watch(lambda event: self._open(event.new, {}), "tab")

    @classmethod
    def from_link(cls, texts: Mapping[str, str]) -> "Explorer":
        """From the fields of a link. Those that are not valid are named on the page, and the rest apply."""
        texts = {name: text for name, text in texts.items() if name not in ("v", "theme")}
        tab, ignored = texts.pop("tab", "simulation"), []
        if tab not in TABS:
            tab, ignored = "simulation", [f"tab={tab[:40]} (choose from {', '.join(TABS)})"]
        settings = tab_class(tab).Settings()
        ignored += links.apply(settings, texts)
        explorer = cls(tab, **links.changed(settings))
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

    def _open(self, name: str, values: dict[str, Any]) -> None:
        if name not in self.tabs:
            kind = tab_class(name)
            if unknown := values.keys() - set(kind.Settings.param):
                known = ", ".join(links.fields(kind.Settings()))
                raise ValueError(f"There is no setting {min(unknown)!r}. The settings are: {known}.")
            self.tabs[name] = tab = kind(kind.Settings(**values))
            tab.settings.param.watch(self._update_link, links.fields(tab.settings))
            self.body.append(tab.layout)
        for other, tab in self.tabs.items():
            tab.layout.visible = other == name
        self._update_link()

    def _update_link(self, *_: Any) -> None:
        tab = {} if self.toolbar.tab == "simulation" else {"tab": self.toolbar.tab}
        self.toolbar.query = links.query(tab | links.changed(self.settings))
        self.notice.visible = False

    def __panel__(self) -> Any:
        parts = self.toolbar, self.body
        return pmui.Paper(*parts, elevation=0, sizing_mode="stretch_width", margin=0, theme_config=THEME)
