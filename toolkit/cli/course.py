"""The commands that open, hand out, publish and grade the notebooks."""

import sys
from pathlib import Path

import click

from toolkit.formats.limits import MAX_UPLOAD_BYTES
from toolkit.formats.saving import check_target
from toolkit.formats.text.exports import save_csv
from toolkit.formats.text.files import STANDARD_STREAM
from toolkit.model.notes import counted, printable

lessons_option = click.option(
    "--lessons", metavar="FOLDER", help="Your own notebooks, in place of the toolkit's."
)


def _copy(folder: Path, lessons: str | None, *, for_students: bool) -> None:
    from toolkit.course.lessons import copy_course, lessons_in

    for kept in copy_course(folder, lessons_in(lessons), for_students=for_students):
        click.echo(f"Kept your {printable(kept)}, which differs from the toolkit's.")


@click.command(context_settings={"ignore_unknown_options": True})
@click.argument("arguments", nargs=-1, metavar="[FOLDER] [JUPYTER OPTION]...")
def lab(arguments: tuple[str, ...]) -> None:
    """Copy the notebooks and their data to FOLDER (toolkit-lab), and open JupyterLab there.

    A file that is there already is left as it is.
    """
    named = bool(arguments) and not arguments[0].startswith("-")
    folder = Path(arguments[0] if named else "toolkit-lab").expanduser().resolve()
    _copy(folder, None, for_students=False)
    from jupyterlab.labapp import LabApp

    sys.argv[1:] = []  # JupyterLab reads these too
    options = [f"--ServerApp.root_dir={folder}", *arguments[named:]]
    # Jupyter would drop an upload of over 10 MiB without a word.
    settings = {"websocket_max_message_size": MAX_UPLOAD_BYTES}
    options.insert(0, f"--ServerApp.tornado_settings={settings}")
    options.append("--LabApp.default_url=/lab/tree/notebooks/00-playground.ipynb")
    LabApp.launch_instance(options)  # type: ignore[no-untyped-call]


@click.command()
@click.argument("folder")
@lessons_option
def handout(folder: str, lessons: str | None) -> None:
    """Write the student edition of the notebooks, which has no solutions, to FOLDER."""
    _copy(Path(folder).expanduser(), lessons, for_students=True)


@click.command()
@click.argument("folder")
@click.option("--student", is_flag=True, help="Leave out the solutions and the teachers' page.")
@lessons_option
@click.option("--force", is_flag=True, help="Replace pages even if they are not the toolkit's.")
def site(folder: str, student: bool, lessons: str | None, force: bool) -> None:
    """Write the course to FOLDER as static pages, whose sliders move and whose exercises answer."""
    from toolkit.course.lessons import lessons_in
    from toolkit.course.site import INDEX, write_site

    place = Path(folder).expanduser().absolute()
    write_site(place, lessons_in(lessons), for_students=student, overwrite=force)
    click.echo(f"Open {printable(place / INDEX)}")


@click.command()
@click.argument("folder")
@click.option(
    "-o", "--output", default=STANDARD_STREAM, metavar="FILE", help="Not standard output."
)
@lessons_option
@click.option("--force", is_flag=True, help="Replace FILE.")
def grade(folder: str, output: str, lessons: str | None, force: bool) -> None:
    """Check the answers in a FOLDER or ZIP of handed-in notebooks anew, and write a CSV.

    None of their code is run.
    """
    from toolkit.course import grading
    from toolkit.course.lessons import lessons_in

    check_target(output, overwrite=force)
    table = grading.grade(folder, lessons_in(lessons))
    save_csv(table, output)
    graded = table[table["exercise"] != ""]
    for mark in table[table["exercise"] == ""].itertuples():
        click.echo(f"toolkit: {mark.notebook!s}: {mark.verdict!s}", err=True)
    notebooks = counted(graded["notebook"].nunique(), "notebook")
    click.echo(
        f"toolkit: {graded['points'].sum()} of {len(graded)} right, in {notebooks}", err=True
    )


COMMANDS = lab, handout, site, grade
