"""The `toolkit` command."""

import io
import json
import os
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click
from rich.console import Console

import toolkit
from toolkit.cli import course
from toolkit.cli.changes import changed
from toolkit.formats.kubectl import fetch_cluster
from toolkit.formats.saving import check_target, save_objects
from toolkit.formats.text.exports import csv_text
from toolkit.formats.text.files import STANDARD_STREAM
from toolkit.formats.traces.public import TRACES
from toolkit.model.notes import counted, printable
from toolkit.policies.catalogue import DEFAULT, POLICIES, SCHEDULERS
from toolkit.views import summaries
from toolkit.views.diagnoses import (
    audit_report,
    capacity_report,
    diagnosis_report,
    fix_words,
    lint_report,
)
from toolkit.views.explanations import explanation_report
from toolkit.views.report import Report

FINDINGS, BAD_INPUT, INTERRUPTED = 1, 2, 130
EXAMPLE = "This is the built-in example, playground: give a PATH, or pipe a dump in."
Command = Callable[..., None]

paths_argument = click.argument("paths", nargs=-1, metavar="[PATH]...")
json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON and nothing else.")
policy_option = click.option(
    "--policy", default=DEFAULT, show_default=True, help=f"One of {', '.join(POLICIES)}."
)
assume_option = click.option(
    "--assume", is_flag=True, help="Take what is not modelled as no obstacle."
)
output_option = click.option(
    "-o", "--output", required=True, metavar="FILE", help="YAML, or JSON if so named."
)
force_option = click.option(
    "--force", is_flag=True, help="Replace FILE even if it is an input, or not the toolkit's."
)


def run_options(command: Command) -> Command:
    for option in (
        click.option("--cpus-per-node", type=int, help="For such a trace: each node's CPUs."),
        click.option("--gpus-per-node", type=int, help="For such a trace: each node's GPUs (8)."),
        click.option("--nodes", type=int, help="For a trace that has no nodes: how many."),
        click.option("--seed", type=int, help="Break ties between nodes at random."),
        click.option("--until", metavar="SECONDS", help="Stop at this time: 90, or 1h30m."),
    ):
        command = option(command)
    return command


class _Commands(click.Group):
    def main(self, *arguments: Any, **options: Any) -> Any:
        try:
            try:
                return super().main(*arguments, **options)
            finally:
                sys.stdout.flush()
        except OSError as error:  # a full disk, or a pipe that was closed
            _tell(f"standard output: cannot be written: {error.strerror}")
            # Or Python would try again as it exits, and complain a second time.
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            sys.exit(BAD_INPUT)

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except toolkit.InputError as error:
            _tell(f"{error}. {EXAMPLE}" if EXAMPLE in ctx.meta else error)
            sys.exit(BAD_INPUT)
        except KeyboardInterrupt:
            _tell("interrupted")
            sys.exit(INTERRUPTED)


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(toolkit.__version__, prog_name="toolkit")
def main() -> None:
    """Simulate Kubernetes batch scheduling. Start with `toolkit dump -o cluster.json`.

    A PATH is a YAML or JSON file, a folder, or - for standard input. With none, it reads what is
    piped in, or else a built-in example.
    """
    if isinstance(sys.stdout, io.TextIOWrapper):  # its encoding may lack a letter of a name
        sys.stdout.reconfigure(errors="backslashreplace")


def _tell(message: object) -> None:
    click.echo(f"toolkit: {printable(message)}", err=True)


def _is_piped() -> bool:
    if sys.stdin is None or sys.stdin.isatty():
        return False
    stream = sys.stdin.buffer
    if isinstance(stream, io.BufferedReader):
        return bool(stream.peek(1))
    return bool(stream.read(1)) and stream.seek(0) == 0


def _load(paths: tuple[str, ...], **sizes: Any) -> toolkit.Scenario:
    sizes = {name: size for name, size in sizes.items() if size is not None}
    endings = [Path(path.lower().removesuffix(".gz")).suffix for path in paths]
    is_log = any(Path(path).name.startswith(("cluster_job_log", "sacct")) for path in paths)
    if {".csv", ".swf"} & set(endings) or is_log or TRACES.keys() & set(paths):
        return toolkit.load_trace(*paths, **sizes)
    for name in sizes:
        option = name.replace("_", "-")
        raise toolkit.InputError(f"--{option} is for traces: .csv or .swf files, or a public name")
    if not paths and not _is_piped():
        raise toolkit.InputError("there is no input: give a PATH, or pipe one in")
    return toolkit.load(*paths or [STANDARD_STREAM])


