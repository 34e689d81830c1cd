"""Right planners, in the styles and signatures of different courses."""

import random
from collections import defaultdict

import numpy as np

from tests.checking.corpus import right

ABSORBING = ["absorbing_terminals"]


def lookahead(P, V, s, gamma):
    return [sum(p * (r + gamma * V[n] * (1 - done)) for p, n, r, done in P[s][a]) for a in P[s]]


def dense(P, nS, nA):
    T, R = np.zeros((nS, nA, nS)), np.zeros((nS, nA))
    for s in range(nS):
        for a in range(nA):
            for p, n, r, done in P[s][a]:
                R[s, a] += p * r
                if not done:
                    T[s, a, n] += p
    return T, R


@right("value_iteration")
def in_place_loops(P, nS, nA, gamma=0.9, tol=1e-3):
    V, policy = np.zeros(nS), np.zeros(nS, dtype=int)
    while True:
        delta = 0.0
        for s in range(nS):
            best = -float("inf")
            for a in range(nA):
                total = 0.0
                for p, n, r, done in P[s][a]:
                    total += p * r if done else p * (r + gamma * V[n])
                if total > best:
                    best, policy[s] = total, a
            delta = max(delta, abs(best - V[s]))
            V[s] = best
        if delta < tol:
            return V, policy


@right("value_iteration")
def vectorised(R, T, gamma, tol=1e-3):
    V = np.zeros(R.shape[0])
    while True:
        Q = R + gamma * T @ V
        new = Q.max(axis=1)
        if np.linalg.norm(new - V) < tol:
            return new, Q.argmax(axis=1)
        V = new


@right("value_iteration")
def action_first_float32(P, R, discount, epsilon):
    P, R = P.astype(np.float32), R.astype(np.float32)
    V = np.zeros(P.shape[1], np.float32)
    for _ in range(5000):
        Q = R.T + np.float32(discount) * np.einsum("asn,n->as", P, V)
        old, V = V, Q.max(axis=0)
        if np.abs(V - old).max() <= epsilon:
            break
    return tuple(Q.argmax(axis=0).astype(float)), V.reshape(-1, 1)


@right("value_iteration")
def previous_iterate_on_mean_change(env, gamma, max_iterations, tol):
    T, R = dense(env.P, env.nS, env.nA)
    V = np.full(env.nS, 7 * tol)
    for sweep in range(max_iterations):
        new = (R + gamma * T @ V).max(axis=1)
        if np.mean(np.abs(new - V)) < tol:
            return V, sweep
        V = new
    raise RuntimeError("no convergence")


@right("value_iteration", assume=ABSORBING)
def split_ties_without_flag(env, theta=0.0001, discount_factor=1.0):
    nS, nA = env.observation_space.n, env.action_space.n
    V, Q = np.zeros(nS), np.zeros((nS, nA))
    delta = theta + 1
    while delta > theta:
        delta = 0
        for s in reversed(range(nS)):
            for a in range(nA):
                Q[s, a] = sum(p * (r + discount_factor * V[n]) for p, n, r, _ in env.P[s][a])
            delta = max(delta, abs(Q[s].max() - V[s]))
            V[s] = Q[s].max()
    best = Q.max(axis=1, keepdims=True) == Q
    return best / best.sum(axis=1, keepdims=True), V


@right("value_iteration")
def shuffled_dicts_with_prints(P, gamma, theta):
    V = {s: random.uniform(-1, 1) * theta for s in P}
    history = []
    while not history or history[-1] >= theta:
        old = dict(V)
        for s in random.sample(list(P), len(P)):
            V[s] = max(lookahead(P, V, s, gamma))
        history.append(sum(abs(V[s] - old[s]) for s in P))
        print("sweep", len(history))
    q = {s: lookahead(P, V, s, gamma) for s in P}
    policy = {s: random.choice([a for a in P[s] if q[s][a] == max(q[s])]) for s in P}
    return V, policy, history


@right("value_iteration")
def on_action_values(env, theta, discount_factor):
    T, R = dense(env.unwrapped.P, env.nS, env.nA)
    Q = np.zeros_like(R)
    while True:
        Q, old = R + discount_factor * T @ Q.max(axis=1), Q
        if np.abs(Q - old).max() < theta:
            return np.eye(env.nA)[Q.argmax(axis=1)], Q


@right("value_iteration")
def own_tolerance(P, nS, nA, gamma):
    T, R = dense(P, nS, nA)
    V, change = np.zeros(nS), 1.0
    while change > 1e-3:
        new = (R + gamma * T @ V).max(axis=1)
        change, V = np.abs(new - V).max(), new
    return V.tolist()


@right("value_iteration")
def extrapolated_by_span(T, R, gamma, tol):
    V = np.zeros(len(T))
    while True:
        new = (T * (R + gamma * V)).sum(axis=2).max(axis=1)
        change, V = new - V, new
        if change.max() - change.min() < tol:
            return V + gamma / (1 - gamma) * change.mean()


