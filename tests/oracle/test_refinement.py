"""Slow models past the limit of exact solving, and each term of a refined bound."""

from fractions import Fraction as F
from functools import partial

import numpy as np
import pytest

import rlref
from rlref import MDP, MRP
from rlref.oracle import LongRun, accuracy, average, float_solution, float_values, refinement
from tests.oracle import promises
from tests.oracle.test_bounds_by_hand import COIN, LOOP, U, assert_bound, epsilon, script_search

SIZE = 2_002
STATES = np.arange(SIZE)


def assert_values(answer, v):
    assert answer.error_bound <= 1e-9 * max(map(abs, v))
    assert max(abs(F(x) - y) for x, y in zip(answer.v, v, strict=True)) <= answer.error_bound


def test_a_long_walk_by_a_policy_of_thirds():
    """From k of 1 to n, a fair walk leaves in k (n + 1 - k) moves. A third of the steps rest."""
    state, action = np.indices((SIZE, 3)).reshape(2, -1)
    to = state + action - 1
    ends = (to < 0) | (to == SIZE)
    walk = MDP.from_outcomes(state, action, to.clip(0, SIZE - 1), 1, 0.1, ends, gamma=1.0)
    answer = rlref.evaluate(walk, np.full((SIZE, 3), 1 / 3))
    assert_values(answer, [F(3, 20) * k * (SIZE + 1 - k) for k in range(1, SIZE + 1)])


def test_the_cheaper_way_to_take_a_long_walk():
    """A fair move costs 0.3 by the first action. The second costs 0.1 and moves half the time."""
    state, action, heads, moves = np.indices((SIZE, 2, 2, 2)).reshape(4, -1)
    to = state + (2 * heads - 1) * (moves | (action == 0))
    ends, pay = (to < 0) | (to == SIZE), np.where(action, -0.1, -0.3)
    answer = rlref.solve(
        MDP.from_outcomes(state, action, to.clip(0, SIZE - 1), 0.25, pay, ends, gamma=1.0)
    )
    assert_values(answer, [F(-1, 5) * k * (SIZE + 1 - k) for k in range(1, SIZE + 1)])
    assert answer.policy.all()
    assert (answer.optimal_actions == [False, True]).all()


def test_the_long_run_of_a_walk_round_a_ring():
    """State 0 pays 1. The bias falls by the gain times the time to reach it, k (n - k)."""
    state, heads = np.indices((SIZE, 2)).reshape(2, -1)
    ring = MDP.from_outcomes(state, 0, (state + 2 * heads - 1) % SIZE, 0.5, state == 0, gamma=0.5)
    run, share = rlref.average_reward(ring), F(1, SIZE)
    bias = [share * (F(SIZE**2 - 1, 6) - k * (SIZE - k)) for k in range(SIZE)]
    assert run.error_bound < 1e-12
    for found, truth in (
        (run.gain, [share] * SIZE),
        (run.stationary, [share] * SIZE),
        (run.bias, bias),
    ):
        promises.assert_within(ring, found, truth, run.error_bound)


@pytest.fixture
def everything_is_refined(monkeypatch):
    monkeypatch.setattr(refinement, "SOLVE_EXACTLY_UP_TO", 0)


@pytest.mark.parametrize(
    ("states", "outcomes", "refined"), [(0, 3, True), (1, 3, False), (0, 2, False)]
)
def test_the_sizes_that_are_refined(states, outcomes, refined, monkeypatch):
    monkeypatch.setattr(refinement, "SOLVE_EXACTLY_UP_TO", states)
    monkeypatch.setattr(accuracy, "MAX_EXACT_OUTCOMES", outcomes)
    if refined:
        assert refinement.exact_if_refinable(LOOP).is_exact
    else:
        with pytest.raises(accuracy.OutOfReach):
            refinement.exact_if_refinable(LOOP)


def test_a_rough_answer_that_is_not_finite_is_not_refined():
    with pytest.raises(accuracy.OutOfReach):
        refinement.as_fractions(np.array([1, np.nan]))


@pytest.mark.parametrize(("tol", "aim"), [(7, 3), (0.1, 0.5)])
def test_the_target_of_the_rest_in_backups(tol, aim):
    noise = epsilon(2, 3, 12, actions=2)
    found = refinement.target_of_the_rest(LOOP, np.array([12.0]), tol * noise)
    assert found == pytest.approx(aim * noise, rel=1e-4, abs=0)


def test_the_nearest_miss_is_raised():
    with pytest.raises(accuracy.OutOfReach) as raised:
        accuracy.first_certified(*(partial(accuracy.require, bound, 1) for bound in (5, 3, 4)))
    assert raised.value.reached == 3


def test_exact_flows_are_cut_so_that_their_sum_stays_short(monkeypatch):
    """At a grain of 1/8, the flows of 1/3 and 1/6 from each state count as 1/4 and 1/8."""
    assert average.GRAIN * 10**12 < average.FLOW_ERROR < 1e-40
    monkeypatch.setattr(average, "GRAIN", np.array(F(1, 8)))
    chain = MRP([[F(2, 3), F(1, 3)]] * 2, [0, 0], F(1, 2))
    net = average._net_inflow(chain, np.full((2, 1), F(1)), np.full(2, F(1, 2)))
    assert net.tolist() == [0, -0.25]


