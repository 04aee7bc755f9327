"""The dashboard as a whole page, for a server."""

import panel as pn
import panel_material_ui as pmui

from hawkesviz.dashboard.explorer import THEME, Explorer
from hawkesviz.dashboard.internals import ignore_other_visitors, keep_stylesheets_local, make_pages_cheap

# Material lays the bar over the page and reserves a fixed height for it. Ours wraps, so it goes in the flow.
LOOKS = {
    "flexDirection": "column",
    "height": "100dvh",
    "& header": {"position": "relative", "background": "#16283f", "boxShadow": "none", "color": "#fff"},
    "& header svg": {"color": "#fff"},
    "& header .MuiToolbar-root": {"minHeight": "48px"},
    "& main": {"width": "100%", "minHeight": 0, "margin": 0},
    "& main .MuiToolbar-root": {"display": "none"},
    "@media (max-width: 750px)": {
        "& header .MuiToolbar-root": {"padding": 0, "alignItems": "flex-end"},
        "& header .title": {"display": "none"},
        "& header .MuiIconButton-root": {"position": "absolute", "right": 0},
    },
}


def page() -> pmui.Page:
    """One visitor's page, in the state that their link asks for."""
    make_pages_cheap()
    keep_stylesheets_local()
    texts = {name: values[-1].decode(errors="replace") for name, values in pn.state.session_args.items()}
    explorer = Explorer.from_link(texts)
    explorer.toolbar.served = True
    whole = pmui.Page(
        title="hawkesviz",
        header=[explorer.toolbar],
        main=[explorer.body],
        busy_indicator=None,
        theme_config=THEME,
        sx=LOOKS,
    )
    explorer.toolbar.dark = whole.dark_theme
    whole.link(explorer.toolbar, dark_theme="dark")
    ignore_other_visitors(whole)
    return whole
