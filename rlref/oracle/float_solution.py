"""Certify optimal values on floats: by contraction, or else between two proven brackets."""

import math
from collections.abc import Callable
from fractions import Fraction

import numpy as np

from rlref.definitions.policy import deterministic, policy_transitions
from rlref.definitions.value import action_values
from rlref.model import MDP
from rlref.numerics.arrays import ROUNDOFF, Array, Float, Indices, N, best_columns, distance, norm
from rlref.oracle import accuracy, refinement
from rlref.oracle.accuracy import OutOfReach, backup_error, require, target
from rlref.oracle.answers import Solution
from rlref.oracle.search import Backup, back_up, search

CLEAR_LOSS = 1e-6  # Of the largest value: more than a search is off by, yet little to round.


def solve_floats(mdp: MDP[Float], tol: float | None) -> Solution[Float]:
    """Return the certified optimum. At gamma = 1, every endless loop must lose reward."""
    backup = _searched(mdp, tol)
    return accuracy.first_certified(
        lambda: _certified(mdp, backup, tol), lambda: _refined(mdp, backup.after, tol)
    )


def solution(
    mdp: MDP[N],
    v: Array[N],
    q: Array[N],
    bound: float,
    policy: Indices | None = None,
    method: str = "search",
) -> Solution[N]:
    """Return the answer whose values are within `bound`, as are those of its (greedy) policy."""
    least = v - 2.2 * bound if bound else v  # The 0.2 covers this line's own rounding.
    plausible = mdp.available & (q >= least[:, None])
    if policy is None:
        policy = q.argmax(axis=1) if len(q) < 2_000 else best_columns(q, v)
    return Solution(mdp, v, q, bound, method, plausible, policy, 2 * bound)


def _searched(mdp: MDP[Float], tol: float | None, v: Array[Float] | None = None) -> Backup:
    steps = accuracy.discounted_steps(mdp)
    return search(mdp, _goal(mdp, lambda size: target(mdp, size, tol) / steps), v=v)


def _certified(mdp: MDP[Float], backup: Backup, tol: float | None) -> Solution[Float]:
    steps, allowed = accuracy.discounted_steps(mdp), target(mdp, backup.size, tol)
    try:
        bound = require(_contraction_bound(mdp, backup, steps), allowed)
    except OutOfReach:
        if mdp.is_endless:
            return _centred(mdp, backup, allowed, steps)
        return _bracketed(mdp, backup, allowed)
    return solution(mdp, backup.after, backup.q, bound)


def _goal(mdp: MDP[Float], allowed: Callable[[float], float]) -> Callable[[float], float]:
    """Aim at the residual that leaves room for rounding, but not below the noise."""

    def goal(size: float) -> float:
        noise = backup_error(mdp, size)
        return max(0.99 * allowed(size) - noise, noise / 4)

    return goal


def _contraction_bound(mdp: MDP[Float], backup: Backup, steps: float, bonus: float = 0.0) -> float:
    noise = backup_error(mdp, backup.size + abs(bonus))
    return backup.residual * (steps - 1) + noise * steps


def _centred(mdp: MDP[Float], backup: Backup, allowed: float, steps: float) -> Solution[Float]:
    """Certify the values less their middle, and add it back."""
    offset, bonus = accuracy.centre(mdp, backup.after)
    final_rounding = 4 * ROUNDOFF * (backup.size + mdp.reward_scale)
    goal = _goal(mdp, lambda _: (allowed - final_rounding) / steps)
    centred = search(mdp, goal, bonus, backup.after - offset)
    final_rounding += 4 * ROUNDOFF * centred.size
    bound = require(_contraction_bound(mdp, centred, steps, bonus) + final_rounding, allowed)
    return solution(
        mdp, centred.after + offset, centred.q + offset, bound, centred.q.argmax(axis=1)
    )


def _bracketed(mdp: MDP[Float], backup: Backup, allowed: float) -> Solution[Float]:
    """Certify by how soon episodes end, where the discount alone is too weak.

    Solving with a small bonus a step gives a ceiling u with Tu < u. No policy beats it, and at
    gamma = 1 it shows that every endless loop loses. Its greedy policy's value is the floor.
    """
    largest = backup.size + allowed
    noise = backup_error(mdp, largest)
    ceiling = search(
        mdp, lambda size: noise if size <= largest else math.inf, 4 * noise, backup.after
    )
    if not (ceiling.residual <= 1.4 * noise and ceiling.size <= largest):
        raise OutOfReach
    policy = ceiling.q.argmax(axis=1)
    moves = policy_transitions(mdp, deterministic(mdp, policy))
    width = 7.5 * noise * accuracy.steps_bound(mdp, moves, mdp.gamma)
    bound = require(distance(ceiling.before, backup.before) + width + noise, allowed)
    return solution(mdp, backup.after, backup.q, bound, policy)


def _refined(mdp: MDP[Float], rough: Array[Float], tol: float | None) -> Solution[Float]:
    """Solve for v* less `rough`: the optimum of the model that pays each action's advantage.

    Large losses are capped, so that they add no rounding. That can only raise the optimum, and
    does not if the best policy takes none of them.
    """
    start, aim = refinement.as_fractions(rough), refinement.target_of_the_rest(mdp, rough, tol)
    advantages = action_values(refinement.exact_if_refinable(mdp), start) - start[:, None]
    cap = Fraction(-CLEAR_LOSS * norm(rough))
    capped = mdp.available & (advantages < cap)
    shaped = refinement.with_rewards(mdp, np.where(capped, np.array(cap), advantages))
    rest = _certified(shaped, _searched(shaped, aim, np.zeros(mdp.n_states)), aim)
    if capped[np.arange(mdp.n_states), rest.policy].any():
        raise OutOfReach
    last = back_up(mdp, rough + rest.v)
    bound = require(rest.error_bound + backup_error(mdp, last.size), target(mdp, last.size, tol))
    return solution(mdp, last.after, last.q, bound, rest.policy)
