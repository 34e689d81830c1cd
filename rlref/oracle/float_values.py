"""Certify a policy's values on floats: the residual, times how many steps it can add up over."""

import math
from contextlib import suppress

import numpy as np

from rlref.definitions.bellman import closed_form, policy_evaluation
from rlref.definitions.policy import policy_rewards, policy_transitions
from rlref.definitions.value import action_values, state_values
from rlref.model import MDP, PolicyLike, read_policy
from rlref.numerics import progress
from rlref.numerics.arrays import ROUNDOFF, Array, Float, distance, norm
from rlref.numerics.elimination import DENSE_UNKNOWNS
from rlref.numerics.linear import fixed_point
from rlref.oracle import accuracy, refinement
from rlref.oracle.accuracy import OutOfReach, backup_error, require, target
from rlref.oracle.answers import Values
from rlref.oracle.search import sweep

MAX_SWEEPS = 500_000
SWEEPS_BEFORE_SOLVING = 600


def evaluate_floats(
    mdp: MDP[Float], policy: Array[Float], given: PolicyLike, method: str, tol: float | None
) -> Values[Float]:
    """Return the certified values. At gamma = 1, the policy must terminate.

    `policy` is `given` on floats, with a row of zeros wherever it is stopped.
    """
    steps = accuracy.discounted_steps(mdp)
    size = mdp.reward_scale * steps
    if not 4 * steps * backup_error(mdp, size, True) < target(mdp, size, tol):
        steps = min(steps, accuracy.steps_bound(mdp, policy_transitions(mdp, policy), mdp.gamma))
    if steps == math.inf:
        raise OutOfReach
    with suppress(OutOfReach):
        if method == "iterative":
            return _certified(mdp, policy, _iterated(mdp, policy, steps, tol), steps, tol, method)
        if method == "auto" and mdp.n_states > DENSE_UNKNOWNS:
            return _certified(mdp, policy, _swept(mdp, policy, steps, tol), steps, tol, "search")
    v = closed_form(mdp, policy)
    return accuracy.first_certified(
        lambda: _certified(mdp, policy, v, steps, tol, "closed_form"),
        lambda: _centred(mdp, policy, v, steps, tol),
        lambda: _refined(mdp, policy, given, v * policy.any(axis=1), steps, tol),
    )


def _centred(
    mdp: MDP[Float], policy: Array[Float], v: Array[Float], steps: float, tol: float | None
) -> Values[Float]:
    """Certify the values less the middle of `v`, if nothing ends."""
    if not (mdp.is_endless and policy.any(axis=1).all()):
        raise OutOfReach
    offset, bonus = accuracy.centre(mdp, v)
    v = fixed_point(policy_transitions(mdp, policy), policy_rewards(mdp, policy) + bonus, mdp.gamma)
    return _certified(mdp, policy, v, steps, tol, "closed_form", offset, bonus)


def _certified(
    mdp: MDP[Float],
    policy: Array[Float],
    guess: Array[Float],
    steps: float,
    tol: float | None,
    method: str,
    offset: float = 0.0,
    bonus: float = 0.0,
) -> Values[Float]:
    """Certify `guess + offset`, where `guess` is for the model with `bonus` on every reward."""
    q = action_values(mdp, guess) + bonus
    v, noise = state_values(policy, q), backup_error(mdp, norm(guess) + abs(bonus), True)
    bound = (distance(v, guess) + noise) * steps + noise
    if offset:
        v, q, bound = v + offset, q + offset, bound + noise + 2 * ROUNDOFF * abs(offset)
    bound = require(bound, target(mdp, norm(v), tol))
    return Values(mdp, v, q, bound, method)


def _refined(
    mdp: MDP[Float],
    policy: Array[Float],
    given: PolicyLike,
    rough: Array[Float],
    steps: float,
    tol: float | None,
) -> Values[Float]:
    """Solve for the values less `rough`: those of the model that pays each state's residual."""
    start, aim = refinement.as_fractions(rough), refinement.target_of_the_rest(mdp, rough, tol)
    exact = refinement.exact_if_refinable(mdp)
    residuals = state_values(read_policy(exact, given), action_values(exact, start)) - start
    shaped = refinement.with_rewards(mdp, np.where(policy != 0, residuals[:, None], 0))
    rest = _certified(shaped, policy, closed_form(shaped, policy), steps, aim, "closed_form")
    v = rough + rest.v
    q, bound = action_values(mdp, v), rest.error_bound + backup_error(mdp, norm(v), mixed=True)
    bound = require(bound, target(mdp, norm(v), tol))
    return Values(mdp, state_values(policy, q), q, bound, rest.method)


def _swept(mdp: MDP[Float], policy: Array[Float], steps: float, tol: float | None) -> Array[Float]:
    """Sweep for about as long as a linear solve would take."""
    chain, rewards = policy_transitions(mdp, policy).layout, policy_rewards(mdp, policy)
    most = min(3 * math.isqrt(mdp.n_states) + 50, SWEEPS_BEFORE_SOLVING)
    return sweep(mdp, chain, rewards, rewards, target(mdp, 0, tol) / steps / 4, most)[0]


def _iterated(
    mdp: MDP[Float], policy: Array[Float], steps: float, tol: float | None
) -> Array[Float]:
    """Run plain backups until the next would be certified, unless that would take too long."""
    previous = np.zeros(mdp.n_states)
    if 20 * steps > MAX_SWEEPS:
        raise OutOfReach
    iterates = policy_evaluation(mdp, policy, policy_rewards(mdp, policy))
    for sweeps, v in zip(progress.track(range(MAX_SWEEPS), "sweeps"), iterates, strict=False):
        if sweeps % 8 == 0:
            noise = backup_error(mdp, norm(v), True)
            enough = 0.99 * target(mdp, norm(v), tol) / (steps + 1) - noise
            if not distance(v, previous) > max(enough, noise / 8):
                break
        previous = v
    return v
