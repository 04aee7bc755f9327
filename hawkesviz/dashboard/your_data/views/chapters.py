"""The views that show chapters of the report as they are."""

from collections.abc import Callable
from functools import partial
from typing import Any

import panel as pn

from hawkesviz.analysis import Analysis
from hawkesviz.dashboard.words import Menu
from hawkesviz.dashboard.your_data.section import Section
from hawkesviz.dashboard.your_data.selection import Scene, Selection
from hawkesviz.dashboard.your_data.settings import with_labels
from hawkesviz.dashboard.your_data.source import Source
from hawkesviz.dashboard.your_data.views.base import PENDING, View
from hawkesviz.dashboard.your_data.widgets import WIDE
from hawkesviz.plots.chapters import checks, classes, time
from hawkesviz.plots.exhibits import Chapter


def _show_check(
    section: Section,
    analysis: Analysis,
    name: str,
    question: str,
    chapter: Callable[..., Chapter],
    *chosen: Any,
) -> None:
    """The chapter on the answer of that `name`, or why there is none."""
    if analysis.has(name):
        section.show(partial(chapter, getattr(analysis, name), *chosen), (analysis, *chosen))
    elif name in (step.answer for step in analysis.steps()):
        section.say(Chapter(question, with_labels(analysis.refusals.get(name, PENDING))))
    else:
        section.clear()


class _Chapters(View):
    def _arrange(self, *sections: Section) -> None:
        self.layout = pn.Column(*(section.layout for section in sections), **WIDE)
        self.runners = [section.runner for section in sections]


class BackgroundView(_Chapters):
    title, hint = "Background", "Rhythms and drift"

    def __init__(self, selection: Selection) -> None:
        super().__init__(selection)
        self._section = Section(cards=1)
        self._arrange(self._section)

    def show(self, scene: Scene, source: Source) -> None:
        key = scene.analysis, scene.component
        self._section.show(partial(time.background, *key), key)


class ClassesView(_Chapters):
    title, hint = "Classes", "How they differ"

    def __init__(self, selection: Selection) -> None:
        super().__init__(selection)
        self._other = Menu(label="Compare with", width=190, margin=(11, 0, 1, 0))
        self._other.on_choice(lambda _: self._compare(selection.scene))
        self._validation, self._difference = Section(), Section(selection.choose, menus=[self._other])
        self._arrange(self._validation, self._difference)

    @staticmethod
    def applies(analysis: Analysis) -> bool:
        return analysis.classifies

    def show(self, scene: Scene, source: Source) -> None:
        analysis = scene.analysis
        _show_check(self._validation, analysis, "validation", classes.TOLD_APART, classes.validation)
        self._compare(scene)

    def _compare(self, scene: Scene | None) -> None:
        if not scene:
            return
        others = {label: label for label in scene.analysis.networks if label != scene.label}
        others = others or {scene.label: scene.label}
        other = self._other.value if self._other.value in others else next(iter(others))
        self._other.offer(others, other)
        build = partial(classes.difference, scene.analysis, scene.label, other, (scene.edge, scene.component))
        self._difference.show(build, (scene, other))


class ChecksView(_Chapters):
    title, hint = "Checks", "How far to trust it"

    def __init__(self, selection: Selection) -> None:
        super().__init__(selection)
        self._backtest, self._goodness = Section(cards=1), Section(selection.choose)
        self._arrange(self._backtest, self._goodness)

    def show(self, scene: Scene, source: Source) -> None:
        analysis = scene.analysis
        _show_check(self._backtest, analysis, "backtest", checks.PREDICTS, checks.backtest)
        _show_check(self._goodness, analysis, "goodness", checks.DESCRIBES, checks.goodness, scene.component)
