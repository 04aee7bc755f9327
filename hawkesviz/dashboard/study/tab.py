"""The Study tab. Any change starts the study that it asks for, and runs already done are kept."""

import time
from collections.abc import Callable, Generator
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from typing import Any

import pandas as pd

from hawkesviz import work
from hawkesviz.dashboard.cache import cached
from hawkesviz.dashboard.runner import Stage
from hawkesviz.dashboard.scheduling import Urgency
from hawkesviz.dashboard.simulation.settings import MAX_EVENTS
from hawkesviz.dashboard.study.finished import Finished
from hawkesviz.dashboard.study.panels import Panels, Picture, pictures
from hawkesviz.dashboard.study.settings import PLAN, VIEW, StudySettings, controls
from hawkesviz.dashboard.tab import Focus, Tab
from hawkesviz.study import results, study_tables, summarize_study
from hawkesviz.study.execution import failure_report, on_threads
from hawkesviz.study.plan import Study
from hawkesviz.study.runs import perform
from hawkesviz.tables import write_table

RUNNING = "Running the study"
REDRAW_SECONDS = 2.0
JOBS = max(work.CORES - 1, 1)  # One core is left for serving pages.


@dataclass(frozen=True)
class Snapshot:
    """A study as far as it has got."""

    table: pd.DataFrame
    pictures: dict[str, Picture]
    n_runs: int
    n_missing: int


def fill(
    study: Study, finished: Finished, shown: tuple[int, int], paper: bool, go_on: bool
) -> Generator[Snapshot]:
    """What is `finished` of the study and then, if it is to `go_on`, ever more of it."""
    study.check_size(MAX_EVENTS)
    todo = finished.missing(study) if go_on else []
    todo.sort(key=lambda run: (run.repeat, (run.scenario, run.n_components) != shown))

    def tabulate() -> pd.DataFrame:
        rows = [row for outcome in finished.outcomes(study) for row in outcome.rows]
        return results.to_table(rows, results.signature(study))

    def snapshot() -> Snapshot:
        table = tabulate()
        made = pictures(study, table, finished.outcomes(study), shown, paper)
        return Snapshot(table, made, len(study.runs()), len(finished.missing(study)))

    if finished.outcomes(study) or not todo:
        yield snapshot()
    due = time.monotonic() + REDRAW_SECONDS / 2
    with closing(on_threads(todo, JOBS, cached(perform))) as outcomes:
        for count, outcome in enumerate(outcomes, start=1):
            finished.add(outcome)
            if count == len(todo) or time.monotonic() > due:
                started = time.monotonic()
                yield snapshot()
                due = time.monotonic() + max(REDRAW_SECONDS, 5 * (time.monotonic() - started))
    if report := failure_report(tabulate()):
        raise ValueError(report)


class StudyTab(Tab):
    Settings = StudySettings

    def __init__(self, settings: Any = None, focus: Focus | None = None) -> None:
        super().__init__(settings, focus)
        self.panels = Panels()
        self.finished = Finished()
        self.arrange(controls(self.settings), self.panels.rows)
        self.settings.param.watch(self._changed, [*PLAN, *VIEW])
        self.runner.status.resume_label, self.runner.status.on_resume = "Go on with the study", self._start
        self._start()

    @property
    def latest(self) -> Snapshot | None:
        return self.runner.result(RUNNING)

    def _changed(self, *events: Any) -> None:
        """Looking elsewhere does not restart a study that was cancelled."""
        replanned = any(event.name in PLAN for event in events)
        self._start(go_on=replanned or (self.runner.busy and self._going_on))

    def _start(self, go_on: bool = True) -> None:
        self._going_on, cards = go_on, list(self.panels.cards.values())
        try:
            study = self.settings.study()
        except ValueError as error:
            self.runner.drop(str(error), failed=True)
            return
        view = self.settings.shown(), self.settings.paper
        compute = partial(fill, study, self.finished, *view, go_on)
        self.runner.start(Stage(RUNNING, compute, self._draw, cards, Urgency.HEAVY, key=(study, view)))

    def _draw(self, snapshot: Snapshot) -> None:
        self.panels.show(snapshot.pictures)
        self.panels.cards[
            "error"
        ].note += f" · {snapshot.n_runs - snapshot.n_missing} of {snapshot.n_runs} runs"
        if snapshot.n_missing and not self._going_on:
            self.runner.cancel()

    def results(self) -> dict[str, Any]:
        if self.latest is None:
            return {}
        return {"table": self.latest.table, "means": summarize_study(self.latest.table)}

    def code(self) -> str:
        study = self.settings.study()
        values = {name: getattr(study, name) for name in PLAN}
        lines = [
            f"    {name}={list(value) if isinstance(value, tuple) else value!r},"
            for name, value in values.items()
        ]
        tables = 'print(*hz.study_tables(table).values(), sep="\\n\\n")'
        return "\n".join(["import hawkesviz as hz", "", "table = hz.run_study(", *lines, ")", tables])

    def downloads(self) -> dict[str, Callable[[], str | bytes]]:
        if self.latest is None:
            return {}
        table = self.latest.table
        return {
            "study.csv": lambda: str(write_table(table)),
            "study_means.csv": lambda: str(write_table(summarize_study(table))),
            "study_tables.md": lambda: "\n\n".join(study_tables(table).values()) + "\n",
        }
