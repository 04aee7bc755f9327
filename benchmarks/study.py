"""Time the paper's study, or write a results file's tables into the docs.

python -m benchmarks.study              the command of docs/study.md, from an empty folder
python -m benchmarks.study RESULTS.csv  fill each `<!-- study: NAME -->` … `<!-- end -->` in docs/
"""

import subprocess
import sys
import tempfile

from benchmarks.common import report, timed
from hawkesviz.study import read_study, study_tables
from tests.studies import DOCS, MARKED, fill


def write_docs(results: str) -> None:
    tables = study_tables(read_study(results))
    for page in sorted(DOCS.glob("*.md")):
        text = page.read_text(encoding="utf-8")
        if MARKED.search(text):
            page.write_text(fill(text, tables), encoding="utf-8")
            print(f"Wrote the tables of docs/{page.name}.")


def time_study() -> None:
    with tempfile.TemporaryDirectory() as folder:
        command = [sys.executable, "-c", "from hawkesviz.cli import main; main()", "study", "-o", "paper.csv"]
        seconds, _ = timed(lambda: subprocess.run(command, cwd=folder, check=True), repeats=1)
    report("Tables 2, 3 and 4 in full, minutes", seconds / 60, high=10)


if __name__ == "__main__":
    write_docs(sys.argv[1]) if sys.argv[1:] else time_study()
