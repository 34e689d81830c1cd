"""The long run of a substochastic matrix whose closed classes are known.

Cutting each class open at one of its nodes, the anchor, makes every linear system here regular.
"""

import numpy as np

from rlref.numerics.arrays import Array, Indices, Mask, N, like, zero, zeros
from rlref.numerics.linear import fixed_point
from rlref.numerics.sparse import Sparse


def anchors_of(matrix: Sparse[N], classes: Indices) -> Mask:
    """Mark one node a class. A much visited one keeps the float systems well conditioned."""
    rows = matrix.ragged
    sources, visits = matrix.rows, (classes >= 0).astype(np.float64)
    for _ in range(20):
        visits = visits + np.bincount(rows.columns, rows.weights * visits[sources], len(classes))
    order = np.argsort(-visits)
    first = order[np.unique(classes[order], return_index=True)[1]]
    return np.isin(np.arange(len(classes)), first) & (classes >= 0)


def stationary(matrix: Sparse[N], classes: Indices) -> Array[N]:
    """Return each node's share of its class's time: its visits between two to the anchor."""
    anchors = anchors_of(matrix, classes)
    inside = matrix.keep((classes >= 0)[matrix.rows] & ~anchors[matrix.columns])
    visits = fixed_point(inside.transpose(), like(matrix.weights, anchors))
    totals: Array[N] = np.where(classes >= 0, _class_sums(visits, classes), 1)
    share: Array[N] = visits / totals
    return share


def long_run(matrix: Sparse[N], classes: Indices, x: Array[N]) -> tuple[Array[N], Array[N]]:
    """Return the long-run average of `x` from each node, and the total deviation from it."""
    if (classes < 0).all():
        return zeros(x, len(x)), fixed_point(matrix, x)
    share, anchors = stationary(matrix, classes), anchors_of(matrix, classes)
    cut = matrix.keep_rows(~anchors)

    def average(x: Array[N]) -> Array[N]:
        return fixed_point(cut, np.where(anchors, _class_sums(share * x, classes), zero(x)))

    mean = average(x)
    deviation = fixed_point(cut, np.where(anchors, zero(x), x - mean))
    return mean, deviation - average(deviation)


def _class_sums(x: Array[N], classes: Indices) -> Array[N]:
    """`x` is 0 at transient nodes, so their class, -1, adds nothing to the last one."""
    sums = zeros(x, len(x))
    np.add.at(sums, classes, x)
    by_node: Array[N] = sums[classes]
    return by_node
