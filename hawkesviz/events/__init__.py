"""Recordings of events, and how they come in from users' tables."""

from typing import Any

from hawkesviz.events.paths import Paths


def _from_recording(recording: Any, trials: Any = None, window: Any = None) -> Paths:
    """`{component: times}`, a TsGroup or Neo's spike trains: whole, or cut by trials or into windows."""
    from hawkesviz.events.reading import read_recording  # Simulating and fitting do without pandas and Arrow.

    return read_recording(recording, trials, window)


Paths.from_recording = staticmethod(_from_recording)