@pytest.mark.usefixtures("everything_is_refined")
@pytest.mark.parametrize("error", [0, 2**-44])
def test_a_refined_optimum(error, monkeypatch):
    """The first guess backs up to 12 - 3d, so the rest is 3d. The second action is capped."""
    d = 2**-20
    script_search(monkeypatch, [[12 - 4 * d]], [[12]], [[3 * d + error]])
    answer = rlref.solve(LOOP, tol=1e-11)
    assert_bound(answer.error_bound, 0.75 * error + epsilon(2, 3, 12))
    assert answer.v.tolist() == pytest.approx([12 + 0.75**2 * error], rel=2 * U, abs=0)
    assert answer.q[0, 1] == pytest.approx(10, rel=1e-14)


@pytest.mark.usefixtures("everything_is_refined")
def test_an_optimum_that_takes_a_capped_loss_is_not_used(monkeypatch):
    """The second loop is worth 12. At a rough 16 it loses, but capped it seems to lose nothing."""
    honest, guesses = float_solution.search, [np.array([12.0, 16])] * 2

    def search(mdp, goal, bonus=0.0, v=None):
        if guesses:
            return float_solution.Backup(*[guesses.pop()] * 3, 1.0, 16.0)
        return honest(mdp, goal, bonus, v)

    monkeypatch.setattr(float_solution, "search", search)
    assert promises.check_solve(MRP(np.eye(2), [3, 3], 0.75)) == "exact"


@pytest.mark.usefixtures("everything_is_refined")
@pytest.mark.parametrize("error", [0, 2**-44])
def test_the_refined_values_of_a_policy(error, monkeypatch):
    """The rough value is 10, whose residual is 1/2. The rest is worth 2."""
    guesses = [np.array([2.0 + error]), np.array([10.0])]
    monkeypatch.setattr(float_values, "closed_form", lambda *_: guesses.pop())
    answer = rlref.evaluate(COIN, [0], tol=1e-11)
    noise = epsilon(2, 0.5, 2, actions=2)
    rest = (error / 4 + noise) * 4 + noise
    assert_bound(answer.error_bound, rest + epsilon(2, 3, 12, actions=2))
    assert (answer.method, answer.v[0]) == ("closed_form", pytest.approx(12, abs=1e-13))


@pytest.mark.usefixtures("everything_is_refined")
def test_a_state_where_the_policy_is_stopped_stays_at_0(monkeypatch):
    honest, errors = float_values.closed_form, [0, 1]
    monkeypatch.setattr(float_values, "closed_form", lambda *args: honest(*args) + errors.pop())
    assert promises.check_evaluate(MRP([[0, 1], [0, 1]], [1, 0], 1.0), None) == "closed_form"


@pytest.mark.usefixtures("everything_is_refined")
def test_the_long_run_is_refined_from_a_poor_start(monkeypatch):
    """Every part is off by a thousandth, and one correction mends it."""
    chain = MRP([[0.7, 0.2, 0.1], [0.3, 0.3, 0.4], [0.1, 0.5, 0.4]], [4, 0, 1], 0.5)
    gain_and_bias, stationary, errors = (
        average.gain_and_bias,
        average.stationary_distribution,
        [0, 1e-3],
    )

    def spoiled(*args):
        error = errors.pop() * np.array([1, 2, -4])
        return tuple(part + error for part in gain_and_bias(*args))

    monkeypatch.setattr(average, "gain_and_bias", spoiled)
    monkeypatch.setattr(average, "stationary_distribution", lambda *args: stationary(*args) + 1e-3)
    monkeypatch.setattr(accuracy, "exact_model", None)
    assert promises.check_average_reward(chain, None, 1e-13) == "answered"


@pytest.mark.usefixtures("everything_is_refined")
def test_a_refined_long_run_pays_for_its_last_rounding(monkeypatch):
    """Two states swap for 2/3 and 0, so the bias is ±1/6. The gain, 1/3, is rounded most."""
    monkeypatch.setattr(
        average, "_long_run_bound", lambda run, *_: 2**-54 if run.mdp.is_exact else 1
    )
    run = rlref.average_reward(MRP([[0, 1], [1, 0]], [2 / 3, 0], 0.5))
    assert run.error_bound == pytest.approx(2**-54 * 4 / 3, rel=1e-6, abs=0)


@pytest.mark.parametrize("lost", ["steps", "bias", "share"])
def test_a_long_run_that_is_not_finite_goes_straight_to_exact_solving(lost, monkeypatch):
    chain, finite = MRP([[0, 1], [1, 0]], [2, 0], 0.5), np.full(2, 0.5)
    bias, share = (np.array([1, -1]) * np.inf if lost == x else finite for x in ("bias", "share"))
    monkeypatch.setattr(accuracy, "steps_bound", lambda *_: np.inf if lost == "steps" else 2)
    monkeypatch.setattr(average, "_long_run_bound", None)
    with pytest.raises(accuracy.OutOfReach):
        average._certified(LongRun(chain, finite, bias, share, 0), np.ones((2, 1)), None, None)
