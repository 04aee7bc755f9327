"""Derive the built-in example of earthquakes from the San Jacinto table of EarthquakeNPP.

    python scripts/make_quakes.py ../shared/data/logs/quakes.csv

The table has the columns time and magnitude. It is a part of the QTM catalogue (Ross, Trugman, Hauksson and
Shearer, Science, 2019), which the Southern California Earthquake Data Center licenses to the public.
"""

import sys

import numpy as np
import pandas as pd

from hawkesviz.events.example import QUAKES, QUAKES_START

if __name__ == "__main__":
    table = pd.read_csv(sys.argv[1], parse_dates=["time"]).sort_values("time")
    milliseconds = (table["time"] - QUAKES_START) // pd.Timedelta(1, "ms")
    # Gaps have fewer digits than times.
    events = pd.DataFrame({"gap_ms": np.diff(milliseconds, prepend=0), "magnitude": table["magnitude"]})
    events.to_csv(QUAKES, index=False, lineterminator="\n", compression={"method": "gzip", "mtime": 0})
    print(f"{len(events):,} events, {QUAKES.stat().st_size:,} bytes")
