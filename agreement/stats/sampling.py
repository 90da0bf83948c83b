"""Drawing a sample whose probabilities of selection are known exactly."""

import numpy as np

from agreement.stats.jackknife import Floats, Ints, Mask

# Flagged items are drawn this many times as often. At 8, judges on the margin were adopted too often.
ENRICHMENT = 4


def enriched_probabilities(flagged: Mask, size: int, new: Mask | slice = slice(None)) -> Floats:
    """They add up to `size` over the `new` rows. If every flagged one is taken, the others make up the rest."""
    many, others = int(flagged[new].sum()), int((~flagged[new]).sum())
    high = min(1.0, ENRICHMENT * size / (ENRICHMENT * many + others))
    return np.where(flagged, high, min(1.0, (size - high * many) / others if others else high / ENRICHMENT))


def systematic(probability: Floats, stratum: Ints, rng: np.random.Generator) -> Mask:
    """Draw each row with exactly its probability, and from each stratum its due share to within one row.

    Rows are shuffled within strata and laid end to end, each as long as its probability; a comb with teeth
    one apart is dropped on them at random.
    """
    order = np.lexsort((rng.random(len(stratum)), stratum))
    ends = np.concatenate([[0], np.cumsum(probability[order])]) + rng.random()
    drawn = np.zeros(len(stratum), dtype=bool)
    drawn[order] = np.diff(np.floor(ends)) > 0
    return drawn
