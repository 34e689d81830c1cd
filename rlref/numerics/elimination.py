"""Float solves of x = b + M x for a large sparse M, without ever making it dense."""

from typing import NamedTuple

import numpy as np

from rlref.errors import PrecisionError
from rlref.numerics import progress
from rlref.numerics.arrays import ROUNDOFF, Array, Float, Indices, Mask, inner, norm
from rlref.numerics.layouts import Dense, Layout, Ragged, arrange
from rlref.numerics.segments import gather, lengths_of, offsets_of, row_of_entries, spread

DENSE_UNKNOWNS = 250  # Below this, LAPACK beats anything sparse.
MAX_DENSE_UNKNOWNS = 2_000
NARROW = 64  # The widest band to solve in dense blocks; LAPACK starts no threads for these.
MAX_WORK = 300_000_000  # Entries handled, over all the rounds of elimination.
MAX_ENTRIES = 30_000_000


def solve_dense(matrix: Dense, b: Array[Float], gamma: float = 1.0) -> Array[Float]:
    """Return the x with x = b + gamma * matrix @ x, or NaNs if the system is singular."""
    system = matrix.matrix * -gamma
    system.reshape(-1)[:: len(b) + 1] += 1.0
    try:
        return np.linalg.solve(system, b).astype(np.float64, copy=False)
    except np.linalg.LinAlgError:
        return np.full(b.shape, np.nan)


def solve_sparse(matrix: Ragged, b: Array[Float]) -> Array[Float]:
    """Return the x with x = b + matrix @ x.

    Chains and trees defeat iteration but are eliminated at no cost; well-connected graphs fill in
    when eliminated but yield to iteration. So eliminate while it is free, then iterate, and pay
    for the fill only if that fails. A narrow band, such as a queue's, has little to fill.
    """
    removed: list[_Removed] = []
    x, tried_iterating, work = None, False, 0
    while x is None and len(b) > DENSE_UNKNOWNS:
        matrix, b = _without_loops(matrix, b)
        chosen, fill = _cheap_independent_set(matrix)
        if fill > 0 or chosen.mean() < 0.05:
            if len(b) <= MAX_DENSE_UNKNOWNS and (tried_iterating or len(b) <= 3 * DENSE_UNKNOWNS):
                break
            width = int(abs(matrix.columns - row_of_entries(matrix.offsets)).max(initial=0))
            if width <= NARROW and width * len(b) <= MAX_ENTRIES:
                x = _solve_banded(matrix, b, width)
                break
            if not tried_iterating:
                x = _iterate(arrange(matrix, len(b), np.arange(len(b))), b, _drifts(matrix))
                tried_iterating = True
                continue
            work += len(matrix.columns)
            if len(matrix.columns) + fill > MAX_ENTRIES or work > MAX_WORK:
                raise PrecisionError("this linear system is too large and too ill-conditioned")
        removed.append(_Removed(chosen, matrix.take(np.flatnonzero(chosen)), b[chosen]))
        matrix, b = _substitute(matrix, b, chosen)
    if x is None:
        x = solve_dense(matrix.dense(len(b)), b)
    for chosen, rows, constants in reversed(removed):
        kept, x = x, np.zeros(len(chosen))
        x[~chosen] = kept
        x[chosen] = constants + rows.product(x)
    return x


class _Removed(NamedTuple):
    chosen: Mask
    rows: Ragged
    constants: Array[Float]


