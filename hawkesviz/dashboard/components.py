"""The page's own small components. Each shows its texts as plain text, so users' words are safe in them."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, ClassVar

import panel as pn
import panel_material_ui as pmui
import param
from panel.custom import Child, Children

from hawkesviz.dashboard.internals import Component

STATIC = Path(__file__).parent / "static"

Action = Callable[[], None]


def asset(name: str) -> str:
    return (STATIC / name).read_text(encoding="utf-8")


class Status(Component):
    """A line with a job's progress and a button to cancel it or to go on, or with its error."""

    text = param.String()
    busy = param.Boolean()
    failed = param.Boolean()
    stopped = param.Boolean()
    fraction = param.Number()
    resume_label = param.String("Go on")

    _esm = asset("status.js")
    _stylesheets: ClassVar = [asset("status.css")]

    def __init__(
        self, on_cancel: Action | None = None, on_resume: Action | None = None, **params: Any
    ) -> None:
        super().__init__(sizing_mode="stretch_width", margin=0, **params)
        self.on_cancel, self.on_resume = on_cancel, on_resume

    def _handle_msg(self, button: str) -> None:
        if button == "cancel" and self.busy and self.on_cancel:
            self.on_cancel()
        elif button == "resume" and self.stopped and self.on_resume:
            self.on_resume()


class Card(Component):
    """A frame for a figure: a title, a line of live numbers, and a key to its marks."""

    body = Child()
    action = Child(doc="A small button beside the title.")
    title = param.String()
    note = param.String()
    tip = param.String(doc="How to read the figure; shown on the title's question mark.")
    key = param.List(doc="Entries of the legend: (mark, colour, text), where a mark is a character.")

    _esm = asset("internals.js") + asset("card.js")
    _stylesheets: ClassVar = [asset("card.css")]

    def __init__(self, body: Any, title: str = "", **params: Any) -> None:
        super().__init__(body=body, title=title, **{"sizing_mode": "stretch_width", "margin": 0, **params})


class Slider(Component):
    """A compact slider whose value can also be typed, on a linear or logarithmic scale."""

    value = param.Number(None)
    automatic = param.Number(doc="Shown while the value is None, that is, left to the program.")
    start = param.Number()
    end = param.Number()
    step = param.Number()
    log = param.Boolean()
    label = param.String()
    tip = param.String()
    disabled = param.Boolean()

    _debounce = 15  # milliseconds in which moves are merged; a newer request drops the older anyway
    _esm = asset("slider.js")
    _stylesheets: ClassVar = [asset("slider.css")]


class Choice(Component):
    """Radio buttons in a row, beside their label."""

    value = param.Parameter()
    options = param.List(doc="(text, value) of each.")
    label = param.String()
    tip = param.String()

    _debounce = 0
    _esm = asset("choice.js")
    _stylesheets: ClassVar = [asset("slider.css"), asset("choice.css")]


class Fold(Component):
    title = param.String()
    objects = Children()
    opened = param.Boolean(doc="Watch it to make the contents only when they are first looked at.")

    _esm = asset("fold.js")
    _stylesheets: ClassVar = [asset("fold.css")]


def slider(parameter: param.Number, log: bool = False) -> Slider:
    """A slider tied to a bounded parameter, named by its label and explained by its doc."""
    start, end = parameter.bounds
    whole = isinstance(parameter, param.Integer)
    widget = Slider(
        value=getattr(parameter.owner, parameter.name),
        start=start,
        end=end,
        step=parameter.step or (1 if whole else 0.01),
        log=log,
        label=parameter.label,
        tip=parameter.doc or "",
        sizing_mode="stretch_width",
        margin=0,
    )
    return _tied(widget, parameter, int if whole else float)


def choice(parameter: param.Selector, options: dict[str, Any] | None = None) -> Choice:
    """A row of buttons for a parameter with a few short options."""
    widget = Choice(
        value=getattr(parameter.owner, parameter.name),
        options=list((options or parameter.get_range()).items()),
        label=parameter.label,
        tip=parameter.doc or "",
        sizing_mode="stretch_width",
        margin=0,
    )
    return _tied(widget, parameter, lambda value: value)


def _tied(widget: Any, parameter: param.Parameter, convert: Callable[[Any], Any]) -> Any:
    settings, name = parameter.owner, parameter.name

    def moved(event: Any) -> None:
        if event.new != getattr(settings, name):
            setattr(settings, name, convert(event.new))

    widget.param.watch(moved, "value")
    settings.param.watch(lambda event: setattr(widget, "value", event.new), name)
    return widget


def control(parameter: param.Parameter, log: bool = False) -> Any:
    """The usual widget for a parameter of an instance, as in `control(settings.param.n_paths)`."""
    if isinstance(parameter, param.Number):
        return slider(parameter, log)
    options = {"sizing_mode": "stretch_width", "margin": (6, 0), "size": "small"}
    if isinstance(parameter, param.Event):
        return pmui.Button.from_param(parameter, variant="outlined", **options | {"margin": (3, 0)})
    if isinstance(parameter, param.Boolean):
        return pmui.Switch.from_param(parameter, **options)
    if isinstance(parameter, param.ListSelector):
        return pmui.MultiChoice.from_param(parameter, **options)
    return pmui.Select.from_param(parameter, **options)


def folded(title: str, *controls: Any) -> Fold:
    """Advanced controls, folded away under `title`."""
    return Fold(title=title, objects=list(controls), sizing_mode="stretch_width", margin=0)


def grid(*cards: Any, min_width: int = 300, most: int = 12) -> pn.Column:
    """Up to `most` cards side by side, none narrower than `min_width` pixels."""
    columns = f"repeat(auto-fit, minmax(max(min({min_width}px, 100%), 100% / {most + 1}), 1fr))"
    styles = {"grid-template-columns": columns}
    column = pn.Column(*cards, sizing_mode="stretch_width", styles=styles, stylesheets=[asset("grid.css")])

    def hide(event: Any) -> None:  # Our `display: grid` overrules Bokeh's way of hiding.
        column.styles = column.styles | {"display": "grid" if event.new else "none"}

    column.param.watch(hide, "visible")
    return column
