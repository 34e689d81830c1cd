"""Right learners and estimators with the habits of working code: logs, schedules and classes."""

import itertools
import logging
import math
import random
from collections import Counter, defaultdict, deque, namedtuple
from dataclasses import dataclass, field

import numpy as np

from tests.checking.corpus import right

Transition = namedtuple("Transition", "state action reward")


def coin(values, epsilon):
    return random.randrange(len(values)) if random.random() < epsilon else int(np.argmax(values))


def ramp(first, last, share, count):
    steps = int(count * share)
    curve = np.logspace(0, -2, steps)
    curve = (curve - curve.min()) / (curve.max() - curve.min())
    return np.pad(last + (first - last) * curve, (0, count - steps), "edge")


@right("q_learning")
def prints_progress(env, num_episodes=5000, learning_rate=0.1, discount=0.95, epsilon=1.0):
    q = np.zeros([env.observation_space.n, env.action_space.n])
    scores, shrink = [], epsilon / (num_episodes // 2)
    for episode in range(1, num_episodes + 1):
        obs, score = env.reset(seed=episode)[0], 0
        for _ in itertools.count():
            act = coin(q[obs], epsilon)
            new, reward, terminated, truncated, _ = env.step(act)
            q[obs, act] += learning_rate * (
                reward + discount * q[new].max() * (1 - terminated) - q[obs, act]
            )
            obs, score = new, score + reward
            if terminated or truncated:
                break
        epsilon = max(epsilon - shrink, 0)
        scores.append(score)
        if episode % (num_episodes // 20) == 0:
            print(f"{episode}: {np.mean(scores[-100:]):.2f}")
    return q, np.reshape(scores, (-1, 100)).mean(axis=1)


@right("sarsa")
def ramps(
    env,
    gamma=1.0,
    init_alpha=0.5,
    min_alpha=0.01,
    init_epsilon=1.0,
    min_epsilon=0.1,
    n_episodes=3000,
):
    Q = np.zeros((env.observation_space.n, env.action_space.n))
    history = np.zeros((n_episodes, *Q.shape))
    alphas = ramp(init_alpha, min_alpha, 0.5, n_episodes)
    epsilons = ramp(init_epsilon, min_epsilon, 0.9, n_episodes)
    for e in range(n_episodes):
        s, done = env.reset(), False
        a = coin(Q[s], epsilons[e])
        while not done:
            s2, r, done, _ = env.step(a)
            a2 = coin(Q[s2], epsilons[e])
            Q[s][a] += alphas[e] * (r + gamma * Q[s2][a2] * (not done) - Q[s][a])
            s, a = s2, a2
        history[e] = Q
    return Q, Q.max(axis=1), lambda s: Q[s].argmax(), history


@dataclass
class Agent:
    actions: int
    alpha: float
    gamma: float
    floor: float
    steps: int = 0
    table: dict = field(default_factory=dict)

    def row(self, state):
        return self.table.setdefault(state, [0.0] * self.actions)

    def act(self, state):
        self.steps += 1
        return coin(self.row(state), self.floor + (0.9 - self.floor) * math.exp(-self.steps / 2e5))

    def learn(self, s, a, r, s2, terminal):
        target = r if terminal else r + self.gamma * max(self.row(s2))
        self.row(s)[a] += self.alpha * (target - self.row(s)[a])


@right("q_learning")
def anneals_by_steps(env, episodes, alpha, gamma, epsilon=0.05):
    agent = Agent(env.action_space.n, alpha, gamma, epsilon)
    for _ in range(episodes):
        (s, _), over = env.reset(), False
        while not over:
            a = agent.act(s)
            s2, r, terminated, truncated, _ = env.step(a)
            agent.learn(s, a, r, s2, terminated)
            s, over = s2, terminated or truncated
    return agent.table


@right("q_learning")
def explores_by_visits(env, n_episodes, gamma, alpha, epsilon, seed=None):
    rng, visits = np.random.RandomState(seed), Counter()
    Q = np.zeros((env.observation_space.n, env.action_space.n))
    for _ in range(n_episodes):
        s, _ = env.reset()
        for _ in range(1000):
            visits[s] += 1
            noisy = Q[s] + 1e-9 * rng.rand(Q.shape[1])
            a = rng.randint(Q.shape[1]) if rng.rand() < epsilon / visits[s] else noisy.argmax()
            s2, r, terminated, truncated, _ = env.step(a)
            Q[s, a] += alpha * (r + (0 if terminated else gamma * Q[s2].max()) - Q[s, a])
            if terminated or truncated:
                break
            s = s2
    return Q.argmax(axis=1), Q


@right("q_learning")
def adds_fading_noise(env, num_episodes, lr=0.8, gamma=0.95):
    Q, totals = np.zeros((env.observation_space.n, env.action_space.n)), []
    for i in range(num_episodes):
        s, j = env.reset(), 0
        totals.append(0)
        while j < 99:
            j += 1
            a = np.argmax(Q[s, :] + np.random.randn(1, env.action_space.n) / (i + 1))
            s1, r, d, _ = env.step(a)
            Q[s, a] += lr * (r + gamma * np.max(Q[s1, :]) * (not d) - Q[s, a])
            totals[-1] += r
            s = s1
            if d:
                break
    return Q, totals


@right("q_learning")
def random_while_untried(env, episodes, alpha, gamma, epsilon):
    qtable = np.zeros((env.observation_space.n, env.action_space.n))
    outcomes = []
    for _ in range(episodes):
        state, done = env.reset()[0], False
        outcomes.append("Failure")
        while not done:
            if np.random.random() < epsilon or not qtable[state].any():
                action = env.action_space.sample()
            else:
                action = qtable[state].argmax()
            new, reward, terminated, truncated, _ = env.step(action)
            future = 0 if terminated else qtable[new].max()
            qtable[state, action] += alpha * (reward + gamma * future - qtable[state, action])
            state, done = new, terminated or truncated
            if reward > 0:
                outcomes[-1] = "Success"
    return outcomes, qtable


@right("q_learning")
def keeps_a_policy(env, n_episodes, gamma, alpha, epsilon):
    states, actions = env.observation_space.n, env.action_space.n
    Q = np.zeros((states, actions))
    for _ in range(n_episodes):
        policy = np.full(Q.shape, epsilon / actions)
        policy[np.arange(states), Q.argmax(axis=1)] += 1 - epsilon
        s, done = env.reset()[0], False
        while not done:
            a = np.random.multinomial(1, policy[s]).argmax()
            s2, r, terminated, truncated, _ = env.step(a)
            Q[s, a] += alpha * (r + gamma * (0 if terminated else Q[s2].max()) - Q[s, a])
            s, done = s2, terminated or truncated
    return {"q_table": Q, "policy": policy, "episodes": n_episodes}


@right("q_learning")
def one_flat_loop(env, total_episodes, gamma, step_size, eps):
    Q = defaultdict(lambda: dict.fromkeys(range(env.action_space.n), 0.0))
    finished, (state, _) = 0, env.reset()
    while finished < total_episodes:
        row = Q[state]
        action = random.choice(list(row)) if random.random() < eps else max(row, key=row.get)
        reached, reward, terminated, truncated, _ = env.step(action)
        row[action] += step_size * (
            reward + gamma * (not terminated) * max(Q[reached].values()) - row[action]
        )
        state = reached
        if terminated or truncated:
            finished += 1
            logging.getLogger(__name__).debug("episode %d", finished)
            state, _ = env.reset()
    return Q


@right("q_learning")
def warms_up_at_random(env, episodes, gamma, alpha, epsilon):
    Q = np.zeros((env.observation_space.n, env.action_space.n))
    for episode in range(episodes):
        warming_up = episode < 500
        s, done = env.reset(), False
        while not done:
            a = coin(Q[s], 1.0 if warming_up else epsilon)
            s2, r, done, _ = env.step(a)
            Q[s, a] = (1 - alpha) * Q[s, a] + alpha * (r + gamma * Q[s2].max() * (not done))
            s = s2
    return Q.tolist()


@right("sarsa")
def softmax_choices(env, n_episodes, gamma, alpha, temperature=1.0):
    def act(s):
        weights = np.exp((Q[s] - Q[s].max()) / temperature)
        return random.choices(range(len(weights)), weights)[0]

    Q = np.ones((env.observation_space.n, env.action_space.n))
    for _ in range(n_episodes):
        s = env.reset()[0]
        a = act(s)
        while True:
            s2, r, terminated, truncated, _ = env.step(a)
            if terminated:
                Q[s, a] += alpha * (r - Q[s, a])
                break
            a2 = act(s2)
            Q[s, a] += alpha * (r + gamma * Q[s2, a2] - Q[s, a])
            if truncated:
                break
            s, a = s2, a2
    return Q


@right("sarsa")
def by_a_generator(env, episodes, gamma, alpha, epsilon):
    Q = defaultdict(float)
    actions = range(env.action_space.n)

    def steps():
        s, done = env.reset(), False
        a = coin([Q[s, b] for b in actions], epsilon)
        while not done:
            s2, r, done, _ = env.step(a)
            a2 = coin([Q[s2, b] for b in actions], epsilon)
            yield (s, a), r, None if done else (s2, a2)
            s, a = s2, a2

    for _ in range(episodes):
        for pair, reward, following in steps():
            Q[pair] += alpha * (reward + gamma * Q.get(following, 0) - Q[pair])
    return dict(Q)


@right("expected_sarsa")
def held_by_its_floor(
    env, num_episodes, alpha, gamma=1.0, eps_start=1.0, eps_min=0.01, eps_decay=0.99
):
    nA, eps, recent = env.nA, eps_start, deque(maxlen=100)
    Q = defaultdict(lambda: np.zeros(nA))
    for _ in range(num_episodes):
        eps = max(eps * eps_decay, eps_min)
        state, done = env.reset(), False
        while not done:
            action = coin(Q[state], eps)
            reached, reward, done, _ = env.step(action)
            weights = np.ones(nA) * eps / nA
            weights[np.argmax(Q[reached])] += 1 - eps
            target = reward + gamma * np.dot(weights, Q[reached]) * (not done)
            Q[state][action] += alpha * (target - Q[state][action])
            state = reached
        recent.append(reward)
    return Q


@right("n_step_sarsa")
def as_in_the_book(env, num_episodes, n, alpha, gamma, epsilon):
    Q = np.zeros((env.observation_space.n, env.action_space.n))
    for _ in range(num_episodes):
        S, R, T = [env.reset()], [0], math.inf
        A = [coin(Q[S[0]], epsilon)]
        for t in itertools.count():
            if t < T:
                s, r, done, _ = env.step(A[t])
                S, R = [*S, s], [*R, r]
                if done:
                    T = t + 1
                else:
                    A.append(coin(Q[s], epsilon))
            tau = t - n + 1
            if tau >= 0:
                G = sum(gamma ** (i - tau - 1) * R[i] for i in range(tau + 1, min(tau + n, T) + 1))
                if tau + n < T:
                    G += gamma**n * Q[S[tau + n], A[tau + n]]
                Q[S[tau], A[tau]] += alpha * (G - Q[S[tau], A[tau]])
            if tau == T - 1:
                break
    return Q


def episode_of(env, act):
    state, done, steps = env.reset(), False, []
    while not done:
        action = act(state)
        reached, reward, done, _ = env.step(action)
        steps.append(Transition(state, action, reward))
        state = reached
    return steps


@right("mc_control")
def greedy_among_the_tried(env, episodes, gamma, epsilon):
    returns = defaultdict(lambda: defaultdict(list))
    Q = defaultdict(dict)

    def act(state):
        if not Q[state] or random.random() < epsilon:
            return env.action_space.sample()
        return max(Q[state], key=Q[state].get)

    for _ in range(episodes):
        G = 0
        for state, action, reward in reversed(episode_of(env, act)):
            G = reward + gamma * G
            returns[state][action].append(G)
            Q[state][action] = sum(returns[state][action]) / len(returns[state][action])
    return Q


@right("mc_control")
def soft_policy_table(env, num_episodes, gamma=0.9, epsilon=0.1):
    nS, nA = env.observation_space.n, env.action_space.n
    policy = np.random.dirichlet(np.ones(nA), nS)
    total, count = np.zeros((nS, nA)), np.full((nS, nA), 1e-10)
    for _ in range(num_episodes):
        steps = episode_of(env, lambda s: np.random.choice(nA, p=policy[s]))
        for s, a in {step[:2] for step in steps}:
            first = next(t for t, step in enumerate(steps) if step[:2] == (s, a))
            total[s, a] += sum(step.reward * gamma**k for k, step in enumerate(steps[first:]))
            count[s, a] += 1
            policy[s] = epsilon / nA
            policy[s, np.argmax(total[s] / count[s])] += 1 - epsilon
    return policy, total / count


@right("mc_control")
def by_state_counts(env, n_episodes, gamma, N0=100):
    Q = np.zeros((env.observation_space.n, env.action_space.n))
    N = np.zeros_like(Q)
    for _ in range(n_episodes):
        steps = episode_of(env, lambda s: coin(Q[s], N0 / (N0 + N[s].sum())))
        for t, (s, a, _) in enumerate(steps):
            N[s, a] += 1
            Q[s, a] += (np.polyval([x.reward for x in steps[t:]][::-1], gamma) - Q[s, a]) / N[s, a]
    return Q, N


@right("mc_prediction")
def all_episodes_first(env, policy, num_episodes, gamma):
    batch = [episode_of(env, policy) for _ in range(num_episodes)]
    samples = [[] for _ in range(env.observation_space.n)]
    for steps in batch:
        G, first = 0.0, {}
        for step in reversed(steps):
            first[step.state] = G = step.reward + gamma * G
        for state, G in first.items():
            samples[state].append(G)
    return np.array([np.mean(each) for each in samples])


@right("mc_prediction")
def moves_the_given_values(env, V, policy, episodes=5000, max_steps=100, alpha=0.1, gamma=0.99):
    for _ in range(episodes):
        steps, G = episode_of(env, policy), 0
        for state, _, reward in steps[::-1]:
            G = gamma * G + reward
            V[state] = V[state] + alpha * (G - V[state])
    return V


@right("td_prediction")
def keeps_snapshots(pi, env, gamma=1.0, alpha=0.1, n_episodes=500):
    V, snapshots = np.zeros(env.observation_space.n), []
    checkpoints = set(np.linspace(0, n_episodes - 1, 10, dtype=int))
    for e in range(n_episodes):
        s, done = env.reset()[0], False
        while not done:
            s2, r, terminated, truncated, _ = env.step(pi(s))
            V[s] += alpha * (r + gamma * V[s2] * (1.0 - float(terminated)) - V[s])
            s, done = s2, terminated | truncated
        if e in checkpoints:
            snapshots.append(V.copy())
    return snapshots, V


@right("td_prediction")
def traces_that_vanish(env, policy, episodes, alpha, gamma, lambd=0.0):
    V = np.zeros(env.nS)
    for _ in range(episodes):
        z, s, done = np.zeros(env.nS), env.reset(), False
        while not done:
            s2, r, done, _ = env.step(int(np.random.choice(env.nA, p=policy[s])))
            z = gamma * lambd * z + np.eye(env.nS)[s]
            V += alpha * (r + gamma * V[s2] * (not done) - V[s]) * z
            s = s2
    return dict(enumerate(V.round(10)))


@right("epsilon_greedy")
def shuffles_the_ties(q_values, epsilon=0.1):
    order = np.random.permutation(len(q_values))
    if np.random.binomial(1, epsilon):
        return order[0]
    return order[np.argmax(np.asarray(q_values)[order])]


@right("q_learning_update")
def error_and_table(q_table, state, action, reward, new_state, done, learning_rate, discount_rate):
    error = (
        reward + discount_rate * np.amax(q_table[new_state]) * (not done) - q_table[state][action]
    )
    q_table[state][action] += learning_rate * error
    return error, q_table


@right("returns_to_go")
def by_a_matrix(rewards, gamma=0.99):
    lag = np.subtract.outer(np.arange(len(rewards)), np.arange(len(rewards))).T
    return np.triu(gamma ** np.abs(lag)).astype(np.float32) @ np.float32(rewards)


@right("returns_to_go")
def cleared_at_terminals(rewards, is_terminals, gamma):
    returns, running = deque(), 0
    for reward, terminal in zip(reversed(rewards), reversed(is_terminals), strict=True):
        running = reward + gamma * (0 if terminal else running)
        returns.appendleft(running)
    return returns


@right("gae")
def finishes_a_path(rews, vals, last_val=0, gamma=0.99, lam=0.97):
    def summed(x, factor):
        return np.array(list(itertools.accumulate(x[::-1], lambda g, r: r + factor * g)))[::-1]

    rews, vals = np.append(rews, last_val), np.append(vals, last_val)
    deltas = rews[:-1] + gamma * vals[1:] - vals[:-1]
    return summed(deltas, gamma * lam), summed(rews, gamma)[:-1]


@right("gae")
def into_a_dict(rewards, values, dones, last_value, gamma=0.99, gae_lambda=0.95, normalize=True):
    advantages, carry = np.zeros(len(rewards), dtype=np.float32), 0.0
    for t in range(len(rewards) - 1, -1, -1):
        alive = 1.0 - dones[t]
        ahead = last_value if t == len(rewards) - 1 else values[t + 1]
        delta = rewards[t] + gamma * ahead * alive - values[t]
        advantages[t] = carry = delta + gamma * gae_lambda * alive * carry
    returns = advantages + values
    if normalize and len(advantages) > 1:
        advantages = (advantages - advantages.mean()) / (advantages.std() + 1e-8)
    return {"returns": returns, "advantages": advantages}


@right("lambda_return")
def from_the_bootstrap(reward, value, pcont, bootstrap, lambda_):
    following = np.concatenate([value[1:], [bootstrap]])
    inputs, last, outputs = reward + pcont * following * (1 - lambda_), bootstrap, []
    for t in reversed(range(len(reward))):
        last = inputs[t] + pcont[t] * lambda_ * last
        outputs.append(last)
    return np.stack(outputs[::-1])


@right("discounted_return")
def recursively(rewards, gamma=0.9):
    return rewards[0] + gamma * recursively(rewards[1:], gamma) if len(rewards) else 0
