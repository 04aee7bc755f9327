"""A visitor's finished runs, kept method by method so that any later study can use them."""

from dataclasses import replace

from hawkesviz.study.plan import Run, Study
from hawkesviz.study.runs import Outcome


class Finished:
    """A method's result does not depend on which other methods share its run."""

    def __init__(self) -> None:
        self._outcomes: dict[Run, Outcome] = {}  # each of one method

    def add(self, outcome: Outcome) -> None:
        for row in outcome.rows:
            run = _alone(outcome.run, row.method)
            edges = {method: found for method, found in outcome.edges.items() if method == row.method}
            self._outcomes[run] = Outcome(run, [row], edges)

    def outcomes(self, study: Study) -> list[Outcome]:
        singles = [_alone(run, method) for run in study.runs() for method in run.methods]
        return [self._outcomes[run] for run in singles if run in self._outcomes]

    def missing(self, study: Study) -> list[Run]:
        """The study's runs that are not complete, each with only the methods that it lacks."""
        runs = []
        for run in study.runs():
            if lacking := tuple(name for name in run.methods if _alone(run, name) not in self._outcomes):
                runs.append(replace(run, methods=lacking))
        return runs


def _alone(run: Run, method: str) -> Run:
    return replace(run, methods=(method,))
