"""The rebuilt scenarios beside the paper's Tables 1, 3 and 4 (class 1; errors at n = 300)."""

from benchmarks.common import report
from tests.paper_figures import PAPER, figures

if __name__ == "__main__":
    for number, size in PAPER:
        for name, figure in figures(number, size, repeats=30).items():
            report(f"Scenario {number}, M = {size}, {name}", *figure)
