from itertools import product

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from hawkesviz.estimators.pooled.usage import Tables, Usage, posterior_usage, prior_usage

POINTS, CONTEXTS = 3, 2


def enumerated(tables, contexts, repeats, likelihoods):
    """From the joint law of a size's level and its value in every class."""
    classes, laws = np.arange(len(contexts)), np.zeros(likelihoods.shape)
    usage = Usage(np.zeros(tables.potentials.shape), np.zeros(POINTS), np.zeros((POINTS, POINTS)))
    for size, own in enumerate(contexts.T):
        joint = {}
        for level, *values in product(range(POINTS), repeat=1 + len(classes)):
            evidence = tables.potentials[classes, own, values] * likelihoods[classes, size, values]
            joint[level, *values] = tables.levels[level] * np.prod(
                tables.transition[level, values] * evidence
            )
        for (level, *values), weight in joint.items():
            chance = weight / sum(joint.values())
            laws[classes, size, values] += chance
            usage.values[classes, own, values] += chance * repeats[size]
            usage.levels[level] += chance * repeats[size]
            np.add.at(usage.pairs[level], values, chance * repeats[size] / tables.transition[level, values])
    return laws, usage


@given(st.integers(0, 1000), st.integers(1, 3), st.integers(1, 5))
def test_the_sums_are_those_over_every_combination_of_values(seed, n_classes, n_sizes):
    random = np.random.default_rng(seed)
    shapes = POINTS, (POINTS, POINTS), (n_classes, CONTEXTS, POINTS)
    tables = Tables(*(random.uniform(0.1, 1, shape) for shape in shapes))
    contexts, repeats = random.integers(CONTEXTS, size=(n_classes, n_sizes)), random.uniform(1, 9, n_sizes)
    likelihoods, laws = random.random((2, n_classes, n_sizes, POINTS))
    parts = [
        posterior_usage(tables, contexts, repeats, likelihoods, first, last, laws)
        for first, last in ((0, 1), (1, n_sizes))
    ]
    expected_laws, expected = enumerated(tables, contexts, repeats, likelihoods)
    np.testing.assert_allclose(laws, expected_laws)
    for first, rest, whole in zip(*parts, expected, strict=True):
        np.testing.assert_allclose(first + rest, whole)
    without_data = enumerated(tables, contexts, repeats, np.ones_like(likelihoods))[1]
    for found, whole in zip(prior_usage(tables, contexts, repeats), without_data, strict=True):
        np.testing.assert_allclose(found, whole)
