"""The teacher's own notebooks: reading, running and copying them."""

import ast
import contextlib
import copy
import io
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import nbformat

from toolkit.formats.text.files import bundled
from toolkit.formats.text.writing import write_atomically
from toolkit.model.errors import InputError
from toolkit.views.exercise import Exercise, exercises_met

# A cell with one of these tags would give answers away. A claim asserts what the text says.
SOLUTION, CLAIM = "solution", "claim"


class Outcome(NamedTuple):
    """Of one cell."""

    value: Any = None
    exercises: tuple[Exercise, ...] = ()


class Lesson:
    def __init__(self, path: Path) -> None:
        self.path, self.name = path, path.stem
        try:
            self.notebook = nbformat.read(path, as_version=4)  # type: ignore[no-untyped-call]
        except (OSError, ValueError, AttributeError, nbformat.ValidationError) as error:
            raise InputError(f"{path}: cannot be read as a notebook: {error}") from None

    @property
    def title(self) -> str:
        texts = (cell.source for cell in self.notebook.cells if cell.cell_type == "markdown")
        found = re.search(r"^# (.+)", "\n".join(texts), re.MULTILINE)
        return found[1] if found else self.name

    @property
    def has_exercises(self) -> bool:
        return any("exercise(" in cell.source for cell in self.notebook.cells)

    def cells(self, *without: str) -> list[Any]:
        return [c for c in self.notebook.cells if not {*c.metadata.get("tags", ())} & {*without}]

    def for_students(self) -> bytes:
        edition = copy.copy(self.notebook)
        edition.cells = self.cells(SOLUTION, CLAIM)
        return f"{nbformat.writes(edition)}\n".encode()  # type: ignore[no-untyped-call]

    def run(self) -> Iterator[tuple[Any, Outcome]]:
        """Each cell but the claims, with its outcome, which is good until the next is asked for."""
        names: dict[str, Any] = {"__name__": "__main__"}
        with contextlib.chdir(self.path.parent):
            for number, cell in enumerate(self.cells(CLAIM), 1):
                try:
                    outcome = _run(cell.source, names) if cell.cell_type == "code" else Outcome()
                except Exception as error:
                    problem = f"{type(error).__name__}: {error}"
                    raise InputError(f"{self.path}: cell {number}: {problem}") from None
                yield cell, outcome


def _run(source: str, names: dict[str, Any]) -> Outcome:
    tree, value = ast.parse(source), None
    last = tree.body.pop() if tree.body and isinstance(tree.body[-1], ast.Expr) else None
    with exercises_met() as met, contextlib.redirect_stdout(io.StringIO()):
        exec(compile(tree, "<cell>", "exec"), names)
        if isinstance(last, ast.Expr):
            value = eval(compile(ast.Expression(last.value), "<cell>", "eval"), names)
    return Outcome(value, (*met,))


def lessons_in(folder: str | None = None) -> list[Lesson]:
    """By default, the toolkit's. After the first, those with exercises come before the studies."""
    place = bundled("notebooks") if folder is None else Path(folder).expanduser().resolve()
    if not (paths := sorted(place.glob("*.ipynb"))):
        raise InputError(f"{folder}: there is no notebook in it")
    first, *others = map(Lesson, paths)
    return [first, *sorted(others, key=lambda own: not own.has_exercises)]


def copy_course(folder: Path, lessons: list[Lesson], *, for_students: bool) -> list[Path]:
    """With their data. Returns the files that were there already with other contents, and stay."""
    files = {
        Path("notebooks", own.path.name): [own.path.read_bytes(), own.for_students()][for_students:]
        for own in lessons
    }
    data = (lessons[0].path.parents[1] / "data").glob("*.yaml")
    files |= {Path("data", path.name): [path.read_bytes()] for path in data}
    kept = []
    try:
        for name, editions in files.items():
            (target := folder / name).parent.mkdir(parents=True, exist_ok=True)
            if not (target.exists() or target.is_symlink()):
                write_atomically(target, editions[0])
            elif not target.is_file() or target.read_bytes() not in editions:
                kept.append(target)
    except OSError as error:
        raise InputError(f"{folder}: cannot be written: {error.strerror}") from None
    return sorted(kept)