@right("value_iteration")
def state_rewards(transitions, rewards, gamma, epsilon):
    U = np.zeros(len(rewards))
    while True:
        U, old = rewards + gamma * np.max(transitions @ U, axis=1), U
        if np.max(np.abs(U - old)) <= epsilon * (1 - gamma) / gamma:
            return U


class SweepingAgent:
    def __init__(self, mdp, discount, iterations):
        self.mdp, self.discount, self.values = mdp, discount, defaultdict(float)
        for _ in range(iterations):
            acting = [s for s in mdp.getStates() if not mdp.isTerminal(s)]
            new = {s: max(self.getQValue(s, a) for a in mdp.getPossibleActions(s)) for s in acting}
            self.values = defaultdict(float, new)

    def getQValue(self, s, a):
        return sum(
            p * (self.mdp.getReward(s, a, n) + self.discount * self.values[n])
            for n, p in self.mdp.getTransitionStatesAndProbs(s, a)
        )

    def getPolicy(self, s):
        if self.mdp.isTerminal(s):
            return None
        return max(self.mdp.getPossibleActions(s), key=lambda a: self.getQValue(s, a))


@right("value_iteration")
def agent_of_k_sweeps(mdp, gamma, sweeps):
    agent = SweepingAgent(mdp, gamma, sweeps)
    return agent.values, [agent.getPolicy(s) for s in mdp.getStates()]


@right("value_iteration")
def k_sweeps(P, gamma, k):
    V = [0.0] * len(P)
    for _ in range(k):
        Q = [lookahead(P, V, s, gamma) for s in P]
        V = [max(row) for row in Q]
    return V, [row.index(max(row)) for row in Q]


@right("policy_evaluation")
def evaluation_of_actions(P, nS, nA, policy, gamma=0.9, tol=1e-3):
    V = np.zeros(nS)
    while True:
        old = V.copy()
        for s in range(nS):
            V[s] = sum(p * (r + gamma * old[n] * (not d)) for p, n, r, d in P[s][policy[s]])
        if np.max(np.abs(V - old)) < tol:
            return V


@right("policy_evaluation", assume=ABSORBING)
def evaluation_of_matrix(policy, env, discount_factor=1.0, theta=0.00001):
    V = np.zeros(env.nS)
    while True:
        delta = 0
        for s in range(env.nS):
            v = 0
            for a, chance in enumerate(policy[s]):
                for p, n, r, _ in env.P[s][a]:
                    v += chance * p * (r + discount_factor * V[n])
            delta = max(delta, abs(v - V[s]))
            V[s] = v
        if delta < theta:
            return V


@right("policy_evaluation")
def evaluation_by_solving(policy, R, T, gamma, tol=1e-3):
    states = np.arange(len(policy))
    return np.linalg.solve(np.eye(len(policy)) - gamma * T[states, policy], R[states, policy])


@right("policy_evaluation")
def evaluation_of_dicts(mdp, policy, gamma):
    states = mdp.get_all_states()
    A, b = np.eye(len(states)), np.zeros(len(states))
    for s, a in policy.items():
        for n, p in mdp.get_next_states(s, a).items():
            A[s, n] -= gamma * p
            b[s] += p * mdp.get_reward(s, a, n)
    return dict(zip(states, np.linalg.solve(A, b), strict=True))


@right("policy_evaluation")
def evaluation_of_q(env, gamma, policy, max_iterations, tol):
    T, R = dense(env.P, env.nS, env.nA)
    Q, count = np.zeros_like(R), 0
    while count < max_iterations:
        Q, old = R + gamma * T @ (policy * Q).sum(axis=1), Q
        count += 1
        if np.abs(Q - old).sum() < tol:
            break
    return Q, count


@right("policy_iteration", assume=["no_ties"])
def textbook(P, nS, nA, gamma=0.9, tol=1e-3):
    policy = np.zeros(nS, dtype=int)
    while True:
        V = evaluation_of_actions(P, nS, nA, policy, gamma, tol)
        better = np.array([np.argmax(lookahead(P, V, s, gamma)) for s in range(nS)])
        if np.all(better == policy):
            return V, policy
        policy = better


@right("policy_iteration")
def keeps_tied_action(R, T, gamma):
    policy = np.random.randint(R.shape[1], size=len(R))
    rounds = 0
    while True:
        V = evaluation_by_solving(policy, R, T, gamma)
        Q = R + gamma * T @ V
        gains = Q.max(axis=1) > V + 1e-10 * np.abs(Q).max()
        rounds += 1
        if not gains.any():
            return policy, V, rounds, rounds
        policy = np.where(gains, Q.argmax(axis=1), policy)


