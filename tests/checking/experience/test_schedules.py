"""No schedule of ε makes a learner wrong, and no number of episodes that it needs."""

import pytest

from rlref.checking import assess
from tests.checking.experience import right_learners as right
from tests.checking.experience.planted_edits import edited

LEARNERS = {
    "q_learning": right.textbook,
    "sarsa": right.on_policy,
    "mc_control": right.first_visit_control,
}
RANDOM_TIES = "int(np.argmax(row)) => np.random.choice(np.flatnonzero(row == row.max()))"
UNSEEDED = "np.random.random() => np.random.default_rng().random()"
FLIPPED = "random() < epsilon => random() > epsilon"


def report_on(task, schedule="epsilon", *edits, **options):
    """`schedule` is the ε of each choice. It may read k, the episode, and t, the choice."""
    counting = "for _ in range(n_episodes): => clock = iter(range(10**9))\n    "
    counting += "for k in range(n_episodes):"
    scheduled = f"], epsilon) => ], (lambda t: {schedule})(next(clock)))"
    return assess(task, edited(LEARNERS[task], counting, scheduled, *edits), **options)


@pytest.mark.parametrize("task", LEARNERS)
@pytest.mark.parametrize(
    "schedule",
    [
        "epsilon * 0.001**k",
        "epsilon * 0.1**t",
        "epsilon * (t == 0)",
        "epsilon * max(0, 1 - 50 * (k + 1) / n_episodes)",
        "epsilon * 0.05 ** (k + 1)",
        "max(0.1, epsilon * 0.5**t)",
        "1 / (k + 1)",
        "0.1 * 0.99**k",
    ],
)
def test_a_quick_decay_is_right(task, schedule):
    assert report_on(task, schedule).verdict == "right"


def test_a_quick_decay_is_right_with_random_ties():
    assert report_on("q_learning", "epsilon * (k == 0)", RANDOM_TIES).verdict == "right"
    assert report_on("mc_control", "epsilon * 0.02**k", RANDOM_TIES).verdict == "right"


@pytest.mark.parametrize(
    "schedule",
    [
        "max(epsilon, 0.99**k)",
        "max(epsilon, 1 - k / n_episodes)",
        "max(epsilon, 1 - t / 1e6)",
        "max(epsilon, 0.5 - t / 1e7)",
        "epsilon + (1 - epsilon) * 0.999999**k",
        "epsilon + (0.9 - epsilon) * np.exp(-t / 1e6)",
        "epsilon ** (k / 1e7)",
        "1 if k < 10 else epsilon",
        "1 if t < 5000 else epsilon",
        "max(0.4, epsilon * 0.9**k)",
    ],
)
def test_a_schedule_above_epsilon_is_right_and_said_to_be_unchecked(schedule):
    report = report_on("q_learning", schedule)
    assert report.verdict == "right"
    assert report.not_checked == ["how often it explores: ε follows a schedule"]


@pytest.mark.parametrize(
    "schedule", ["1", "1 if t < 1e6 else epsilon", "0.5 if k < 1e5 else epsilon"]
)
def test_a_long_warm_up_cannot_be_told_from_always_exploring(schedule):
    assert report_on("q_learning", schedule).verdict == "undecided"
    for habit, verdict in {"constant": "wrong", "scheduled": "right"}.items():
        assert report_on("sarsa", schedule, convention={"exploration": habit}).verdict == verdict


@pytest.mark.parametrize("schedule", ["epsilon / (t + 1)", "epsilon * 0.5**t"])
def test_a_flipped_test_with_a_quick_decay_never_passes(schedule):
    assert report_on("q_learning", schedule, FLIPPED).verdict != "right"


def test_a_generator_that_is_not_seeded_is_no_sign_that_epsilon_is_used():
    assert report_on("q_learning", "0.97", UNSEEDED).verdict != "right"


@pytest.mark.parametrize("task", ["q_learning", "mc_control"])
@pytest.mark.parametrize(
    ("schedule", "edits"),
    [
        ("0", [RANDOM_TIES]),
        ("0.01", []),
        ("0.2", []),
        ("min(1, 2.5 * epsilon)", []),
        ("np.random.randint(0, 1) < epsilon", []),
        ("epsilon / (k + 1)", [FLIPPED]),
        ("max(epsilon, 0.999**k)", [FLIPPED]),
        ("max(epsilon, 0.99**k)", ["np.argmax => np.argmin"]),
        ("max(epsilon, 0.998**k)", ["int(np.argmax(row)) => 0"]),
    ],
)
def test_what_no_schedule_would_do_is_wrong(task, schedule, edits):
    assert report_on(task, schedule, *edits).verdict == "wrong"


def test_a_decay_that_reads_epsilon_for_the_episode_never_passes():
    start = "state, _ = env.reset()\n        while"
    fed_back = f"{start} => epsilon = 0.01 + 0.99 * np.exp(-epsilon / 10)\n        {start}"
    assert report_on("q_learning", "epsilon", fed_back).verdict == "undecided"


@pytest.mark.parametrize("task", LEARNERS)
@pytest.mark.parametrize("schedule", ["epsilon / (k + 1)", "epsilon * 0.1**k", "epsilon * 0.7**t"])
@pytest.mark.parametrize("action", ["0", "len(row) - 1"])
def test_a_fixed_greedy_action_is_wrong_however_soon_epsilon_decays(task, schedule, action):
    assert report_on(task, schedule, f"int(np.argmax(row)) => {action}").verdict == "wrong"


def test_expected_sarsa_that_starts_above_epsilon_is_undecided():
    slow = edited(right.averaged, "    Q = np => " + "    epsilon = max(epsilon, 0.5)\n    Q = np")
    assert assess("expected_sarsa", slow).verdict == "undecided"


@pytest.mark.parametrize(
    ("task", "schedule", "unit"),
    [
        *((task, "epsilon + 0 * (k % (n_episodes // 10))", "100") for task in LEARNERS),
        ("sarsa", "epsilon + 0 * (k % (n_episodes // 1000))", "1000"),
        ("q_learning", "epsilon * (1 - k / (n_episodes - 1))", "100"),
        ("q_learning", "epsilon / (1 + k / abs(n_episodes // 2 - 1))", "100"),
    ],
)
def test_code_that_needs_many_episodes_gets_them(task, schedule, unit):
    report = report_on(task, schedule)
    assert (report.verdict, report.convention["episode_unit"]) == ("right", unit)


def test_episodes_may_be_run_in_blocks():
    blocks = "for _ in range(n_episodes) => for _ in range(n_episodes // 50 * 50)"
    assert assess("td_prediction", edited(right.td_zero, blocks)).verdict == "right"


@pytest.mark.parametrize("task", ["q_learning", "sarsa"])
def test_many_episodes_hide_no_mistake_and_leave_the_report_short(task):
    at_time_outs = "if terminated else => if terminated or truncated else"
    report = report_on(task, "epsilon + 0 * (k % (n_episodes // 10))", at_time_outs)
    assert report.mistakes == ["truncation_treated_as_termination"]
    assert len(report.counterexample.tables[-1].rows) == 2
