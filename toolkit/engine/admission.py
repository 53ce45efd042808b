"""The API server's admission of a new pod: LimitRanges first, and then ResourceQuotas."""

from collections import Counter
from dataclasses import replace

from toolkit.cluster.changes import Watcher
from toolkit.cluster.cluster import Cluster
from toolkit.cluster.pods import LIVE, PodState, State
from toolkit.model.events import Object
from toolkit.model.pods import Pod, Shape
from toolkit.model.reasons import Code, Reason
from toolkit.model.requests import Sizes
from toolkit.model.sharing.quotas import LimitRange, ResourceQuota


class Admission(Watcher):
    def __init__(self, cluster: Cluster) -> None:
        self._ranges: dict[str, dict[str, LimitRange]] = {}  # all of these by namespace
        self._quotas: dict[str, dict[str, ResourceQuota]] = {}
        self._pods: dict[str, dict[str, Pod]] = {}
        self._used: dict[str, Counter[str]] = {}  # of each quota, from when it is first asked
        self._filled: dict[tuple[str, Shape, Sizes], tuple[Shape, Sizes, str]] = {}
        for pod in cluster.contents.values:  # they count even before the run has come to them
            if type(pod) is Pod and _is_past(pod) and not pod.ended:
                self._count(pod)

    def admit(self, pod: Pod) -> Pod | Reason:
        """The pod as it is stored, or why it is not."""
        if _is_past(pod) or pod.refusal:
            return pod
        if self._ranges.get(pod.namespace):
            shape, sizes, objection = self._with_defaults(pod)
            if objection:
                return Reason(LimitRange.kind, Code.QUOTA, objection)
            pod = pod._replace(shape=shape, sizes=sizes)
        for quota in self._quotas.get(pod.namespace, {}).values():
            if quota.takes_in(pod) and (objection := quota.objection(pod, self._use_of(quota))):
                return Reason(ResourceQuota.kind, Code.QUOTA, objection)
        return pod

    def as_before(self, pod: Pod, old: Pod) -> Pod:
        """A pod that is applied again keeps the defaults that it was given."""
        if _is_past(old) or not self._ranges.get(pod.namespace):
            return pod
        shape, sizes, _ = self._with_defaults(pod)
        return pod._replace(shape=shape, sizes=sizes)

    def _with_defaults(self, pod: Pod) -> tuple[Shape, Sizes, str]:
        key, ranges = (pod.namespace, pod.shape, pod.sizes), self._ranges[pod.namespace].values()
        if key not in self._filled:
            sizes = pod.sizes
            for limits in ranges:
                sizes = limits.filled(sizes)
            stated, (request, incoming, held) = pod.sizes.requests().request, sizes.requests()
            added = {name: amount for name, amount in request.items() if stated.get(name) != amount}
            shape = replace(
                pod.shape, request={**pod.shape.request, **added}, incoming=incoming, held=held
            )
            objections = (text for limits in ranges for text in limits.objections(sizes))
            self._filled[key] = shape, sizes, next(objections, "")
        return self._filled[key]

    def _use_of(self, quota: ResourceQuota) -> Counter[str]:
        if quota.key not in self._used:
            used = self._used[quota.key] = Counter()
            for pod in filter(quota.takes_in, self._pods.get(_namespace(quota), {}).values()):
                used.update(quota.usage(pod))
        return self._used[quota.key]

    def _count(self, pod: Pod, *, is_live: bool = True) -> None:
        """In place of any pod of that name."""
        pods = self._pods.setdefault(pod.namespace, {})
        old = pods.pop(pod.key, None)
        pods.update({pod.key: pod} if is_live else {})
        for quota in self._quotas.get(pod.namespace, {}).values():
            if (used := self._used.get(quota.key)) is not None:
                used.subtract(quota.usage(old) if old and quota.takes_in(old) else {})
                used.update(quota.usage(pod) if is_live and quota.takes_in(pod) else {})

    def pod_added(self, pod: PodState) -> None:
        self._count(pod.pod, is_live=pod.state in LIVE and not pod.pod.refusal)

    def pod_changed(self, pod: PodState, freed_room: bool) -> None:
        self.pod_added(pod)

    def pod_left(self, pod: PodState, was: State) -> None:
        self.pod_added(pod)

    def object_changed(self, value: Object) -> None:
        if value.kind in (LimitRange.kind, ResourceQuota.kind):
            of_kind = self._ranges if value.kind == LimitRange.kind else self._quotas
            own: dict[str, Object] = of_kind.setdefault(_namespace(value), {})  # type: ignore[assignment]
            own.pop(value.key, None)
            own.update({value.key: value} if type(value) in (LimitRange, ResourceQuota) else {})
            self._used.pop(value.key, None)
            self._filled.clear()


def _namespace(value: Object) -> str:
    return value.key.partition("/")[0]


def _is_past(pod: Pod) -> bool:
    """A cluster has admitted it already."""
    return bool(pod.node or pod.phase)
