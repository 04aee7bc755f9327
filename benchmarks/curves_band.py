"""How often the lag profile leaves its 95% band, the model (and its decay) being fitted to the same paths.

python -m benchmarks.curves_band [--runs 200] [--fit lasso network true] [--case NAME ...]
"""

import argparse

from benchmarks.common import report
from tests.lag_cases import CASES, FITS, share_outside

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=200)
    parser.add_argument("--fit", nargs="+", choices=FITS, default=["lasso", "network"])
    parser.add_argument("--case", nargs="+", choices=CASES, default=list(CASES))
    options = parser.parse_args()
    for name in options.case:
        # The Lasso has no background, so there its model is wrong and the profile is right to say so.
        fits = [fit for fit in options.fit if fit != "lasso" or CASES[name].model.background is None]
        for fit in fits:
            # HawkesNetwork learns a delay, so there its model is right.
            target = {"low": 0.9} if CASES[name].delay and fit != "network" else {"high": 0.08}
            report(f"{name}, {fit}", share_outside(CASES[name], fit, options.runs), **target)
