"""What a set of paths holds, to be read before anything is fitted to it."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from hawkesviz.events.paths import Paths

_SHOWN, _LETTERS = 12, 160  # names in a list, and the characters after which it breaks off


@dataclass(frozen=True)
class Summary:
    n_paths: int
    n_components: int
    n_events: int
    components: tuple[str, ...]
    classes: dict[Any, int]  # each label's number of paths
    n_groups: int
    shortest: float
    longest: float
    n_empty: int
    n_tied: int  # events that share their time with another of their path
    n_duplicates: int  # repeats of an event: the same path, component and time
    time_unit: str | None
    notes: tuple[str, ...]

    def facts(self) -> list[tuple[str, str]]:
        """Titles and plain text, for a page or a terminal. The notes are not among them."""
        paths = f"{self.n_paths:,}"
        paths += f" in {self.n_groups:,} groups" if 0 < self.n_groups < self.n_paths else ""
        paths += f", {self.n_empty:,} of them with no event" if self.n_empty else ""
        lengths = " to ".join(dict.fromkeys(f"{length:,.6g}" for length in (self.shortest, self.longest)))
        classes = [f"{label} ({count:,})" for label, count in self.classes.items()]
        return [
            ("Paths", paths),
            ("Components", _counted(list(self.components))),
            ("Classes", _counted(classes) if classes else "none"),
            ("Window length", f"{lengths} {self.time_unit or ''}".strip()),
            ("Events", f"{self.n_events:,}"),
            ("Tied events", f"{self.n_tied:,} ({self.n_tied / max(self.n_events, 1):.1%})"),
            ("Exact duplicates", f"{self.n_duplicates:,}, kept" if self.n_duplicates else "0"),
        ]

    def __str__(self) -> str:
        return "\n".join([*(f"{title + ':':18}{text}" for title, text in self.facts()), *self.notes])


def _counted(names: list[str]) -> str:
    shown = 1 + np.count_nonzero(np.cumsum([len(name) for name in names[: _SHOWN - 1]]) < _LETTERS)
    return f"{len(names):,}: " + ", ".join([*names[:shown], "…"] if len(names) > shown else names)


def summarize(paths: Paths) -> Summary:
    """Count the paths, classes, ties and duplicates, and repeat what the reader assumed or left out.

    Parameters
    ----------
    paths : the recordings to describe. Print the result to read it.

    Examples
    --------
    >>> summary = summarize(Paths.from_lists([[[1, 1, 2], [1]], [[], []]], end_time=3))
    >>> summary.n_tied, summary.n_duplicates, summary.n_empty
    (3, 1, 1)
    """
    tied = (np.diff(paths.times) == 0) & (np.diff(paths.owners) == 0)
    labels, sizes = np.unique([] if paths.labels is None else paths.labels, return_counts=True)
    return Summary(
        n_paths=len(paths),
        n_components=paths.n_components,
        n_events=paths.n_events,
        components=tuple(paths.components),
        classes=dict(zip(labels.tolist(), sizes.tolist(), strict=True)),
        n_groups=0 if paths.groups is None else len(np.unique(paths.groups)),
        shortest=float(paths.end_times.min()),
        longest=float(paths.end_times.max()),
        n_empty=int((np.diff(paths.offsets) == 0).sum()),
        n_tied=int((np.r_[tied, False] | np.r_[False, tied]).sum()),
        n_duplicates=int((tied & (np.diff(paths.kinds) == 0)).sum()),
        time_unit=paths.time_unit,
        notes=paths.notes,
    )
