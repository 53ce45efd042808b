"""The reports of scenarios, results and their differences."""

import math
from collections.abc import Collection
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from toolkit.analysis.questions.diff import Diff
from toolkit.analysis.studies.usage import check_resource
from toolkit.cluster.pods import DELETED, FINISHED, PENDING, RUNNING, UNKNOWN, WAITING
from toolkit.model.gangs import DEFAULT_QUEUE, PodGroup
from toolkit.model.nodes import Node
from toolkit.model.notes import counted, some_of
from toolkit.model.pods import Pod
from toolkit.model.reasons import Code
from toolkit.model.units import SECOND, display_unit, format_number
from toolkit.results.queues import queue_rows
from toolkit.results.result import Result
from toolkit.results.unknowns import ASSUME
from toolkit.scenario import Scenario
from toolkit.views.charts.picture import Chart
from toolkit.views.report import Block, Report, Table, short

if TYPE_CHECKING:
    import pandas as pd

_ORDER = (RUNNING, WAITING, UNKNOWN, PENDING, FINISHED, DELETED)


def gang_keys(scenario: Scenario) -> list[str]:
    contents = scenario.contents
    keys = [group.key for group in contents.ever(PodGroup)] + [*contents.namesakes.values()]
    keys += [w.key for w in contents.workloads if hasattr(w, "gang") and contents.is_live(w)]
    return sorted({*keys, *[pod.membership.gang for pod in contents.templates if pod.membership]})


def scenario_report(scenario: Scenario) -> Report:
    contents = scenario.contents
    live = {w.ref: w for w in reversed(contents.workloads) if contents.is_live(w)}
    made = sum(
        len(replicas.numbers) for workload in live.values() for replicas in workload.replicas
    )
    counts = {
        "node": len({node.key for node in contents.ever(Node)}),
        "pod": len({pod.key for pod in contents.ever(Pod)}) + made,
        "gang": len(gang_keys(scenario)),
        "event": len(contents.events),
    }
    parts = [counted(n, noun) for noun, n in counts.items() if n or noun in ("node", "pod")]
    return Report(f"Scenario: {', '.join(parts)}", notes=scenario.notes)


def headline(result: Result) -> str:
    states = result.history.states
    counts = ", ".join(f"{states[state]:,} {state}" for state in _ORDER if states[state])
    return f"{result.policy.name} at {format_number(result.time)} s: {counts or 'no pods'}"


def run_chart(result: Result, *parts: Any) -> Chart:
    """A chart under the result's headline."""
    return replace(Chart(headline(result), *parts), policy=result.policy.name)


def gang_states(result: Result) -> str:
    """Such as `a: 3/4 running; b: 0/4 running, 1 waiting`, for the first few gangs."""
    gangs = [(key, gang) for key, gang in result.history.gangs.items() if gang["members"]]
    parts = [
        f"{short(key)}: {gang['running']}/{gang['members']} running"
        + (f", {gang['waiting']} waiting" if gang["waiting"] else "")
        + (f", {gang['unknown']} unknown" if gang["unknown"] else "")
        for key, gang in gangs[:6]
    ]
    return "; ".join(parts) + (f"; {len(gangs) - 6:,} more gangs" if len(gangs) > 6 else "")


def pending_table(result: Result, limit: int = 8) -> Table:
    """Pods that wait for the same reason share a row."""
    reasons: dict[str, list[str]] = {}
    for key, reason in result.reasons.items():
        reasons.setdefault(reason.brief or reason.text, []).append(short(key))
    return Table(("pending", "why"), [(some_of(p), why) for why, p in reasons.items()], limit=limit)


def unknown_table(result: Result, limit: int = 8) -> Table:
    reasons: dict[str, list[str]] = {}
    for key, reason in result.history.unknown.items():
        reasons.setdefault(reason.removesuffix(f"; {ASSUME}."), []).append(short(key))
    return Table(("unknown", "why"), [(some_of(p), why) for why, p in reasons.items()], limit=limit)


def victims_table(result: Result, limit: int = 8) -> Table:
    """Pods that were lost together share a row."""
    groups: dict[tuple[str, ...], list[str]] = {}
    for life in result.history.victims:
        if life.removal:
            where = f"{life.removal.verb} on {result.node_of(life)} at {_seconds(life.end)}"
            groups.setdefault((where, str(life.removal)), []).append(short(life.pod.key))
    return Table(
        ("lost", "how", "why"), [(some_of(p), *how) for how, p in groups.items()], limit=limit
    )


def held_back_table(result: Result, limit: int = 8) -> Table:
    standings = result.history.standings.items()
    rows = [
        (short(own.owner.key if own.owner else key), own.queue, own.obstacle)
        for key, own in standings
        if own.obstacle and (not own.admitted or own.obstacle.code is not Code.ROOM)
    ]
    return Table(("held back", "by", "why"), rows, limit=limit)


