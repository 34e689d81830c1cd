"""Planners with one mistake each, written as people write them and apart from the variants."""

import numpy as np

from tests.checking.corpus import planted


def worth(outcomes, V, gamma=0.9):
    return sum(p * (r + gamma * V[n] * (not done)) for p, n, r, done in outcomes)


def iterate(P, gamma, tol, worth=worth, best=max, V=None):
    V = [0.0] * len(P) if V is None else V
    for _ in range(2000):
        old = list(V)
        for s in P:
            V[s] = best([worth(P[s][a], V, gamma) for a in P[s]])
        if max(abs(x - y) for x, y in zip(V, old, strict=True)) < tol:
            break
    return V


def extract(P, V, gamma, worth=worth):
    return [int(np.argmax([worth(P[s][a], V, gamma) for a in P[s]])) for s in P]


def evaluate(P, policy, gamma=0.9):
    A, b = np.eye(len(P)), np.zeros(len(P))
    for s in P:
        for a, chance in enumerate(policy[s]):
            for p, n, r, done in P[s][a]:
                A[s, n] -= chance * p * gamma * (not done)
                b[s] += chance * p * r
    return np.linalg.solve(A, b)


def one_hot(P, actions):
    return np.eye(len(P[0]))[actions]


def flagless(outcomes, V, gamma):
    return sum(p * (r + gamma * V[n]) for p, n, r, _ in outcomes)


@planted("value_iteration", "bootstraps_through_terminated")
def ignores_flag(P, gamma, tol):
    V = iterate(P, gamma, tol, flagless)
    return V, extract(P, V, gamma, flagless)


@planted("action_values", "drops_final_reward")
def skips_done(P, V, s, a, gamma):
    return sum(p * (r + gamma * V[n]) for p, n, r, done in P[s][a] if not done)


@planted("action_values", "terminated_flag_inverted")
def times_done(P, V, s, a, gamma):
    return sum(p * (r + gamma * V[n] * done) for p, n, r, done in P[s][a])


@planted("action_values", "final_reward_counted_twice")
def goal_is_worth_its_reward(P, V, s, a, gamma):
    return sum(p * (r + gamma * (r if done else V[n])) for p, n, r, done in P[s][a])


@planted("value_iteration", "first_outcome_only")
def first_outcome(P, gamma, tol):
    def one(outcomes, V, gamma):
        _, n, r, done = outcomes[0]
        return r if done else r + gamma * V[n]

    return iterate(P, gamma, tol, one)


@planted("action_values", "last_outcome_overwrites")
def assigns(env, V, s, gamma):
    q = np.zeros(env.nA)
    for a in range(env.nA):
        for p, n, r, done in env.P[s][a]:
            q[a] = p * (r + gamma * V[n] * (1 - done))
    return q


@planted("action_values", "repeated_next_state_overwrites")
def dict_by_next_state(P, V, s, a, gamma):
    return worth({outcome[1]: outcome for outcome in P[s][a]}.values(), V, gamma)


@planted("policy_improvement", "reward_not_weighted")
def reward_outside(P, V, gamma):
    return extract(P, V, gamma, lambda o, V, g: sum(r + p * g * V[n] * (1 - d) for p, n, r, d in o))


@planted("bellman_backup", "probabilities_ignored")
def plain_mean(P, V, s, gamma):
    return max(np.mean([r + gamma * V[n] * (1 - d) for _, n, r, d in o]) for o in P[s].values())


@planted("mrp_values", "reward_discounted")
def discounts_everything(P, R, gamma):
    return np.linalg.solve(np.eye(len(R)) - gamma * P, gamma * R)


@planted("policy_evaluation", "backup_gamma_hard_coded")
def literal_gamma(P, policy, gamma):
    return evaluate(P, policy, 0.97)


@planted("bellman_backup", "backup_not_discounted")
def forgets_gamma(state, action, R, T, gamma, V):
    return R[state, action] + T[state, action] @ V


@planted("mrp_values", "future_value_subtracted")
def plus_for_minus(P, R, gamma):
    return np.linalg.solve(np.eye(len(R)) + gamma * P, R)


@planted("action_values", "bootstraps_from_own_state")
def own_state(P, V, s, a, gamma):
    return sum(p * (r + gamma * V[s] * (not done)) for p, _, r, done in P[s][a])


@planted("policy_evaluation", "value_zeroed_before_self_loop")
def sums_into_the_table(P, nS, nA, policy, gamma, tol):
    V = np.zeros(nS)
    while True:
        old = V.copy()
        for s in range(nS):
            V[s] = 0
            for a in range(nA):
                for p, n, r, done in P[s][a]:
                    V[s] += policy[s][a] * p * (r + gamma * V[n] * (not done))
        if np.abs(V - old).max() < tol:
            return V


@planted("mrp_values", "transitions_transposed")
def row_vector(P, R, gamma):
    return np.ravel(R) @ np.linalg.inv(np.eye(len(R)) - gamma * P)


