"""The state of one run, and the moves that a gang scheduler may make in it."""

from collections.abc import Callable
from heapq import heappush

from toolkit.cluster import log
from toolkit.cluster.cluster import Cluster
from toolkit.cluster.pods import DELETED, FINISHED, PENDING, RUNNING, WAITING, Gang, PodState
from toolkit.formats.contents import Contents
from toolkit.framework.placer import Placer
from toolkit.kernels.arrays import Bools
from toolkit.model.gangs import GangSpec
from toolkit.model.pods import Pod, PriorityClass
from toolkit.policies.policy import Policy

RETRIES_IN_FULL = 1000  # after so many, retries that are sure to fail are only counted


class World:
    def __init__(
        self, contents: Contents, policy: Policy, seed: int | None = None, *, cached: bool = True
    ) -> None:
        self.policy, self.settings = policy, policy.settings
        self.cluster = Cluster(contents, policy.settings)
        self.placer = Placer(self.cluster, policy, seed, cached=cached)
        self.now = 0
        self.pods: dict[str, PodState] = {}
        self.gangs: dict[str, Gang] = {}
        self.log: list[log.Record] = []
        self.ends: dict[int, list[PodState]] = {}  # who is to finish when, in order of start
        self.end_times: list[int] = []  # its keys, as a heap
        self.version = 0  # counts starts, finishes and events
        self.starts = 0
        self.last_change = 0  # when the last of them was
        self.on_start: Callable[[PodState], None] | None = None
        self.class_values: dict[str, int] = {}  # a cache
        self.summarises = False
        self._blocked: dict[PodState, str] = {}
        self._stamp = self._retries = 0

    def stamps(self, count: int = 1) -> int:
        """Draws `count` stamps and returns the first."""
        self._stamp += count
        return self._stamp - count

    def gang(self, key: str) -> Gang:
        if key not in self.gangs:
            self.gangs[key] = Gang(key)
        return self.gangs[key]

    def class_value(self, name: str) -> int:
        """The value of a PriorityClass; failing that, of the default class; failing that, 0."""
        if name not in self.class_values:
            classes: dict[str, PriorityClass] = self.cluster.of_kind(PriorityClass.kind)
            default = min([item.value for item in classes.values() if item.is_default], default=0)
            self.class_values[name] = classes[name].value if name in classes else default
        return self.class_values[name]

    # A scheduler's moves.

    def launch(self, pod: PodState) -> bool:
        """Place a pending pod and start it at once. False if it fits nowhere."""
        if not self.placer.place(pod):
            self.fail(pod, self.placer.failure)
            return False
        self.start(pod)
        return True

    def hold(self, pod: PodState, among: Bools | None = None) -> bool:
        """Place a pending pod, which then waits on its node. False if it fits nowhere."""
        if not self.placer.place(pod, among):
            self.fail(pod, self.placer.failure)
            return False
        pod.state = WAITING
        if pod.gang:
            pod.gang.waiting[pod] = None
        self.log.append((self.now, log.HELD, pod.key, pod.node, pod.grant))
        return True

    def start(self, pod: PodState) -> None:
        """Start a pod that has a node."""
        now = pod.start = self.last_change = self.now
        pod.state = RUNNING
        self.version += 1
        self.starts += 1
        if gang := pod.gang:
            gang.waiting.pop(pod, None)
            del gang.unstarted[pod]
            gang.running += 1
            gang.satisfied = True
        if (duration := pod.pod.duration) is not None:
            self.expect_end(pod, now + duration)
        self.log.append((now, log.STARTED, pod.key, pod.node, pod.grant))
        if self.on_start:
            self.on_start(pod)

    def expect_end(self, pod: PodState, time: int) -> None:
        if time in self.ends:
            self.ends[time].append(pod)
        else:
            self.ends[time] = [pod]
            heappush(self.end_times, time)

    def undo(self, pod: PodState, message: str, event: str = log.RELEASED) -> None:
        """Take a waiting pod's node away."""
        self.log.append((self.now, event, pod.key, pod.node, message))
        self._blocked.pop(pod, None)
        self.placer.release(pod, ran=False)
        pod.state = PENDING
        if pod.gang:
            del pod.gang.waiting[pod]

    def fail(self, pod: PodState, message: str | None) -> None:
        """Record that a pod was turned away. Without a message, it is the filters' verdict."""
        self.log.append((self.now, log.FAILED, pod.key, -1, message))
        if self._blocked:
            self._blocked.pop(pod, None)

    def block(self, pod: PodState, message: str) -> None:
        """Record why a pod is not even tried, unless that is on record already."""
        if self._blocked.get(pod) != message:
            self._blocked[pod] = message
            self.log.append((self.now, log.BLOCKED, pod.key, -1, message))

    def reject(self, gang: Gang, message: str) -> None:
        self.log.append((self.now, log.REJECTED, gang.key, -1, message))

    def count_retries(self, count: int) -> None:
        self._retries += count
        self.summarises = self._retries > RETRIES_IN_FULL and self.placer.cached

    def retried(self, count: int) -> None:
        """Record that `count` entries were not worth an attempt."""
        if (last := self.log[-1])[1] is log.RETRIED and last[0] == self.now:
            count += self.log.pop()[4]
        self.log.append((self.now, log.RETRIED, "", -1, count))

    # What events and controllers do.

    def create(self, spec: Pod) -> PodState:
        priority = spec.priority
        if priority is None:
            priority = self.class_value(spec.priority_class)
        pod = self.pods[spec.key] = PodState(spec, priority, self._stamp)
        self._stamp += 1
        self.log.append((self.now, log.CREATED, spec.key, -1, (spec, priority)))
        if spec.membership:
            self.join(pod)
        if spec.phase and spec.ended:
            self.end(pod, log.FINISHED, succeeded=spec.phase == "Succeeded")
        elif spec.node:
            self.bind(pod, spec.node)
        return pod

    def bind(self, pod: PodState, node: str) -> None:
        """Start a pod on the node that it names, whether or not it fits."""
        self.placer.book(pod, self.cluster.index[node], pod.pod.grant)
        self.start(pod)

    def join(self, pod: PodState) -> None:
        assert pod.pod.membership is not None
        gang = pod.gang = self.gang(pod.pod.membership.gang)
        gang.members[pod] = None
        if pod.state is RUNNING:
            gang.running += 1
            gang.satisfied = True
        else:
            gang.unstarted[pod] = None
        if gang.spec is None and pod.pod.membership.spec is not None:
            self.define(gang, pod.pod.membership.spec, pod.age)

    def leave(self, pod: PodState, gang: Gang) -> None:
        del gang.members[pod]
        gang.unstarted.pop(pod, None)
        gang.waiting.pop(pod, None)
        gang.running -= pod.state is RUNNING
        if not gang.members and gang.spec is not None and not gang.by_pod_group:
            self.define(gang, None)

    def define(self, gang: Gang, spec: GangSpec | None, age: int = -1) -> None:
        if gang.spec is None or spec is None:
            gang.age, gang.satisfied = age, spec is not None and gang.running > 0
        gang.spec = spec
        self.log.append((self.now, log.DEFINED, gang.key, -1, spec))

    def end(self, pod: PodState, event: str, *, succeeded: bool = False) -> None:
        """Finish or delete a live pod."""
        self.log.append((self.now, event, pod.key, pod.node, None))
        if pod.node >= 0:
            self.placer.release(pod, ran=pod.state is RUNNING)
        if pod.gang:
            self.leave(pod, pod.gang)
            if succeeded:
                pod.gang.succeeded[pod] = None
        pod.state = DELETED if event is log.DELETED else FINISHED
        self.version += 1
        self.last_change = self.now
