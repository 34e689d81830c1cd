"""Read a script or a notebook as top-level statements, with the names that each sets and uses."""

import __future__

import ast
import codecs
import dis
import linecache
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from importlib.util import decode_source
from pathlib import Path
from types import CodeType

from . import notebooks

MAX_BYTES = 50_000_000  # Notebooks carry their pictures.
MAX_CODE = 2_000_000
DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)
_FAILURES = (SyntaxError, ValueError, RecursionError, MemoryError)
_MUTATORS = {
    *("append", "extend", "insert", "remove", "sort", "reverse", "update", "add", "setdefault"),
    *("fill", "add_argument", "set_defaults", "setrecursionlimit"),
}


class Unparsable(Exception):
    """The file is not Python, or not a notebook."""


@dataclass
class Statement:
    """One top-level statement. `is_main` if it stands under `if __name__ == "__main__"`."""

    node: ast.stmt
    origin: str
    is_main: bool = False

    @cached_property
    def code(self) -> CodeType:
        # Annotations are never evaluated, so they may name modules that are not installed.
        flags = __future__.annotations.compiler_flag
        module = ast.Module([self.node], [])
        code: CodeType = compile(module, self.origin, "exec", flags, dont_inherit=True)
        return code

    @cached_property
    def uses(self) -> set[str]:
        try:
            return globals_of(self.code)
        except SyntaxError:  # Such as a notebook's top-level `await`. Running it will say so.
            return set()

    @cached_property
    def sets(self) -> set[str]:
        """The names that it binds, or whose objects it changes."""
        return set(_names_set(self.node))


@dataclass
class Source:
    statements: list[Statement] = field(default_factory=list)
    broken: dict[str, str] = field(default_factory=dict)  # Functions in cells that do not parse.
    lost: dict[str, str] = field(default_factory=dict)  # Any word in such cells may be a name.

    def add(self, text: str, origin: str) -> None:
        """Take in a script or a cell, or raise if it does not parse."""
        nodes = _parse(text, origin)
        for node in nodes:
            if (body := notebooks.cell_body(node)) is not None:
                self.add_cell(
                    body, f"{origin}, cell at line {node.lineno}" if nodes[1:] else origin
                )
            elif isinstance(node, ast.If) and "__name__ == '__main__'" in ast.unparse(node.test):
                self.statements += [Statement(inner, origin, is_main=True) for inner in node.body]
            else:
                self.statements.append(Statement(node, origin))
                if isinstance(node, DEFINITIONS):
                    self.broken.pop(node.name, None)

    def add_cell(self, text: str, origin: str) -> None:
        """Take in a cell. As in Jupyter, one that does not parse costs only its own names."""
        try:
            self.add(text, origin)
        except _FAILURES as error:
            self.lose(text, f"{origin.partition(', ')[2]}, {_problem(error)}")

    def lose(self, cell: str, problem: str) -> None:
        self.broken |= dict.fromkeys(re.findall(r"^def +(\w+)", cell, re.M), problem)
        self.lost |= dict.fromkeys(re.findall(r"\w+", cell), problem)


def globals_of(code: CodeType) -> set[str]:
    """Return the global names that `code`, and the functions inside it, read."""
    loads = ("LOAD_GLOBAL", "LOAD_NAME", "LOAD_FROM_DICT_OR_GLOBALS")
    names = {step.argval for step in dis.get_instructions(code) if step.opname in loads}
    return names.union(*(globals_of(c) for c in code.co_consts if isinstance(c, CodeType)))


def _root(node: ast.AST) -> Iterator[str]:
    while isinstance(node, ast.Attribute | ast.Subscript):
        node = node.value
    if isinstance(node, ast.Name):
        yield node.id


def _names_set(node: ast.AST) -> Iterator[str]:
    if isinstance(node, DEFINITIONS):
        yield node.name
    elif isinstance(node, ast.alias):
        yield node.asname or node.name.partition(".")[0]
    elif isinstance(getattr(node, "ctx", None), ast.Store) and any(_root(node)):
        yield from _root(node)
    elif not isinstance(node, ast.Lambda | ast.comprehension):
        if isinstance(node, ast.Expr) and isinstance(node.value, ast.Call):
            method = node.value.func
            if isinstance(method, ast.Attribute) and method.attr in _MUTATORS:
                yield from _root(method)
        for child in ast.iter_child_nodes(node):
            yield from _names_set(child)


def _parse(text: str, origin: str) -> list[ast.stmt]:
    try:
        tree = ast.parse(text, origin)
    except SyntaxError:
        tree = ast.parse(text := notebooks.as_python(text), origin)
    linecache.cache[origin] = (len(text), None, text.splitlines(keepends=True), origin)
    if "get_ipython" in text:
        notebooks.LineMagics().visit(tree)
    return tree.body


def _text(content: bytes) -> str:
    """Return a script as editors save it. In a wrong code page only its prose is garbled."""
    try:
        return decode_source(content)
    except (SyntaxError, UnicodeError):
        is_wide = content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
        return content.decode("utf-16" if is_wide else "latin-1")


def _problem(error: Exception) -> str:
    if isinstance(error, SyntaxError) and error.lineno:
        return f"line {error.lineno}: {error.msg}"
    return str(error) or "it is nested too deeply"


def _script(content: bytes, name: str) -> Source:
    source = Source()
    try:
        text = _text(content)
        for cell in notebooks.commented_out(text):
            source.lose(cell, "Colab's export commented the cell out, so use the .ipynb")
        source.add(text, name)
    except _FAILURES as error:
        advice = ". Save it as UTF-8" * bool(re.search("encod|decod|null", str(error)))
        raise Unparsable(f"Python cannot read it: {_problem(error)}{advice}") from None
    return source


def _notebook(content: bytes, name: str) -> Source:
    try:
        cells, language = notebooks.code_cells(content)
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError) as error:
        cause = f"it has no {error}" if isinstance(error, KeyError) else error
        raise Unparsable(
            f"it is not a Jupyter notebook of format 4 ({cause}). Save it again from Jupyter"
        ) from None
    if sum(map(len, cells)) > MAX_CODE:
        raise Unparsable(f"its code is longer than {MAX_CODE:,} characters")
    source = Source()
    for number, cell in enumerate(cells, 1):
        source.add_cell(cell, f"{name}, code cell {number}")
    defines = source.broken or any(isinstance(s.node, DEFINITIONS) for s in source.statements)
    if not defines and "python" not in language.lower():
        raise Unparsable(f"its language is {language:.40}, not Python")
    return source


def read(path: Path) -> Source:
    """Return the statements of a `.py` or `.ipynb` file. Nothing in it is run."""
    reader, most = (
        (_notebook, MAX_BYTES) if path.suffix.lower() == ".ipynb" else (_script, MAX_CODE)
    )
    with path.open("rb") as file:
        content = file.read(most + 1)
    if len(content) > most:
        raise Unparsable(f"it is larger than {most:,} bytes")
    return reader(content, path.name)
