"""Give a block of a split only its own features, if the others add nothing on held-out rows."""

import numpy as np

from ilf.data.label_sets import rarer_counts
from ilf.data.names import known_as
from ilf.data.sample import Sample
from ilf.decomposition import Decomposition
from ilf.learn.blocks import Block
from ilf.learn.joining import Partition
from ilf.marginals import Marginals

# Tuned on the ten benchmark sets and their doubled versions.
#: All features must gain 1 in log-likelihood a label, as in Akaike's criterion, and this share of
#: the loss, which with many rows keeps a trifling gain from counting.
_LEAST_GAIN = 0.002
#: The features of a label with fewer cases may not have shown yet, so it keeps them all.
_FEWEST_CASES = 15


def with_own_features(
    partition: Partition, sample: Sample, found: Decomposition, models: Marginals
) -> list[Block]:
    """A block's own features are those that the tests or its label models found relevant."""
    label_names = known_as(sample.names[: sample.n_labels], found.labels)
    feature_names = known_as(sample.names[sample.n_labels :], found.feature_names)
    position = {name: j for j, name in enumerate(feature_names)}
    cases = rarer_counts(sample.labels, sample.observed)
    is_rare = (cases > 0) & (cases < _FEWEST_CASES)
    # The label models cannot tell which features change only how labels go together.
    edges = found.known.edges
    unsigned = set(edges.loc[edges["sign"] == 0, "source"])
    blocks = []
    for labels in partition:
        names = [label_names[j] for j in labels]
        gain, loss = models.gains[list(labels)].sum(axis=0)
        needs_all = gain > len(labels) + _LEAST_GAIN * loss or is_rare[list(labels)].any()
        kept: set[int] = set()
        if not needs_all and unsigned.isdisjoint(names):
            kept = {position[name] for name in found.features(names) if name in position}
            kept |= {v - sample.n_labels for label in labels for v in models.features[label]}
        is_fewer = 0 < len(kept) < len(position)
        blocks.append(Block(labels, np.array(sorted(kept)) if is_fewer else None))
    return blocks
