"""A cluster's report: one HTML file that needs no kernel and no network."""

from collections.abc import Iterator
from datetime import UTC, datetime
from itertools import groupby

from toolkit.analysis.questions.diagnose import Diagnosis, Doctor
from toolkit.analysis.questions.pools import pools_of, stranded_gpus
from toolkit.analysis.questions.subjects import waiting_in
from toolkit.analysis.questions.wording import bare
from toolkit.formats.arguments import whole_number
from toolkit.formats.collector import collector_paused
from toolkit.formats.saving import save_page
from toolkit.formats.text.files import StrPath
from toolkit.model.notes import counted
from toolkit.model.units import CPU, GPU, MEMORY, display_unit, format_number
from toolkit.policies.catalogue import DEFAULT
from toolkit.policies.policy import Policy
from toolkit.progress import Progress
from toolkit.results.queues import flat_rows
from toolkit.results.result import Result
from toolkit.run import check_scenario
from toolkit.scenario import Scenario
from toolkit.views.diagnoses import audit_report, fix_blocks, verdict_report
from toolkit.views.report import Block, Fold, Gauge, Report, Table, escaped, html_of, short
from toolkit.views.summaries import headline

# Each kind of fix takes several runs of the whole cluster. This is the pods of all diagnoses.
FIX_BUDGET, MAX_OPEN = 30_000, 5
_STYLE = """
:root { color-scheme: light dark; font: 15px/1.4 system-ui, sans-serif }
body { max-width: 60rem; margin: 2rem auto; padding: 0 1rem; overflow-wrap: anywhere }
h2 { margin: 1.6em 0 .4em; border-bottom: 1px solid #8884 }
h3 { margin: 1em 0 .3em }
summary { cursor: pointer }
"""
_POLICY = "default-src 'none'; style-src 'unsafe-inline'"


def report(
    scenario: Scenario,
    path: StrPath,
    policy: str | Policy = DEFAULT,
    assume: bool = False,
    *,
    overwrite: bool = False,
    fixes: int | None = None,
) -> None:
    """Write a page with the pools, the queues, and all that is pending, by cause and with fixes.

    On a large cluster only the first few workloads get `fixes`, unless you say how many. It
    replaces a file only where `Scenario.save` would.

    >>> import pathlib, tempfile, toolkit
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     report(toolkit.example(), page := pathlib.Path(folder, "cluster.html"))
    ...     "Lower minMember from 6 to 5" in page.read_text()
    True
    """
    check_scenario(scenario)
    scenario.check_target(path, overwrite=overwrite)
    count = None if fixes is None else whole_number(fixes, "fixes")
    with collector_paused():
        body = "\n".join(_sections(Doctor(scenario, policy, assume), count))
    save_page(
        "<html lang='en'><meta charset='utf-8'><meta name='viewport' content='width=device-width'>"
        f'<meta http-equiv="Content-Security-Policy" content="{_POLICY}">'
        f"<title>Scheduling report</title><style>{_STYLE}</style>\n{body}\n</html>\n",
        path,
    )


def _sections(doctor: Doctor, fixed: int | None) -> Iterator[str]:
    result, moment = doctor.result, doctor.result.scenario.contents.time_zero
    cluster = doctor.ends.shared().cluster
    when = f"{datetime.fromtimestamp(moment, UTC):%Y-%m-%d %H:%M} UTC, " if moment else ""
    yield "<h1>Scheduling report</h1>"
    yield audit_report(doctor.audit).html() if doctor.audit else ""
    yield f"<p>{escaped(when + headline(result))}</p>"
    resources = GPU, CPU, MEMORY
    pools = [
        (pool.name, pool.nodes, *[_gauge(name, *pool.use[name]) for name in resources])
        for pool in pools_of(cluster)
    ]
    yield _section(
        "Pools", Table(("pool", "nodes", *[display_unit(r)[1] for r in resources]), pools, (1,))
    )
    yield _section("Queues", _queues(result)) if result.history.queues else ""
    yield from _pending(doctor, fixed)
    if cluster.resource(GPU).allocatable.any():
        stranded = stranded_gpus(result, cluster)
        total = counted(sum(own.gpus for own in stranded), "free GPU")
        words = (
            f"{total} can take no pod." if stranded else "None: some pod could use each free GPU."
        )
        yield _section("Stranded GPUs", words, Table(("node", "GPUs", "why"), stranded, (1,), 10))
    yield f"<h2>Notes</h2>{Report('', notes=result.notes).html()}" if result.notes else ""


def _section(title: str, *blocks: Block) -> str:
    return f"<h2>{title}</h2>{Report('', list(blocks), whole=True).html()}"


def _gauge(resource: str, used: float, size: float | None) -> str:
    taken, whole = (format_number(n / display_unit(resource)[0], 1) for n in (used, size or 0))
    return Gauge(f"{taken} of {whole}", used / size) if size else taken


def _queues(result: Result) -> Table:
    rows = [
        (
            queue,
            display_unit(resource)[1],
            _gauge(resource, used, share),
            bare(resource, limit) if limit is not None else "",
        )
        for queue, resource, used, share, limit in map(
            dict.values, flat_rows(result.history.queues)
        )
        if resource in (GPU, CPU) or "/" in resource
        if used or share or limit
    ]
    return Table(("queue", "resource", "used, of its share", "limit"), rows, (3,), 40)


def _pending(doctor: Doctor, fixed: int | None) -> Iterator[str]:
    result, found = doctor.result, []
    subjects = waiting_in(result)
    fixed = FIX_BUDGET // max(len(result.history.lives), 1) if fixed is None else fixed
    with Progress("report", len(subjects)) as progress:
        for number, subject in enumerate(subjects):
            own = doctor.diagnose(subject, with_fixes=number < fixed)
            found.append((own.cause, subject.label(result), own, number < fixed))
            progress.update(number + 1, "workloads")
    yield f"<h2>Pending: {counted(len(found), 'workload')}</h2>"
    for cause, group in groupby(sorted(found, key=lambda own: own[:2]), key=lambda own: own[0]):
        folds = [_fold(*own[1:]) for own in group]
        yield f"<h3>{cause} ({len(folds):,})</h3>"
        yield from (html_of(fold._replace(is_open=len(found) <= MAX_OPEN)) for fold in folds)


def _fold(name: str, found: Diagnosis, has_fixes: bool) -> Fold:
    more = fix_blocks(found) if has_fixes else [f"For its fixes, run `toolkit diagnose` on {name}."]
    return Fold(f"{short(name)}: {found.explanation}", [*verdict_report(found).blocks[1:], *more])
