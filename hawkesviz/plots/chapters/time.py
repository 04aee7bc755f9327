"""When events happened, why, and what may come next."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import pandas as pd

from hawkesviz.evaluation.answers import spoken
from hawkesviz.evaluation.forecasts import Forecast
from hawkesviz.evaluation.timeline import MOST_EVENTS, Timeline, Window
from hawkesviz.events.clocks import SECONDS
from hawkesviz.model.recordings import joined
from hawkesviz.plots import diagnostics, theme
from hawkesviz.plots.exhibits import Chapter, Exhibit
from hawkesviz.plots.table import table_data
from hawkesviz.plots.timeline import COLOURS, Chronicle, Fan
from hawkesviz.wording import count

if TYPE_CHECKING:
    from hawkesviz.analysis import Analysis

CAUSES = "What set off each event?"
NEXT = "What comes next?"
CLOSER = " Zoom in for the fitted rate and single events."
SINGLE = {"1 day": "day", "1 h": "hour", "1 min": "minute", "1 s": "second", "1 time units": "time unit"}
LEAST_CHANCE = 0.005  # of a cause that is worth naming


def when(timeline: Timeline, path: int, time: float) -> str:
    """A moment in words: a date, or a time on a path."""
    paths = timeline.paths
    if timeline.dated:
        date = pd.Timestamp(timeline.to_axis(timeline.origins[path] + time), unit="ms")
        busy = paths.n_events > paths.end_times.sum() * SECONDS[paths.time_unit or "s"] / 60
        date = date.round("ms" if busy else "s")  # A second may hold several events if a minute does.
        return (
            date.isoformat(" ", "milliseconds")
            .removesuffix(".000")
            .removesuffix(":00")
            .removesuffix(" 00:00")
        )
    if timeline.unbroken:
        return f"{timeline.origins[path] + time:.7g} {paths.time_unit or ''}".strip()
    return f"{time:.5g} {paths.time_unit or ''}".strip() + f" on path {paths.ids[path]}"


def chronicle(plot: Chronicle, window: Window, component: int | None) -> Exhibit:
    plot.draw(window)
    paths = plot.timeline.paths
    key: list[tuple[str, Any, str]] = [("■", colour, part) for part, colour in COLOURS.items()]
    if not window.in_bins:
        title, note = "Fitted rate and events", f"{count(len(window.events), 'event')} in view."
        key += [("●", theme.ACCENT, "likely triggered"), ("○", theme.INK, "likely not")]
    else:
        width = spoken(window.width, paths.time_unit)
        title, note = "Events by likely cause", f"In bins of {width}.{CLOSER}"
        key.append(("few", theme.COUNTS[::4], "many events"))
    return Exhibit(
        title if component is None else f"{title}: {paths.components[component]}",
        plot.figure,
        note,
        "The upper figure splits the rate into events that came unprompted, "
        "with activity that many components share, and through an edge. The lower one has the events "
        "themselves, each joined to its likeliest parent.",
        key,
        "tall",
        steering="Scroll to zoom, and drag to move.",
    )


def still(plot: Chronicle, component: int | None = None) -> Exhibit:
    """For a page with no server behind it, on which a closer look shows nothing new."""
    exhibit = chronicle(plot, plot.timeline.window(*plot.shown, component), component)
    for figure in plot.rate, plot.events:
        figure.toolbar.active_scroll = figure.toolbar.active_drag = None
    return replace(exhibit, note=exhibit.note.removesuffix(CLOSER))


def whole(analysis: Analysis) -> Chapter:
    return Chapter(CAUSES, str(analysis.attribution), [still(Chronicle(analysis.timeline))])


class Family(NamedTuple):
    """An event, with its likely parents and all events of its cascade."""

    event: int
    parents: pd.DataFrame
    members: np.ndarray

    @classmethod
    def of(cls, timeline: Timeline, event: int) -> Family:
        attribution = timeline.attribution
        parents = attribution.parents_of(event, 3)
        parents = parents[parents["probability"] >= LEAST_CHANCE]
        return cls(event, parents, np.flatnonzero(attribution.roots == attribution.roots[event]))

    def draw(self, plot: Chronicle) -> None:
        members = self.members[:: 1 + len(self.members) // (2 * MOST_EVENTS)]
        plot.choose(
            self.event, members, self.parents.index.to_numpy(), self.parents["probability"].to_numpy()
        )


def _event(timeline: Timeline, event: int) -> str:
    paths = timeline.paths
    mark = "" if paths.marks is None else f" of {paths.mark_name} {paths.marks[event]:g}"
    name = f"“{paths.components[paths.kinds[event]]}”" if paths.n_components > 1 else "an event"
    return name + mark


def parents(timeline: Timeline, family: Family) -> Exhibit:
    attribution, event = timeline.attribution, family.event
    causes = []
    for parent, chance in family.parents["probability"].items():
        lag = spoken(abs(timeline.positions[event] - timeline.positions[parent]), timeline.paths.time_unit)
        causes.append((chance, f"{_event(timeline, parent)}, {lag} earlier"))
    causes += [
        (attribution.triggered[event] - family.parents["probability"].sum(), "any other earlier event"),
        (attribution.shared[event], "shared activity"),
        (attribution.unprompted[event], "none: it came unprompted"),
    ]
    return Exhibit(
        "Likely parents",
        note=f"Of {_event(timeline, event)} at {when(timeline, *timeline.moment(event))}.",
        facts=[(f"{chance:.0%}", text) for chance, text in causes if chance >= LEAST_CHANCE],
        tip="Each cause's chance is its share of the rate at the moment of the event.",
    )


def cascade(timeline: Timeline, family: Family) -> Exhibit:
    paths, members = timeline.paths, family.members
    root, counts = timeline.attribution.roots[family.event], np.bincount(paths.kinds[members])
    commonest = np.argsort(-counts, kind="stable")[: min(np.count_nonzero(counts), 4)]
    facts = [
        ("Root", f"{_event(timeline, root)} at {when(timeline, *timeline.moment(root))}"),
        ("Lasts", spoken(np.ptp(timeline.positions[members]), paths.time_unit)),
    ]
    if paths.n_components > 1:
        facts.append(
            ("Mostly", ", ".join(f"{paths.components[kind]} ({counts[kind]:,})" for kind in commonest))
        )
    return Exhibit(
        "Its cascade",
        note=f"{count(len(members), 'event')}, marked above."
        if len(members) > 1
        else "This event stands alone.",
        facts=facts if len(members) > 1 else facts[:1],
        tip="An event that was more likely triggered than not joins the cascade of its likeliest parent.",
    )


def fan(
    timeline: Timeline,
    found: Forecast,
    component: int | None,
    plain: Forecast | None = None,
    plot: Fan | None = None,
) -> Exhibit:
    """If `found` supposes an added event or a cut edge, `plain` is the forecast that does not."""
    plot, unit = plot or Fan(), timeline.paths.time_unit
    names = None if component is None else [timeline.paths.components[component]]
    wide, narrow = found.fan(names), found.fan(names, level=0.5)
    lines = {name: wide[name].to_numpy() for name in ("mean", "lower", "upper")}
    lines |= {f"{name} quartile": narrow[name].to_numpy() for name in ("lower", "upper")}
    lines["plain"] = np.full(len(wide), np.nan) if plain is None else plain.fan(names)["mean"].to_numpy()
    lags, kinds, known = timeline.followed(found.owners[0], found.origins[0], found.horizon)
    counted = [
        found.components.index(name)
        for name in names or found.components
        if names or name not in found.inputs
    ]
    lags = lags[np.isin(kinds, counted)]
    plot.draw(np.linspace(0, found.horizon, len(wide)), lines, lags, known, unit)
    mean, lower, upper = (lines[name][-1] for name in ("mean", "lower", "upper"))
    note = f"Expect {_mean(mean)} events (90% interval: {lower:,} to {upper:,})."
    key = [("━", theme.ACCENT, "mean"), ("█", f"{theme.ACCENT}55", "50% and 90%")]
    if plain is not None:
        note += f" Without the what-if, {_mean(lines['plain'][-1])}."
        key.append(("- -", theme.TRUTH, "no what-if"))
    if known:
        cut_short = " before the recording ended" if known < found.horizon * (1 - 1e-9) else ""
        note += f" In fact {len(lags):,} followed{cut_short}."
        key.append(("━", theme.CHOSEN, "what followed"))
    horizon = spoken(found.horizon, unit)
    return Exhibit(
        f"{names[0] + ': the' if names else 'The'} next {SINGLE.get(horizon, horizon)}, "
        f"from {when(timeline, found.owners[0], found.origins[0])}",
        plot.plot,
        note,
        f"The model drew {found.counts.shape[1]:,} futures from the events up to now. It was fitted to the "
        "whole recording; the check of the past against the future is the fair test.",
        key,
    )


def _mean(value: float) -> str:
    return f"{value:,.0f}" if value >= 10 else f"{value:.2g}"


def by_component(timeline: Timeline, found: Forecast) -> Exhibit:
    rows = found.to_frame()
    _, kinds, known = timeline.followed(found.owners[0], found.origins[0], found.horizon)
    table = rows[["component", "mean", "lower", "upper"]].assign(chance=rows["chance_of_1_or_more"])
    if known:
        table["followed"] = np.bincount(kinds, minlength=len(table))
    table = table[~table["component"].isin(found.inputs)].sort_values("mean", ascending=False, kind="stable")
    wait, first = np.median(found.next_times), ""
    if np.isfinite(wait):
        first = f" The first typically comes within {spoken(wait, timeline.paths.time_unit)}."
    return Exhibit(
        "By component",
        note=f"“Chance” is that of any event.{first}",
        table=table_data(table, {"mean": 1, "chance": 2}, visible=7),
        at=lambda row: int(table.index[row]),
    )


def outlook(analysis: Analysis) -> Chapter:
    timeline, found = analysis.timeline, analysis.forecast()
    answer = (
        f"A forecast from {when(timeline, found.owners[0], found.origins[0])}, given all events until then."
    )
    return Chapter(NEXT, answer, [fan(timeline, found, None), by_component(timeline, found)])


def background(analysis: Analysis, chosen: int | None = None) -> Chapter:
    paths, found = analysis.paths, {name: one.model for name, one in analysis.networks.items()}
    courses = [model.background for model in found.values() if model.background]
    answer = "The background is the rate of events that no other event triggered. "
    if any(len(factor.knots) > 1 for course in courses for factor in course.factors):
        answer += "Rhythms, drift and shared rises, such as a rush hour, belong here and not among the edges."
    elif hasattr(analysis.fitted, "edge_probability_"):
        answer += "No rise or fall over time was found."
    else:
        answer += "This method takes it to be constant, so a rush hour can show up as false edges."
    up_to = "up to " if len(found) > 1 else ""  # The figures are the largest of any class.
    if (spread := max((course.gain_sd for course in courses), default=0)) >= 0.005:
        answer += f" Some paths are busier than others, typically by {up_to}{spread:.0%}."
    if (spread := max((course.own_gain_sd for course in courses), default=0)) >= 0.005:
        answer += f" A component's own level varies between paths, typically by up to {spread:.0%}."
    if any((model.adjacency < 0).any() for model in found.values()):
        answer += " Inhibition prevents some of these events."
    if any(len(model.shared) for model in found.values()):
        answer += " Shared activity that follows recent events comes on top of this curve."
    if (lifted := max(one.shared_share or 0 for one in analysis.networks.values())) >= 0.005:
        answer += f" In all, rises above the usual level account for {up_to}{lifted:.0%} of the events."
    recordings = joined(next(iter(found.values())).visible(paths))
    longest = recordings[int(recordings.end_times.argmax())]
    dated = len(recordings) == 1 and longest.calendar is not None
    curves = diagnostics.time_course(found, longest, chosen, dated)
    styles = [diagnostics.class_style(place) for place in range(len(found))]
    marks = {"solid": "━━", "dashed": "- -", "dotted": "···", "dashdot": "-·-"}
    key = [(marks[dashes], colour, name) for name, (colour, dashes) in zip(found, styles, strict=True)]
    title = "Background of all components together"
    if chosen is not None or paths.n_components == 1:
        title = f"Background of {paths.components[chosen or 0]}"
    note = ""
    if len(recordings) > 1 and any(course.profiles for course in courses):
        note = f"Along path {longest.ids[0]}. Rhythms and drift follow the clock, so other paths may differ."
    exhibit = Exhibit(title, curves, note, key=key if len(found) > 1 else (), shape="wide")
    return Chapter("When do events happen by themselves?", answer, [exhibit])
