"""Handed-in notebooks against the teacher's own checks."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from toolkit.course.answers import Lack, answers_in
from toolkit.course.lessons import Lesson
from toolkit.formats.text.files import decoded, files_at, read_files
from toolkit.model.errors import InputError
from toolkit.model.notes import printable
from toolkit.views.exercise import RIGHT

SUFFIXES = (".ipynb",)


class Mark(NamedTuple):
    student: str
    notebook: str
    lesson: str
    exercise: str
    answer: Any
    verdict: str


def grade(source: str, lessons: list[Lesson]) -> pd.DataFrame:
    """A row for each exercise of each notebook, and one for a notebook that cannot be graded."""
    names = {own: [*answers_in(own.path.read_text(encoding="utf-8"))] for own in lessons}
    marks: list[Mark] = []
    for student, notebook, answers in _handed_in(source):
        own = [
            Mark(student, notebook, lesson.name, name, answers.get(name, Lack.MISSING), "")
            for lesson, listed in names.items()
            if isinstance(answers, dict) and answers.keys() & listed
            for name in listed
        ]
        problem = answers if isinstance(answers, str) else "has no exercise of these lessons"
        marks += own or [Mark(student, notebook, "", "", "", problem)]
    needed = {mark.lesson for mark in marks}
    for lesson in (lesson for lesson in lessons if lesson.name in needed):
        for task in (task for _, outcome in lesson.run() for task in outcome.exercises):
            for number, mark in enumerate(marks):
                if (mark.lesson, mark.exercise) != (lesson.name, task.name):
                    continue
                if isinstance(mark.answer, Lack):
                    marks[number] = mark._replace(answer="", verdict=mark.answer.value)
                else:
                    verdict = "right" if task.verdict(mark.answer) == RIGHT else "wrong"
                    marks[number] = mark._replace(answer=_shown(mark.answer), verdict=verdict)
    table = pd.DataFrame(marks, dtype=object)
    return table.assign(points=(table["verdict"] == "right").astype(int))


def _shown(answer: Any) -> Any:
    if isinstance(answer, int | float) and abs(answer) < 1e18:
        return answer
    return printable(answer)[:200] if isinstance(answer, str) else f"a {type(answer).__name__}"


def _handed_in(source: str) -> Iterator[tuple[str, str, dict[str, Any] | str]]:
    """The student, the file, and its answers or its problem. A student has a folder or a file."""
    root = Path(source).expanduser()
    for path in files_at(source, (*SUFFIXES, ".zip")):
        name = path.relative_to(root).as_posix() if path != root else path.name
        try:
            files = read_files(path, SUFFIXES)
        except InputError as error:
            if path == root:
                raise
            yield _student(name), printable(name), str(error).removeprefix(f"{path}: ")
            continue
        for origin, data in files:
            member = origin.removeprefix(str(path)).removeprefix(":")
            own = member if member and path == root else f"{name}/{member}".rstrip("/")
            try:
                yield _student(own), printable(own), answers_in(decoded(data, own))
            except InputError as error:
                yield _student(own), printable(own), str(error).removeprefix(f"{own}: ")


def _student(name: str) -> str:
    return printable(name.partition("/")[0].removesuffix(".ipynb").removesuffix(".zip"))
