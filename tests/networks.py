"""Families of networks and backgrounds that are unlike the paper's scenarios."""

import numpy as np

import hawkesviz as hz

FAMILIES = ("shuffled", "unrelated", "rewired", "dense", "heavy-tailed", "uneven baselines", "many classes")
CONFOUNDERS = ("bump", "gain", "both", "sharp bump", "own latencies", "ramp", "rhythm")


def mixture(family: str, seed: int) -> hz.HawkesMixture:
    """A random mixture of 2 to 10 classes of unequal size."""
    random = np.random.default_rng([FAMILIES.index(family), seed])
    size = int(random.integers(8, 41))
    n_classes = int(random.integers(6, 11) if family == "many classes" else random.integers(2, 5))
    baseline = np.full(size, 9 / size) * (
        random.lognormal(-0.4, 0.9, size) if family == "uneven baselines" else 1
    )

    def network(density: float = 2.5 / size, spread: float = 0.4, strength: float = 0.55) -> np.ndarray:
        matrix = (random.random((size, size)) < density) * random.lognormal(0, spread, (size, size))
        return matrix * strength / max(matrix.sum() / size, np.abs(np.linalg.eigvals(matrix)).max())

    if family == "shuffled":
        order, truth = random.permutation(size), hz.scenario(1, size)
        matrices = [model.adjacency[np.ix_(order, order)] for model in truth.models]
    elif family == "unrelated":
        matrices = [network(strength=0.25) for _ in range(n_classes)]
    elif family == "rewired":
        common = network()
        matrices = [np.where(random.random((size, size)) < 0.12, network(), common) for _ in range(n_classes)]
    else:
        common = network(0.8 if family == "dense" else 2.5 / size, 1.2 if family == "heavy-tailed" else 0.4)
        spread = 0.6 if family == "dense" else 0.3
        matrices = [
            common * random.lognormal(-(spread**2) / 2, spread, common.shape) for _ in range(n_classes)
        ]
    models = [hz.HawkesModel(baseline, matrix, 3.0) for matrix in matrices]
    return hz.HawkesMixture(models, random.uniform(1, 3, len(models)))


def confounded(case: str, n_edges: int, seed: int) -> hz.HawkesModel:
    """15 components at rate 0.8 for paths of length 5, edges of 0.3, and a background that mimics more."""
    random, size, times = np.random.default_rng(seed), 15, np.linspace(0, 5, 251)

    def bump(centre: float, width: float) -> np.ndarray:
        return np.exp(-(((times - centre) / width) ** 2) / 2) / (width * np.sqrt(2 * np.pi))

    rates, gain_sd = {
        "bump": (0.8 + 3 * bump(2, 0.35), 0),
        "gain": (np.full(len(times), 0.8), 0.4),
        "both": (0.8 + 3 * bump(2, 0.35), 0.4),
        "sharp bump": (0.8 + bump(1, 0.05), 0.2),
        "own latencies": (np.array([0.8 + 2 * bump(random.uniform(1, 4), 0.3) for _ in range(size)]), 0.3),
        "ramp": (0.1 + 0.4 * times, 0.8),
        "rhythm": (0.8 + 0.7 * np.sin(5 * times), 0.15),
    }[case]
    adjacency = np.zeros((size, size))
    adjacency.flat[random.choice(size**2, n_edges, replace=False)] = 0.3
    return hz.HawkesModel(rates.mean(axis=-1), adjacency, 3.0, hz.Background(times, rates, gain_sd))


def bursty(seed: int, n_paths: int) -> hz.Paths:
    """Three classes that differ in the rates of 10 components, whose bursts have heavy-tailed sizes."""
    rates = np.random.default_rng(0).lognormal(-1, 0.45, (3, 10))
    random = np.random.default_rng([seed, 1])
    labels, lists = np.arange(n_paths) % 3, []

    def bursts(rate):
        onsets = random.uniform(0, 10, random.poisson(10 * rate))
        times = onsets.repeat(np.minimum(random.zipf(2, len(onsets)), 200))
        times = times + random.exponential(0.05, len(times))
        return times[times < 10]

    for label in labels:
        lists.append([bursts(rate) for rate in rates[label] * random.lognormal(0, 0.3)])
    return hz.Paths.from_lists(lists, 10, labels)
