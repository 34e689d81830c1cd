"""Each way through the sparse float solver, on systems small enough for LAPACK to check."""

import numpy as np
import pytest

from rlref import PrecisionError
from rlref.numerics import elimination
from rlref.numerics.layouts import Ragged

SIZE = 12


def system(width, total=0.9):
    """Return a matrix of `width` entries a row, a right side, and the solution."""
    rng = np.random.default_rng(0)
    columns = rng.integers(SIZE, size=SIZE * width)
    matrix = Ragged(np.arange(SIZE + 1) * width, columns, np.full(len(columns), total / width))
    dense, b = np.zeros((SIZE, SIZE)), rng.normal(size=SIZE)
    np.add.at(dense, (np.arange(SIZE).repeat(width), columns), matrix.weights)
    return matrix, b, np.linalg.solve(np.eye(SIZE) - dense, b)


@pytest.fixture
def nothing_is_small(monkeypatch):
    monkeypatch.setattr(elimination, "DENSE_UNKNOWNS", 1)
    monkeypatch.setattr(elimination, "MAX_DENSE_UNKNOWNS", 1)
    monkeypatch.setattr(elimination, "NARROW", 0)


def band(size, steps, chances):
    """Return a walk that ends off either edge, as stored and as a dense matrix."""
    to = np.arange(size)[:, None] + steps
    weights = (np.array(chances) * ((to >= 0) & (to < size))).reshape(-1)
    matrix = Ragged(np.arange(size + 1) * len(steps), to.clip(0, size - 1).reshape(-1), weights)
    return matrix, sum(chance * np.eye(size, k=k) for k, chance in zip(steps, chances, strict=True))


@pytest.mark.parametrize("size", [64, 129, 200])
@pytest.mark.parametrize("steps", [[-1, 0, 1], [-3, 1, 2], [-1, 5, 64], [-64, -2, 1]])
def test_a_band_is_solved_block_by_block(size, steps):
    matrix, dense = band(size, steps, [0.3, 0.2, 0.5])
    b = np.random.default_rng(0).random(size)
    found = elimination._solve_banded(matrix, b, max(map(abs, steps)))
    assert found == pytest.approx(np.linalg.solve(np.eye(size) - dense, b), rel=1e-10)


def test_a_long_band_is_never_iterated(monkeypatch):
    monkeypatch.setattr(elimination, "_iterate", None)
    matrix, dense = band(1000, [-7, -2, -1, 1, 2, 5], [1 / 6] * 6)
    x = elimination.solve_sparse(matrix, np.ones(1000))
    assert x == pytest.approx(1 + dense @ x, rel=1e-12)


@pytest.mark.parametrize(("onward", "drifts"), [(0.5, False), (0.55, False), (0.9, True)])
def test_a_walk_drifts_if_it_is_far_from_even(onward, drifts):
    assert elimination._drifts(band(300, [-1, 1], [1 - onward, onward])[0]) == drifts


def test_bicgstab_needs_no_more_steps_than_there_are_unknowns():
    matrix, b, x = system(3, 0.99)
    assert elimination._bicgstab(matrix, b, 1e-13, SIZE) == pytest.approx(x, rel=1e-9)


@pytest.mark.parametrize("drifts", [True, False])
def test_iterate_solves_to_rounding(drifts):
    matrix, b, x = system(3)
    assert elimination._iterate(matrix, b, drifts) == pytest.approx(x, rel=1e-12)


def test_iterate_falls_back_on_sweeps_and_admits_when_they_are_too_slow(monkeypatch):
    monkeypatch.setattr(elimination, "_bicgstab", lambda _, b, *__: b * np.nan)
    matrix, b, x = system(3, 0.1)
    assert elimination._iterate(matrix, b, False) == pytest.approx(x, rel=1e-12)
    assert elimination._iterate(*system(3, 0.7)[:2], False) is None


@pytest.mark.usefixtures("nothing_is_small")
@pytest.mark.parametrize("iterating", [True, False])
@pytest.mark.parametrize("width", [1, 3, 9])
def test_solve_sparse_by_each_route(width, iterating, monkeypatch):
    if not iterating:
        monkeypatch.setattr(elimination, "_iterate", lambda *_: None)
    matrix, b, x = system(width)
    assert elimination.solve_sparse(matrix, b) == pytest.approx(x, rel=1e-12)


@pytest.mark.usefixtures("nothing_is_small")
@pytest.mark.parametrize("limit", ["MAX_WORK", "MAX_ENTRIES"])
def test_solve_sparse_refuses_too_much_fill_only_if_iteration_fails(limit, monkeypatch):
    monkeypatch.setattr(elimination, limit, 5)
    matrix, b, x = system(9)
    assert elimination.solve_sparse(matrix, b) == pytest.approx(x, rel=1e-12)
    monkeypatch.setattr(elimination, "_iterate", lambda *_: None)
    with pytest.raises(PrecisionError, match="too large"):
        elimination.solve_sparse(matrix, b)


def test_a_flow_into_the_first_unknown_drifts():
    assert elimination._drifts(Ragged(np.arange(301), np.arange(300) // 2, np.full(300, 0.9)))
