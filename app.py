"""The dashboard, for `panel serve app.py`."""

from hawkesviz.dashboard.page import page

page().servable()
