"""What Jupyter adds to Python: cells and magics. Scripts that it exports have them too."""

import ast
import json
import re
from collections.abc import Iterator

_PYLAB = "import numpy, numpy as np, matplotlib.pyplot as plt; from numpy import *"
_SCRIPT = re.compile(r"(\w+)(?:\.py\b|[\"']?$)")
_COMMENTED_OUT = re.compile(r"^# Commented out IPython magic.*((?:\n#.*)+)", re.M)


def code_cells(content: bytes) -> tuple[list[str], str]:
    """Return the code cells of a notebook of format 4, and its kernel's language."""
    notebook = json.loads(content)
    cells = ["".join(cell["source"]) for cell in notebook["cells"] if cell["cell_type"] == "code"]
    return cells, str(notebook.get("metadata", {}).get("language_info", {}).get("name", "python"))


def as_python(text: str) -> str:
    """Return IPython's own translation of a cell, in which each magic is a call."""
    from IPython.core.inputtransformer2 import TransformerManager  # Most code never needs it.

    dropped = text[: len(text) - len(text.lstrip())].count("\n")
    manager = TransformerManager()  # type: ignore[no-untyped-call]
    try:
        return "\n" * dropped + manager.transform_cell(text)
    except Exception as error:  # It may raise anything on text that is no Python at all.
        raise ValueError(f"IPython cannot translate it ({error})") from None


def _magic(node: ast.AST) -> list[str]:
    """Return the name, the arguments and any body of the magic or shell command in `node`."""
    match node:
        case ast.Call(ast.Attribute(ast.Call(ast.Name("get_ipython")), method), parts):
            words = [str(part.value) for part in parts if isinstance(part, ast.Constant)]
            if method in ("run_line_magic", "run_cell_magic"):
                return words
            if method in ("system", "getoutput"):
                return ["!", *words]
    return []


def cell_body(node: ast.stmt) -> str | None:
    """Return the Python under a cell magic, if the rest of the notebook can use what it defines."""
    match _magic(node.value) if isinstance(node, ast.Expr) else []:
        case ["time" | "capture" | "prun", _, body]:
            return f"\n{body}"
        case ["writefile" | "file", name, body] if ".py" in name:
            return f"\n{body}"
        case ["add_to", name, body]:  # Some courses add methods to a class in this way.
            methods = "".join(f"    {line}\n" for line in body.splitlines())
            return f"class {name}({name}):\n{methods}    pass"
    return None


class LineMagics(ast.NodeTransformer):
    """Replaces the line magics that define names with the Python that does, and drops the rest."""

    def visit_Expr(self, node: ast.Expr) -> ast.AST | list[ast.stmt]:
        match _magic(node.value):
            case ["time", code]:
                return self._in_place_of(node, code)
            case ["pylab", _]:
                return self._in_place_of(node, _PYLAB)
            case ["run", words] if script := _SCRIPT.search(words):
                return self._in_place_of(node, f"from {script[1]} import *")  # As lazily as any.
            case [_, _]:
                return ast.copy_location(ast.Pass(), node)
        return node

    def visit_Assign(self, node: ast.Assign) -> ast.AST | list[ast.stmt]:
        match _magic(node.value):
            case ["time", code]:
                return self._in_place_of(node, " = ".join([*map(ast.unparse, node.targets), code]))
        return node

    def _in_place_of(self, node: ast.stmt, code: str) -> ast.AST | list[ast.stmt]:
        try:
            tree = ast.parse(code.strip())
        except SyntaxError:
            return node
        return ast.increment_lineno(tree, node.lineno - 1).body or node


def commented_out(script: str) -> Iterator[str]:
    """Yield the cells that Colab turned into comments when it exported the script."""
    for comments in _COMMENTED_OUT.findall(script):
        if "\n# %%" in comments:
            yield comments.replace("\n# ", "\n")
