"""Every answer about a user's data, as one HTML file that opens offline."""

from dataclasses import replace
from itertools import combinations, islice
from pathlib import Path
from typing import Any

from bokeh.document import Document
from bokeh.embed import components
from bokeh.resources import Resources
from jinja2 import Template

from hawkesviz.evaluation import answers
from hawkesviz.evaluation.goodness import Goodness
from hawkesviz.evaluation.validation import Validation
from hawkesviz.events.paths import Paths
from hawkesviz.plots import chapters, table

TEMPLATE = Path(__file__).with_name("report.html")
PAIRS = 6  # of classes that are compared: all pairs of four classes


def report(
    paths: Paths,
    fitted: Any,
    validation: Validation | None = None,
    goodness: Goodness | None = None,
    title: str = "",
) -> str:
    """The HTML of a report on `fitted`, with the results of `cross_validate` and `goodness_of_fit` if given.

    It holds the events of the first path, for the raster, and no others.
    """
    found = answers.networks(fitted)
    paths = next(iter(found.values())).model.match(paths)
    first, *others = (chapters.networks(paths, fitted, name) for name in found)
    parts = [
        chapters.data(paths),
        first,
        *(
            replace(other, notes=[note for note in other.notes if note not in first.notes])
            for other in others
        ),
        chapters.edges(fitted),
        *(chapters.difference(fitted, *pair) for pair in islice(combinations(found, 2), PAIRS)),
        chapters.background(paths, fitted),
        *([] if goodness is None else [chapters.goodness(goodness)]),
        *([] if validation is None else [chapters.validation(validation)]),
    ]
    omitted = ["the goodness of fit"] if goodness is None else []
    if validation is None and hasattr(fitted, "classes_"):
        omitted.append("the cross-validated error")
    figures = {one.figure.id: one.figure for part in parts for one in part.exhibits if one.figure}
    document = Document()
    with document.models.freeze():  # Otherwise each new figure has Bokeh walk through all the others.
        for figure in figures.values():
            figure.border_fill_alpha = 1  # A clear border keeps specks of an earlier layout.
            document.add_root(figure)
    script, places = components(figures)
    bokeh = Resources("inline", components=["bokeh"], log_level="warn")
    return Template(TEMPLATE.read_text(encoding="utf-8"), autoescape=True).render(
        title=title,
        method=type(fitted).__name__,
        chapters=parts,
        omitted=omitted,
        places=places,
        table=table,
        bokeh=bokeh.js_raw,  # `render` would also link the scripts of every model that Panel has defined.
        script=script,
    )