@planted("mrp_values", "reward_paid_on_arrival")
def next_states_reward(P, R, gamma):
    return np.linalg.solve(np.eye(len(R)) - gamma * P, P @ R)


@planted("value_iteration", "max_starts_at_zero")
def best_from_zero(P, gamma, tol):
    V = iterate(P, gamma, tol, best=lambda q: max(0, *q))
    return extract(P, V, gamma), V


@planted("policy_improvement", "max_starts_at_zero")
def argmax_from_zero(P, V, gamma):
    policy = [0] * len(P)
    for s in P:
        best = 0
        for a in P[s]:
            if (q := worth(P[s][a], V, gamma)) > best:
                best, policy[s] = q, a
    return policy


@planted("value_iteration", "max_starts_at_sentinel")
def best_from_minus_500(P, gamma, tol):
    return iterate(P, gamma, tol, best=lambda q: max(-500, *q))


@planted("bellman_backup", "max_starts_at_old_value")
def never_lowers(P, V, gamma):
    return [max(V[s], *(worth(P[s][a], V, gamma) for a in P[s])) for s in P]


@planted("bellman_backup", "max_over_partial_sums")
def max_too_deep(P, V, s, gamma):
    best = -np.inf
    for a in P[s]:
        total = 0
        for outcome in P[s][a]:
            total += worth([outcome], V, gamma)
            best = max(best, total)
    return best


@planted("value_iteration", "four_actions_hard_coded")
def four_actions(P, gamma, tol):
    return iterate({s: {a: P[s][a] for a in range(4)} for s in P}, gamma, tol)


@planted("policy_improvement", "last_action_skipped")
def one_short(P, nA, V, gamma):
    return [np.argmax([worth(P[s][a], V, gamma) for a in range(nA - 1)]) for s in P]


@planted("value_iteration", "picks_worst_action")
def minimises(P, gamma, tol):
    return iterate(P, gamma, tol, best=min)


@planted("value_iteration", "averages_over_actions")
def averages(P, gamma, tol):
    return iterate(P, gamma, tol, best=lambda q: sum(q) / len(q))


@planted("value_iteration", "greedy_without_reward")
def climbs_the_values(P, gamma, tol):
    V = iterate(P, gamma, tol)
    return V, extract(P, V, gamma, lambda o, V, _: sum(p * V[n] * (not d) for p, n, _, d in o))


@planted("policy_improvement", "greedy_on_reward_alone")
def myopic(R, T, V, gamma):
    return R.argmax(axis=1)


@planted("policy_evaluation", "policy_weights_ignored")
def uniform_anyway(P, nS, nA, policy, gamma):
    return evaluate(P, np.ones((nS, nA)) / nA, gamma)


@planted("policy_evaluation", "likeliest_action_only")
def argmax_of_policy(P, policy, gamma):
    return evaluate(P, one_hot(P, np.argmax(policy, axis=1)), gamma)


@planted("policy_evaluation", "evaluation_takes_best_action")
def evaluates_the_best(P, policy, gamma, tol):
    return iterate(P, gamma, tol)


def sweep(P, V, gamma):
    return np.array([max(worth(P[s][a], V, gamma) for a in P[s]) for s in P])


@planted("value_iteration", "stops_after_one_sweep")
def aliased(P, nS, gamma, tol):
    V = np.zeros(nS)
    while True:
        old = V
        for s in P:
            V[s] = max(worth(P[s][a], old, gamma) for a in P[s])
        if np.abs(V - old).max() < tol:
            return V


def sweeps_until(P, gamma, done):
    V = np.zeros(len(P))
    while True:
        V, old = sweep(P, V, gamma), V
        if done(V - old):
            return V, extract(P, V, gamma)


@planted("value_iteration", "stop_test_without_abs")
def signed_change(P, gamma, tol):
    return sweeps_until(P, gamma, lambda change: np.max(change) < tol)


@planted("value_iteration", "stops_on_span")
def span(P, gamma, tol):
    return sweeps_until(P, gamma, lambda change: change.max() - change.min() < tol)


@planted("mrp_values", "stop_test_on_last_state")
def overwrites_delta(P, R, gamma, tol):
    V, delta = np.zeros(len(R)), np.inf
    while delta >= tol:
        for s in range(len(R)):
            new = R[s] + gamma * P[s] @ V
            delta, V[s] = abs(new - V[s]), new
    return V


@planted("mrp_values", "silent_iteration_cap")
def sixty_sweeps(P, R, gamma, tol):
    V = np.zeros(len(R))
    for _ in range(60):
        V = R + gamma * P @ V
    return V


@planted("value_iteration", "integer_value_array")
def integer_table(P, nS, gamma, tol):
    return iterate(P, gamma, tol, V=np.array([0] * nS))


@planted("value_iteration", "sweeps_in_place")
def k_sweeps_in_place(P, gamma, sweeps):
    V = np.zeros(len(P))
    for s in list(P) * sweeps:
        V[s] = max(worth(P[s][a], V, gamma) for a in P[s])
    return V


