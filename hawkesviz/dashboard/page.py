"""The dashboard as a whole page, for a server."""

import panel as pn
import panel_material_ui as pmui
from panel.io.resources import LOCAL_DIST
from panel.util import edit_readonly

from hawkesviz.dashboard.explorer import THEME, Explorer


def page() -> pmui.Page:
    """One visitor's page, in the state that their link asks for."""
    # Panel sets this only as it writes the HTML. A session that is made anew for a late page would use a CDN.
    local = f"{pn.state.rel_path}/{LOCAL_DIST}" if pn.state.rel_path else LOCAL_DIST
    if pn.state.curdoc:
        pn.state.curdoc.template_variables["dist_url"] = local
    texts = {name: values[-1].decode(errors="replace") for name, values in pn.state.session_args.items()}
    explorer = Explorer.from_link(texts)
    explorer.toolbar.served = True
    bar = {"backgroundColor": "#16283f", "backgroundImage": "none", "boxShadow": "none", "color": "#fff"}
    height = {"minHeight": "48px", "@media (max-width: 750px)": {"minHeight": "84px"}}  # where the bar wraps
    whole = pmui.Page(
        title="hawkesviz",
        header=[explorer.toolbar],
        main=[explorer.body],
        busy_indicator=None,
        theme_config=THEME,
        sx={"& .MuiAppBar-root": bar, "& .MuiToolbar-root": height, "& header svg": {"color": "#fff"}},
    )
    explorer.toolbar.dark = whole.dark_theme
    whole.link(explorer.toolbar, dark_theme="dark")
    # It would follow the server's one busy flag: any visitor's move then walks every open page's models.
    with edit_readonly(whole):
        whole.busy = False
    return whole
