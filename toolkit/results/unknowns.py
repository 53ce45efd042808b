"""Which of the pods that a run placed are unknown: something not modelled could stop them."""

from collections.abc import Iterator
from difflib import get_close_matches

from toolkit.cluster.domains import by_hyper_nodes
from toolkit.cluster.nodes import Nodes
from toolkit.cluster.pods import WAITING
from toolkit.formats.contents import Contents
from toolkit.formats.gaps import Gaps
from toolkit.formats.kinds.known import VOLCANO_QUEUES
from toolkit.model.doubts import Doubt, Scope
from toolkit.model.gangs import DEFAULT_QUEUE, PodGroup
from toolkit.model.pods import DEFAULT_SCHEDULER, Pod
from toolkit.model.programs import VOLCANO
from toolkit.model.racks import HyperNode
from toolkit.model.sharing.kueue import ADMITTED_BY, ClusterQueue, LocalQueue
from toolkit.policies.policy import Policy
from toolkit.results.history import History, Life

ASSUME = "`--assume`, or `assume=True`, takes it as no obstacle"


class Doubts:
    """Those of one scenario that apply under one policy."""

    def __init__(self, contents: Contents, policy: Policy, history: History) -> None:
        self.contents, self._policy, self._specs = contents, policy, history.specs
        self._gaps = Gaps(contents)
        self._by_scope: dict[Scope | None, list[Doubt]] = {}
        found, programs = list(contents.doubts), {own.program.name for own in policy.everyone}
        found += _of_volcano(contents) if VOLCANO in programs else ()
        found += _of_strangers(contents, policy)
        found += _of_kueue(contents) if contents.uses_kueue else ()
        for doubt in found:
            if any(self._applies(doubt, program) for program in programs):
                self._by_scope.setdefault(doubt.scope, []).append(doubt)

    def _applies(self, doubt: Doubt, program: str) -> bool:
        void = doubt.needs_kind and not self.contents.may_lack(doubt.needs_kind)
        return doubt.program in ("", program) and not void

    def about(self, pod: Pod, node: str) -> str | None:
        """Why the pod might not get the node that we give it."""
        own, doubts = self._policy.of(pod), list(pod.doubts)
        doubts += map(Doubt, self._gaps.about(pod)) if pod.mounts or pod.claims else ()
        for scope in self._scopes(pod, node) if self._by_scope or own.doubts else ():
            doubts += self._by_scope.get(scope, ())
            doubts += (doubt for doubt in own.doubts if doubt.scope == scope)
        for doubt in doubts:
            is_past = doubt.new_pods_only and pod.phase
            if not is_past and self._applies(doubt, own.program.name):
                return f"{doubt.reason}; {ASSUME}."
        return None

    def _scopes(self, pod: Pod, node: str) -> Iterator[Scope | None]:
        gang = pod.membership.gang if pod.membership else ""
        yield Scope("gang", gang)
        yield Scope("queue", spec.queue if (spec := self._specs.get(gang)) else pod.volcano.queue)
        yield Scope("namespace", pod.namespace)
        if queue := pod.labels.get(ADMITTED_BY):
            yield from (Scope("cluster queue", name) for name in (queue, ""))
        elif pod.owner is None:
            yield Scope("bare in", pod.namespace)
        yield Scope("scheduler", pod.scheduler or DEFAULT_SCHEDULER)
        yield Scope("node", node)
        yield from (Scope("resource", name) for name in pod.shape.request)
        yield None

    def any_apply(self) -> bool:
        configured = any(own.doubts for own in self._policy.everyone)
        return bool(self._by_scope) or configured or self.contents.has_doubtful_pods


def mark_unknown(history: History, contents: Contents, policy: Policy) -> None:
    """Give each such pod its reason, and the members of its gang that start with it too."""
    if policy.assume or not (doubts := Doubts(contents, policy, history)).any_apply():
        return
    placed = [life for life in history.unsettled if life.node >= 0 and not life.pod.node]
    partners: dict[tuple[str, int | None], Life] = {}
    for life in placed:
        life.doubt = doubts.about(life.pod, contents.node_names[life.node])
        if life.doubt and life.gang and policy.of(life.pod).program.pod_group_api:
            spec = history.specs.get(life.gang)
            for gang in (spec and spec.group) or (life.gang,):
                partners.setdefault((gang, life.start), life)
    for life in placed if partners else ():
        partner = partners.get((life.gang or "", life.start))
        if partner and not life.doubt and (life.start is not None or life.state is WAITING):
            life.doubt = f"It starts with {partner.pod.key}, which is unknown: {partner.doubt}"


def _of_strangers(contents: Contents, policy: Policy) -> Iterator[Doubt]:
    known = policy.known_schedulers
    for name in contents.scheduler_names if known is not None else ():
        if name and known and name not in known:
            near = get_close_matches(name, sorted(known), n=1, cutoff=0.8)
            advice = (
                f"is {near[0]} meant?" if near else "load its configuration, or choose a policy"
            )
            reason = f"It names the scheduler {name}, which the toolkit does not know ({advice})"
            yield Doubt(reason, Scope("scheduler", name))


def _of_kueue(contents: Contents) -> Iterator[Doubt]:
    tree = contents.cohorts
    circling = {name for member in tree.cycle for name in tree.family(member)}
    for queue in (queue for queue in contents.ever(ClusterQueue) if queue.parent in circling):
        yield Doubt(f"Above its queue {tree.fault}", Scope("cluster queue", queue.key), "", True)
    for space, _, name in (queue.key.partition("/") for queue in contents.ever(LocalQueue)):
        if name == "default":
            reason = "Kueue puts it into the LocalQueue default, if it is set to manage plain pods"
            yield Doubt(reason, Scope("bare in", space), new_pods_only=True)


def _of_volcano(contents: Contents) -> Iterator[Doubt]:
    hyper = {own.key: own for own in contents.unsettled if type(own) is HyperNode}
    if hyper and (name := by_hyper_nodes(Nodes(contents), hyper).overlap()):
        reason = (
            f"The HyperNode {name} shares a node with another of its tier, which is not modelled"
        )
        for group in (group for group in contents.ever(PodGroup) if group.spec.tiers):
            yield Doubt(reason, Scope("gang", group.key), VOLCANO)
    for queue in contents.named_queues if contents.may_lack(VOLCANO_QUEUES) else ():
        if queue != DEFAULT_QUEUE:
            reason = f"Its queue {queue} is not in the input: `toolkit dump` fetches Queues"
            yield Doubt(reason, Scope("queue", queue), VOLCANO)
