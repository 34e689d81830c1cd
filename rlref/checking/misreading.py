"""Notice when rlref may be passing the wrong form or reading the wrong place: no verdict."""

import re
import reprlib
from collections.abc import Sequence, Sized
from dataclasses import replace
from typing import Any

import numpy as np

from rlref.checking.binding import BindingError
from rlref.checking.cases import Case
from rlref.checking.conventions import has_own_fault, open_settings, probes_of, reads_in_part
from rlref.checking.examiner import Examiner
from rlref.checking.outputs import EXTRA, parts_of, split
from rlref.checking.task import Setting, Trial
from rlref.errors import UndecidedError
from rlref.oracle.reading import Unreadable, as_numbers
from rlref.running import Call
from rlref.running.plain import Opaque, decode, encode

_LOOKS = 5  # The trials on which the arguments are watched.
_PLACES = 4  # At which errors are shown.
_BY_LUCK = 0.25  # The share of cases that a misread input can pass: many are nearly empty.
_FOREIGN = re.compile(r"is (?!None).*where numbers are needed|has the unknown key")
_OLD_NUMPY = re.compile(r"was a deprecated alias|was removed in the NumPy")


def unanswered_probes(examiner: Examiner, setting: Setting) -> list[Trial]:
    """Return the trials of the probes, or none if the code answers one or runs out of time.

    On small cases all forms look alike, so an answer to the smallest probe shows nothing.
    """
    probes = sorted(examiner.posed(probes_of(examiner.task), setting), key=lambda c: len(c.key))
    trials = []
    for case in probes[1:] or probes:
        trials.append(trial := examiner.trial(case, setting, hurried=True))
        if trial.answer or trial.result.status == "timeout":
            return []
    return trials


def refuse_misreading(examiner: Examiner, trials: Sequence[Trial], excused: bool) -> None:
    """Raise if the failures show only that rlref and the code do not understand each other.

    The code is `excused` if it passes under some assumption.
    """
    _refuse_answer_left_elsewhere(examiner, trials)
    _refuse_actions_from_one(examiner, trials)
    if excused or sum(not trial.fault for trial in trials) > _BY_LUCK * len(trials):
        return
    probes = unanswered_probes(examiner, trials[0].setting)
    if returned := [probe for probe in probes if probe.result.status == "returned"]:
        _refuse_unread_output(examiner, returned)
    elif probes:
        _refuse_other_form(examiner, probes)


def _refuse_actions_from_one(examiner: Examiner, trials: Sequence[Trial]) -> None:
    """Raise if every policy is right once each of its actions is lowered by one."""

    def is_right_lowered(trial: Trial) -> bool:
        try:
            parts = split(trial.setting.convention["outputs"], decode(trial.result.value))
            raw = parts.get("policy", [*parts.values()][-1])  # Alone, it looks like values.
            lowered = as_numbers([*raw.values()] if isinstance(raw, dict) else raw) - 1
            answer = {"policy": task.read("policy", lowered, trial.data, trial.setting)}
        except Unreadable:
            return False
        return task.judge(replace(trial, answer=answer), task.right) is None

    task, stated = examiner.task, "outputs" in examiner.options.convention
    if "policy" in task.outputs and not stated and all(map(is_right_lowered, trials)):
        raise BindingError(
            f"{examiner.runner.name} numbers its actions from 1, and rlref from 0. If that is "
            f"meant, check {examiner.options.adapter} that subtracts 1."
        )


def _refuse_other_form(examiner: Examiner, crashed: Sequence[Trial]) -> None:
    options, result = examiner.options, crashed[0].result
    if _OLD_NUMPY.search(result.error):
        shown = f"{result.error}\n{result.trace}"
        raise UndecidedError(f"It is written for an older NumPy than {np.__version__}.\n{shown}")
    forms = {name: view.forms for name, view in examiner.binding.views.items()}
    open_ = [name for name in forms if "" not in forms[name] and name not in options.convention]
    if not open_ or any(has_own_fault(trial.result) for trial in crashed):
        return
    if _follows_the_table(examiner, crashed[0]):
        return
    sizes = [name for name in ("states", "actions") if name in examiner.task.families]
    fixed = options.spelt("assume", ",".join(f"{name}=N" for name in sizes))
    raise BindingError(
        f"{examiner.runner.name} raises an error on ordinary cases, in every form that rlref "
        f"offers of {', '.join(open_)}. Unless the error is its own, check {options.adapter} that "
        f"converts them; `rlref tasks {examiner.task.name}` lists the forms. If globals describe "
        f"its problem, say {options.spelt('inject', 'NAME=VIEW')}."
        + f" If its sizes are fixed, say {fixed}." * bool(sizes)
        + "".join(_errors_by_place(examiner, crashed[0].case, open_)[:_PLACES])
    )


def _follows_the_table(examiner: Examiner, crashed: Trial) -> bool:
    """Say whether the code looks up a table's next states, and so has understood that form."""
    task, setting, before = examiner.task, crashed.setting, crashed.result
    call = examiner.call(crashed.case, setting)
    astray = {
        name: encode(task.make(view, task.led_astray(crashed.data), setting))
        for name, view in examiner.binding.arguments.items()
        if setting.convention.get(view.name) == "table"
    }
    after = examiner.runner.run(replace(call, arguments=call.arguments | astray))
    is_lookup = after.error.startswith(("IndexError", "KeyError"))
    return bool(astray) and is_lookup and (after.error, after.trace) != (before.error, before.trace)


