"""Draw the picture on the manual's first page from a simulation: python -m scripts.first_picture"""

from pathlib import Path

import numpy as np

import hawkesviz as hz
from hawkesviz.plots import theme

FILE = Path(__file__).parents[1] / "docs" / "images" / "words.svg"
INK, EXCITES, INHIBITS = "#30363d", theme.ACCENT, theme.MISSED
NAMES = ["a", "b", "c"]
WEIGHTS = np.array([[0, 0, 0], [0.8, 0, 0], [0, -0.4, 0]])
END_TIME, SEED = 10, 3
LEFT, RIGHT, ROWS = 150, 560, (110, 170, 230)  # where the path is, in pixels
NETWORK = 720  # where the network's nodes are


def tag(name, text="", **attributes):
    written = " ".join(f'{key.replace("_", "-")}="{value}"' for key, value in attributes.items())
    return f"<{name} {written}>{text}</{name}>"


def words(x, y, text, anchor="middle", colour=INK):
    return tag("text", text, x=x, y=y, text_anchor=anchor, fill=colour)


def line(x1, y1, x2, y2, colour=INK, width=1, **more):
    return tag("line", x1=x1, y1=y1, x2=x2, y2=y2, stroke=colour, stroke_width=width, **more)


def bold(text):
    return tag("tspan", text, font_weight="bold")


def paths():
    path, parents = hz.HawkesModel([0.7, 0.15, 0.8], WEIGHTS, decay=2).genealogy(END_TIME, SEED)
    x, y = (LEFT + (RIGHT - LEFT) * path.times / END_TIME).round(1), np.take(ROWS, path.kinds)
    yield words(300, 28, f"Each {bold('path')} is one recording of events")
    for shift in 20, 10, 0:
        sheet = {"width": 560, "height": 230, "rx": 10, "fill": "white", "stroke": theme.TRUTH}
        yield tag("rect", x=20 + shift, y=70 - shift, **sheet)
    for name, row in zip(NAMES, ROWS, strict=True):
        yield words(LEFT - 12, row + 5, f"{bold('component')} {name}", "end")
        yield line(LEFT, row, RIGHT, row, "#d0d4da")
    yield line(LEFT, 266, RIGHT, 266, marker_end="url(#arrow)")
    yield words((LEFT + RIGHT) / 2, 288, "time")
    for child in np.flatnonzero(parents >= 0):
        yield line(x[parents[child]], y[parents[child]], x[child], y[child], EXCITES, 1.5)
    for event, parent in enumerate(parents):
        fill = EXCITES if parent >= 0 else "white"
        yield tag("circle", cx=x[event], cy=y[event], r=5.5, fill=fill, stroke=INK)
    for left, fill, text in (130, "white", "an unprompted event"), (340, EXCITES, "a triggered event"):
        yield tag("circle", cx=left, cy=325, r=5.5, fill=fill, stroke=INK)
        yield words(left + 12, 330, text, "start")


def network():
    rows = 75, 185, 295
    yield words(800, 28, "The network that made them")
    for target, source in np.argwhere(WEIGHTS):
        weight, top, bottom = WEIGHTS[target, source], rows[source], rows[target]
        colour, verb = (EXCITES, "excites") if weight > 0 else (INHIBITS, "inhibits")
        yield line(NETWORK, top, NETWORK, bottom - 32, colour, 7 * abs(weight))
        yield tag("path", d=f"M{NETWORK - 9},{bottom - 36}h18l-9,14z", fill=colour)
        yield words(
            NETWORK + 22, top + 48, f"An {bold('edge')}: {NAMES[source]} {verb} {NAMES[target]}", "start"
        )
        size = f"{weight:g}".replace("-", "−")
        yield words(NETWORK + 22, top + 70, f"Its {bold('weight')} is {size}", "start")
    for name, row in zip(NAMES, rows, strict=True):
        yield tag("circle", cx=NETWORK, cy=row, r=21, fill="#eef1f5", stroke=INK)
        yield words(NETWORK, row + 5, name)


if __name__ == "__main__":
    head = tag("path", d="M0,0L10,5L0,10z", fill=INK)
    arrow = tag("marker", head, id="arrow", markerWidth=10, markerHeight=10, refX=9, refY=5)
    parts = [arrow, tag("rect", width=940, height=350, rx=10, fill="white"), *paths(), *network()]
    page = {"viewBox": "0 0 940 350", "font_family": "sans-serif", "font_size": 16}
    FILE.write_text(tag("svg", "\n".join(parts), xmlns="http://www.w3.org/2000/svg", **page) + "\n", "utf-8")
