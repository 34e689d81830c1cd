"""Code that reads its problem from globals is not wrong on ours. It needs them injected."""

from collections.abc import Callable, Iterable
from dataclasses import replace

from rlref.checking.binding import BindingError, Options, binds, view_for
from rlref.checking.examiner import Examiner
from rlref.checking.snippet import Spelling
from rlref.checking.task import Task
from rlref.checking.verdict import examine
from rlref.errors import Report
from rlref.running import Runner


def examine_or_advise(
    task: Task,
    load: Callable[[Options], Runner],
    options: Options,
    variables: Iterable[str],
    spelling: Spelling,
) -> Report:
    """Return the report, or raise if the code does better with some of its `variables` injected."""
    runner = load(options)
    wanted = _injectable(task, runner, options, variables)
    injecting = replace(options, inject=[*options.inject, *wanted])
    if not wanted or not binds(task, runner.parameters, injecting):
        return examine(Examiner(task, runner, options, spelling))
    if binds(task, runner.parameters, options):
        report = _attempt(Examiner(task, runner, options, spelling))
        if report and report.verdict == "right":
            return report
        if report:
            other = _attempt(Examiner(task, load(injecting), injecting, spelling))
            if not other or _badness(other) >= _badness(report):
                return report
    raise BindingError(
        f"{runner.name} reads its problem from globals: {', '.join(wanted)}. To have rlref set "
        f"them for each case, say {options.spelt('inject', ','.join(injecting.inject))}"
    )


def _attempt(examiner: Examiner) -> Report | None:
    try:
        return examine(examiner)
    except BindingError:
        return None


def _injectable(
    task: Task, runner: Runner, options: Options, variables: Iterable[str]
) -> list[str]:
    """To read a global in place of a parameter is a mistake, unless it is the one environment."""
    stated = {entry.partition("=")[0] for entry in options.inject}
    taken = [view_for(task, parameter.name) for parameter in runner.parameters]
    views = {name: view_for(task, name) for name in sorted(set(variables) - stated)}
    return [name for name, v in views.items() if v and (v not in taken or v.name == "env")]


def _badness(report: Report) -> float:
    """Return the share of the cases that fail. To have no verdict is worse than any."""
    return 2 if report.verdict == "undecided" else report.failures / report.cases
