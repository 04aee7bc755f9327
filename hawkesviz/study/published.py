"""The paper's own figures, from its Tables 2, 3 and 4. Nothing here was measured by hawkesviz.

Each is a mean and a standard deviation over 30 repeats.
"""

from functools import cache
from itertools import product

import pandas as pd

SCENARIOS = (1, 2)
SIZES = (10, 25, 50)
N_PATHS = (300, 600, 1500)  # of all three classes, in Table 4
LASSO_N_PATHS = (100, 500, 1000)  # of one class, in Tables 2 and 3
CLASSIFIERS = ("Bayes", "OES", "PI", "ERMLR")
CONDITIONS = {"end_time": 5.0, "decay": 3.0}

# A line for each scenario and M; along it, mean and deviation for each n.
_LASSO = {
    "hamming": """
        .04 .03   .02 .02   .02 .02
        .04 .01   .03 .01   .03 .01
        .11 .01   .07 .00   .07 .00
        .04 .02   .03 .02   .03 .02
        .03 .01   .03 .01   .03 .01
        .03 .00   .02 .00   .01 .00""",
    "l2": """
        0.39 .07   0.18 .04   0.13 .02
        0.91 .07   0.40 .04   0.29 .02
        1.80 .12   1.60 .02   1.64 .02
        0.43 .07   0.20 .03   0.14 .02
        0.96 .11   0.44 .04   0.32 .04
        1.76 .09   0.94 .07   0.68 .04""",
    "events": """
         6330 197   32079 398    63905  666
        14221 397   71226 773   142073 1789
        12993 513   64743 839   129969 1252
         4692 125   23367 250    46570  402
         9524 147   47651 354    95737  632
        12363 254   62228 575   124604 1142""",
    "seconds": """
          8.37 0.09     42.12  0.35     82.42  0.53
         68.67 0.46    340.62  1.36    688.99  3.70
        447.22 4.21   2290.80 22.63   4519.32 49.73
          8.17 0.09     39.81  0.34     80.35  0.58
         68.64 0.22    334.13  1.30    670.51  2.67
        459.69 1.36   2268.71  7.69   4522.17 16.79""",
}
# For each n, a line for each scenario and M; along it, mean and deviation for each classifier.
_ERRORS = """
    .134 .005   .135 .006   .155 .007   .152 .007
    .087 .004   .107 .013   .143 .011   .134 .011
    .092 .005   .313 .05    .218 .020   .219 .019
    .251 .007   .255 .008   .276 .012   .278 .010
    .237 .008   .260 .014   .316 .016   .326 .012
    .246 .008   .406 .031   .391 .026   .410 .032

    .135 .006   .135 .006   .146 .007   .144 .008
    .086 .004   .087 .004   .118 .005   .113 .005
    .091 .004   .189 .021   .183 .008   .179 .009
    .247 .008   .248 .008   .260 .009   .262 .008
    .236 .007   .237 .008   .276 .010   .276 .010
    .245 .008   .309 .014   .333 .016   .349 .020

    .135 .005   .136 .005   .139 .005   .139 .006
    .087 .006   .087 .005   .100 .006   .098 .006
    .093 .005   .183 .08    .179 .07    .173 .08
    .253 .009   .253 .009   .257 .009   .259 .010
    .236 .009   .236 .009   .253 .008   .254 .008
    .247 .008   .251 .009   .293 .012   .296 .011"""


@cache
def published() -> pd.DataFrame:
    """A row for each figure that the paper prints, with the columns `paper_mean` and `paper_sd`."""
    errors = product(N_PATHS, SCENARIOS, SIZES, CLASSIFIERS)
    keys = [(scenario, size, n, method, "error") for n, scenario, size, method in errors]
    keys += [(*cell, "Lasso", name) for name in _LASSO for cell in product(SCENARIOS, SIZES, LASSO_N_PATHS)]
    numbers = [float(word) for word in " ".join([_ERRORS, *_LASSO.values()]).split()]
    table = pd.DataFrame(keys, columns=["scenario", "n_components", "n_paths", "method", "measure"])
    return table.assign(paper_mean=numbers[::2], paper_sd=numbers[1::2])
