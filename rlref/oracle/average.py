"""Average reward: certified on floats, with exact arithmetic to take over."""

import math
from dataclasses import replace
from fractions import Fraction
from typing import Any

import numpy as np

from rlref.definitions.average_reward import (
    closed_classes,
    gain_and_bias,
    gain_backup,
    stationary_distribution,
)
from rlref.definitions.policy import deterministic, policy_rewards, policy_transitions
from rlref.definitions.value import state_values
from rlref.errors import InputError, PrecisionError
from rlref.model import MDP, PolicyLike, read_policy, require_model
from rlref.numerics.arrays import ROUNDOFF, Array, Exact, Float, Indices, Mask, N, norm, zeros
from rlref.numerics.graphs import can_reach, end_components
from rlref.numerics.lifting import require_exact_size
from rlref.numerics.linear import fixed_point
from rlref.oracle import accuracy, refinement
from rlref.oracle.accuracy import OutOfReach, as_tol, backup_error, require, rounded, target
from rlref.oracle.answers import LongRun, OptimalGain
from rlref.oracle.exact import guess, patient_policy_iteration
from rlref.oracle.refinement import as_fractions
from rlref.oracle.routes import toward

GRAIN = np.array(Fraction(1, 2**200))
FLOW_ERROR = 2.0**-150  # More than a grain for every outcome that memory can hold.


@np.errstate(all="ignore")
def average_reward(
    mdp: MDP[Any], policy: PolicyLike = None, *, tol: float | None = None
) -> LongRun[Any]:
    """Return the gain, bias and stationary distribution of a policy with one closed class."""
    _require_endless(mdp)
    probabilities, tol = read_policy(mdp, policy), as_tol(tol)
    classes = closed_classes(mdp, probabilities)
    if len(distinct := np.unique(classes[classes >= 0])) > 1:
        first, second = (mdp.state_label(int((classes == c).argmax())) for c in distinct[:2])
        raise InputError(
            f"the policy is not unichain: states {first} and {second} lie in separate closed "
            "classes, so the long run depends on the start"
        )
    gain, bias = gain_and_bias(mdp, probabilities, policy_rewards(mdp, probabilities))
    answer = LongRun(mdp, gain, bias, stationary_distribution(mdp, probabilities), 0.0)
    if mdp.is_exact:
        return answer
    try:
        return _certified(answer, probabilities, policy, tol)
    except OutOfReach as shortfall:
        return _as_floats(mdp, average_reward(accuracy.exact_model(mdp, shortfall), policy), tol)


def _as_floats(mdp: MDP[Float], exact: LongRun[Exact], tol: float | None) -> LongRun[Float]:
    (gain, bias, share), moved = rounded(tol, exact.gain, exact.bias, exact.stationary)
    return LongRun(mdp, gain, bias, share, moved)


def _certified(
    rough: LongRun[Float], policy: Array[Float], given: PolicyLike, tol: float | None
) -> LongRun[Float]:
    """Each residual adds up only until the anchor, the most visited state, is met."""
    mdp, moves = rough.mdp, policy_transitions(rough.mdp, policy)
    anchor = np.arange(mdp.n_states) == rough.stationary.argmax()
    steps = accuracy.steps_bound(mdp, moves.keep_rows(~anchor), 1)
    if not math.isfinite(steps + norm(rough.bias) + norm(rough.stationary)):
        raise OutOfReach

    def accepted(answer: LongRun[Float], bound: float) -> LongRun[Float]:
        allowed = target(mdp, max(norm(answer.bias), 1), tol)
        return replace(answer, error_bound=require(bound, allowed))

    def on_floats() -> LongRun[Float]:
        rounding = accuracy.relative_error(mdp, True) + ROUNDOFF * np.bincount(moves.columns).max()
        noise = backup_error(mdp, 2 * norm(rough.bias), True)
        return accepted(rough, _long_run_bound(rough, policy, anchor, steps, rounding, noise))

    def on_fractions() -> LongRun[Float]:
        exact = refinement.exact_if_refinable(mdp)
        exact_policy = read_policy(exact, given)
        finer = _refined(rough, policy, exact, exact_policy, anchor)
        bound = _long_run_bound(finer, exact_policy, anchor, steps, FLOW_ERROR, accuracy.UNDERFLOW)
        nearest = _as_floats(mdp, finer, None)
        return accepted(nearest, bound + nearest.error_bound)

    return accuracy.first_certified(on_floats, on_fractions)


def _long_run_bound(
    answer: LongRun[N], policy: Array[N], anchor: Mask, steps: float, rounding: float, noise: float
) -> float:
    """Bound the error, if the flows carry a relative `rounding` and a backup carries `noise`."""
    mdp, share, size = answer.mdp, answer.stationary, norm(answer.bias)
    imbalance = math.fsum(abs(_net_inflow(mdp, policy, share))) + rounding * math.fsum(abs(share))
    share_error = 2 * imbalance * steps + abs(math.fsum(share) - 1) + 2 * ROUNDOFF

    earned = state_values(policy, gain_backup(mdp, answer.bias))
    residual = (abs(earned - answer.gain) + np.ptp(answer.gain)).astype(np.float64) + noise
    gain_error = norm(residual[~anchor]) + (share.max() + share_error) * norm(residual[anchor])
    off_centre = abs(math.fsum(share * answer.bias)) + (share_error + 4 * ROUNDOFF) * size
    return float(max(4 * gain_error * steps + off_centre, share_error))