def _load_or_example(paths: tuple[str, ...], **sizes: Any) -> toolkit.Scenario:
    if paths or any(size is not None for size in sizes.values()) or _is_piped():
        return _load(paths, **sizes)
    click.get_current_context().meta[EXAMPLE] = True
    return toolkit.example()


def _name_the_example(*, err: bool) -> None:
    if EXAMPLE in click.get_current_context().meta:
        click.echo(EXAMPLE, err=err)


def _print_for_machines(text: str) -> None:
    """As UTF-8, whatever the platform's encoding."""
    _name_the_example(err=True)
    click.echo(text.encode(errors="backslashreplace"), nl=False)


def _print(as_json: bool, data: Callable[[], Any], report: Callable[[], Report]) -> None:
    if as_json:
        _print_for_machines(json.dumps(data(), indent=2) + "\n")
    else:
        _name_the_example(err=False)
        report().print(Console(highlight=False, width=None if sys.stdout.isatty() else 200))


@main.command()
@output_option
@click.option("--kubeconfig", type=click.Path(exists=True, dir_okay=False), help="As for kubectl.")
@click.option("--context", metavar="NAME", help="As for kubectl.")
@force_option
def dump(output: str, kubeconfig: str | None, context: str | None, force: bool) -> None:
    """Write what scheduling reads of a cluster, with no secrets. It only lists, with kubectl."""
    check_target(output, overwrite=force)
    objects, missing = fetch_cluster(kubeconfig, context)
    save_objects(objects, output)
    for resource, why in missing.items():
        _tell(f"could not get {resource}: {why}")
    kinds = [raw["kind"] for raw in objects[1:]]
    nodes, pods = (counted(kinds.count(kind), kind.lower()) for kind in ("Node", "Pod"))
    _tell(f"wrote {counted(len(kinds), 'object')} to {output}, with {nodes} and {pods}")


@main.command()
@paths_argument
@policy_option
@assume_option
@run_options
@json_option
def run(
    paths: tuple[str, ...],
    policy: str,
    assume: bool,
    until: Any,
    seed: int | None,
    as_json: bool,
    **sizes: int | None,
) -> None:
    """Place the pending pods, and say why the rest wait."""
    scenario = _load_or_example(paths, **sizes)
    simulation = toolkit.Simulation(scenario, policy, until, seed, assume)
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
@assume_option
@json_option
def explain(pod: str, paths: tuple[str, ...], policy: str, assume: bool, as_json: bool) -> None:
    """Try one POD (namespace/name) against every node."""
    explanation = toolkit.explain(_load_or_example(paths), pod, policy, assume)
    _print(as_json, explanation.to_dict, lambda: explanation_report(explanation, limit=50))


@main.command()
@paths_argument
@click.option("--policy", "policies", multiple=True, help="Repeat it, or separate names by commas.")
@assume_option
@run_options
@json_option
@click.option("--csv", "as_csv", is_flag=True, help="Print CSV.")
def compare(
    paths: tuple[str, ...],
    policies: tuple[str, ...],
    assume: bool,
    until: Any,
    seed: int | None,
    as_json: bool,
    as_csv: bool,
    **sizes: int | None,
) -> None:
    """Run several policies on one scenario: by default, the six schedulers."""
    scenario = _load_or_example(paths, **sizes)
    names = [name.strip() for listed in policies for name in listed.split(",")] or SCHEDULERS
    chosen = [toolkit.policy(name) for name in names]
    table = toolkit.compare(scenario, chosen, until=until, seed=seed, assume=assume)
    if as_csv:
        _print_for_machines(csv_text(table))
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
@assume_option
@json_option
@click.option("--fix", type=int, metavar="N", help="Print only the kubectl commands of fix N.")
def diagnose(
    gang: str, paths: tuple[str, ...], policy: str, assume: bool, as_json: bool, fix: int | None
) -> None:
    """Say why a GANG or pod (namespace/name) is pending, and what would start it."""
    scenario = _load_or_example(paths)
    found = toolkit.diagnose(scenario, gang, policy, assume)
    if fix is None:
        _print(as_json, found.to_dict, lambda: diagnosis_report(found, "add --fix {number}"))
        return
    if not 1 <= fix <= len(found.fixes):
        count = len(found.fixes)
        raise toolkit.InputError(f"--fix: {count} fixes were found, so there is no {fix}")
    chosen = found.fixes[fix - 1]
    if (script := chosen.script()) is None:
        raise toolkit.InputError(f"--fix {fix} has no commands: {fix_words(chosen)}")
    _print_for_machines(script)
    _tell(fix_words(chosen))


