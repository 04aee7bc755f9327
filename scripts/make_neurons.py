"""Simulate the built-in example of neurons: leaky integrate-and-fire cells, which are no Hawkes process.

    python scripts/make_neurons.py

A cell's voltage v follows τ dv = (drive - v) dt + noise + synaptic current. At 1 the cell spikes, and rests
at 0 for a moment. After a delay of its own, each of its synapses sends a current that decays exponentially
and that moves the target's voltage by the synapse's weight in all. Every fourth cell inhibits.
"""

import numpy as np
import pandas as pd
from numba import njit

from hawkesviz.events.example import NEURON_SECONDS, NEURON_STEP, SPIKES, SYNAPSES

CELLS, SYNAPSE_COUNT = 16, 28
MEMBRANE, CURRENT, REST = 0.02, 0.002, 0.003  # time constants, and the refractory period, in seconds
NOISE = 0.28


@njit
def spikes(random, weights, delays, drives, steps):
    """The step and the cell of each spike. `weights` and `delays` are [target, source]."""
    slots = delays.max() + 1
    voltages, currents, woken = random.random(CELLS), np.zeros(CELLS), np.zeros(CELLS)
    due, found = np.zeros((slots, CELLS)), []
    for step in range(steps):
        for cell in range(CELLS):
            currents[cell] += due[step % slots, cell]
            charge, due[step % slots, cell] = currents[cell] * NEURON_STEP / CURRENT, 0.0
            currents[cell] -= charge
            if step >= woken[cell]:
                leak = NEURON_STEP / MEMBRANE
                voltages[cell] += leak * (drives[cell] - voltages[cell]) + charge
                voltages[cell] += NOISE * np.sqrt(leak) * random.normal()
            if voltages[cell] >= 1:
                found.append((step, cell))
                voltages[cell], woken[cell] = 0.0, step + REST / NEURON_STEP
                for target in range(CELLS):
                    due[(step + delays[target, cell]) % slots, target] += weights[target, cell]
    return np.array(found)


if __name__ == "__main__":
    random = np.random.default_rng(0)
    inhibits = np.arange(CELLS) % 4 == 3
    names = np.array([f"{'I' if sign else 'E'}{cell + 1}" for cell, sign in enumerate(inhibits)])
    weights = np.zeros((CELLS, CELLS))
    pairs = random.choice(np.flatnonzero(~np.eye(CELLS, dtype=bool)), SYNAPSE_COUNT, replace=False)
    weights.flat[pairs] = random.uniform(0.08, 0.16, SYNAPSE_COUNT)
    weights = (weights * np.where(inhibits, -2, 1)).round(3)
    delays = (random.uniform(0.001, 0.006, weights.shape) / NEURON_STEP).astype(int)
    drives = random.uniform(0.65, 0.78, CELLS)
    steps, cells = spikes(random, weights, delays, drives, round(NEURON_SECONDS / NEURON_STEP)).T

    events = pd.DataFrame({"gap": np.diff(steps, prepend=0), "neuron": names[cells]})
    events.to_csv(SPIKES, index=False, lineterminator="\n", compression={"method": "gzip", "mtime": 0})
    targets, sources = np.nonzero(weights)
    synapses = {"source": names[sources], "target": names[targets], "weight": weights[targets, sources]}
    synapses["delay"] = (delays[targets, sources] * NEURON_STEP).round(6)
    pd.DataFrame(synapses).to_csv(SYNAPSES, index=False, lineterminator="\n")
    print(f"{len(events):,} spikes, {SPIKES.stat().st_size:,} bytes")
