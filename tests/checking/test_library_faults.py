"""The kinds of fault that real libraries have, planted here so that no library is needed."""

import math
from pathlib import Path

import numpy as np

from rlref.checking import assess


def on_span(T, R, gamma, tol):
    """Stops on the span, or at a bound on the sweeps whose logarithm does not always exist."""
    small, first = tol * (1 - gamma) / gamma, float(np.ptp(R.max(axis=1)))
    rate = gamma * (1 - T.min(axis=(0, 1)).sum())
    v = np.zeros(len(R))
    for _ in range(max(1, math.ceil(math.log(small / first) / math.log(rate)))):
        v, before = (R + gamma * T @ v).max(axis=1), v
        if np.ptp(v - before) < small:
            break
    return v


def test_errors_on_some_cases_do_not_hide_the_cause_of_wrong_values():
    report = assess("value_iteration", on_span, convention={"T": "san", "R": "sa"})
    assert report.mistakes == ["stops_on_span"]
    assert report.counterexample.kind == "wrong"
    assert "of them by an error" in report.summary


def test_an_error_inside_a_library_shows_where_it_was_raised():
    source = "def total(rewards, gamma):\n    return helper()\ndef helper():\n    return 1 / 0"
    library = {}
    exec(compile(source, str(Path(np.__file__).with_name("made_up.py")), "exec"), library)
    report = assess("discounted_return", library["total"], convention={"rewards": "list"})
    assert "in helper" in report.counterexample.trace
