"""Infer a learner's habits from a few experiments, each made so that one habit shows alone."""

import math
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain, product
from typing import TYPE_CHECKING

from rlref.checking.cases import Data
from rlref.checking.experience.evidence import too_few
from rlref.checking.experience.learners.behaviour import HIGHEST_FLOOR, Tally
from rlref.checking.experience.learners.habits import HIDDEN, Habits, having
from rlref.checking.experience.learners.replay import Entry
from rlref.checking.experience.learners.runs import Run
from rlref.checking.experience.learners.worlds import bandit, case, ring
from rlref.checking.task import Setting, Trial, Variant

if TYPE_CHECKING:
    from rlref.checking.experience.learners.replay_task import ReplayTask

_ALPHA = 0.3
_HUGE = 1e9  # A reward beside which any first estimate is lost in rounding.
_MARGIN = 20  # An unknown first table is taken to lie within this many times what was seen of it.
_LONGER_THAN_ANY_CASE = 800  # Steps. A schedule that would show in a case shows here.
_A_WHOLE_SCHEDULE = 3000  # Episodes.
_TRIES_AT_EXPLORING = 16


@dataclass(frozen=True)
class Calibration:
    """The experiments on one function."""

    task: "ReplayTask"
    ask: Callable[[Data, Setting], Trial]

    def settled(self, setting: Setting) -> Setting:
        """Return the setting with every habit that matters to the task."""
        usual = Habits.of(setting)
        share = self._first_step_size(setting)
        if usual.first_table != "given":
            setting = having(setting, first_table=self._first_table(setting, share))
        setting = self._with_steps_and_visits(setting, share)
        if self.task.controls and "exploration" not in setting.convention:
            setting = having(setting, exploration=self._exploration(setting))
        return setting

    def _runs(self, setting: Setting, *cases: Data) -> list[Run]:
        """Return the runs, or none unless all are fit to be compared."""
        runs = []
        for data in cases:
            observed = self.task.observed(self.ask(data | {"probe": True}, setting))
            if observed is None:
                return []
            runs.append(observed)
        return runs

    def _moved(self, setting: Setting, episodes: int) -> float:
        """Return the share of the way to a constant reward that the most visited entry has gone."""
        for observed in self._runs(setting, _pulls(episodes, _HUGE)):
            if observed.data["episodes"] == episodes:
                return observed.entries.get(_visits(observed).most_common(1)[0][0], 0) / _HUGE
        return math.nan

    def _first_step_size(self, setting: Setting) -> float:
        return float(f"{self._moved(setting, 1):.6g}")

    def _first_table(self, setting: Setting, share: float) -> str:
        """With no reward, the entries that were not updated show the first table."""
        unpaid = case(bandit(0.0), alpha=_ALPHA)  # An optimistic table may depend on gamma.
        runs = self._runs(setting, unpaid, unpaid | {"seed": 1, "gamma": 0.99})
        untouched: list[float] = []
        updated: list[float] = []
        for observed in runs:
            visited = _visits(observed)
            for entry, value in observed.entries.items():
                if entry[0] != 1 and math.isfinite(value):  # State 1 is terminal, and may be 0.
                    (updated if entry in visited else untouched).append(value)
        seen = untouched or [value / (1 - share) for value in updated if 0 < share < 1]
        if len(set(seen)) > 1:
            return f"within {_MARGIN * math.ceil(max(map(abs, seen))):g}"
        return f"{seen[0] + 0.0:.7g}" if seen else "0"

    def _variants(self, observed: Run) -> Iterator[Variant]:
        yield self.task.right
        for mistake in self.task.mistakes:
            if mistake.group != "exploration":
                options = mistake.fit(observed.trial) if mistake.fit else [None]
                yield from map(mistake.fitted, options)

    def _explaining(self, runs: Sequence[Run], settings: Sequence[Setting]) -> Setting | None:
        """Return a setting under which the right rule, or else a known mistake, gives the runs."""
        for variant, setting in product(self._variants(runs[0]), settings) if runs else ():
            if all(observed.fits(variant, setting) for observed in runs):
                return setting
        return None

    def _with_steps_and_visits(self, setting: Setting, share: float) -> Setting:
        usual, averages = Habits.of(setting), self.task.target is None
        constant = [f"{share:g}"] * (0 < share < 1)
        steps = [usual.step_size] if "alpha" in setting.views else [*constant, "1/n"]
        steps.sort(key=lambda step: averages and step != "1/n")
        visits = ["first", "every"] if usual.visits == "first" else [usual.visits]
        settings = [having(setting, step_size=step) for step in steps]
        if averages:
            settings = [having(each, visits=rule) for each in settings for rule in visits]
        lengths = (6, _LONGER_THAN_ANY_CASE)
        rewards = (1.3 * _HUGE, 7.7 * _HUGE, 4.1 * _HUGE)
        pulls = self._runs(setting, *(_pulls(length, *rewards) for length in lengths))
        # Some of these episodes have more steps than there are actions, so a pair must recur.
        loops = self._runs(setting, case(ring(1, 4), 20)) if averages else []
        found = self._explaining(loops + pulls, settings)
        found = found or (self._explaining(pulls, settings) if loops else None)
        if found or not pulls or "step_size" in setting.convention:
            return found or settings[0]
        if self._has_schedule(setting, share, pulls):
            return replace(settings[0], convention={**settings[0].convention, "step_size": HIDDEN})
        return settings[0]

    def _has_schedule(self, setting: Setting, share: float, pulls: Sequence[Run]) -> bool:
        """Step sizes from 0 to 1 that vary go ever nearer to a constant reward, never past it."""
        if "alpha" not in setting.views and self.task.name == "mc_prediction":
            return False
        if not all(map(_stays_among_its_rewards, pulls)):
            return False
        moved = self._moved(setting, 100)
        if math.isnan(share):
            return 0 < moved <= 1.001
        if not (0 < share <= 1 and min(1.05 * share, 0.999) < moved <= 1.001):
            return False
        constant = having(setting, step_size=f"{share:g}")
        return not all(observed.fits(self.task.right, constant) for observed in pulls)

    def _exploration(self, setting: Setting) -> str:
        habits = Habits.of(setting)
        if habits.step_size == HIDDEN or (self.task.reads_epsilon and self._hides_epsilon(setting)):
            return HIDDEN
        declared = any(name.startswith("epsilon=") for name in setting.assumptions)
        if not (declared or "epsilon" in setting.views) or self._decays_from_above(setting):
            return HIDDEN
        if "decay_rate" in setting.views and "min_epsilon" not in setting.views:
            return "may decay"
        return "constant" if self._never_explores(setting) else "may decay"

    def _hides_epsilon(self, setting: Setting) -> bool:
        """Say whether the targets use an ε below the one passed that no known mistake explains."""
        runs = self._runs(
            setting, *(case(ring(2, 4), k, alpha=0.05, epsilon=0.75) for k in (6, 200))
        )
        if not runs or self._explaining(runs, [setting]):
            return False
        return all(observed.fits(self.task.right, setting, epsilons=(0, 1)) for observed in runs)

    def _tallies(
        self, setting: Setting, episodes: int, epsilon: float, seed: int = 0, parts: int = 1
    ) -> list[Tally]:
        runs = self._runs(setting, case(ring(3, 4), episodes, epsilon=epsilon, seed=seed))
        return runs[0].tallies(setting, parts) if runs else []

    def _decays_from_above(self, setting: Setting) -> bool:
        """Say whether the ε passed is only where a schedule ends, which a long run shows."""
        if not any(
            counted.explored > HIGHEST_FLOOR * counted.choices
            for counted in self._tallies(setting, 150, HIGHEST_FLOOR)
        ):
            return False
        counted = self._tallies(setting, _A_WHOLE_SCHEDULE, HIGHEST_FLOOR, parts=10)
        if not (counted and counted[0].choices and counted[-1].choices):
            return False
        early, late = counted[0].explored / counted[0].choices, counted[-1]
        ends_low = late.explored <= HIGHEST_FLOOR * late.choices
        return ends_low or too_few(late.explored, late.choices, early, level=1e-6)

    def _never_explores(self, setting: Setting) -> bool:
        """No schedule accounts for that, so the code is then held to the ε that it was passed."""
        return all(
            any(c.choices and not c.explored for c in self._tallies(setting, 30, 0.75, seed))
            for seed in range(_TRIES_AT_EXPLORING)
        )


def _pulls(episodes: int, *rewards: float) -> Data:
    """With gamma = 1, a reward that is discounted by mistake cannot pass for a smaller step."""
    return case(bandit(*rewards), episodes, alpha=_ALPHA, gamma=1.0)


def _stays_among_its_rewards(observed: Run) -> bool:
    """Say whether each entry lies between its first value, which is next to 0, and its rewards."""
    most = dict.fromkeys(observed.entries, 0.0)
    for step in chain(*observed.as_entries):
        most[step.state, step.action] = max(most.get((step.state, step.action), 0), step.reward)
    slack = _HUGE / 1000
    return not any(x < -slack or x > most[entry] + slack for entry, x in observed.entries.items())


def _visits(observed: Run) -> Counter[Entry]:
    return Counter((step.state, step.action) for step in chain(*observed.asked_for))
