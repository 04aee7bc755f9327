"""Every answer about one set of paths. The page, the command line and the report all take them from here."""

from hawkesviz.analysis.computing import STEPS, Step
from hawkesviz.analysis.showing import Analysis, analyse, report

__all__ = ["STEPS", "Analysis", "Step", "analyse", "report"]
