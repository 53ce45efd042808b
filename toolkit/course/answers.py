"""The answers in a notebook that was handed in. Its code is parsed, and never run."""

import ast
import json
import warnings
from collections.abc import Iterator
from enum import Enum
from typing import Any

from toolkit.model.errors import InputError
from toolkit.views.exercise import RECORD

MAX_SOURCE = 20_000  # letters of one cell; of a longer one, only the output is read
_UNREADABLE = SyntaxError, ValueError, TypeError, RecursionError, MemoryError


class Lack(Enum):
    BLANK = "blank"
    NOT_RUN = "not run"  # it is worked out by code, and no result is recorded
    MISSING = "missing"  # its cell is gone


def answers_in(text: str) -> dict[str, Any]:
    """By exercise: the value as it is typed, or else as it was recorded when the cell last ran."""
    answers: dict[str, Any] = {}
    for source, output in _code_cells(text):
        typed = dict(_typed(source)) if len(source) <= MAX_SOURCE else {}
        recorded = {name: _literal(value, value) for name, value in RECORD.findall(output)}
        for name, value in (recorded | typed).items():
            value = recorded.get(name, value) if value is Lack.NOT_RUN else value
            if name not in answers or not isinstance(value, Lack):
                answers[name] = value
    return answers


def _code_cells(text: str) -> list[tuple[str, str]]:
    try:
        cells = [cell for cell in json.loads(text)["cells"] if cell["cell_type"] == "code"]
        return [
            ("".join(cell["source"]), "".join("".join(o.get("text", "")) for o in outputs))
            for cell in cells
            for outputs in [cell.get("outputs", ())]
        ]
    except (*_UNREADABLE, LookupError, AttributeError):
        raise InputError("is not a notebook, or is cut off") from None


def _typed(source: str) -> Iterator[tuple[str, Any]]:
    try:
        with warnings.catch_warnings(action="ignore"):
            tree = ast.parse(source)
    except _UNREADABLE:
        return
    for call in ast.walk(tree):
        if isinstance(call, ast.Call) and call.args and _name_of(call.func) == "exercise":
            name = next((_literal(k.value, None) for k in call.keywords if k.arg == "name"), None)
            if isinstance(name, str):
                value = _literal(_assigned(call.args[0], tree), Lack.NOT_RUN)
                yield "-".join(name.split()), Lack.BLANK if value is None else value


def _name_of(node: ast.AST) -> str | None:
    return getattr(node, "attr", None) or getattr(node, "id", None)


def _assigned(given: ast.expr, tree: ast.Module) -> ast.expr:
    """What a name stands for, if the cell sets it just once."""
    names = [n for n in ast.walk(tree) if isinstance(n, ast.Name) and n.id == _name_of(given)]
    stores = [name for name in names if isinstance(name.ctx, ast.Store)]
    lines = (line for line in tree.body if isinstance(line, ast.Assign))
    return next((line.value for line in lines if line.targets == stores), given)


def _literal(code: str | ast.expr, otherwise: Any) -> Any:
    try:
        return ast.literal_eval(code)
    except _UNREADABLE:
        return otherwise