@main.command()
@paths_argument
@policy_option
@assume_option
@json_option
def audit(paths: tuple[str, ...], policy: str, assume: bool, as_json: bool) -> None:
    """Compare our reasons with those of the dump's own schedulers."""
    found = toolkit.audit(_load_or_example(paths), policy, assume)
    _print(as_json, found.to_dict, lambda: audit_report(found))


@main.command()
@click.argument("file")
@paths_argument
@policy_option
@assume_option
@json_option
def capacity(file: str, paths: tuple[str, ...], policy: str, assume: bool, as_json: bool) -> None:
    """Say how many more copies of the workload in FILE start now, and what runs out."""
    workload = toolkit.load(file)
    found = toolkit.capacity(_load_or_example(paths), workload, policy, assume)
    _print(as_json, found.to_dict, lambda: capacity_report(found))


@main.command()
@paths_argument
@click.option("-o", "--output", required=True, metavar="FILE", help="The HTML file.")
@policy_option
@assume_option
@force_option
@click.option("--fixes", type=int, metavar="N", help="Seek fixes for so many workloads.")
def report(
    paths: tuple[str, ...], output: str, policy: str, assume: bool, force: bool, fixes: int | None
) -> None:
    """Write one page with the pools, the queues, and all that is pending, with fixes."""
    toolkit.report(_load_or_example(paths), output, policy, assume, overwrite=force, fixes=fixes)
    _name_the_example(err=True)


@main.command("what-if")
@paths_argument
@click.option("--drain", multiple=True, metavar="NODE", help="As `kubectl drain`.")
@click.option("--add-nodes", multiple=True, metavar="LIKE=COUNT", help="More nodes like that one.")
@click.option("--apply", "applied", multiple=True, metavar="FILE", help="Create or replace these.")
@click.option("--delete", multiple=True, metavar="NAME", help="With all it owns; or KIND/NAME.")
@click.option("--replicas", multiple=True, metavar="NAME=N", help="Scale a workload.")
@click.option("--min-member", multiple=True, metavar="GANG=N", help="Set a gang's minimum.")
@click.option("--cpu-ratio", type=float, metavar="R", help="Amplify every node's CPUs.")
@policy_option
@assume_option
@json_option
def what_if(paths: tuple[str, ...], policy: str, assume: bool, as_json: bool, **asked: Any) -> None:
    """Print which pods start, stop or move after some changes. Each option may be repeated."""
    if all(own in (None, ()) for own in asked.values()):
        raise toolkit.InputError("what-if needs a change, such as --drain NODE; see --help")
    scenario = _load_or_example(paths)
    runs = [
        toolkit.simulate(own, policy, assume=assume)
        for own in (scenario, changed(scenario, **asked))
    ]
    found = toolkit.diff(*runs)
    _print(as_json, found.to_dict, lambda: summaries.what_if_report(found, *runs))


@main.command()
@paths_argument
@click.option("--policy", help="Check gang labels against it, not against each schedulerName.")
@assume_option
@json_option
def lint(paths: tuple[str, ...], policy: str | None, assume: bool, as_json: bool) -> None:
    """Find gangs that can never form. It needs no nodes, and exits with 1 on a finding."""
    found = toolkit.lint(_load(paths), policy, assume)
    _print(as_json, found.to_dict, lambda: lint_report(found))
    sys.exit(FINDINGS if found.findings else 0)


@main.command()
@paths_argument
@output_option
@click.option("--anonymise", is_flag=True, help="Keep only what scheduling reads, and rename it.")
@force_option
def save(paths: tuple[str, ...], output: str, anonymise: bool, force: bool) -> None:
    """Write the objects as one file, with no secrets, for example for a bug report."""
    _load(paths).save(output, anonymise, overwrite=force)


for _command in course.COMMANDS:
    main.add_command(_command)
