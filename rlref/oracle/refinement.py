"""Past what floats can certify: take a rough answer's residual exactly, and solve for the rest.

The rest is tiny, and so is its rounding. This costs about one exact backup, where solving exactly
costs more than the cube of the states.
"""

from fractions import Fraction

import numpy as np

from rlref.model import MDP
from rlref.numerics.arrays import Array, Exact, Float, norm
from rlref.numerics.segments import spread
from rlref.oracle import accuracy
from rlref.oracle.accuracy import OutOfReach, backup_error, target

SOLVE_EXACTLY_UP_TO = 100  # States; there it is as quick, and it narrows the optimal actions.


def exact_if_refinable(mdp: MDP[Float]) -> MDP[Exact]:
    """Return the model to take residuals in, if its size suits refining."""
    if mdp.n_states <= SOLVE_EXACTLY_UP_TO or len(mdp.flat.reward) > accuracy.MAX_EXACT_OUTCOMES:
        raise OutOfReach
    return mdp.exact()


def as_fractions(x: Array[Float]) -> Array[Exact]:
    """Return a vector's own binary fractions."""
    if not np.isfinite(x).all():
        raise OutOfReach
    return np.array(list(map(Fraction, x.tolist())), dtype=object)


def target_of_the_rest(mdp: MDP[Float], rough: Array[Float], tol: float | None) -> float:
    """Return half of what the last backup leaves. If it leaves little, see how near we can get."""
    noise = backup_error(mdp, norm(rough), mixed=True)
    return max(target(mdp, norm(rough), tol) - noise, noise) / 2


def with_rewards(mdp: MDP[Float], rewards: Array[Exact]) -> MDP[Float]:
    """Return the model with the same moves, in which each pair pays `rewards` [S, A]."""
    given = mdp.given.outcomes
    return mdp.replace(given._replace(reward=spread(rewards.reshape(-1), given.offsets)))
