"""The cluster as it was at a point of the log. It redoes the bookings, and decides nothing."""

from collections.abc import Hashable, Iterable, Sequence

from toolkit.cluster import log
from toolkit.cluster.cluster import Cluster
from toolkit.cluster.found import PodsByKey, pods_by_key, spans_in
from toolkit.cluster.pods import RUNNING, WAITING, PodState, State
from toolkit.formats.contents import Contents
from toolkit.framework.placer import Placer
from toolkit.framework.post_filters import Misfit, postscript
from toolkit.framework.verdicts import Verdicts
from toolkit.model.pods import Grant, Pod
from toolkit.model.reasons import Reason
from toolkit.policies.policy import Policy


class Replay:
    def __init__(self, contents: Contents, policy: Policy, records: Sequence[log.Record]) -> None:
        self.records, self._policy = records, policy
        self.cluster = Cluster(contents, policy.settings)
        self.placer = Placer(self.cluster, policy)
        self.pods = pods_by_key(self.cluster.found)  # the live ones
        self.position = 0
        self._spans = spans_in(records, contents.parts)
        self._follower: Replay | None = None
        self._misfits: dict[Hashable, tuple[object, Reason | None]] = {}

    def advance(self, end: int) -> "Replay":
        """Forward, to just before the record at `end`."""
        while (position := self.position) < end:
            time, event, key, node, detail = self.records[position]
            self.position += 1
            if position in self._spans:
                self._take_in(self._spans[position], position)
            elif event == log.CREATED:
                self.pods[key] = PodState(detail[0], detail[1], position)
            elif event in (log.HELD, log.STARTED):
                self._book(self.pods[key], node, detail, WAITING if event == log.HELD else RUNNING)
                self.pods[key].start, self.pods[key].bound = time, position
            elif event in (log.RELEASED, log.TIMED_OUT):
                self._release(held := self.pods[key])
                self.pods[key] = PodState(held.pod, held.priority, held.age)
                self._pass_on_nomination(held, self.pods[key])
            elif event in (log.FINISHED, log.DELETED) and key in self.pods:
                self._release(gone := self.pods.pop(key))
                self._pass_on_nomination(gone, None)
            elif event == log.NOMINATED and key in self.pods:
                self.cluster.nominate(self.pods[key], node)
                self._misfits.clear()
            elif event == log.CHANGED:
                self._change(self.pods[key], *detail)
            elif event in (log.APPLIED, log.REMOVED):
                self.cluster.put(detail)
        return self

    def _take_in(self, span: range, position: int) -> None:
        assert isinstance(self.pods, PodsByKey)
        if not span.start:
            self.cluster.book_found()
        self.pods.enter(span, position, position)
        self.position = position + 2 * len(span)

    def _book(self, pod: PodState, node: int, grant: Grant | None, state: State) -> None:
        if pod.node < 0:
            self.cluster.book(pod, node, grant)
        pod.state = state

    def _release(self, pod: PodState) -> None:
        if pod.node >= 0:
            self.cluster.release(pod, ran=pod.state is RUNNING)

    def _pass_on_nomination(self, old: PodState, new: PodState | None) -> None:
        if (node := self.cluster.nominations.nodes.get(old)) is not None:
            self.cluster.nominate(old, -1)
            self._misfits.clear()
            if new:
                self.cluster.nominate(new, node)

    def _change(self, pod: PodState, spec: Pod, priority: int) -> None:
        node, grant = pod.node, pod.grant
        if node >= 0:
            self.cluster.release(pod, ran=True)
        pod.pod, pod.shape, pod.priority = spec, spec.shape, priority
        if node >= 0:
            self.cluster.book(pod, node, grant)

    def misfit(self, pod: PodState) -> Reason | None:
        """Why the pod fits nowhere now, or None if it fits."""
        local = not self.placer.of(pod).rules.non_local
        is_plain = local and pod not in self.cluster.nominations.nodes
        key = (
            (self.placer.rules.likeness(pod), pod.pod.preempts, not pod.pod.membership)
            if is_plain
            else pod
        )
        state = (len(self.cluster.touched), len(self.cluster.edits))
        if self._misfits.get(key, (-1, None))[0] != state:
            verdicts = Verdicts(self.placer, pod)
            self._misfits[key] = (
                state,
                None if len(verdicts.feasible) else pending_message(verdicts, self._policy),
            )
        return self._misfits[key][1]

    def earlier_misfit(self, position: int) -> object:
        """The message of a failure that has been passed. A second replay follows for these."""
        _, _, key, _, stated = self.records[position]
        if self._follower is None or self._follower.position > position:
            self._follower = Replay(self.cluster.contents, self._policy, self.records)
        return stated or self._follower.advance(position).misfit(self._follower.pods[key])

    def misfits(self, wanted: Iterable[tuple[int, str]]) -> dict[tuple[int, str], Reason | None]:
        """For each (position, pod's key), what the filters said of that pod there."""
        return {
            (position, key): self.advance(position).misfit(self.pods[key])
            for position, key in sorted(wanted)
        }


def pending_message(verdicts: Verdicts, policy: Policy) -> Reason:
    """For a pod that fits nowhere, with what the post-filters add."""
    plugins = policy.post_filters_for(verdicts.pod.pod) if verdicts.node_count else ()
    return verdicts.summary()._replace(postscript=postscript(plugins, Misfit(verdicts)))