@planted("value_iteration", "sweeps_off_by_one")
def one_sweep_short(P, gamma, sweeps):
    V = np.zeros(len(P))
    for _ in range(1, sweeps):
        V = sweep(P, V, gamma)
    return V


def improve_until(P, value, choose, stable, policy=None):
    policy = one_hot(P, [0] * len(P)) if policy is None else policy
    for _ in range(50):
        V = value(policy)
        old, policy = policy, one_hot(P, choose(V))
        if stable(old, policy):
            break
    return policy, V


@planted("policy_iteration", "gamma_not_passed_to_helper")
def default_gamma(P, gamma):
    return improve_until(P, lambda pi: evaluate(P, pi), lambda V: extract(P, V, gamma), np.allclose)


@planted("value_iteration", "gamma_not_passed_to_helper")
def extracts_undiscounted(P, gamma, tol):
    V = iterate(P, gamma, tol)
    return V, extract(P, V, 1)


@planted("value_iteration", "terminated_handled_in_one_half")
def extracts_without_flag(P, gamma, tol):
    V = iterate(P, gamma, tol)
    return V, extract(P, V, gamma, flagless)


@planted("policy_iteration", "stops_after_one_improvement")
def aliased_policy(P, gamma):
    policy = np.zeros(len(P), dtype=int)
    while True:
        V, old = evaluate(P, one_hot(P, policy), gamma), policy
        policy[:] = extract(P, V, gamma)
        if (old == policy).all():
            return V, policy


def exactly(P, gamma, stable, policy=None):
    value, choose = (lambda pi: evaluate(P, pi, gamma)), (lambda V: extract(P, V, gamma))
    return improve_until(P, value, choose, stable, policy)


@planted("policy_iteration", "stability_by_argmax")
def compares_argmax(P, nS, nA, gamma):
    uniform = np.ones((nS, nA)) / nA
    return exactly(P, gamma, lambda a, b: (a.argmax(axis=1) == b.argmax(axis=1)).all(), uniform)


@planted("policy_iteration", "stability_of_last_state")
def overwrites_flag(P, gamma):
    return exactly(P, gamma, lambda old, new: (old[-1] == new[-1]).all())


@planted("policy_iteration", "cycles_between_tied_actions", seconds=0.3)
def plain_argmax(P, nS, gamma, tol):
    policy = [0] * nS
    while True:
        V = iterate({s: {0: P[s][policy[s]]} for s in P}, gamma, tol)
        old, policy = policy, extract(P, V, gamma)
        if old == policy:
            return V, policy


@planted("value_iteration", "stop_threshold_hard_coded")
def ignores_tol(P, gamma, tol):
    V = iterate(P, gamma, 1e-4)
    return V, extract(P, V, gamma)


@planted("mrp_values", "stop_threshold_hard_coded")
def own_threshold_on_the_length(P, R, gamma, tol):
    V, old = R, 0 * R
    while np.linalg.norm(V - old) >= 0.01:
        V, old = R + gamma * P @ V, V
    return V


@planted("value_iteration", "state_skipped")
def last_state_is_the_goal(P, nS, gamma, tol):
    V, delta = np.zeros(nS), tol
    while delta >= tol:
        old = V.copy()
        for s in range(nS - 1):
            V[s] = max(worth(outcomes, V, gamma) for outcomes in P[s].values())
        delta = np.abs(V - old).max()
    return V, extract(P, V, gamma)


@planted("policy_evaluation", "state_skipped")
def counts_states_from_one(R, T, policy, gamma):
    V = np.zeros(len(R))
    for _ in range(500):
        V[1:] = (policy * (R + gamma * T @ V)).sum(axis=1)[1:]
    return V


@planted("action_values", "last_next_state_overwrites")
def assigns_by_next_state(R, T, V, gamma):
    Q = np.zeros(R.shape)
    for s, a, n in np.ndindex(T.shape):
        Q[s, a] = T[s, a, n] * (R[s, a] + gamma * V[n])
    return Q


@planted("policy_evaluation", "last_action_overwrites")
def assigns_by_action(P, policy, gamma, tol):
    V = np.zeros(len(P))
    while True:
        old = V.copy()
        for s in P:
            for a in P[s]:
                V[s] = policy[s, a] * worth(P[s][a], old, gamma)
        if np.abs(V - old).max() < tol:
            return V


@planted("value_iteration", "last_outcome_overwrites_in_one_half")
def extracts_by_assigning(env, gamma, tol):
    V = iterate(env.P, gamma, tol)
    return V, [np.argmax(assigns(env, V, s, gamma)) for s in range(env.nS)]


@planted("value_iteration", "terminated_marks_a_state")
def collects_terminal_states(P, gamma, tol):
    ends = {n for s in P for a in P[s] for _, n, _, done in P[s][a] if done}
    return iterate({s: {0: []} if s in ends else P[s] for s in P}, gamma, tol, flagless)
