"""Past what floats can certify: take a rough answer's residual exactly, and solve for the rest.

The rest is tiny, and so is its rounding. This costs about one exact backup, where solving exactly
costs more than the cube of the states.
"""

from fractions import Fraction

import numpy as np

from rlref.definitions.value import action_values
from rlref.model import MDP
from rlref.numerics.arrays import Array, Exact, Float, norm
from rlref.numerics.segments import spread
from rlref.oracle import accuracy
from rlref.oracle.accuracy import OutOfReach, backup_error, require, target
from rlref.oracle.answers import Values

SOLVE_EXACTLY_UP_TO = 100  # States; there it is as quick, and it narrows the optimal actions.


def exact_twin(mdp: MDP[Float]) -> MDP[Exact]:
    """Return the model to take residuals in, if its size suits refining."""
    if mdp.n_states <= SOLVE_EXACTLY_UP_TO or len(mdp.flat.reward) > accuracy.MAX_EXACT_OUTCOMES:
        raise OutOfReach
    return mdp.exact()


def exactly(x: Array[Float]) -> Array[Exact]:
    """Return a vector's own binary fractions."""
    if not np.isfinite(x).all():
        raise OutOfReach
    return np.array(list(map(Fraction, x.tolist())), dtype=object)


def room_left(mdp: MDP[Float], rough: Array[Float], tol: float | None, mixed: bool) -> float:
    """Return the error that the rest may have: half of what the last backup leaves."""
    allowed = target(mdp, norm(rough), tol)
    return (allowed - require(backup_error(mdp, norm(rough), mixed), allowed)) / 2


def paying(mdp: MDP[Float], rewards: Array[Exact]) -> MDP[Float]:
    """Return the model with the same moves, in which each pair pays `rewards` [S, A]."""
    given = mdp.given.outcomes
    return mdp.replace(given._replace(reward=spread(rewards.reshape(-1), given.offsets)))


def added(
    mdp: MDP[Float], rough: Array[Float], rest: Values[Float], mixed: bool
) -> tuple[Array[Float], float]:
    """Return the action values of `rough` plus its `rest`, and their error."""
    v = rough + rest.v
    return action_values(mdp, v), rest.error_bound + backup_error(mdp, norm(v), mixed)
