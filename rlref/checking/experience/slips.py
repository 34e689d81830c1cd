"""A known mistake as a twist of the right method, written once for all the tasks that share it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from rlref.checking.cases import Data
from rlref.checking.task import Mistake, Setting, Task, Trial, Variant
from rlref.errors import Counterexample

Twist = Callable[[Any], Any]
_USUAL_CONSTANTS = (0.9, 0.99, 0.95, 1.0, 0.5, 0.8, 0.1, 0.98, 0.999, 0.7, 0.6, 0.2, 0.05, 0.01)


@dataclass(frozen=True)
class Slip:
    """A mistake that several tasks share. With `options`, `twist` first takes one of them."""

    name: str
    explanation: str
    twist: Callable[..., Any]
    group: str = "basics"
    excused_by: str | None = None
    options: Sequence[Any] = ()
    detail: str = ""


def hard_coded(name: str, field: str) -> Slip:
    """Return the mistake of using a constant for the parameter `field`."""
    return Slip(
        f"{name}_hard_coded",
        f"The {field} that is passed in is not used: a constant stands in its place, perhaps the "
        "default of a helper that is never given it.",
        lambda value, method: replace(method, **{field: value}),
        options=_USUAL_CONSTANTS,
        detail=field + " = {:g}",
    )


GAMMA_HARD_CODED = hard_coded("gamma", "gamma")


class TwistedTask(Task):
    """A task whose right answer and known mistakes are one method, twisted or not."""

    def answer(self, twist: Twist, data: Data, setting: Setting) -> Any:
        """Return what `right` does, for the method as `twist` changes it."""
        raise NotImplementedError

    def right(self, data: Data, setting: Setting) -> Any:
        return self.answer(lambda method: method, data, setting)

    def judge(self, trial: Trial, variant: Variant) -> Counterexample | None:
        """Counts and positions are no amounts, so they must not widen the tolerance."""
        amounts = {name: entry for name, entry in trial.data.items() if name not in ("n", "start")}
        expected = variant(trial.data, trial.setting)
        return super().judge(
            replace(trial, case=replace(trial.case, data=amounts)), lambda *_: expected
        )

    def mistake(self, slip: Slip, *cases: Data) -> Mistake:
        """Return a slip as this task's mistake, with the cases that expose it."""
        variant = partial(self.answer, slip.twist)
        known = Mistake(
            slip.name, slip.explanation, variant, cases, slip.group, excused_by=slip.excused_by
        )
        if not slip.options:
            return known
        return replace(
            known,
            variant=lambda option, *rest: self.answer(partial(slip.twist, option), *rest),
            fit=lambda _: slip.options,
            example=slip.options[0],
            detail=slip.detail,
        )
