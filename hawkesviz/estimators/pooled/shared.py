"""The rule that tells shared activity from edges.

A hidden common cause ties nearly every pair, and ties it alike in both directions. The model follows it with
kernels from the population's events. What those miss still ties pairs a little, so the spread of the bulk of
the pairs, and not Poisson noise, is then the measure of chance (an empirical null).
"""

from dataclasses import replace

import numpy as np
from scipy.special import chdtri

from hawkesviz.estimators.pooled.candidates import Candidates
from hawkesviz.estimators.pooled.evidence import Bank, Null
from hawkesviz.estimators.pooled.residuals import Residuals
from hawkesviz.estimators.pooled.shapes import Dictionary
from hawkesviz.estimators.pooled.shortlist import Shortlist
from hawkesviz.model.kernels import POPULATION

MANY = 5  # Fewer components than this may well all excite one another quickly.
SLOW = 8.0  # A kernel is slow if its source has this many events within its median lag.
APART = 10.0  # the factor between two time scales that nobody would confuse
WITNESSES = 25  # the busiest components, whose pairs show what is shared
REACH = np.array(
    [-2, 0]
)  # the octaves of the population's new kernels, from the one at which pairs are most alike
LEAST_SHARE, LEAST_TOTAL = (
    0.02,
    0.04,
)  # of the events, that one of those kernels and that all must account for
HARMLESS = 0.7  # An excess of this z in all pairs makes no false edge, and slight misfits can leave as much.
MAX_KERNELS = 4  # from the population, that are ever tried
MAX_DIRECTIONS = 4  # of the empirical null
CLIP, CLIPPED_VARIANCE = 2.5, 0.911  # A standard normal variable within ±CLIP has that variance.
LEVEL = 3e-5  # the chance of four standard errors
QUARTILE = 0.674  # of the standard normal law


