"""The course as static pages, which open from a disk or from any web server."""

import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from nbconvert.filters import Highlight2HTML, strip_ansi
from nbconvert.filters.markdown_mistune import IPythonRenderer, MarkdownWithMath
from plotly.offline import get_plotlyjs, get_plotlyjs_version

from toolkit.course import reference
from toolkit.course.lessons import SOLUTION, Lesson, Outcome
from toolkit.formats.saving import check_target, save_page
from toolkit.formats.text.files import bundled
from toolkit.formats.text.writing import write_atomically
from toolkit.model.errors import InputError
from toolkit.progress import Progress
from toolkit.views.charts.picture import PLOTLY_MIME
from toolkit.views.exercise import Exercise
from toolkit.widgets.panel import Panel
from toolkit.widgets.saved import page, saved_picture

TEMPLATE = Path(__file__).with_name("lesson.html")
SHOW_CODE = "show-code"  # a cell's tag: its code is the point, so it is not folded
INDEX, TEACHING, API = "index.html", "teaching.html", "api.html"
Part = tuple[str, Any]  # the template says how each kind looks


def write_site(folder: Path, lessons: list[Lesson], *, for_students: bool, overwrite: bool) -> None:
    """Nothing is written until every page is made."""
    files = [f"{lesson.name}.html" for lesson in lessons]
    others = {API: "API"} if for_students else {TEACHING: "For teachers", API: "API"}
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder}: is not a folder")
    for name in (*files, *others, INDEX, *[TEACHING] * for_students):
        check_target(folder / name, overwrite=overwrite)
    plotly, pages = f"plotly-{get_plotlyjs_version()}.min.js", {}

    def add(name: str, title: str, parts: list[Part], *links: tuple[str, str]) -> None:
        listed = [("Contents", INDEX), *links]
        pages[name] = page(TEMPLATE, title=title, parts=parts, links=listed, plotly=plotly)

    with Progress("site", len(lessons)) as progress:
        for number, lesson in enumerate(lessons):
            later = [(f"Next: {own.title}", f"{own.name}.html") for own in lessons[number + 1 :]]
            add(files[number], lesson.title, [*_parts(lesson, for_students)], *later[:1])
            progress.update(number + 1, "notebooks")
    if not for_students:
        guide = (bundled("docs") / "teaching.md").read_text(encoding="utf-8")
        add(TEACHING, others[TEACHING], [_markdown(guide)])
    listed = [part for own in reference.entries() for part in (("name", own), _markdown(own.text))]
    add(API, "API", [_markdown("# API"), *listed])
    contents = "".join(f"\n- [{own.title}](<{own.name}.ipynb>) `{own.name}`" for own in lessons)
    heading = _markdown(f"# Kubernetes batch scheduling\n{contents}")
    add(INDEX, "Kubernetes batch scheduling", [heading], *[(t, n) for n, t in others.items()])
    try:
        folder.mkdir(parents=True, exist_ok=True)
        if for_students:  # it names the answers
            (folder / TEACHING).unlink(missing_ok=True)
    except OSError as error:
        raise InputError(f"{folder}: cannot be written: {error.strerror}") from None
    if overwrite or not (folder / plotly).exists():
        write_atomically(folder / plotly, get_plotlyjs().encode())
    for name, html in pages.items():
        save_page(html, folder / name)


def _markdown(text: str) -> Part:
    renderer = IPythonRenderer(escape=False, exclude_anchor_links=True)
    html = MarkdownWithMath(renderer=renderer).render(text)
    return "html", re.sub(r'href="(?:\.\./notebooks/)?([^":/]+)\.ipynb"', r'href="\1.html"', html)


def _parts(lesson: Lesson, for_students: bool) -> Iterator[Part]:
    highlighted = Highlight2HTML()  # type: ignore[no-untyped-call]
    for cell, outcome in lesson.run():
        tags = cell.metadata.get("tags", ())
        if for_students and SOLUTION in tags:
            continue
        if cell.cell_type == "markdown":
            yield _markdown(cell.source)
        elif cell.cell_type == "code":
            yield "html" if SHOW_CODE in tags else "code", highlighted(cell.source, "python")
            yield from _outputs(cell, outcome)


def _outputs(cell: Any, outcome: Outcome) -> list[Part]:
    """Panels and exercises are worked out anew. All else is as the notebook has stored it."""
    if isinstance(outcome.value, Panel):
        return [("panel", outcome.value.saved())]
    if listed := [task for task in outcome.exercises if task.among]:
        return [("exercise", _verdicts(task)) for task in listed]
    return [_output(own.get("data") or {"text/plain": own.get("text", "")}) for own in cell.outputs]


def _verdicts(task: Exercise) -> dict[str, Any]:
    verdicts = [(own, task.verdict(own)) for own in task.among or ()]
    return {"verdicts": verdicts, "otherwise": task.verdict(None)}


def _output(bundle: Mapping[str, Any]) -> Part:
    if PLOTLY_MIME in bundle:
        return "panel", saved_picture(bundle[PLOTLY_MIME])
    if "text/html" in bundle:
        return "html", bundle["text/html"]
    if "image/png" in bundle:
        return "image", bundle["image/png"]
    return "text", strip_ansi(bundle.get("text/plain", ""))  # type: ignore[no-untyped-call]
