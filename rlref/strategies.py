"""Hypothesis strategies for models, policies, values and trajectories.

Everything is built from small whole numbers, so a failing case shrinks to one that can be worked
by hand. Models are exact; `mdps().map(MDP.floats)` gives the same models on floats. Policies and
values are in their model's kind of number.
"""

from collections.abc import Sequence
from fractions import Fraction
from typing import Literal, TypeAlias, get_args

import numpy as np
from hypothesis import HealthCheck, Phase, Verbosity, settings
from hypothesis import strategies as st
from hypothesis.strategies import DrawFn, SearchStrategy

from rlref.definitions.mdp import Step
from rlref.definitions.policy import uniform
from rlref.definitions.trajectory import Trajectory, steps_from
from rlref.errors import InputError
from rlref.model import MDP, MRP
from rlref.model.numbers import as_count, as_gamma
from rlref.numerics.arrays import Array, Exact, Indices, N, Number, zeros

__all__ = [
    "action_values",
    "actions",
    "discounts",
    "distributions",
    "mdps",
    "mrps",
    "policies",
    "states",
    "tables",
    "trajectories",
    "values",
]

# "sometimes": anything goes. "never": a continuing task. "always": every policy terminates.
# "acyclic": no state is met twice, so there are finitely many episodes.
Ends: TypeAlias = Literal["sometimes", "never", "always", "acyclic"]
Row: TypeAlias = list[tuple[Fraction, int, Number, bool]]
Table: TypeAlias = list[list[Row]]

_DISCOUNTS = [Fraction(x) for x in ("1/2", "9/10", "0", "1/4", "3/4", "19/20", "99/100", "1")]
_REWARDS = st.sampled_from([0, 1, -1, 2, -2, 3, -5, 10])
_VALUES = st.integers(-20, 20)
_WEIGHTS = st.integers(1, 4)
_SELDOM = st.sampled_from([False] * 5 + [True])


def own_settings(examples: int) -> settings:
    """Return the settings of rlref's searches. One left out would come from a user's profile."""
    return settings(
        max_examples=examples,
        phases=[Phase.generate, Phase.shrink],
        backend="hypothesis",
        database=None,
        deadline=None,
        derandomize=False,
        observability=None,
        print_blob=False,
        report_multiple_bugs=False,
        suppress_health_check=list(HealthCheck),
        verbosity=Verbosity.quiet,
    )


def discounts(largest: Number = 0.99) -> SearchStrategy[Fraction]:
    """Generate simple discounts from 0 to `largest`. They include 1 if `largest` is 1."""
    return st.sampled_from([gamma for gamma in _DISCOUNTS if float(gamma) <= float(largest)])


@st.composite
def tables(
    draw: DrawFn,
    *,
    max_states: int = 4,
    max_actions: int = 3,
    max_outcomes: int = 3,
    ends: Ends = "sometimes",
    unavailable: bool = True,
    rewards: SearchStrategy[Number] = _REWARDS,
) -> Table:
    """Generate `table[s][a] = [(probability, next state, reward, terminated), ...]`."""
    if ends not in get_args(Ends):
        raise InputError(f"ends is {ends!r}, and must be one of {', '.join(get_args(Ends))}")
    n_states = draw(st.integers(1, as_count(max_states, "max_states", least=1)))
    n_actions = draw(st.integers(1, as_count(max_actions, "max_actions", least=1)))
    counts = st.integers(1, as_count(max_outcomes, "max_outcomes", least=1))
    targets = st.integers(0, n_states - 1)

    def row(state: int) -> Row:
        weights = [draw(_WEIGHTS) for _ in range(draw(counts))]
        outcomes: Row = []
        for weight in weights:
            following, ended = draw(targets), ends != "never" and draw(_SELDOM)
            if ends == "acyclic" or (ends == "always" and not outcomes):
                ended = ended or following <= state
            outcomes.append((Fraction(weight, sum(weights)), following, draw(rewards), ended))
        return outcomes

    def choices(state: int) -> list[Row]:
        offered = [not (unavailable and draw(_SELDOM)) for _ in range(n_actions)]
        offered[0] |= ends == "never" and not any(offered)
        return [row(state) if available else [] for available in offered]

    return [choices(state) for state in range(n_states)]


