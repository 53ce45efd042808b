"""What else a diagnosis says, whatever the cause."""

from collections.abc import Iterator

from toolkit.analysis.questions.case import Case
from toolkit.analysis.questions.subjects import without_uids
from toolkit.cluster.pods import FINISHED, RUNNING
from toolkit.model.nodes import Topology
from toolkit.model.notes import counted, some_of
from toolkit.model.pods import Pod
from toolkit.model.programs import KOORDINATOR, VOLCANO
from toolkit.model.units import CPU, MEMORY, SECOND, format_amount, format_number
from toolkit.results.history import Life
from toolkit.run import simulate
from toolkit.schedulers.kube.permit import MAX_TIMEOUT

SEEDS, POD_BUDGET = 20, 40_000  # runs, and the pods of them all
_TOLD = ("kept out", "stranded", "gave up", "never returned", "killed in vain", "ignored topology")


def remarks(case: Case) -> Iterator[str]:
    yield from _below_minimum(case)
    yield from _cut_timeout(case)
    yield from (_stranded_text(pods) for pods in [maybe_stranded(case)] if pods)
    yield from _refused_by_kubelet(case)
    yield from _keeps_quota(case)
    subject = case.subject
    names = {subject.key, *case.titles}
    for finding in case.result.all_findings:
        if finding.kind in _TOLD and names & {*finding.gangs, finding.details.get("job")}:
            yield without_uids(
                _kept_out(subject.key, **finding.details)
                if finding.kind == "kept out"
                else finding.text
            )


def _kept_out(key: str, by: list[str], jobs: list[str]) -> str:
    if key in by:
        return f"Being admitted, it claims room all the same, and so keeps out {some_of(jobs)}."
    return f"The claims are those of admitted jobs that cannot start: {some_of(by)}."


def _below_minimum(case: Case) -> Iterator[str]:
    finished = sum(life.state is FINISHED for life in case.subject.lives(case.result))
    if case.subject.is_gang and case.running and case.running + finished < (case.minimum or 0):
        yield f"It runs with {counted(case.running, 'pod')}, below its minimum of {case.minimum}."


def _cut_timeout(case: Case) -> Iterator[str]:
    spec = case.result.history.specs.get(case.subject.key) if case.subject.is_gang else None
    policy = case.result.policy.of(case.members[0].pod) if case.members else None
    if (
        spec
        and policy
        and spec.timeout > MAX_TIMEOUT
        and policy.program.pod_group_api not in (None, VOLCANO)
    ):
        asked, cut = (format_number(time / SECOND) for time in (spec.timeout, MAX_TIMEOUT))
        yield f"Its timeout of {asked} s is cut to {cut} s, the longest that a pod can wait."


def maybe_stranded(case: Case) -> list[str]:
    """Dumped pods that Koordinator has said nothing of, though their gang runs."""
    contents, policy = case.result.scenario.contents, case.result.policy
    dumped = [life.pod for life in case.members if life.pod.phase]
    if not case.subject.is_gang or sum(bool(pod.node) for pod in dumped) < (case.minimum or 1):
        return []
    return [
        pod.key
        for pod in dumped
        if not (pod.node or pod.gated or pod.key in contents.scheduled_at)
        if policy.of(pod).program.name == KOORDINATOR
    ]


def _stranded_text(pods: list[str]) -> str:
    return (
        f"Koordinator may have stranded {some_of(pods)}: the gang runs, and the dump shows no "
        "attempt. A stranded pod stays pending beside free room."
    )


def _refused_by_kubelet(case: Case) -> Iterator[str]:
    contents = case.result.scenario.contents
    strict = {own.key: own for own in contents.ever(Topology) if own.wants_one_zone}
    for life in case.members if strict else ():
        is_new = life.state is RUNNING and not life.pod.node
        if is_new and (zones := strict.get(node := contents.node_names[life.node])):
            for resource, amount in _aligned(life.pod).items():
                most = max((zone.get(resource, -1) for zone in zones.zones), default=-1)
                if 0 <= most < amount:
                    yield (
                        f"The kubelet of {node} would refuse {life.pod.key}: its policy is "
                        f"single-numa-node, and no zone has {format_amount(resource, amount)}."
                    )
                    return


def _aligned(pod: Pod) -> dict[str, int]:
    """What a kubelet takes from one zone: devices, and the whole CPUs of a Guaranteed pod."""
    is_guaranteed = all(
        own.limits.get(name) == own.requests.get(name, -1)
        for own in pod.sizes.containers
        for name in (CPU, MEMORY)
    )
    return {
        resource: amount
        for resource, amount in pod.shape.request.items()
        if "/" in resource or (resource == CPU and is_guaranteed and amount % 1000 == 0)
    }


def _keeps_quota(case: Case) -> Iterator[str]:
    own = case.standing
    if own and own.admitted and own.flavors and case.misfit:
        standings = case.result.history.standings.items()
        held = [key for key, other in standings if other.queue == own.queue and not other.admitted]
        waiting = f", and so keeps out {some_of(held)}" * bool(held)
        yield f"Kueue has admitted it, so it holds quota in {own.queue} all the same{waiting}."


def by_chance(case: Case) -> str:
    """Where pods compete, the real scheduler's choice among equal nodes can decide."""
    result, subject = case.result, case.subject
    placed: list[Life] = [life for life in result.history.lives if life.runs and not life.pod.node]
    new = sum(not life.pod.node for life in result.history.lives)
    seeds = range(min(SEEDS, POD_BUDGET // max(len(result.history.lives), 1)))
    is_alone = len({life.pod.shape for life in result.history.lives if not life.pod.node}) < 2
    if not placed or new < 2 or len(seeds) < 2 or is_alone:
        return ""
    starts = sum(
        subject.has_started(simulate(result.scenario, result.policy, seed=n)) for n in seeds
    )
    if starts == len(seeds) * subject.has_started(result):
        return ""
    return (
        "This turns on a tie between nodes, which the real scheduler breaks at random: it starts "
        f"under {starts} of {len(seeds)} seeds, and stays pending under {len(seeds) - starts}."
    )
