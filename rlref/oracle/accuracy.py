"""How accurate floats are, how accurate they must be, and what happens when they fall short."""

import math
from collections.abc import Callable
from fractions import Fraction
from numbers import Real
from typing import TypeVar

import numpy as np

from rlref.errors import InputError, PrecisionError
from rlref.model import MDP
from rlref.numerics.arrays import ROUNDOFF, Array, Exact, Float, is_finite, norm
from rlref.numerics.lifting import require_exact_size
from rlref.numerics.linear import fixed_point
from rlref.numerics.rationals import read_number, round_up
from rlref.numerics.sparse import Sparse

RELATIVE_TARGET = 1e-9
UNDERFLOW = 1e-305  # Covers what is lost among numbers too small for relative accuracy.
MARGIN = 1 + 1e-12  # Covers the rounding of a bound's own arithmetic.
MAX_EXACT_OUTCOMES = 1_000_000

Answer = TypeVar("Answer")


class OutOfReach(Exception):
    """Floats cannot certify the target, so another method must take over."""

    def __init__(self, reached: float = math.inf) -> None:
        self.reached = reached


def as_tol(tol: object) -> float | None:
    """Return an absolute tolerance, or None for the default."""
    if tol is None:
        return None
    if isinstance(tol, (float, Real)) and 0 < float(tol) < math.inf:
        return float(tol)
    raise InputError(f"tol is {tol!r}, and must be a positive number; an exact model has no error")


def target(mdp: MDP[Float], size: float, tol: float | None) -> float:
    """Return the error that an answer may have, if its largest value is `size`."""
    return tol or max(RELATIVE_TARGET * max(size, mdp.reward_scale), 1e15 * UNDERFLOW)


def require(bound: float, allowed: float) -> float:
    """Return `bound` if it is small enough. NaN is not."""
    if not bound * MARGIN <= allowed < math.inf:
        raise OutOfReach(bound if bound < math.inf else math.inf)
    return float(bound * MARGIN)


def first_certified(*attempts: Callable[[], Answer]) -> Answer:
    """Return the first answer that reaches its target, or raise the nearest miss."""
    nearest = math.inf
    for attempt in attempts:
        try:
            return attempt()
        except OutOfReach as miss:
            nearest = min(nearest, miss.reached)
    raise OutOfReach(nearest)


def relative_error(mdp: MDP[Float], mixed: bool) -> float:
    """Bound the relative error of each term of a backup, `mixed` by a policy or not."""
    return ROUNDOFF * (64 + 2.001 * mdp.longest_row + mixed * (34 + 2.001 * mdp.n_actions))


def backup_error(mdp: MDP[Float], size: float, mixed: bool = False) -> float:
    """Bound how far a float backup of values up to `size` is from the exact model's."""
    return relative_error(mdp, mixed) * (mdp.reward_scale + size) + UNDERFLOW


def discounted_steps(mdp: MDP[Float]) -> float:
    """Bound 1 / (1 - gamma) for the gamma that the float stands for."""
    room = 1 - mdp.gamma - 18 * ROUNDOFF
    return 1 / room if room > 0 else math.inf


def centre(mdp: MDP[Float], v: Array[Float]) -> tuple[float, float]:
    """Return the middle of `v`, and the bonus a step that takes just that from every value.

    This holds if nothing ends. Small values round less, which matters when gamma is near 1.
    """
    middle = float(v.max() + v.min()) / 2
    return middle, -middle * float(1 - read_number(mdp.given.gamma))


def steps_bound(mdp: MDP[Float], moves: Sparse[Float], gamma: float) -> float:
    """Bound the expected discounted number of steps of a policy's `moves`, from any state.

    If t - gamma P t >= c > 0 everywhere, then the steps are at most t / c.
    """
    steps = fixed_point(moves, np.ones(mdp.n_states), gamma)
    drop = (steps - gamma * (moves @ steps)).min() - relative_error(mdp, True) * norm(steps)
    return norm(steps) / float(drop) * MARGIN if drop > 0 else math.inf


def exact_model(mdp: MDP[Float], shortfall: OutOfReach) -> MDP[Exact]:
    """Return the exact model to take over with, or say why the target cannot be met."""
    try:
        require_exact_size(unknowns=mdp.n_states)
        if len(mdp.flat.reward) > MAX_EXACT_OUTCOMES:
            raise PrecisionError(
                f"exact arithmetic takes over up to {MAX_EXACT_OUTCOMES:,} outcomes"
            )
    except PrecisionError as error:
        fact = "floats cannot certify this answer"
        if (offer := 30 * shortfall.reached) < math.inf:  # A part may get only a share of `tol`.
            fact = f"floats cannot certify this accuracy, but can reach tol={offer:.0e}"
        raise PrecisionError(f"{fact}; {error}") from None
    return mdp.exact()


def rounded(tol: float | None, *exact: Array[Exact]) -> tuple[list[Array[Float]], float]:
    """Return exact arrays as floats, and the most that any entry moved."""
    try:
        floats = [array.astype(np.float64) for array in exact]
    except OverflowError:
        raise PrecisionError(
            "the values are too large for floats; use an exact model (--exact)"
        ) from None
    finite = (x for array in exact for x in array[is_finite(array)])
    moved = max((round_up(abs(x - Fraction(float(x)))) for x in finite), default=0.0)
    if tol is not None and moved > tol:
        raise PrecisionError(
            f"no float is within tol={tol:g} of these values; use an exact model (--exact)"
        )
    return floats, moved
