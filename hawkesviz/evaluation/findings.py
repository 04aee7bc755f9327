"""What a fit found and how far to trust it, in sentences for the command line, the page and the report."""

import numpy as np

from hawkesviz.evaluation.answers import SURE, Edge, Network, spoken
from hawkesviz.evaluation.backtesting import Backtest
from hawkesviz.evaluation.goodness import Goodness
from hawkesviz.evaluation.validation import Validation
from hawkesviz.events.paths import Paths
from hawkesviz.wording import count

LEVEL = 0.05  # of the tests
PLAIN_MISFIT = 0.1  # a Kolmogorov-Smirnov distance that anyone can see in a QQ plot
PLAIN_SHARE = 0.05  # of the events, from which rises above the usual level are worth a mention
TOGETHER = "No component is seen to act on another: shared activity and the background explain their rises."
RENEWAL = (
    "These events behave as one actor's steps: each ends the effects of earlier ones, so a weight is the "
    "chance that the next event is the target's."
)


def pvalue(value: float) -> str:
    return "p < 0.001" if value < 0.001 else f"p = {value:.2g}"


def preamble(network: Network) -> list[str]:
    """What must be known before any weight is read. It holds for all classes of a fit."""
    return [RENEWAL] if network.model.renewal else []


def overview(network: Network, paths: Paths) -> str:
    """How many edges there are, of which signs, and the strongest."""
    edges, size = int(network.support.sum()), len(network.components)
    if (edge := network.strongest()) is None:
        return "No edge was found: these data do not show that any event triggers or prevents another."
    sentence = f"{count(edges, 'edge')} among {count(size, 'component')}"
    if inhibitory := np.count_nonzero(network.adjacency < 0):
        sentence += f", of which {inhibitory:,} {'inhibits' if inhibitory == 1 else 'inhibit'}"
    stronger = np.abs(network.adjacency) > abs(network.adjacency[edge[::-1]])
    which = "sure one" if (stronger & ~np.eye(size, dtype=bool)).any() else "one"
    if stronger.diagonal().any() and edge.source != edge.target:
        which += " between two components"
    opening = f"{sentence}. The strongest {which}" if edges > 1 else "There is one edge"
    sentences = []
    if size > 1 and edge.source == edge.target:
        together = (network.shared_share or 0) >= PLAIN_SHARE
        sentences.append(TOGETHER if together else "No component is seen to act on another.")
        opening = f"{edges:,} act on themselves. The strongest" if edges > 1 else "One acts on itself"
    sentences.append(f"{opening}: {effect(network, edge, paths.time_unit)}.")
    if (marks := network.model.marks) and marks.slope:
        sentences.append(
            f"Each unit of {paths.mark_name} multiplies an event's effect by {np.exp(marks.slope):.2g}."
        )
    return " ".join(sentences)


def effect(network: Network, edge: Edge, unit: str | None) -> str:
    source, target = (network.components[end] for end in edge)
    weight, delay = network.adjacency[edge[::-1]], spoken(network.delay[edge[::-1]], unit)
    if network.model.renewal:
        does = f"“{source}” leads straight to “{target}” {min(weight, 1):.0%} of the time"
    elif weight > 0:
        does = f"each “{source}” event triggers {weight:.2g} extra “{target}” events"
    else:
        does = f"each “{source}” event prevents {-weight:.2g} “{target}” events"
    return f"{does}, with a typical delay of {delay}"


def certainty(network: Network) -> list[str]:
    """Empty for the paper's methods, which give no probabilities."""
    sentences, edges = [], int(network.support.sum())
    if network.probability is not None and edges:
        sure = np.count_nonzero(network.sure)
        which = "Every edge is" if sure == edges else f"{sure:,} of the edges {'is' if sure == 1 else 'are'}"
        which = "The edge is" if sure == edges == 1 else which
        sentences.append(f"{which} over {SURE:.0%} likely.")
    if network.common_cause is not None and (marked := np.count_nonzero(network.common_cause)):
        sentences.append(f"A hidden common cause would explain {marked:,} equally well.")
    return sentences


def misfit(result: Goodness) -> str:
    if result.pvalue >= LEVEL:
        return "The test of fit finds nothing amiss."
    size = "plain misfit" if result.statistic >= PLAIN_MISFIT else "misfit"
    if result.pairs_pvalue < LEVEL and result.worst_pair and len(result.by_component) > 1:
        pair = f"“{result.worst_pair.source}” → “{result.worst_pair.target}”"
        return f"The test of fit finds a {size}, worst for {pair}."
    if result.pairs_pvalue >= LEVEL and result.statistic < PLAIN_MISFIT:
        return "The test of fit finds only a slight misfit."
    return f"The test of fit finds a {size}; the checks show its size."


def future(result: Backtest) -> str:
    if result.helps:
        return "Fitted to the past alone, the edges help to predict the future."
    return "Fitted to the past alone, the edges do not clearly help to predict the future."


def timing(result: Validation) -> str:
    """Whether the model classifies better than counting events does."""
    own, counts, majority = result.scores.itertuples()
    if own.error >= majority.error:
        return "This model does not tell the classes apart."
    if own.upper < counts.lower:
        return "Timing clearly helps to tell the classes apart."
    if own.error < counts.error:
        return "Timing may help to tell the classes apart."
    return "Timing adds nothing to counts in telling the classes apart."