def _net_inflow(mdp: MDP[N], policy: Array[N], share: Array[N]) -> Array[Float]:
    """Return dP - d. Exact flows are cut to a grain, or their denominators would multiply."""
    moves = policy_transitions(mdp, policy)
    flows, inflow = moves.weights * share[moves.rows], zeros(share, len(share))
    np.add.at(inflow, moves.columns, flows // GRAIN * GRAIN if mdp.is_exact else flows)
    return np.asarray(inflow - share, dtype=np.float64)


def _refined(
    rough: LongRun[Float],
    policy: Array[Float],
    exact: MDP[Exact],
    exact_policy: Array[Exact],
    anchor: Mask,
) -> LongRun[Exact]:
    """Return `rough` plus the float solution for its exact residuals. This is not trusted."""
    gain, bias, share = map(as_fractions, (rough.gain[anchor], rough.bias, rough.stationary))
    unpaid = state_values(exact_policy, gain_backup(exact, bias)) - gain
    more_gain, more_bias = gain_and_bias(rough.mdp, policy, unpaid.astype(np.float64))
    inward = policy_transitions(rough.mdp, policy).transpose().keep_rows(~anchor)
    share = share + as_fractions(
        fixed_point(inward, _net_inflow(exact, exact_policy, share) * ~anchor)
    )
    share, bias = share / share.sum(), bias + as_fractions(more_bias)
    gain = (gain + as_fractions(more_gain[anchor])).repeat(len(bias))
    return LongRun(exact, gain, bias - share @ bias, share, math.inf)


@np.errstate(all="ignore")
def optimal_gain(mdp: MDP[Any], *, tol: float | None = None) -> OptimalGain[Any]:
    """Return the best reward per step, which is one number in a unichain or communicating model."""
    _require_endless(mdp)
    tol = as_tol(tol)
    if mdp.is_exact:
        require_exact_size(unknowns=mdp.n_states)
    noise = 0 if mdp.is_exact else 1e-12 * mdp.reward_scale
    actions, gain, bias = patient_policy_iteration(mdp, guess(mdp, 0.999), terms=2, noise=noise)
    earned = gain_backup(mdp, bias)
    low, high = earned.max(axis=1).min(), earned.max()
    if mdp.is_exact:
        if gain.min() != gain.max():
            _require_communicating(mdp)
        return OptimalGain(mdp, gain[0], _with_one_class(mdp, actions), 0.0)
    floats = mdp.floats()
    try:
        bound = (high - low) / 2 + backup_error(floats, 2 * norm(bias))
        bound = require(bound, target(floats, 0, tol))
    except OutOfReach as shortfall:
        try:
            exact = optimal_gain(accuracy.exact_model(floats, shortfall))
        except PrecisionError:
            _require_communicating(mdp)
            raise
        (nearest,), moved = rounded(tol, np.array([exact.gain], dtype=object))
        return OptimalGain(mdp, nearest.item(), exact.policy, moved)
    actions = _with_one_class(mdp, earned.argmax(axis=1))
    return OptimalGain(mdp, float(low + high) / 2, actions, bound)


def _with_one_class(mdp: MDP[N], actions: Indices) -> Indices:
    """Return a policy of the same gain that is unichain, if all states can reach one class."""
    policy = deterministic(mdp, actions)
    classes = closed_classes(mdp, policy)
    for kept in np.unique(classes[classes >= 0]):
        strays = can_reach(policy_transitions(mdp, policy), (classes >= 0) & (classes != kept))
        heading, arrives = toward(mdp, mdp.available, ~strays)
        if arrives.all():
            return np.where(strays, heading, actions)
    return actions


def _require_endless(mdp: MDP[N]) -> None:
    require_model(mdp)
    if not mdp.is_endless:
        state = mdp.state_label(int((mdp.terminal | mdp.can_end.any(axis=1)).argmax()))
        raise InputError(f"average reward needs a task that never ends; this can, in state {state}")


def _require_communicating(mdp: MDP[N]) -> None:
    """Raise if there are two places to stay for ever, and one cannot be reached from the other.

    Only then can the optimal gain depend on the start.
    """
    staying, parts = end_components(mdp.transitions, mdp.available)
    states = np.flatnonzero(staying.any(axis=1))
    if len(others := states[parts[states] != parts[states[0]]]):
        raise InputError(
            f"the model is neither unichain nor communicating: states {mdp.state_label(states[0])} "
            f"and {mdp.state_label(others[0])} can each be revisited for ever, but do not both "
            "reach each other"
        ) from None
