"""Gamma = 1 on floats: settle the endless loops by structure, and certify what is left.

Where a loop's worth hangs on a sum that floats cannot sign, exact arithmetic takes over.
"""

import numpy as np

from rlref.definitions.average_reward import closed_classes, gain_and_bias, gain_backup
from rlref.definitions.policy import deterministic, policy_rewards, policy_transitions
from rlref.definitions.total_reward import class_worth, total_action_values, unbounded
from rlref.definitions.value import state_values
from rlref.model import MDP, PolicyLike
from rlref.numerics.arrays import Array, Float, Indices, Mask, norm
from rlref.numerics.graphs import end_components
from rlref.oracle.accuracy import OutOfReach, backup_error, require, target
from rlref.oracle.answers import Solution, Values
from rlref.oracle.exact import guess, require_defined
from rlref.oracle.float_solution import solution, solve_floats
from rlref.oracle.float_values import evaluate_floats
from rlref.oracle.routes import pairs_with, sure_pairs, toward


def evaluate_undiscounted(
    mdp: MDP[Float], policy: Array[Float], given: PolicyLike, method: str, tol: float | None
) -> Values[Float]:
    """Return a policy's total reward."""
    classes = closed_classes(mdp, policy)
    if (classes < 0).all():
        return evaluate_floats(mdp, policy, given, method, tol)
    extreme = _extremes(mdp, policy, classes)
    require_defined(mdp, extreme)
    passing = (classes < 0) & (extreme == 0)
    finite = evaluate_floats(mdp, policy * passing[:, None], given, method, tol)
    q = np.where(mdp.transitions.touches(extreme != 0), total_action_values(mdp, extreme), finite.q)
    return Values(mdp, finite.v + extreme, q, finite.error_bound, finite.method)


def _extremes(mdp: MDP[Float], policy: Array[Float], classes: Indices) -> Array[Float]:
    """Return the policy's infinite and undefined values, and 0 for the finite ones."""
    signs = _gain_signs(mdp, policy, classes)
    return unbounded(policy_transitions(mdp, policy), class_worth(classes, signs != 0, signs))


def _gain_signs(mdp: MDP[Float], policy: Array[Float], classes: Indices) -> Array[Float]:
    """Return the sign of each closed class's gain; 0 only if none of its outcomes pays."""

    def classes_with(states: Mask) -> Mask:
        return np.isin(classes, classes[states]) & (classes >= 0)

    paid = mdp.given.outcomes.reward
    rises = classes_with((pairs_with(mdp, paid > 0) & (policy != 0)).any(axis=1))
    falls = classes_with((pairs_with(mdp, paid < 0) & (policy != 0)).any(axis=1))
    mixed = rises & falls
    if mixed.any():  # For any h, a class's gain is an average of its entries of r + Ph - h.
        inside = policy * mixed[:, None]
        _, bias = gain_and_bias(mdp, inside, policy_rewards(mdp, inside))
        earned = state_values(inside, gain_backup(mdp, bias))
        noise = backup_error(mdp, 2 * norm(bias), True)
        rises &= ~mixed | classes_with(~(earned < -noise))
        falls &= ~mixed | classes_with(~(earned > noise))
        if (rises & falls).any():
            raise OutOfReach
    return rises.astype(np.float64) - falls


def solve_undiscounted(mdp: MDP[Float], tol: float | None) -> Solution[Float]:
    """Return the optimal total reward. Any policy that earns without end is optimal there."""
    if not (pairs_with(mdp, mdp.given.outcomes.reward > 0) & ~mdp.can_end).any():
        return _solve_bounded(mdp, tol)
    actions = guess(mdp, 1 - 1e-6)
    policy = deterministic(mdp, actions)
    rising = _extremes(mdp, policy, closed_classes(mdp, policy)) == np.inf
    if not rising.any():
        return _solve_bounded(mdp, tol)
    rest = _solve_bounded(mdp.restrict(mdp.available & ~rising[:, None]), tol and tol / 2)
    v = np.where(rising, np.inf, rest.v)
    if (mdp.transitions.touches(rising) & ~rising[:, None]).any():
        raise OutOfReach
    return _backed_up(mdp, v, np.where(rising, actions, rest.policy), rest.error_bound, tol)


