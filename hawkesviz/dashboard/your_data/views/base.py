"""What every view has in common."""

from collections.abc import Callable
from typing import Any, ClassVar

from hawkesviz.analysis import Analysis
from hawkesviz.dashboard.runner import Runner
from hawkesviz.dashboard.your_data.selection import Scene, Selection
from hawkesviz.dashboard.your_data.source import Source

PENDING = "This has not been worked out yet. Its progress is at the top of the page."


class View:
    """`show` is called, while the view is open, whenever the scene changes or its analysis gains an answer.

    A view reads only the slow answers that its analysis `has`: the tab computes them, once and in order.
    """

    title: ClassVar[str]
    hint: ClassVar[str]
    layout: Any
    runners: list[Runner]

    def __init__(self, selection: Selection) -> None:
        self.selection = selection

    @staticmethod
    def applies(analysis: Analysis) -> bool:
        return True

    def show(self, scene: Scene, source: Source) -> None:
        raise NotImplementedError

    def suspend(self) -> None:
        """The settings have changed, so all that is shown is old."""
        for runner in self.runners:
            runner.drop()

    def wait(self) -> None:
        for runner in self.runners:
            runner.wait()

    # These three add to those of the tab, and are asked for only while the view is up to date.

    def results(self) -> dict[str, Any]:
        return {}

    def code(self, scene: Scene) -> list[str]:
        return []

    def downloads(self) -> dict[str, Callable[[], Any]]:
        return {}
