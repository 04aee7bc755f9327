"""The paper's Monte-Carlo study: its plan, its runs, the results file and the summaries."""

from hawkesviz.study.execution import run_study
from hawkesviz.study.results import read_study
from hawkesviz.study.summary import study_tables, summarize_study

__all__ = ["read_study", "run_study", "study_tables", "summarize_study"]
