"""One call of the checked code: what is asked, what comes back, and how it is made."""

import inspect
import json
import os
import random
import time
import traceback
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial
from typing import Any, Protocol

import numpy as np

from .plain import decode, encode
from .watchdog import OutOfTime, limited, owns_process

Function = Callable[..., Any]
_HERE = os.path.dirname(__file__)
_MAX_FRAMES = 6
_entropy = random.Random(0)


class Unavailable(BaseException):
    """The code needs something that we could not give it, which is no fault of the code."""


@dataclass(frozen=True)
class Parameter:
    """One named parameter of the checked function."""

    name: str
    required: bool = True


@dataclass(frozen=True)
class Call:
    """What to call the function with, as `plain.encode` gives it. It holds no expected answer."""

    arguments: dict[str, Any]
    injected: dict[str, Any] = field(default_factory=dict)  # Globals, set for this call only.
    in_place: str | None = None  # The argument or global that holds the output afterwards.
    driver: Any = None  # A live object that makes the call, perhaps many times.
    seed: int = 0
    seconds: float = 2.0


class Batch:
    """Calls that are written out once, however many workers are to make them."""

    def __init__(self, calls: Sequence[Call]) -> None:
        self.count, self.text = len(calls), json.dumps([*map(vars, calls)], separators=(",", ":"))


@dataclass(frozen=True)
class Result:
    """What became of a call. `value` and `records` are as `plain.encode` gives them."""

    status: str  # "returned", "crash", "timeout", or "unavailable" when the fault is not the code's
    value: Any = None
    records: dict[str, Any] = field(default_factory=dict)
    error: str = ""
    trace: str = ""
    cpu_seconds: float = 0.0


class Runner(Protocol):
    """Somewhere that a function can be called: this process, a worker, another program."""

    @property
    def name(self) -> str: ...

    @property
    def parameters(self) -> list[Parameter]: ...

    def run(self, call: Call) -> Result: ...


def parameters_of(function: Function) -> list[Parameter]:
    """Return the named parameters. `*args` and `**kwargs` get nothing."""
    return [
        Parameter(name, parameter.default is parameter.empty)
        for name, parameter in inspect.signature(function).parameters.items()
        if parameter.kind not in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD)
    ]


def perform(
    function: Function,
    call: Call,
    convert: Function | None = None,
    known: inspect.Signature | None = None,
) -> Result:
    """Call `function` on fresh inputs, within the time limit, and restore the global state."""
    records: dict[str, Any] = {}
    signature = known or inspect.signature(function)

    def once(chosen: dict[str, int]) -> Any:
        watched: list[str] = []

        def build(name: str, data: Any) -> Any:
            value = chosen[name] if name in chosen else decode(data, trusted=True)
            if hasattr(type(value), "rlref_record"):
                watched.append(name)
            return convert(value) if convert and isinstance(value, np.ndarray) else value

        arguments = {name: build(name, data) for name, data in call.arguments.items()}
        injected = {name: build(name, data) for name, data in call.injected.items()}
        inputs = injected | arguments
        if any(p.kind is p.POSITIONAL_ONLY for p in signature.parameters.values()):
            bound = signature.bind_partial()
            bound.arguments.update(arguments)
            bound.apply_defaults()
            positional, named = bound.args, bound.kwargs
        else:
            positional, named = (), arguments
        try:
            with _globals_set(function, injected):
                invoke = partial(function, *positional, **named)
                output = decode(call.driver, trusted=True)(invoke) if call.driver else invoke()
        finally:
            for name in watched:
                record = getattr(type(inputs[name]), "rlref_record", None)
                # A table that `convert` has wrapped is its own record.
                records[name] = encode(record(inputs[name]) if record else inputs[name])
        return encode(inputs[call.in_place] if call.in_place else output)

    loops = sorted(
        (data["axis"], name, data["each"])
        for name, data in (call.injected | call.arguments).items()
        if isinstance(data, dict) and "each" in data
    )

    def each(chosen: dict[str, int]) -> Any:
        if len(chosen) == len(loops):
            return once(chosen)
        _, name, count = loops[len(chosen)]
        return [each(chosen | {name: index}) for index in range(count)]

    # While a timer runs, the process's clock moves only by whole ticks. The thread's is exact.
    starts = {clock: clock() for clock in (time.process_time, time.thread_time)}
    status, value, message, trace = "returned", None, "", ""
    with _seeded(call.seed), warnings.catch_warnings(action="ignore"), np.errstate(all="ignore"):
        try:
            value = limited(lambda: each({}), call.seconds)
        except KeyboardInterrupt:
            raise
        except OutOfTime as error:
            status, trace = "timeout", _own_frames(error)
        except (Unavailable, ImportError) as error:
            status, message, trace = "unavailable", str(error)[:500], _own_frames(error)
        except BaseException as error:
            status, message, trace = "crash", describe(error), _own_frames(error)
    seconds = max(clock() - start for clock, start in starts.items())
    return Result(status, value, records, message, trace, seconds)


