"""Fill a function's parameters by name from a task's views."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from rlref.checking.task import Task, View
from rlref.errors import InputError
from rlref.errors.text import option
from rlref.running import Parameter

Names = str | Sequence[str]


def names(given: Names) -> list[str]:
    """Return names that were given as a list, with commas, or both.

    >>> names("a, b"), names(["a,b", "c"])
    (['a', 'b'], ['a', 'b', 'c'])
    """
    text = given if isinstance(given, str) else ",".join(given)
    return [name.strip() for name in text.split(",") if name.strip()]


class BindingError(InputError):
    """The function cannot be called as it stands. That says nothing of whether it is right."""


@dataclass(frozen=True)
class Options:
    """What the user says about a function. `rlref.check` describes each."""

    assume: Sequence[str] = ()
    include: Sequence[str] = ()
    convention: Mapping[str, str] = field(default_factory=dict)  # Pinned; "outputs" is one key.
    inject: Sequence[str] = ()
    in_place: str | None = None
    seconds: float | None = None
    in_python: bool = False  # Whether they were keyword arguments, and not a command's flags.

    def spelt(self, name: str, value: str) -> str:
        """Return an option as this user would write it."""
        return option(name, value, self.in_python)

    @property
    def adapter(self) -> str:
        """What this user would pass in place of a function that cannot be called."""
        return "a lambda" if self.in_python else "an adapter (--adapter)"

    @classmethod
    def of(
        cls,
        outputs: Names | None = None,
        assume: Names = (),
        include: Names = (),
        convention: Mapping[str, str] | Sequence[str] | None = None,
        inject: Names = (),
        in_place: str | None = None,
        seconds: float | None = None,
    ) -> "Options":
        """Return the options from the ways in which people write them."""
        if isinstance(convention, Mapping):
            pinned = {name: str(form) for name, form in convention.items()}
        else:
            entries = [convention] if isinstance(convention, str) else convention or ()
            pinned = dict(entry.partition("=")[::2] for entry in entries)
        if outputs is not None:
            pinned["outputs"] = ", ".join(names(outputs))
        return cls(names(assume), names(include), pinned, names(inject), in_place, seconds)


@dataclass(frozen=True)
class Binding:
    """The view that each parameter, and each injected global, is given."""

    arguments: Mapping[str, View]
    injected: Mapping[str, View]
    in_place: str | None

    @property
    def views(self) -> dict[str, View]:
        """The views taken, by their own names."""
        return {view.name: view for view in [*self.arguments.values(), *self.injected.values()]}


def simplified(name: str) -> str:
    """Return a name without case or underscores. Single letters keep their case: S is not s."""
    return name if len(name) == 1 else name.replace("_", "").lower()


def view_for(task: Task, name: str) -> View | None:
    """Return the view that a parameter of this name is given."""
    for spelling in (str, simplified):
        for view in task.views:
            if spelling(name) in map(spelling, (view.name, *view.aliases)):
                return view
    return None


def bind(task: Task, function: str, parameters: Sequence[Parameter], options: Options) -> Binding:
    """Return the binding, or raise a `BindingError` that shows the lambda to write."""
    arguments = {p.name: view for p in parameters if (view := view_for(task, p.name))}
    for optional in (p.name for p in parameters if not p.required and p.name in arguments):
        others = [view.name for name, view in arguments.items() if name != optional]
        if task.keeps_default(optional, others):
            del arguments[optional]
    injected = {}
    for entry in options.inject:
        name, _, meaning = entry.partition("=")
        view = view_for(task, meaning or name)
        if view is None:
            raise BindingError(
                f"{task.name} has nothing to inject as {entry!r}. Write NAME=VIEW, where VIEW is "
                f"one of: {', '.join(view.name for view in task.views)}"
            )
        injected[name] = view
    inputs = injected | arguments
    in_place = options.in_place
    if in_place is not None and in_place not in inputs:
        meant = view_for(task, in_place)
        in_place = next((name for name, view in inputs.items() if view is meant), None)
        if in_place is None:
            raise BindingError(f"{function} takes no {options.in_place!r} to change in place")
    binding = Binding(arguments, injected, in_place)

    unknown = [p.name for p in parameters if p.required and p.name not in arguments]
    settled = {*binding.views, *(text.partition("=")[0].strip() for text in options.assume)}
    lacking = [need[0] for need in task.needs if settled.isdisjoint(need)]
    if not unknown and not lacking and inputs:
        return binding
    raise BindingError(_advice(task, function, options, arguments, unknown, lacking))


def binds(task: Task, parameters: Sequence[Parameter], options: Options) -> bool:
    """Say whether a function with these parameters can be called as the task."""
    try:
        bind(task, "", parameters, options)
    except BindingError:
        return False
    return True


def _advice(
    task: Task,
    function: str,
    options: Options,
    arguments: Mapping[str, View],
    unknown: list[str],
    lacking: list[str],
) -> str:
    problems = [f"rlref does not know what to pass as {', '.join(unknown)}"] * bool(unknown)
    problems += [f"it takes no {' and no '.join(lacking)}"] * bool(lacking)
    hints = []
    if lacking and not unknown:
        inject = options.spelt("inject", f"NAME={lacking[0]}")
        fixed = {n: options.spelt("assume", f"{n}=N") for n in lacking if n in task.families}
        hints.append(f"If it reads a global, say which: {inject}. ")
        hints += [f"If {name} is fixed, say {assume}. " for name, assume in fixed.items()]
    guess = lacking[0] if len(unknown) == len(lacking) == 1 else "..."
    passed = [f"{name}={view.name}" for name, view in arguments.items()]
    passed += [f"{name}={guess}" for name in unknown]
    taken = dict.fromkeys([view.name for view in arguments.values()] + lacking)
    return (
        f"{function} cannot be called as {task.name}: "
        f"{', and '.join(problems) or 'it takes nothing'}. {''.join(hints)}"
        f"{options.adapter.capitalize()} can be checked in its place, with any of the parameters "
        f"{', '.join(view.name for view in task.views)}:\n"
        f"lambda {', '.join(taken)}: {function}({', '.join(passed)})"
    )