def _errors_by_place(examiner: Examiner, probe: Case, open_: Sequence[str]) -> list[str]:
    """Word one error for each line that raises in some form. The code's own may be among them."""
    found: dict[str, str] = {}
    for setting in open_settings(examiner):
        result = examiner.run(examiner.narrowed(probe, setting) or probe, setting, hurried=True)
        forms = "; ".join(f"{name} as {setting.convention[name]}" for name in open_)
        if result.status == "crash":
            found.setdefault(result.trace, f"\nWith {forms}:\n{result.error}\n{result.trace}\n")
    return [*found.values()]


def _refuse_unread_output(examiner: Examiner, returned: Sequence[Trial]) -> None:
    options, problems = examiner.options, [t.fault.summary for t in returned if t.fault]
    is_foreign = all(map(_FOREIGN.search, problems))
    is_spoilt = all("not probabilities" in problem for problem in problems) or (
        not is_foreign and any(reads_in_part(examiner.task, trial) for trial in returned)
    )
    if is_spoilt or "outputs" in options.convention:
        return
    if all(_is_nothing(trial.result.value) for trial in returned):
        raise BindingError(
            f"{examiner.runner.name} returns nothing. Return the answer, or check "
            f"{options.adapter} that fetches it from where it is left."
        )
    layout = options.spelt("outputs", f"{examiner.task.outputs[0]},{EXTRA}")
    raise BindingError(
        f"rlref cannot read what {examiner.runner.name} returns. {problems[0]} Unless that is its "
        f"own mistake, say what comes back, as in {layout}, or check {options.adapter} that "
        "converts it. If it does another task, name that one."
    )


def _is_nothing(value: Any) -> bool:
    """A case may be a list of calls."""
    return all(map(_is_nothing, value)) if value and isinstance(value, list) else value is None


def _refuse_answer_left_elsewhere(examiner: Examiner, trials: Sequence[Trial]) -> None:
    """Raise if the code fails, but may have left a right answer in an object or an argument."""
    returned = [trial for trial in trials if trial.result.status == "returned"]
    if not any(trial.fault for trial in returned):
        return
    function, stated = examiner.runner.name, examiner.binding.in_place
    values = [decode(trial.result.value) for trial in returned]
    if all(isinstance(value, Opaque) and value.description.endswith("object") for value in values):
        passed = {name: view.name for name, view in examiner.binding.arguments.items()}
        raise BindingError(
            f"{function} returns {values[0]}, not numbers. Check {examiner.options.adapter} that "
            f"takes the answer out of it:\nlambda {', '.join(dict.fromkeys(passed.values()))}: "
            f"{function}({', '.join(map('='.join, passed.items()))}).ANSWER"
        )
    calls = [examiner.call(trial.case, trial.setting) for trial in returned[-_LOOKS:]]
    if stated and any(_shows(examiner, call, stated) for call in calls):
        return
    if any(_shows(examiner, call, None) for call in calls):
        if stated:
            said = examiner.options.spelt("in_place", stated)
            raise BindingError(f"{function} does not change {stated}. Leave out {said}")
        # A flag, a count or the largest change may come back in the answer's place.
        is_scalar = all(isinstance(value, int | float) for value in values)
        if not is_scalar or not unanswered_probes(examiner, returned[0].setting):
            return
    for name, given in (calls[0].injected | calls[0].arguments).items():
        is_table = isinstance(given, dict) and given.keys() & {"array", "dict"}
        if is_table and any(_shows(examiner, call, name) for call in calls):
            raise BindingError(
                f"{function} returns no answer, and changes {name}. Return the answer, or say "
                f"that it is left there: {examiner.options.spelt('in_place', name)}"
            )


def _shows(examiner: Examiner, call: Call, argument: str | None) -> bool:
    """Say whether the call changes this argument or, given none, returns something."""
    inputs = call.injected | call.arguments
    result = examiner.runner.run(replace(call, in_place=argument))
    outputs: list[Any] = [result.value] if result.status == "returned" else []
    for given in inputs.values():
        if isinstance(given, dict) and "each" in given:  # A case is then a list of calls.
            outputs = [part for output in outputs for part in parts_of(output)]
    return any(output != (inputs[argument] if argument else None) for output in outputs)


def doubtful_layout(examiner: Examiner, trials: Sequence[Trial]) -> str:
    """Say why an extra beside the only output may be a failed try at that output's partner."""
    layout, answer = trials[0].setting.convention["outputs"], trials[0].answer
    names = layout.split(", ")
    lacking = [name for name in examiner.task.partners if name not in answer]
    stated = "outputs" in examiner.options.convention
    if stated or len(answer) > 1 or not lacking or EXTRA not in names:
        return ""
    (output,), place = answer, names.index(EXTRA)
    extras = [x for trial in trials for x in parts_of(decode(trial.result.value))[place:][:1]]
    states = max(len(trial.answer[output]) for trial in trials)
    displaces_values = place == 0 and output == "policy"
    if _are_notes(extras) or (_count_work(extras, states) and not displaces_values):
        return ""
    return (
        f"Its {output} is right, but it returns {reprlib.repr(extras[-1])} where "
        f"{' or '.join(lacking)} usually stands. If that is meant, say "
        f"{examiner.options.spelt('outputs', layout)}."
    )


def _are_notes(extras: Sequence[Any]) -> bool:
    return all(isinstance(x, Opaque | str) or (isinstance(x, dict) and parts_of(x)) for x in extras)


def _count_work(extras: Sequence[Any], states: int) -> bool:
    """A count of sweeps, or a history, varies. So does an index, but from 0 to below `states`."""
    plain = [x.tolist() if isinstance(x, np.ndarray) else x for x in extras]
    sizes = {len(x) if isinstance(x, Sized) else x for x in plain}
    if len(sizes) < 2 or not all(isinstance(size, int) for size in sizes):
        return False
    return bool(min(sizes) > 0 or max(sizes) > states)