def describe(error: BaseException) -> str:
    """Return an exception's type and message, cut short."""
    if isinstance(error, ImportError):  # Python's hints list folders that may be forbidden.
        return f"{type(error).__name__}: {error}"[:500]
    return traceback.format_exception_only(error)[-1].strip()[:500]


def _own_frames(error: BaseException) -> str:
    """Return the traceback without our frames, or those of libraries that the code called."""
    frames = [
        frame
        for frame in traceback.extract_tb(error.__traceback__)
        if os.path.dirname(frame.filename) != _HERE
    ]
    libraries = (os.path.dirname(os.__file__), os.path.dirname(os.path.dirname(np.__file__)))
    own = [frame for frame in frames if not frame.filename.startswith(libraries)] or frames
    return "\n".join(
        f"{os.path.basename(frame.filename)}, line {frame.lineno}, in {frame.name}"
        + (f"\n    {frame.line[:200]}" if frame.line else "")
        for frame in own[-_MAX_FRAMES:]
    )


def _seed(seed: int) -> None:
    random.seed(seed)
    np.random.seed(seed % 2**32)
    _entropy.seed(seed + 2**64)


def seed_every_generator() -> None:
    """From now on, a generator that is given no seed takes one from the call's, so runs repeat."""
    given = random.Random.seed

    def seed(self: random.Random, a: Any = None, version: int = 2) -> None:
        given(self, _entropy.getrandbits(128) if a is None else a, version)

    setattr(random.Random, "seed", seed)  # noqa: B010
    vars(random)["seed"] = partial(seed, getattr(random.seed, "__self__"))  # noqa: B009
    vars(np.random.bit_generator)["randbits"] = _entropy.getrandbits
    _seed(0)


@contextmanager
def _seeded(seed: int) -> Iterator[None]:
    saved = None if owns_process() else (random.getstate(), np.random.get_state())
    _seed(seed)
    try:
        yield
    finally:
        if saved:
            random.setstate(saved[0])
            np.random.set_state(saved[1])


def _namespaces(function: Function) -> list[dict[str, Any]]:
    """Return the globals of `function`, and of the functions that it names, as an adapter does."""
    function = inspect.unwrap(getattr(function, "func", function))
    if not inspect.isfunction(function):
        return [getattr(function, "__globals__", {})]
    used = inspect.getclosurevars(function)
    named = [*used.nonlocals.values(), *used.globals.values()]
    modules = [item for item in named if inspect.ismodule(item)]
    named += [vars(module).get(name) for module in modules for name in function.__code__.co_names]
    functions = [function, *filter(inspect.isfunction, named)] if _is_adapter(function) else []
    return list({id(f.__globals__): f.__globals__ for f in [function, *functions]}.values())


def _is_adapter(function: Function) -> bool:
    return function.__name__ == "<lambda>"


@contextmanager
def _globals_set(function: Function, values: dict[str, Any]) -> Iterator[None]:
    spaces = _namespaces(function) if values else []
    saved = [{name: space[name] for name in values if name in space} for space in spaces]
    for space in spaces:
        space.update(values)
    try:
        yield
    finally:
        for space, before in zip(spaces, saved, strict=True):
            for name in values:
                space.pop(name, None)
            space.update(before)