def _backed_up(
    mdp: MDP[Float], v: Array[Float], policy: Indices, bound: float, tol: float | None
) -> Solution[Float]:
    size = norm(v[np.isfinite(v)])
    bound = require(bound + backup_error(mdp, size), target(mdp, size, tol))
    return solution(mdp, v, total_action_values(mdp, v), bound, policy)


def _solve_bounded(mdp: MDP[Float], tol: float | None) -> Solution[Float]:
    """Return the optimum where every endless loop pays nothing or loses."""
    paid, looping = mdp.given.outcomes.reward, mdp.available & ~mdp.can_end
    free, parts = end_components(mdp.transitions, looping & ~pairs_with(mdp, paid != 0))
    safe = sure_pairs(mdp, np.any(free, axis=1))
    doomed = ~safe.any(axis=1) & ~mdp.terminal
    traps, _ = end_components(mdp.transitions, looping & doomed[:, None])
    if (traps & pairs_with(mdp, paid > 0)).any():
        raise OutOfReach
    if not free.any() and not doomed.any():
        return solve_floats(mdp, tol)

    if free.any():
        v, policy, bound = _solve_without_free_loops(mdp, safe, free, parts, tol)
    else:
        inner = solve_floats(mdp.restrict(safe), tol and tol / 2)
        v, policy, bound = inner.v, inner.policy, inner.error_bound
    v, policy = np.where(doomed, -np.inf, v), np.where(doomed, mdp.available.argmax(axis=1), policy)
    return _backed_up(mdp, v, policy, bound, tol)


def _solve_without_free_loops(
    mdp: MDP[Float], safe: Mask, free: Mask, parts: Indices, tol: float | None
) -> tuple[Array[Float], Indices, float]:
    """Within a part that can be roamed for free, every state is as good as the best exit, or 0.

    So make each part a binary tree that is entered at its root. Three new actions pay nothing: go
    to the left child, go to the right child, and stop. That keeps the values and ends the loops.
    """
    members = np.flatnonzero(np.any(free, axis=1))
    members = members[parts[members].argsort(kind="stable")]
    _, firsts, part, sizes = np.unique(parts[members], True, True, True)
    first, rank = firsts[part], np.arange(len(members)) - firsts[part]
    root = np.arange(mdp.n_states)
    root[members] = members[first]

    kept = mdp.restrict(safe & ~free).given.outcomes
    rows = [(kept.state, kept.action, root[kept.next_state], kept.terminated)]
    child = np.tile(np.arange(mdp.n_states), (mdp.n_actions + 3, 1))  # By action, then state.
    for side in (0, 1):
        has = 2 * rank + 1 + side < sizes[part]
        parents, action = members[has], np.full(has.sum(), mdp.n_actions + side)
        child[action, parents] = members[(first + 2 * rank + 1 + side)[has]]
        rows.append((parents, action, child[action, parents], action < 0))
    tops = members[firsts]
    rows.append((tops, np.full(len(tops), mdp.n_actions + 2), tops, tops >= 0))
    state, action, following, ended = map(np.concatenate, zip(*rows, strict=True))
    added = np.ones(len(state) - len(kept.reward), dtype=np.int8)
    chance, reward = np.append(kept.probability, added), np.append(kept.reward, 0 * added)
    trees = MDP.from_outcomes(
        state, action, following, chance, reward, ended, gamma=1.0, n_states=mdp.n_states
    )
    inner = solve_floats(trees, tol and tol / 2)

    for _ in range(int(sizes.max()).bit_length()):
        tops = child[inner.policy[tops], tops]
    decides = ~np.any(free, axis=1)
    decides[tops] = (inner.policy[tops] < mdp.n_actions) & ~trees.terminal[tops]
    roaming, _ = toward(mdp, free, decides)
    return inner.v[root], np.where(decides, inner.policy, roaming), inner.error_bound
