"""The two boxes for a table of events and the table of trials that goes with it."""

from collections.abc import Callable
from typing import Any

from hawkesviz.dashboard.upload import File, Upload


class Files:
    """Calls `on_change` when either box changes.

    Trials belong to the events with which they were read. When those events go, the trials are set aside,
    with a button to use them again. Until they have been read with any, they wait for the next.
    """

    def __init__(self, events: Upload, trials: Upload, on_change: Callable[[], None]) -> None:
        self.events, self.trials, self._on_change = events, trials, on_change
        self._paired = self._quiet = False
        for box in events, trials:
            box.param.watch(self._changed, ["value", "arriving"])

    @property
    def arriving(self) -> str:
        """The name of a file that is still on its way. Nothing is read until it is in."""
        return self.events.arriving or self.trials.arriving

    def were_read(self, events: File | None, trials: File | None) -> None:
        if events is self.events.value and trials is self.trials.value:
            self._paired = bool(events and trials)

    def clear(self) -> None:
        """Empty both boxes, without calling `on_change`."""
        self._paired, self._quiet = False, True
        try:
            self.events.empty()
            self.trials.empty()
        finally:
            self._quiet = False

    def _changed(self, *changes: Any) -> None:
        if self._quiet:
            return
        paired, self._paired = self._paired, False
        if paired and changes[0].obj is self.events:
            remark = f"{self.trials.value.name} was read with the earlier events, and is no longer used."
            self.trials.empty(remark, offer="Use it again")  # This calls us again.
        else:
            self._on_change()