def _merged(rows: Indices, columns: Indices, weights: Array[Float], n: int) -> Ragged:
    cells, cell = np.unique(rows * n + columns, return_inverse=True)
    sums = np.bincount(cell, weights, len(cells)).astype(np.float64, copy=False)
    return Ragged(offsets_of(np.bincount(cells // n, minlength=n)), cells % n, sums)


def _without_loops(matrix: Ragged, b: Array[Float]) -> tuple[Ragged, Array[Float]]:
    """Move each unknown's own term to the left of its equation."""
    rows, n = row_of_entries(matrix.offsets), len(b)
    loop = rows == matrix.columns
    scale = 1.0 / (1.0 - np.bincount(rows[loop], matrix.weights[loop], n))
    rows, columns, weights = rows[~loop], matrix.columns[~loop], matrix.weights[~loop]
    return _merged(rows, columns, weights * scale[rows], n), b * scale


def _cheap_independent_set(matrix: Ragged) -> tuple[Mask, int]:
    """Choose unknowns that are cheaper to remove than their neighbours; count the new entries."""
    outgoing, rows = lengths_of(matrix.offsets), row_of_entries(matrix.offsets)
    incoming = np.bincount(matrix.columns, minlength=len(outgoing))
    fill = incoming * outgoing - incoming - outgoing
    cost = np.maximum(fill, 0) + np.random.default_rng(0).random(len(fill))
    chosen = np.ones(len(fill), dtype=bool)
    chosen[np.where(cost[rows] > cost[matrix.columns], rows, matrix.columns)] = False
    return chosen, int(fill[chosen].sum())


def _substitute(matrix: Ragged, b: Array[Float], chosen: Mask) -> tuple[Ragged, Array[Float]]:
    """Put the chosen unknowns' equations into the others, and renumber those."""
    rows, columns, weights = row_of_entries(matrix.offsets), matrix.columns, matrix.weights
    through = chosen[columns]
    direct = ~(through | chosen[rows])
    offsets, onward = gather(matrix.offsets, columns[through])
    b = (b + matrix.product(np.where(chosen, b, 0.0)))[~chosen]
    number = np.cumsum(~chosen) - 1
    rows = np.concatenate([rows[direct], spread(rows[through], offsets)])
    columns = np.concatenate([columns[direct], columns[onward]])
    weights = np.concatenate([weights[direct], spread(weights[through], offsets) * weights[onward]])
    return _merged(number[rows], number[columns], weights, len(b)), b


def _solve_banded(matrix: Ragged, b: Array[Float], width: int) -> Array[Float]:
    """Solve each block for a constant and the next `width` unknowns, then substitute backwards."""
    blocks = np.array_split(np.arange(len(b)), len(b) // NARROW)
    solved = [np.zeros((width, width + 1))]  # Nothing comes before the first block,
    for block in blocks:
        rows, size = matrix.take(block), len(block)
        window = rows._replace(columns=rows.columns - block[0] + width).dense(size + 2 * width)
        before, own, after = np.split(window.matrix, [width, width + size], axis=1)
        carried = before @ solved[-1][-width:]
        own[:, :width] += carried[:, :-1]
        solved.append(solve_dense(Dense(own), np.column_stack([after, b[block] + carried[:, -1]])))
    x = np.zeros(len(b) + width)  # or after the last.
    for block, terms in zip(reversed(blocks), reversed(solved), strict=False):
        x[block] = terms @ np.append(x[block[-1] + 1 :][:width], 1)
    return x[: len(b)]


def _drifts(matrix: Ragged) -> bool:
    """Say whether the matrix is far from symmetric, by its effect on one random vector."""
    x = np.random.default_rng(0).normal(size=len(matrix.offsets) - 1)
    forward = matrix.product(x)
    gap = forward - np.bincount(matrix.columns, matrix.weights * spread(x, matrix.offsets), len(x))
    return bool(inner(gap, gap) > inner(forward, forward) / 4)


def _iterate(matrix: Layout, b: Array[Float], drifts: bool) -> Array[Float] | None:
    """Return x to rounding, or None. Diffusion yields to BiCGSTAB, and drift to plain sweeps."""
    x, residual, failures, side = np.zeros(len(b)), b, 0, int(len(b) ** 0.5)
    while (size := norm(residual)) > 8 * (floor := ROUNDOFF * (norm(x) + norm(b))):
        most = 50 if drifts and failures < 2 else 200 + 8 * side
        trial = x + _bicgstab(matrix, residual, max(size * 1e-10, floor), most)
        if not norm(b + matrix.product(trial) - trial) < size / 2:
            if size <= 64 * floor or (failures := failures + 1) > 3:
                return x if size <= 64 * floor else None
            trial = x
            for _ in progress.track(range(4 * side), "sweeps"):
                trial = b + matrix.product(trial)
        x, residual = trial, b + matrix.product(trial) - trial
    return x


def _bicgstab(matrix: Layout, b: Array[Float], aim: float, most: int) -> Array[Float]:
    """Van der Vorst's method, until the residual is within `aim` or has blown up."""
    x, residual, direction, limit = np.zeros(len(b)), b, b, 1e6 * norm(b)
    shadow = np.random.default_rng(0).random(len(b))
    rho = inner(shadow, residual)
    for _ in progress.track(range(most), "linear solve"):
        image = direction - matrix.product(direction)
        alpha = rho / inner(shadow, image)
        half = residual - alpha * image
        half_image = half - matrix.product(half)
        omega = inner(half_image, half) / (inner(half_image, half_image) or 1.0)
        x = x + alpha * direction + omega * half
        residual = half - omega * half_image
        if not aim < norm(residual) < limit:
            break
        rho, rho_before = inner(shadow, residual), rho
        direction = residual + rho / rho_before * alpha / omega * (direction - omega * image)
    return x