class SharedActivity:
    """Only components that are `explained` can be witnesses: an input leads the others."""

    def __init__(
        self,
        dictionary: Dictionary,
        units: np.ndarray,
        counts: np.ndarray,
        duration: float,
        explained: np.ndarray,
    ) -> None:
        self.dictionary, self.units, self.counts = dictionary, units, counts
        busiest = np.argsort(-counts * explained, kind="stable")
        self.witnesses = busiest[: min(WITNESSES, np.count_nonzero(counts * explained))]
        self.across = ~np.eye(len(self.witnesses), dtype=bool)
        self.slow_lag = SLOW * duration / max(counts.mean(), 1)
        self.slow = dictionary.medians[dictionary.bank] > self.slow_lag
        self.allowed = self.slow | (len(self.witnesses) >= MANY)  # the shapes of the bank that can be shared
        if dictionary.fixed:  # The time scale that the user gave for edges belongs to them.
            self.allowed &= dictionary.medians[dictionary.bank] > APART * dictionary.medians[0]
        self.tried = np.zeros(len(self.slow), bool)
        self.suspected, self.age = False, 0  # The age is that of the population's newest kernels, in rounds.

    def revise(
        self, population: Candidates, mains: Candidates, bank: Bank
    ) -> tuple[Candidates, Candidates, float]:
        """The population's kernels that stay, those that join them, and infinity after a large change.

        `mains` are the main kernels of the pairs that surely have one.
        """
        pulls, information = map(self._witnessed, bank)
        octaves = np.searchsorted(
            self.dictionary.medians[self.dictionary.bank], self.dictionary.medians[population.shapes]
        )
        shares = np.bincount(octaves, population.sizes.mean(axis=1), len(self.slow)) / len(self.counts)
        quick, self.age, gain = shares * ~self.slow, self.age + 1, 0.0
        # By the third round the edges that stand out are fitted, with all that they tie through third
        # components.
        if self.age in (3, 4) and quick.any() and self._directed(pulls, information, quick, mains):
            self.allowed, gain = self.allowed & self.slow, np.inf
        # New kernels are given time to win their events back from the edges that had them.
        needed = (self.age < 3) | ((shares[octaves] > LEAST_SHARE) & (shares.sum() > LEAST_TOTAL))
        population = population[self.allowed[octaves] & needed]

        # The edges of different classes may add up to tie all pairs, so one class is asked alone.
        code = bank.information[:, self.witnesses].sum(axis=(1, 2, 3)).argmax()
        z = self._witnessed(bank.pulls[code, None]) / np.sqrt(self._witnessed(bank.information[code, None]))
        octave, joining = self._alike(z), np.zeros(0, int)
        # For the same reason those edges have one round to explain it before the population is asked.
        if (
            octave is not None
            and self.suspected
            and self.tried.sum() < MAX_KERNELS
            and not self.tried[max(octave - 1, 0) : octave + 2].any()
        ):
            joining = octave + REACH[(octave + REACH >= 0) & (octave + REACH < len(self.slow))]
            joining = joining[
                self.allowed[joining] & ~np.convolve(self.tried, [1, 1, 1], "same").astype(bool)[joining]
            ]
            self.tried[joining], self.age, gain = True, 0, np.inf
        self.suspected = octave is not None or len(population) > 0
        targets, shapes = np.meshgrid(np.arange(len(self.counts)), self.dictionary.bank[joining])
        ones, n_classes = np.ones(targets.size, int), len(bank.pulls)
        new = Candidates.new(
            (targets.ravel(), POPULATION * ones), shapes.ravel(), ones, np.full((len(ones), n_classes), 0.4)
        )
        return population, replace(new, sizes=new.sizes / 8), gain

    def null(self, residuals: Residuals, shortlist: Shortlist, own_gains: bool) -> Null:
        """The mean kernel of the bulk of the pairs, and the shapes along which they vary beyond noise.

        Gains of their own may go together in some components, which ties those at all lags of a path.
        """
        dictionary, levels = self.dictionary, self.counts[shortlist.targets] / self.units[shortlist.pairs]
        null, widely = (
            Null(levels, np.zeros(len(dictionary.edges) - 1)),
            self.suspected and (self.allowed & ~self.slow).any(),
        )
        if len(self.witnesses) < 3 or not (self.suspected or own_gains):
            return null
        places = shortlist.places[self.witnesses[:, None], self.witnesses][self.across]
        roots = np.sqrt(residuals.information[:, places].sum(axis=0) + 1e-300)
        z = residuals.scores[:, places].sum(axis=0) / roots
        lasting = (dictionary.medians > dictionary.edges[-1] / 8) | (dictionary.medians > self.slow_lag)
        options = dictionary.densities[lasting | widely][::3] * np.median(roots, axis=0)
        options /= np.linalg.norm(options, axis=1, keepdims=True)
        if widely:
            loadings, typical = roots * levels[places, None], np.ones(len(z), bool)
            for _ in range(3):  # Least squares, without the quarter of the pairs that is furthest from it.
                mean = (loadings * z)[typical].sum(axis=0) / ((loadings**2)[typical].sum(axis=0) + 1e-300)
                distances = np.abs((z - loadings * mean) @ options.T).max(axis=1)
                typical = distances <= np.quantile(distances, 0.75)
            z = z - loadings * mean
            scale = max(float(np.median(bulk_variance(z @ options.T + 1e-9))), 1)
            null, z = Null(levels, mean, scale), z / np.sqrt(scale)
        while len(null.directions) < MAX_DIRECTIONS and len(options):
            variances = bulk_variance(z @ options.T + 1e-9)
            if variances.max() < 1 + _noise(len(z)):
                break
            direction = options[variances.argmax()]
            null = null._replace(
                directions=[*null.directions, direction], variances=[*null.variances, variances.max()]
            )
            options = options - np.outer(options @ direction, direction)
            lengths = np.linalg.norm(options, axis=1)
            options = options[lengths > 0.2] / lengths[lengths > 0.2, None]
        return null

    def _witnessed(self, values: np.ndarray) -> np.ndarray:
        """Summed over classes, for the witnesses' pairs."""
        return values[:, self.witnesses[:, None], self.witnesses].sum(axis=0, dtype=float)

    def _alike(self, z: np.ndarray) -> int | None:
        """The octave of the typical pair's clearest excess, if nearly all pairs have one there."""
        if len(self.witnesses) < 2:
            return None
        quartiles, medians = np.quantile(z[self.across], [0.25, 0.5], axis=0)
        octave = int(medians.argmax())
        # With one excess for all pairs, the lower quartile would be QUARTILE below the median.
        lowest, error = min(quartiles[octave] + QUARTILE, medians[octave]), 1.36 / np.sqrt(self.across.sum())
        clear = lowest > max(medians[octave] / 2.5, 4 * error, HARMLESS)
        return octave if self.allowed[octave] and clear else None

    def _directed(
        self, pulls: np.ndarray, information: np.ndarray, shares: np.ndarray, mains: Candidates
    ) -> bool:
        """Whether the bulk of the pairs differ by direction, as the edges of a dense network do.

        What the population's kernels give each pair must be beyond noise. The differences must be too,
        and at least a tenth of it. Refractory components answer a common input each with a timing of its
        own, so there such differences prove nothing.
        """
        own, octave, pairs = self.witnesses, shares.argmax(), np.triu_indices(len(self.witnesses), 1)
        events = self.units[own[:, None], own] * self.counts[own]  # that a size of 1 adds
        excess, variance = (
            events * pulls[..., octave] / information[..., octave],
            events**2 / information[..., octave],
        )
        noise = np.sqrt(variance + variance.T)
        z = (excess - excess.T) / noise
        # An edge that is far quicker than the activity is no part of it, whichever way it points.
        medians, apart = self.dictionary.medians, np.zeros((len(self.counts),) * 2, bool)
        apart[mains.pairs] = medians[mains.shapes] * APART < medians[self.dictionary.bank[octave]]
        z[(apart | apart.T)[own[:, None], own] & self.across] = np.nan
        lead = np.nanmedian(z, axis=1)  # A component may lead or follow the population as a whole.
        differences = (z - lead[:, None] + lead)[pairs]
        differences = differences[np.isfinite(differences)]
        if not len(differences):
            return False
        beyond_noise = bulk_variance(differences + 1e-9) - 1
        common = np.median(
            (shares.sum() * self.units[own, POPULATION, None] * self.counts[own] / noise)[pairs]
        )
        refractory = np.median(excess.diagonal() / np.sqrt(variance.diagonal())) < -common
        differing = beyond_noise > max(_noise(len(differences)), 1, (common / 10) ** 2)
        return bool(common > CLIP and differing and not refractory)


def _noise(count: int) -> float:
    """By how much the `bulk_variance` of so many standard normal variables may pass 1 by chance.

    It has about the law of a mean square of two thirds as many, whose tail is long when they are few.
    """
    degrees = 2 * count / 3
    return float(chdtri(degrees, LEVEL) / degrees - 1)


def bulk_variance(z: np.ndarray) -> np.ndarray:
    """The mean square along the first axis, with the outliers that true edges are left out."""
    squares = z**2
    variance = np.median(squares, axis=0) / QUARTILE**2
    for _ in range(4):
        kept = squares <= CLIP**2 * variance
        variance = (squares * kept).sum(axis=0) / kept.sum(axis=0) / CLIPPED_VARIANCE
    return variance
