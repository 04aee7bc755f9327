"""The paper's Tables 1, 3 and 4 (class 1; errors at n = 300), for tests and benchmarks."""

import numpy as np

import hawkesviz as hz

# Sparsity, Frobenius norm, spectral radius, events a path, and the errors of Bayes, PI and ERMLR.
PAPER = {
    (1, 10): (0.86, 1.37, 0.76, 63.9, 0.134, 0.155, 0.152),
    (1, 25): (0.85, 1.63, 0.90, 142.1, 0.087, 0.143, 0.134),
    (1, 50): (0.85, 1.52, 0.90, 130.0, 0.092, 0.218, 0.219),
    (2, 10): (0.89, 1.44, 0.00, 46.6, 0.251, 0.276, 0.278),
    (2, 25): (0.92, 2.07, 0.50, 95.7, 0.237, 0.316, 0.326),
    (2, 50): (0.94, 2.55, 0.68, 124.6, 0.246, 0.391, 0.410),
}


def figures(number, size, repeats):
    """Each figure with the bounds that the paper's value puts on it."""
    sparsity, norm, radius, events, bayes, plug_in, ermlr = PAPER[number, size]
    truth = hz.scenario(number, size)
    first, errors = truth.models[0], []
    for seed in range(repeats):
        train, test = truth.simulate(300, 5, [seed, 0]), truth.simulate(3000, 5, [seed, 1])
        classifiers = hz.BayesClassifier(truth), hz.PlugInClassifier(3.0), hz.ERMLRClassifier(3.0)
        errors.append([1 - classifier.fit(train).score(test) for classifier in classifiers])
    errors = np.mean(errors, axis=0)
    return {
        "sparsity": ((first.adjacency == 0).mean(), sparsity - 0.01, sparsity + 0.01),
        "Frobenius norm": (np.linalg.norm(first.adjacency), 0.95 * norm, 1.05 * norm),
        "spectral radius": (first.spectral_radius, radius - 0.07, radius + 0.07),
        "events a path": (first.expected_counts(5).sum(), 0.95 * events, 1.05 * events),
        "Bayes error": (errors[0], bayes - 0.015, bayes + 0.015),
        "PI error": (errors[1], 0, plug_in + 0.015),
        "ERMLR error": (errors[2], 0, ermlr + 0.015),
    }
