"""Call a student's function by the handout's signature, and keep account of its time."""

import time
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from rlref.checking import BindingError, Case, Setting, Task, Trial
from rlref.checking.binding import view_for
from rlref.checking.examiner import Examiner
from rlref.grading.assignment import Question
from rlref.grading.workers import Subject
from rlref.running import Call, Parameter, Result, Runner
from rlref.running.calls import Batch
from rlref.running.watchdog import wall_limit

_MOST_KEPT, _LONGEST_KEPT, _MOST_BATCHES = 10_000, 2_000, 64
_WALL_FACTOR, _WALL_SECONDS = 10, 30  # A question's limit by the clock, for code that sleeps.


def renaming(task: Task, promised: Sequence[str], function: Runner) -> dict[str, str]:
    """Return the function's name for each of the handout's parameters: by meaning, or by place."""
    own = [parameter.name for parameter in function.parameters]
    meant = {view.name: name for name in reversed(own) if (view := view_for(task, name))}
    names = {name: name for name in promised if name in own}
    for name in promised:
        view = view_for(task, name)
        if name not in names and view and meant.get(view.name) not in (None, *names.values()):
            names[name] = meant[view.name]
    for name, there in zip(promised, function.parameters, strict=False):
        could_be = there.required or len(own) == len(promised)
        if name not in names and there.name not in names.values() and could_be:
            names[name] = there.name
    unfilled = [p.name for p in function.parameters if p.required and p.name not in names.values()]
    if unfilled:
        raise BindingError(
            f"It needs {', '.join(unfilled):.200}, but the handout passes {', '.join(promised)}."
        )
    return names


class Timed:
    """Shows the handout's signature, and holds a function's calls to the question's time."""

    def __init__(self, question: Question, subject: Subject | None, names: dict[str, str]) -> None:
        self.name = subject.name if subject else question.target
        self.parameters = list(map(Parameter, question.parameters))
        self._subject, self._names = subject, names
        self.left = question.seconds
        self._patience = _WALL_FACTOR * question.seconds + _WALL_SECONDS
        self.cap: float | None = None  # A call that passes it is stopped, and is not charged.

    @property
    def terms(self) -> tuple[tuple[tuple[str, str], ...], float]:
        """All that `own` depends on: the function's names, and the time for one call."""
        return tuple(self._names.items()), min(self.cap or self.left, self.left)

    def own(self, call: Call) -> Call:
        """Return the call as the function gets it."""
        names, seconds = self._names, self.terms[1]
        arguments = {names[name]: data for name, data in call.arguments.items() if name in names}
        in_place = call.in_place and names.get(call.in_place, call.in_place)
        return Call(arguments, call.injected, in_place, call.driver, call.seed, seconds)

    def run_together(self, batch: Batch) -> list[Result]:
        """Return every result, or none at no charge, when the calls must be made one by one."""
        if self._subject is None or self.left <= 0 or not batch.count:
            return []
        results, used = self._subject.run_together(batch, self.left / 2)
        self.left -= used
        return results

    def run(self, call: Call) -> Result:
        self.left = self.left if self._patience > 0 else 0
        if self._subject is None or self.left <= 0:
            return Result("timeout")
        own = self.own(call)
        began, result = time.monotonic(), self._subject.run(own)
        # No one call can use it all, since the grader itself may have been suspended.
        self._patience -= min(time.monotonic() - began, wall_limit(own.seconds))
        if result.status == "timeout":
            self._subject.stop()  # It may have been stopped half way through an import.
            self.left = self.left if self.cap else 0
        else:
            self.left -= result.cpu_seconds
        return result


@dataclass
class Memory:
    """What one question keeps from one submission to the next."""

    calls: dict[object, Call] = field(default_factory=dict)
    batches: dict[object, Batch] = field(default_factory=dict)
    right: dict[object, Trial] = field(default_factory=dict)


class Remembering(Examiner):
    """Builds each call once for the whole class, and judges each right answer once."""

    runner: Timed

    def __init__(self, task: Task, runner: Timed, question: Question, memory: Memory) -> None:
        super().__init__(task, runner, question.options(), question.spelling())
        self._calls, self._batches, self._right = memory.calls, memory.batches, memory.right
        self._made: dict[object, Result] = {}

    def call(self, case: Case, setting: Setting) -> Call:
        if (key := (case.key, setting_key(setting))) not in self._calls:
            self._calls[key] = super().call(case, setting)
        return self._calls[key]

    def run_ahead(self, cases: Sequence[Case], setting: Setting) -> None:
        """Make these calls in one exchange, which costs far less, if the code allows."""
        key = setting_key(setting), self.runner.terms, *(case.key for case in cases)
        if key not in self._batches:
            if len(self._batches) >= _MOST_BATCHES:
                self._batches.clear()
            self._batches[key] = Batch([self.runner.own(self.call(c, setting)) for c in cases])
        results = self.runner.run_together(self._batches[key])
        for case, result in zip(cases, results, strict=False):
            self._made[_call_key(case, setting)] = result

    def has_run(self, case: Case, setting: Setting) -> bool:
        return _call_key(case, setting) in self._made

    def run(self, case: Case, setting: Setting, hurried: bool = False) -> Result:
        if (key := _call_key(case, setting)) not in self._made:
            self._made[key] = self.runner.run(self.call(case, setting))
        return self._made[key]

    def trial(self, case: Case, setting: Setting, hurried: bool = False) -> Trial:
        result = self.run(case, setting)
        if result.status != "returned" or result.records:
            return super().trial(case, setting)
        key = case.key, setting_key(setting), repr(result.value)
        if not (trial := self._right.get(key)):
            trial = super().trial(case, setting)
            if not trial.fault and len(self._right) < _MOST_KEPT and len(key[2]) < _LONGEST_KEPT:
                self._right[key] = trial
        return trial if trial.case is case else replace(trial, case=case)


def _call_key(case: Case, setting: Setting) -> tuple[str, ...]:
    return case.key, *(form for name, form in setting.convention.items() if name != "outputs")


def setting_key(setting: Setting) -> tuple[object, ...]:
    return *setting.convention.items(), *setting.assumptions
