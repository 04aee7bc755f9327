"""Where recordings start and end when the user has not said so.

Silence is evidence: a model that takes unrecorded time for silence explains the difference by edges.
All functions take floats or whole ticks, and `owners` is each event's recording.
"""

from typing import NamedTuple

import numpy as np

# A Poisson process stays silent for 20 mean gaps once in 500 million times.
_SILENT_GAPS = 20
# Unix times have exceeded this since 1973, whereas as a time from 0 it is three years of seconds.
UNIX_FROM = 1e8


class Extents(NamedTuple):
    starts: np.ndarray
    ends: np.ndarray
    notes: tuple[str, ...]


def first_and_last(times: np.ndarray, owners: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """Each recording's first and last time, both 0 where it has no event."""
    first, last = np.zeros((2, count), times.dtype)
    first[owners] = last[owners] = times
    np.minimum.at(first, owners, times)
    np.maximum.at(last, owners, times)
    return first, last


def _gaps(times: np.ndarray, owners: np.ndarray, first: np.ndarray, last: np.ndarray) -> np.ndarray:
    """Between successive events, recording by recording. A gap of 0 parts two recordings."""
    spans = (last - first).astype(float)
    return np.diff(np.sort(times - first[owners] + (spans.cumsum() - spans)[owners]))


def _plausible_silence(gaps: np.ndarray) -> float:
    """A longer silence than this, before the first event or after the last, was not being recorded."""
    return max(gaps.max(), _SILENT_GAPS * gaps.mean()) if len(gaps) else 0.0


def like_unix(times: np.ndarray) -> bool:
    """Whether the numbers are large, and the wait for the first is far longer than the gaps between them."""
    if not len(times):
        return False
    lead = float(times.min())
    return bool(lead >= UNIX_FROM and lead > _SILENT_GAPS * np.ptp(times) / len(times))


def on_a_clock(times: np.ndarray, owners: np.ndarray, count: int) -> bool:
    """Whether numbers that come with no start and no end seem not to count from their paths' starts."""
    if not len(times) or like_unix(times):
        return bool(len(times))
    # A silence of under a hundredth of the time changes no rate by more than that, and is let be.
    lead, span = times.min(), np.ptp(times)
    if len(times) < 3 * count:  # There are too few gaps to judge by, so only a vast silence counts.
        return bool(lead > 100 * span > 0)
    first, last = first_and_last(times, owners, count)
    if lead > span / 100 > 0 and lead > _plausible_silence(_gaps(times, owners, first, last)) > 0:
        return True
    busy = np.bincount(owners, minlength=count) > 0
    first, last = first[busy], last[busy]
    # Trials from 0 overlap, unless they hold only a few events; on one clock they follow each other.
    in_turn = (
        len(first) > 1 and len(times) >= _SILENT_GAPS and (np.sort(first)[1:] >= np.sort(last)[:-1]).all()
    )
    # Cases that are open at the same time wait for their first event far longer than they last.
    return bool(in_turn or first.sum() > _SILENT_GAPS * (last - first).sum() > 0)


def from_first_events(
    times: np.ndarray, owners: np.ndarray, count: int, given: np.ndarray | None, unit: int = 1
) -> Extents:
    """Recordings on a clock start at their first events. `unit` is the number of ticks in a unit of time.

    `given` holds their ends on that clock or, if those would come before the events, their lengths.
    """
    first, last = first_and_last(times, owners, count)
    busy = np.bincount(owners, minlength=count) > 0
    first[~busy] = last[~busy] = times.min()
    subject = "the recording" if count == 1 else "each path"
    note = f"The times are on a clock, and no start was given, so {subject} runs from its first event"
    if given is not None and (given < first)[busy].all():
        return Extents(first, first + given, (f"{note}.",))
    gaps = _gaps(times, owners, first, last)
    if given is not None:
        # An end is believed unless the silence before it outlasts both the recording and any likely gap.
        believed = max(_plausible_silence(gaps), np.ptp(times))
        if not believed or (given - last)[busy].min() <= believed:
            return Extents(first, given, (f"{note}.",))
    notes = [f"{note} to its last."]
    if given is not None:
        notes.append("The end that was given lies long after the last event, and was not used.")
    if (instant := first == last).any():
        step = gaps[gaps > 0].min() if gaps.any() else min(unit, abs(last).max() or unit)
        last[instant] += times.dtype.type(step)
        notes.append(f"Paths whose events span no time were given a length of {step / unit:.6g}.")
    return Extents(first, last, tuple(notes))


def ends_from_zero(times: np.ndarray, owners: np.ndarray, count: int, unit: float = 1) -> Extents:
    """Trials last until the table's last event or, if they clearly differ in length, until their own."""
    starts, latest = np.zeros(count, times.dtype), times.max(initial=0)
    if count > 1 and len(times):
        first, last = first_and_last(times, owners, count)
        if _stop_early(times, owners, first, last):
            note = (
                "No end was given, and many paths fall silent long before others, so each ends at its own "
                "last event. If they are of one length, give `end_time`; if not, their ends in `trials`."
            )
            # A path with no event after 0 says nothing of its length.
            usual = times.dtype.type(np.median(last[last > 0]))
            return Extents(starts, np.where(last > 0, last, usual), (note,))
    subject = "the recording" if count == 1 else "each path"
    note = f"No end was given, so {subject} lasts {latest / unit:.8g}, up to the table's last event."
    return Extents(starts, np.full(count, latest), (note,))


def _stop_early(times: np.ndarray, owners: np.ndarray, first: np.ndarray, last: np.ndarray) -> bool:
    """Whether the silence after paths' last events is unlike any within them, and enough to matter."""
    sizes = np.bincount(owners, minlength=len(first))
    first, last, tails = first.astype(float), last.astype(float), (last.max() - last)[sizes > 0]
    waits = np.r_[0.0, _gaps(times.astype(float), owners, first, last)]
    longest = np.maximum.reduceat(waits, (sizes.cumsum() - sizes)[sizes > 0])
    longest = np.maximum(longest, first[sizes > 0])
    # Where activity merely fades, some paths have late events after long gaps: so each path is held against
    # nine in ten of the others too. Half of _SILENT_GAPS is enough here, since several paths must agree.
    likely = 2 * np.maximum(longest, np.quantile(longest, 0.9))
    stopped = tails > np.maximum(likely, _SILENT_GAPS / 2 * last.sum() / len(times))
    # Quiet paths stop early by chance, but they seldom account for a twentieth of all time.
    return bool(tails[stopped].sum() > len(tails) * last.max() / 20)
