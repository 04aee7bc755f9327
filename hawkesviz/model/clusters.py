"""Simulation of the paper's model by the cluster representation: immigrants, and their children.

With positive edges on one exponential the order in which families are drawn does not matter, and that makes
this several times quicker than thinning.
"""

from typing import Any

import numpy as np
from numba import njit


@njit(cache=True, nogil=True, error_model="numpy")
def cluster(
    random: np.random.Generator,
    ends: np.ndarray,
    room: int,
    class_sums: np.ndarray,
    sums: np.ndarray,
    decays: np.ndarray,
    gain_sds: np.ndarray,
    knots: np.ndarray,
    acceptance: np.ndarray,
) -> tuple[Any, ...]:
    labels, sizes = np.empty(len(ends), np.int64), np.empty(len(ends), np.int64)
    times, kinds, parents = np.empty(room), np.empty(room, np.int32), np.empty(room, np.int32)
    size, count = sums.shape[2], 0
    for path, end in enumerate(ends):
        label = labels[path] = np.searchsorted(class_sums, random.random() * class_sums[-1], side="right")
        variance = gain_sds[label] ** 2
        gain = random.gamma(1 / variance, variance) if variance > 0 else 1.0
        start, parent = count, count - 1  # the event before the first stands for the background
        while parent < count:
            source = kinds[parent] if parent >= start else size
            mean = sums[label, source, size - 1]
            mass = 0.0  # Children arrive at rate 1 on the scale of the kernel's integral.
            while mean > 0:
                mass += random.standard_exponential()
                if parent < start:
                    time = mass / (gain * mean)
                elif mass < mean:
                    time = times[parent] - np.log(1 - mass / mean) / decays[label]
                else:
                    break
                if time > end:
                    break
                drawn, target, span = random.random() * mean, 0, size
                while span > 1:  # a binary search without branches to mispredict
                    half = span // 2
                    target += half * (sums[label, source, target + half - 1] <= drawn)
                    span -= half
                if parent < start and len(knots) > 1:
                    knot = min(np.searchsorted(knots, time, side="right"), len(knots) - 1)
                    along = min((time - knots[knot - 1]) / (knots[knot] - knots[knot - 1]), 1.0)
                    before, after = acceptance[label, target, knot - 1], acceptance[label, target, knot]
                    if random.random() >= before + along * (after - before):
                        continue
                if count == room:
                    return labels, sizes, times, kinds, parents, False
                times[count], kinds[count], parents[count] = time, target, parent - start
                count += 1
            parent += 1
        sizes[path] = count - start
        _sort(times[start:count], kinds[start:count], parents[start:count], end)
    return labels, sizes, times[:count], kinds[:count], parents[:count], True


@njit(cache=True, nogil=True)
def _sort(times: np.ndarray, kinds: np.ndarray, parents: np.ndarray, end: float) -> None:
    """Order one path's events in place: into narrow buckets of time, then by insertion."""
    count = len(times)
    scale = 2 * count / end
    cursors, order = np.zeros(2 * count + 2, np.int32), np.empty(count, np.int32)
    for time in times:
        cursors[int(time * scale) + 1] += 1
    for bucket in range(1, len(cursors)):
        cursors[bucket] += cursors[bucket - 1]
    old_times, old_kinds, old_parents = times.copy(), kinds.copy(), parents.copy()
    for event, time in enumerate(old_times):
        place = cursors[int(time * scale)]
        times[place], order[place] = time, event
        cursors[int(time * scale)] += 1
    for event in range(1, count):
        time, index, place = times[event], order[event], event
        while place > 0 and times[place - 1] > time:
            times[place], order[place] = times[place - 1], order[place - 1]
            place -= 1
        times[place], order[place] = time, index
    for place in range(count):
        cursors[order[place] + 1] = place
    cursors[0] = -1
    for place in range(count):
        event = order[place]
        kinds[place], parents[place] = old_kinds[event], cursors[old_parents[event] + 1]