def queues_table(result: Result, limit: int) -> Table:
    """In the resource that pictures show. A lone queue that bounds nothing is left out."""
    resource, rows = check_resource(result, None), queue_rows(result.history.queues)
    size, unit = display_unit(resource)

    def cell(amounts: dict[str, float] | None) -> str:
        return format_number(amounts[resource] / size) if amounts and resource in amounts else "-"

    cells = [
        (name, cell({resource: 0} | row["used"]), cell(row["share"]), cell(row["limit"]))
        for name, row in rows.items()
    ]
    shown = cells if rows.keys() - {DEFAULT_QUEUE} else []
    return Table(("queue", f"{unit} used", "share", "limit"), shown, (1, 2, 3), limit)


def _unplaced(result: Result, limit: int = 8) -> list[Block]:
    advice = (
        "An unknown pod has room, but might not start. With `--assume`, or `assume=True`, it does."
    )
    return [
        victims_table(result, limit),
        held_back_table(result, limit),
        pending_table(result, limit),
        unknown_table(result, limit),
        advice * bool(result.history.unknown),
    ]


def brief_report(result: Result) -> Report:
    """For a live panel, whose picture shows the rest."""
    return Report(headline(result), [gang_states(result), *_unplaced(result)], result.notes)


def result_report(result: Result, *, placements: bool = False) -> Report:
    history, limit = result.history, 100 if placements else 12
    starts = {job.key: job.start for job in history.jobs if job.is_gang and not job.is_unknown}
    counts = ["minMember", "members", "waiting", "running"] + [str(UNKNOWN)] * bool(history.unknown)
    gangs = [
        (
            short(key),
            *["-" if gang[n] is None else gang[n] for n in counts],
            _seconds(starts.get(key)),
        )
        for key, gang in history.gangs.items()
    ]
    header = "gang", *counts, "started"
    blocks: list[Block] = [_placements(result)] if placements else []
    blocks.append(Table(header, gangs, range(1, len(header)), limit))
    blocks += [queues_table(result, limit)] if history.queues else []
    blocks += _unplaced(result, limit)
    return Report(headline(result), blocks, result.notes)


def _seconds(time: int | None) -> str:
    return "-" if time is None else f"{format_number(time / SECOND)} s"


def _placements(result: Result) -> Table:
    """The pods that the run placed, rather than found running."""
    lives = [life for life in result.history.pods.values() if life.state is not PENDING]
    rows = [
        (
            short(life.pod.key),
            str(life.known_state),
            result.node_of(life),
            _seconds(None if life.doubt else life.start),
            _seconds(None if life.doubt else life.end),
            result.pod_row(life)["cpuset"],
        )
        for life in lives
        if not life.pod.node and not life.pod.ended
    ]
    width = 6 if any(row[5] for row in rows) else 5
    header = ("placed", "state", "node", "start", "end", "cpuset")
    return Table(header[:width], [row[:width] for row in rows], (3, 4), limit=100)


def frame_table(frame: "pd.DataFrame", limit: int = 100) -> Table:
    def cell(value: object) -> object:
        if not isinstance(value, float):
            return value
        if math.isnan(value):
            return "-"
        return format_number(value, 2) if abs(value) < 100 else f"{value:,.0f}"

    flat = frame.reset_index() if any(frame.index.names) else frame
    numeric = [place for place, kind in enumerate(flat.dtypes) if kind.kind in "iuf"]
    rows = [[cell(value) for value in row] for row in flat.itertuples(index=False)]
    units = frame.attrs.get("units", {})
    named = (
        (name, units.get(name) or units.get(name.rpartition("_")[0]))
        for name in map(str, flat.columns)
    )
    header = [f"{name} ({unit})" if unit and unit != "ratio" else name for name, unit in named]
    return Table(header, rows, numeric, limit)


def diff_report(change: Diff) -> Report:
    parts: dict[str, Collection[str]] = {
        "started": change.but_for_spared(change.started),
        "stopped": change.but_for_spared(change.stopped),
        "spared": change.spared,
        "moved": change.moved,
        "unknown": change.but_for_spared(change.unknown),
        "preempted": change.preempted,
        "evicted": change.evicted,
        "start at another time": change.retimed,
    }
    said = [
        f"{len(pods):,} {verb} ({some_of([*map(short, pods)])})"
        for verb, pods in parts.items()
        if pods
    ]
    return Report(", ".join(said) or "no pod started, stopped or moved")


def what_if_report(change: Diff, before: Result, after: Result) -> Report:
    old, new = before.to_dict()["pods"], after.to_dict()["pods"]
    pods = dict.fromkeys([*change.started, *change.stopped, *change.moved, *change.retimed])
    pods |= {key: None for key in after.reasons if key not in old}

    def place(row: dict[str, Any] | None) -> str:
        if not row or row["state"] in ("pending", "deleted"):
            return row["state"] if row else "-"
        return f"{row['node']}" + f" at {format_number(row['start'] or 0)} s" * bool(row["start"])

    rows = [(short(key), place(old.get(key)), place(new.get(key))) for key in pods]
    blocks: list[Block] = [f"Before: {headline(before)}", f"After: {headline(after)}"]
    blocks += Table(("pod", "before", "after"), rows, limit=50), pending_table(after)
    return Report(
        diff_report(change).headline, blocks, [n for n in after.notes if n not in before.notes]
    )