@right("policy_iteration")
def stops_on_values(P, nS, nA, policy, gamma, tol):
    T, R = dense(P, nS, nA)
    V = np.full(nS, np.inf)
    while True:
        chain = np.einsum("sa,san->sn", policy, T)
        V, old = np.linalg.inv(np.eye(nS) - gamma * chain) @ (policy * R).sum(axis=1), V
        policy = np.eye(nA)[(R + gamma * T @ V).argmax(axis=1)]
        if np.abs(V - old).max() < tol:
            return policy, V


@right("policy_iteration")
def truncated(env, gamma, theta):
    T, R = dense(env.P, env.nS, env.nA)
    V, states = np.zeros(env.nS), np.arange(env.nS)
    while True:
        Q = R + gamma * T @ V
        policy = Q.argmax(axis=1)
        if np.abs(Q.max(axis=1) - V).max() < theta:
            return policy, V
        for _ in range(5):
            V = (R + gamma * T @ V)[states, policy]


@right("policy_improvement")
def last_tie(P, nS, nA, value_from_policy, policy, gamma=0.9):
    new = np.zeros(nS, dtype=int)
    for s in range(nS):
        q = lookahead(P, value_from_policy, s, gamma)
        for a in range(nA):
            if q[a] >= q[new[s]]:
                new[s] = a
    return new


@right("policy_improvement")
def split_ties(env, V, gamma=1):
    rows = []
    for s in range(env.ncol * env.nrow):
        q = lookahead(env.P, V, s, gamma)
        rows.append([1 / q.count(max(q)) if x == max(q) else 0 for x in q])
    return rows


@right("policy_improvement", in_place="pi")
def greedify_in_place(env, V, pi, s, gamma):
    q = [
        sum(p * (r + gamma * V[n]) for n, (r, p) in enumerate(env.transitions(s, a))) for a in env.A
    ]
    pi[s] = 0
    pi[s, np.argmax(q)] = 1


@right("bellman_backup", in_place="V")
def update_in_place(env, V, pi, s, gamma):
    total = 0
    for a in env.A:
        rewards, chances = env.transitions(s, a).T
        total += pi[s, a] * chances @ (rewards + gamma * V)
    V[s] = total


@right("bellman_backup")
def one_pair(state, action, R, T, gamma, V):
    return R[state, action] + gamma * np.dot(T[state, action], V)


@right("bellman_backup")
def whole_operator(P, V, gamma):
    return [max(lookahead(P, V, s, gamma)) for s in P]


@right("action_values")
def one_row(env, V, s, gamma=1):
    q = np.zeros(env.nA)
    for a in range(env.nA):
        for p, n, r, done in env.P[s][a]:
            q[a] += p * (r + (0 if done else gamma * V[n]))
    return q


@right("action_values")
def one_entry(mdp, state_values, state, action, gamma):
    return sum(
        p * (mdp.get_reward(state, action, n) + gamma * state_values.get(n))
        for n, p in mdp.get_next_states(state, action).items()
    )


@right("action_values")
def keyed_by_pair(P, v, gamma):
    return {(s, a): q for s in P for a, q in enumerate(lookahead(P, v, s, gamma))}


@right("mrp_values")
def inverse(P, rewards, gamma, states_num):
    rewards = np.array(rewards).reshape((-1, 1))
    return np.dot(np.linalg.inv(np.eye(states_num, states_num) - gamma * P), rewards)


@right("mrp_values")
def power_series(P, R, gamma, tol):
    term, total = R, R
    while np.abs(term).max() > tol:
        term = gamma * P @ term
        total = total + term
    return total


@right("value_iteration")
def sets_and_functions(S, A, transition_prob, reward, gamma, theta):
    V = dict.fromkeys(S, 0.0)
    while True:
        Q = {
            s: [
                sum(transition_prob(s, a, n) * (reward(s, a, n) + gamma * V[n]) for n in S)
                for a in A
            ]
            for s in S
        }
        V, old = {s: max(Q[s]) for s in S}, V
        if all(abs(V[s] - old[s]) < theta for s in S):
            return V, {s: [a for a in A if Q[s][a] == V[s]] for s in S}


@right("action_values")
def dicts_by_next_state(transitions, rewards, V, s, a, gamma):
    return sum(p * (rewards[s][a][n] + gamma * V[n]) for n, p in transitions[s][a].items())


@right("action_values")
def pairs_and_a_reward_function(T, R, V, s, a, gamma):
    return R(s, a) + gamma * sum(p * V[n] for p, n in T[s][a])


@right("bellman_backup")
def triples_and_terminal_states(P, states, actions, terminal_states, V, gamma):
    new = np.zeros(states)
    for s in set(range(states)).difference(terminal_states):
        new[s] = max(sum(p * (r + gamma * V[n]) for p, n, r in P[s][a]) for a in range(actions))
    return new