def mdps(
    *,
    gamma: Number | SearchStrategy[Fraction] | None = None,
    max_states: int = 4,
    max_actions: int = 3,
    max_outcomes: int = 3,
    ends: Ends = "sometimes",
    unavailable: bool = True,
    rewards: SearchStrategy[Number] = _REWARDS,
) -> SearchStrategy[MDP[Exact]]:
    """Generate exact MDPs. Without `gamma`, the discount is below 1.

    `ends` is "sometimes", "never" (a continuing task), "always" (every policy terminates) or
    "acyclic". Without `unavailable`, every state offers every action.
    """
    generated = tables(
        max_states=max_states,
        max_actions=max_actions,
        max_outcomes=max_outcomes,
        ends=ends,
        unavailable=unavailable,
        rewards=rewards,
    )
    if gamma is None:
        gamma = discounts()
    elif not isinstance(gamma, SearchStrategy):
        gamma = st.just(Fraction(as_gamma(gamma, exact=True)))
    return st.builds(MDP.from_table, generated, gamma=gamma)


def mrps(
    *,
    gamma: Number | SearchStrategy[Fraction] | None = None,
    max_states: int = 4,
    ends: Ends = "sometimes",
) -> SearchStrategy[MRP[Exact]]:
    """Generate exact MRPs. The arguments are as for `mdps`."""
    return mdps(gamma=gamma, max_states=max_states, max_actions=1, ends=ends).map(MRP.of)


@st.composite
def distributions(draw: DrawFn, size: int, *, positive: bool = False) -> list[Fraction]:
    """Generate `size` probabilities that sum to 1. Some may be 0 unless `positive`."""
    weights = [draw(_WEIGHTS) - (not positive) for _ in range(size)]
    if not any(weights):
        weights[0] = 1
    return [Fraction(weight, sum(weights)) for weight in weights]


def policies(mdp: MDP[N], *, soft: bool = False) -> SearchStrategy[Array[N]]:
    """Generate policies as probabilities [S, A]. A `soft` one tries every available action."""

    def as_policy(rows: Sequence[list[Fraction]]) -> Array[N]:
        policy = zeros(mdp.rewards, mdp.available.shape)
        policy[mdp.available] = [chance for row in rows for chance in row]
        return policy

    counts = mdp.available.sum(axis=1).tolist()
    return st.tuples(*(distributions(n, positive=soft) for n in counts if n)).map(as_policy)


def actions(mdp: MDP[N]) -> SearchStrategy[Indices]:
    """Generate deterministic policies as actions [S]."""
    choices = (st.sampled_from(mdp.actions(state) or [0]) for state in range(mdp.n_states))
    return st.tuples(*choices).map(np.array)


def states(mdp: MDP[N]) -> SearchStrategy[int]:
    """Generate states, terminal ones too."""
    return st.integers(0, mdp.n_states - 1)


def values(mdp: MDP[N]) -> SearchStrategy[Array[N]]:
    """Generate state values [S], with 0 at terminal states."""
    entries = (st.just(0) if terminal else _VALUES for terminal in mdp.terminal)
    return st.tuples(*entries).map(lambda v: zeros(mdp.rewards, len(v)) + np.array(v))


def action_values(mdp: MDP[N]) -> SearchStrategy[Array[N]]:
    """Generate action values [S, A], often tied, with `-inf` for unavailable actions."""

    def as_table(entries: list[int]) -> Array[N]:
        q = zeros(mdp.rewards, mdp.available.shape) + np.reshape(entries, mdp.available.shape)
        masked: Array[N] = np.where(mdp.available, q, -np.inf)
        return masked

    return st.lists(_REWARDS, min_size=mdp.available.size, max_size=mdp.available.size).map(
        as_table
    )


def trajectories(
    mdp: MDP[N], policy: Array[N] | None = None, *, max_steps: int = 6
) -> SearchStrategy[Trajectory]:
    """Generate trajectories that `policy`, or any policy, can take. They may be cut short."""
    taken = (uniform(mdp) if policy is None else policy) != 0

    @st.composite
    def walks(draw: DrawFn) -> Trajectory:
        state = draw(states(mdp))
        steps: list[Step] = []
        for _ in range(draw(st.integers(1, max_steps))):
            if mdp.terminal[state] or (steps and steps[-1].terminated):
                break
            action = draw(st.sampled_from(taken[state].nonzero()[0].tolist()))
            steps.append(draw(st.sampled_from(steps_from(mdp, state, action))))
            state = steps[-1].next_state
        return tuple(steps)

    return walks()
