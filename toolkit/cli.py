"""The `toolkit` command."""

import io
import json
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click
from rich.console import Console

import toolkit
from toolkit.formats.exports import csv_text
from toolkit.formats.files import bundled, write_atomically
from toolkit.formats.traces.public import TRACES
from toolkit.policies.catalogue import DEFAULT, POLICIES, SCHEDULERS
from toolkit.views import summaries
from toolkit.views.diagnoses import diagnosis_report, lint_report
from toolkit.views.explanations import explanation_report
from toolkit.views.report import Report, printable

FINDINGS, BAD_INPUT, INTERRUPTED = 1, 2, 130
Command = Callable[..., None]

paths_argument = click.argument("paths", nargs=-1, metavar="[PATH]...")
json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON and nothing else.")
policy_option = click.option(
    "--policy", default=DEFAULT, show_default=True, help=f"One of {', '.join(POLICIES)}."
)


def run_options(command: Command) -> Command:
    for option in (
        click.option("--nodes", type=int, help="For a trace that has no nodes: how many."),
        click.option("--seed", type=int, help="Break ties between nodes at random."),
        click.option("--until", metavar="SECONDS", help="Stop at this time: 90, or 1h30m."),
    ):
        command = option(command)
    return command


class _Commands(click.Group):
    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except toolkit.InputError as error:
            click.echo(f"toolkit: {printable(error)}", err=True)
            sys.exit(BAD_INPUT)
        except KeyboardInterrupt:
            click.echo("toolkit: interrupted", err=True)
            sys.exit(INTERRUPTED)


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="scheduling-toolkit")
def main() -> None:
    """Simulate Kubernetes batch scheduling.

    A PATH is a YAML or JSON file, a folder, or - for standard input. With none, a built-in example.
    """
    if isinstance(sys.stdout, io.TextIOWrapper):  # its encoding may lack a letter of a name
        sys.stdout.reconfigure(errors="backslashreplace")


def _load(paths: tuple[str, ...], nodes: int | None = None) -> toolkit.Scenario:
    endings = [Path(path.lower().removesuffix(".gz")).suffix for path in paths]
    if {".csv", ".swf"} & set(endings) or TRACES.keys() & set(paths):
        return toolkit.load_trace(*paths, nodes=nodes)
    if nodes is not None:
        raise toolkit.InputError("--nodes is for traces: .csv or .swf files, or a public name")
    return toolkit.load(*paths) if paths else toolkit.example()


def _print(as_json: bool, data: Callable[[], Any], report: Callable[[], Report]) -> None:
    if as_json:
        click.echo(json.dumps(data(), indent=2))
    else:
        report().print(Console(highlight=False, width=None if sys.stdout.isatty() else 200))


@main.command()
@paths_argument
@policy_option
@run_options
@json_option
def run(
    paths: tuple[str, ...],
    policy: str,
    until: Any,
    seed: int | None,
    nodes: int | None,
    as_json: bool,
) -> None:
    """Place the pending pods, and say why the rest wait."""
    simulation = toolkit.Simulation(_load(paths, nodes), policy, until, seed)
    try:
        result = simulation.run()
    except KeyboardInterrupt:
        click.echo(f"So far: {summaries.headline(simulation.result)}", err=True)
        raise
    _print(as_json, result.to_dict, lambda: summaries.result_report(result, placements=True))


@main.command()
@click.argument("pod")
@paths_argument
@policy_option
@json_option
def explain(pod: str, paths: tuple[str, ...], policy: str, as_json: bool) -> None:
    """Try one POD (namespace/name) against every node."""
    explanation = toolkit.explain(_load(paths), pod, policy)
    _print(as_json, explanation.to_dict, lambda: explanation_report(explanation, limit=50))


