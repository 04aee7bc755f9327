"""The Study tab. Any change starts the study that it asks for, and runs already done are kept."""

import time
from collections.abc import Callable, Generator
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from typing import Any

import pandas as pd
import panel_material_ui as pmui

from hawkesviz import work
from hawkesviz.dashboard.cache import cached
from hawkesviz.dashboard.runner import Stage
from hawkesviz.dashboard.scheduling import Urgency
from hawkesviz.dashboard.simulation.settings import MAX_EVENTS
from hawkesviz.dashboard.study.panels import Panels, Picture, pictures
from hawkesviz.dashboard.study.settings import PLAN, VIEW, StudySettings, controls
from hawkesviz.dashboard.tab import Tab
from hawkesviz.study import results, study_tables, summarize_study
from hawkesviz.study.execution import failure_report, on_threads
from hawkesviz.study.plan import Run, Study
from hawkesviz.study.runs import Outcome, perform
from hawkesviz.tables import write_table

REDRAW_SECONDS = 2.0
JOBS = max(work.CORES - 1, 1)  # One core is left for serving pages.


@dataclass(frozen=True)
class Snapshot:
    """A study as far as it has got."""

    study: Study
    done: dict[Run, Outcome]
    table: pd.DataFrame
    pictures: dict[str, Picture]


def fill(
    study: Study, known: dict[Run, Outcome], shown: tuple[int, int], paper: bool, go_on: bool
) -> Generator[Snapshot]:
    """What is `known` of the study and then, if it is to `go_on`, ever more of it."""
    study.check_size(MAX_EVENTS)
    done = {run: known[run] for run in study.runs() if run in known}
    todo = [run for run in study.runs() if run not in done and go_on]
    todo.sort(key=lambda run: (run.repeat, (run.scenario, run.n_components) != shown))

    def tabulate() -> pd.DataFrame:
        rows = [row for outcome in done.values() for row in outcome.rows]
        return results.to_table(rows, results.signature(study))

    def snapshot() -> Snapshot:
        table = tabulate()
        return Snapshot(study, dict(done), table, pictures(study, table, list(done.values()), shown, paper))

    if done or not todo:
        yield snapshot()
    due = time.monotonic() + REDRAW_SECONDS / 2
    with closing(on_threads(todo, JOBS, cached(perform))) as outcomes:
        for count, outcome in enumerate(outcomes, start=1):
            done[outcome.run] = outcome
            if count == len(todo) or time.monotonic() > due:
                started = time.monotonic()
                yield snapshot()
                due = time.monotonic() + max(REDRAW_SECONDS, 5 * (time.monotonic() - started))
    if report := failure_report(tabulate()):
        raise ValueError(report)


class StudyTab(Tab):
    Settings = StudySettings

    def __init__(self, settings: Any = None) -> None:
        super().__init__(settings)
        self.panels = Panels()
        self.latest: Snapshot | None = None
        self.go_on = pmui.Button(label="Go on with the study", size="small", margin=0, visible=False)
        self.go_on.on_click(lambda _: self._start())
        self.arrange(controls(self.settings), [self.go_on, *self.panels.rows])
        self.settings.param.watch(self._changed, [*PLAN, *VIEW])
        self.runner.status.param.watch(self._offer_to_go_on, ["busy", "failed"])
        self._start()

    def _changed(self, *events: Any) -> None:
        """Looking elsewhere does not restart a study that was cancelled."""
        replanned = any(event.name in PLAN for event in events)
        self._start(go_on=replanned or (self.runner.busy and self._going_on))

    def _start(self, go_on: bool = True) -> None:
        self._going_on, cards = go_on, list(self.panels.cards.values())
        try:
            study = self.settings.study()
        except ValueError as error:
            self.runner.fail(str(error), cards)
            return
        known = self.latest.done if self.latest else {}
        compute = partial(fill, study, known, self.settings.shown(), self.settings.paper, go_on)
        self.runner.start(Stage("Running the study", compute, self._draw, cards, Urgency.HEAVY))

    def _draw(self, snapshot: Snapshot) -> None:
        self.latest = snapshot
        self.panels.show(snapshot.pictures)
        self.panels.cards["error"].note += f" · {len(snapshot.done)} of {len(snapshot.study.runs())} runs"

    def _offer_to_go_on(self, *_: Any) -> None:
        idle = not (self.runner.busy or self.runner.status.failed)
        done = self.latest.done if self.latest else {}
        self.go_on.visible = idle and any(run not in done for run in self.settings.study().runs())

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
