"""Check a function from Python: in a test, a notebook or a script."""

import sys
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import cache, partial
from typing import Any

from rlref.checking.binding import BindingError, Names, Options
from rlref.checking.cases import Case
from rlref.checking.conventions import settle
from rlref.checking.examiner import Examiner
from rlref.checking.frozen import frozen_cases
from rlref.checking.global_variables import examine_or_advise
from rlref.checking.misreading import unanswered_probes
from rlref.checking.registry import find_task
from rlref.checking.snippet import Spelling
from rlref.checking.task import Task
from rlref.checking.verdict import examine, report_on
from rlref.errors import CheckFailed, CheckUndecided, InputError, Report
from rlref.running import InProcess
from rlref.running.local import variables_read

Function = Callable[..., Any]


def _runner(function: Function, convert: Function | None) -> InProcess:
    try:
        return InProcess(function, convert)
    except (TypeError, ValueError) as error:
        raise BindingError(f"{error}. Pass a function, or a lambda that calls yours") from None


def _stated(options: Mapping[str, Any]) -> Options:
    return replace(Options.of(**options), in_python=True)


def _spelling(convert: Function | None) -> Spelling:
    if convert is None:
        return Spelling()
    module, name = getattr(convert, "__module__", ""), getattr(convert, "__name__", "")
    if getattr(sys.modules.get(module), name, None) is not convert:
        return Spelling(convert="convert")
    return Spelling(convert=name if module in ("builtins", "__main__") else f"{module}.{name}")


def examiner_of(
    task: str | Task, function: Function, convert: Function | None = None, **options: Any
) -> Examiner:
    """Return the examiner of a function in this process. The options are those of `check`."""
    found, stated = find_task(task), _stated(options)
    return Examiner(found, _runner(function, convert), stated, _spelling(convert))


def assess(
    task: str | Task, function: Function, convert: Function | None = None, **options: Any
) -> Report:
    """Return the report on `function`, whatever the verdict. The options are those of `check`."""
    __tracebackhide__ = True
    try:
        return examine_or_advise(
            find_task(task),
            lambda _: _runner(function, convert),
            _stated(options),
            variables_read(function),
            _spelling(convert),
        )
    except InputError as error:
        raise error.with_traceback(None) from None  # Our frames would only bury the advice.


def check(
    task: str | Task,
    function: Function,
    *,
    outputs: Names | None = None,
    assume: Names = (),
    include: Names = (),
    convention: Mapping[str, str] | None = None,
    inject: Names = (),
    in_place: str | None = None,
    convert: Function | None = None,
    seconds: float | None = None,
) -> None:
    """Raise `CheckFailed` unless `function` does `task` right. `rlref tasks` lists the tasks.

    Parameters are filled by name. What is not stated here is worked out, once for all cases.

    outputs: what comes back, in order, such as "v, policy"; "_" skips a part.
    assume: what the code may rely on, such as "absorbing_terminals" or "actions=4".
    include: the groups of cases that are posed only on request, such as "undiscounted".
    convention: the forms of inputs, such as {"T": "asn"}.
    inject: globals that the code reads, set for each call: "gamma", or "DISCOUNT=gamma".
    in_place: the argument that holds the answer afterwards.
    convert: wraps each array argument, such as `torch.as_tensor`.
    seconds: the processor time allowed for one call.
    """
    __tracebackhide__ = True
    report = assess(
        task,
        function,
        outputs=outputs,
        assume=assume,
        include=include,
        convention=convention,
        inject=inject,
        in_place=in_place,
        convert=convert,
        seconds=seconds,
    )
    _insist(report)


def _insist(report: Report) -> None:
    __tracebackhide__ = True
    if report.verdict != "right":
        raise CheckFailed(report) if report.verdict == "wrong" else CheckUndecided(report)


def each_case(task: str | Task, function: Function, **options: Any) -> Any:
    """Return a pytest mark that makes one test of each frozen case. The test calls `case()`."""
    import pytest

    examiner = examiner_of(task, function, **options)
    settled = cache(partial(settle, examiner))  # The code is not run until a test is.
    whole = cache(partial(examine, examiner))

    def run(original: Case) -> None:
        __tracebackhide__ = True
        setting = settled()
        case = examiner.narrowed(original, setting)
        if case is None:
            pytest.skip("the case is outside the assumptions")
        trial = examiner.trial(case, setting)
        if trial.fault:
            if unanswered_probes(examiner, setting):
                whole()  # It raises if the fault may lie in how the code is called.
            _insist(report_on(examiner, setting, [trial]))

    left_out = set(examiner.task.on_request) - set(examiner.options.include)
    cases = [case for case in frozen_cases(examiner.task) if case.group not in left_out]
    tests = [pytest.param(partial(run, case), id=case.name) for case in cases]
    return pytest.mark.parametrize("case", tests)
