"""Figures and tables with the words that explain them, and pages of them that open offline.

Every text here is plain text, and may hold users' words.
"""

import html
import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

from bokeh import __version__ as bokeh_version
from bokeh.core.json_encoder import serialize_json
from bokeh.core.serialization import Serializer
from bokeh.resources import Resources
from jinja2 import Template

from hawkesviz.evaluation.answers import Edge
from hawkesviz.plots import table
from hawkesviz.tables import atomic_file

Key = Sequence[tuple[str, Any, str]]  # mark, colour, meaning; several colours make a scale


@dataclass(frozen=True, repr=False)
class Exhibit:
    """A plot with its title, its key and a note on how to read it.

    It displays itself in a notebook. `figure` is the Bokeh figure, to restyle or to put in a layout.
    """

    title: str
    figure: Any = None
    note: str = ""
    tip: str = ""  # how to read it
    key: Key = ()
    shape: str = "chart"  # or square, wide or tall, from which a page gives the figure its size
    facts: Sequence[tuple[str, str]] = ()  # in place of a figure
    bar: Sequence[tuple[str, str, float]] = ()  # under the facts: the name, colour and share of each part
    table: dict[str, Any] | None = None  # in place of a figure; from `table_data`
    steering: str = ""  # what the pointer can do; added to the tip only where a server is there to answer
    at: Callable[..., Edge | int | None] | None = None  # what a click chooses, from its x and y or its row

    def __repr__(self) -> str:
        return f"<Exhibit: {self.title}>"

    def save(self, file: Any) -> None:
        """Write it as one HTML file that opens offline."""
        write(page([Chapter("", "", [self])]), file)

    def _repr_html_(self) -> str:
        return inline([Chapter("", "", [self])])


@dataclass(frozen=True)
class Chapter:
    question: str
    answer: str
    exhibits: Sequence[Exhibit] = ()
    notes: Sequence[str] = ()


@cache
def _template() -> Template:
    return Template(Path(__file__).with_name("report.html").read_text(encoding="utf-8"), autoescape=True)


def page(chapters: Sequence[Chapter], title: str = "", preface: Sequence[str] = ()) -> str:
    """The HTML of a whole page. With a `title`, it has a heading, the `preface` and a list of contents."""
    figures = {one.figure.id: one.figure for part in chapters for one in part.exhibits if one.figure}
    for figure in figures.values():
        for plot in [child for child, *_ in getattr(figure, "children", [])] or [figure]:
            plot.border_fill_alpha = 1  # A clear border keeps specks of an earlier layout.
            for renderer in plot.renderers:  # Nothing is selected or muted, and each glyph is slow to write.
                renderer.update(nonselection_glyph="auto", muted_glyph="auto")
    # A `Document` would walk through all models as it takes them in, and again as it lets them go.
    roots = Serializer(deferred=False).encode(list(figures.values()))
    content = serialize_json({"version": bokeh_version, "title": title, "roots": roots})
    bokeh = Resources("inline", components=["bokeh"], log_level="warn")
    return _template().render(
        title=title,
        preface=preface,
        chapters=chapters,
        figures=list(figures),
        content=content,
        table=table,
        bokeh=bokeh.js_raw,  # `render` would also link the scripts of every model that Panel has defined.
    )


def inline(chapters: Sequence[Chapter]) -> str:
    """For a notebook's cell. In a frame of its own, it needs no extension and can be saved."""
    return (
        '<div><iframe title="hawkesviz" style="width: 100%; height: 520px; border: 0; background: white" '
        f'srcdoc="{html.escape(page(chapters))}"></iframe></div>'
    )


def write(text: str, file: Any) -> None:
    with atomic_file(os.path.expanduser(file)) as stream:
        stream.write(text.encode(errors="replace"))
