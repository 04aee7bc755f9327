"""Recordings of events, and how they come in from users' tables."""

from typing import Any

from hawkesviz.events.paths import Paths


def _from_recording(recording: Any, trials: Any = None, window: Any = None) -> Paths:
    """One continuous recording, `{component: times}`: whole, or cut by a trials table or into windows."""
    from hawkesviz.events.reading import read_recording  # Simulating and fitting do without pandas and Arrow.

    return read_recording(recording, trials, window)


Paths.from_recording = staticmethod(_from_recording)