@main.command()
@paths_argument
@click.option("--policy", "policies", multiple=True, help="Repeat it, or separate names by commas.")
@run_options
@json_option
@click.option("--csv", "as_csv", is_flag=True, help="Print CSV.")
def compare(
    paths: tuple[str, ...],
    policies: tuple[str, ...],
    until: Any,
    seed: int | None,
    nodes: int | None,
    as_json: bool,
    as_csv: bool,
) -> None:
    """Run several policies on one scenario: by default, the six schedulers."""
    scenario = _load(paths, nodes)
    names = [name.strip() for listed in policies for name in listed.split(",")] or SCHEDULERS
    table = toolkit.compare(scenario, [*map(toolkit.policy, names)], until=until, seed=seed)
    if as_csv:
        click.echo(csv_text(table), nl=False)
        return
    rows = json.loads(table.reset_index().to_json(orient="records"))
    report = Report(f"{len(rows)} policies", [summaries.frame_table(table)], scenario.notes)
    _print(
        as_json,
        lambda: [row | {"notes": table.attrs["notes"][row["policy"]]} for row in rows],
        lambda: report,
    )


@main.command()
@click.argument("gang")
@paths_argument
@policy_option
@json_option
@click.option("--fix", type=int, metavar="N", help="Print only fix N, as YAML for kubectl.")
def diagnose(
    gang: str, paths: tuple[str, ...], policy: str, as_json: bool, fix: int | None
) -> None:
    """Say why a GANG or pod (namespace/name) is pending, and what would start it."""
    found = toolkit.diagnose(_load(paths), gang, policy)
    if fix is None:
        _print(as_json, found.to_dict, lambda: diagnosis_report(found, "add --fix {number}"))
    elif 1 <= fix <= len(found.fixes):
        click.echo(found.fixes[fix - 1].yaml(), nl=False)
    else:
        raise toolkit.InputError(
            f"--fix: {len(found.fixes)} fixes were found, so there is no {fix}"
        )


@main.command()
@paths_argument
@click.option("--policy", help="Check gang labels against it, not against each schedulerName.")
@json_option
def lint(paths: tuple[str, ...], policy: str | None, as_json: bool) -> None:
    """Find gangs that can never form. It needs no nodes, and exits with 1 on a finding."""
    found = toolkit.lint(_load(paths), policy)
    _print(as_json, found.to_dict, lambda: lint_report(found))
    sys.exit(FINDINGS if found.findings else 0)


@main.command()
@paths_argument
@click.option("-o", "--output", required=True, metavar="FILE", help="YAML, or JSON if so named.")
@click.option("--anonymise", is_flag=True, help="Keep only what scheduling reads, and rename it.")
def save(paths: tuple[str, ...], output: str, anonymise: bool) -> None:
    """Write the objects as one file, for example for a bug report."""
    _load(paths).save(output, anonymise)


@main.command(context_settings={"ignore_unknown_options": True})
@click.argument("arguments", nargs=-1, metavar="[FOLDER] [JUPYTER OPTION]...")
def lab(arguments: tuple[str, ...]) -> None:
    """Copy the notebooks and their data to FOLDER (toolkit-lab), and open JupyterLab there.

    A file that is there already is left as it is.
    """
    named = bool(arguments) and not arguments[0].startswith("-")
    folder = Path(arguments[0] if named else "toolkit-lab").expanduser().resolve()
    for kept in copy_lessons(folder):
        click.echo(f"Kept your {printable(kept)}, which differs from the toolkit's.")
    from jupyterlab.labapp import LabApp

    sys.argv[1:] = []  # JupyterLab reads these too
    options = [f"--ServerApp.root_dir={folder}", *arguments[named:]]
    options.append("--LabApp.default_url=/lab/tree/notebooks/00-playground.ipynb")
    LabApp.launch_instance(options)  # type: ignore[no-untyped-call]


def copy_lessons(folder: Path) -> list[Path]:
    """Returns the files that were there already with other contents."""
    kept = []
    try:
        for source in (*bundled("notebooks").glob("*.ipynb"), *bundled("data").glob("*.yaml")):
            target = folder / source.parent.name / source.name
            target.parent.mkdir(parents=True, exist_ok=True)
            if not (target.exists() or target.is_symlink()):
                write_atomically(target, source.read_bytes())
            elif not target.is_file() or target.read_bytes() != source.read_bytes():
                kept.append(target)
    except OSError as error:
        raise toolkit.InputError(f"{folder}: cannot be written: {error.strerror}") from None
    return sorted(kept)
