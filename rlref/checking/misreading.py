"""Notice when rlref may be passing the wrong form or reading the wrong place: no verdict."""

import re
import reprlib
from collections.abc import Sequence, Sized
from dataclasses import replace
from typing import Any

import numpy as np

from rlref.checking.binding import BindingError
from rlref.checking.examiner import Examiner
from rlref.checking.outputs import EXTRA, parts_of
from rlref.checking.task import Trial
from rlref.running import Call
from rlref.running.plain import Opaque, decode

_LOOKS = 5  # The trials on which the arguments are watched.
_WRONG_KIND = re.compile(r"object (has no attribute|is not \w+able)|cannot unpack")


def refuse_other_form(examiner: Examiner, trials: Sequence[Trial]) -> None:
    """Raise if the code always fails as it would on a form of input that rlref does not offer."""
    views, stated = examiner.binding.views.values(), examiner.options.convention
    is_open = any(not view.standard and view.name not in stated for view in views)
    if is_open and trials and all(_WRONG_KIND.search(trial.result.error) for trial in trials):
        raise BindingError(
            f"{examiner.runner.name} raises an error on every form of model that rlref offers. "
            f"Unless the error is its own, check {examiner.options.adapter} that converts the "
            f"model.\n{trials[0].result.error}\n{trials[0].result.trace}"
        )


def refuse_answer_left_elsewhere(examiner: Examiner, trials: Sequence[Trial]) -> None:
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
    if not stated and any(trial.answer for trial in returned):
        return
    calls = [examiner.call(trial.case, trial.setting) for trial in returned[-_LOOKS:]]
    if stated and any(_shows(examiner, call, stated) for call in calls):
        return
    if any(_shows(examiner, call, None) for call in calls):
        if stated:
            said = examiner.options.spelt("in_place", stated)
            raise BindingError(f"{function} does not change {stated}. Leave out {said}")
        return
    for name, given in (calls[0].injected | calls[0].arguments).items():
        is_table = isinstance(given, dict) and given.keys() & {"array", "dict"}
        if is_table and any(_shows(examiner, call, name) for call in calls):
            raise BindingError(
                f"{function} returns nothing, and changes {name}. Return the answer, or say that "
                f"it is left there: {examiner.options.spelt('in_place', name)}"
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
