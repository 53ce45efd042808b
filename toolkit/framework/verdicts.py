"""Why each node does or does not take a pod."""

from collections import Counter
from collections.abc import Iterable

import numpy as np

from toolkit.cluster.pods import PodState
from toolkit.framework.nominees import with_nominees
from toolkit.framework.placer import Placer
from toolkit.framework.plugin import Stage
from toolkit.framework.profile import filters_of
from toolkit.kernels.arrays import Bools, Ints
from toolkit.model.reasons import Code, Reason


class Verdicts:
    def __init__(self, placer: Placer, pod: PodState, among: Ints | None = None) -> None:
        self.placer, self.pod, cluster = placer.of(pod), pod, placer.cluster
        self.checks = self.placer.cache.checks(pod)
        self.filters = self.own_filters = filters_of(self.checks)
        if cluster.nominations.on:
            self.filters = with_nominees(cluster, self.placer.cache, pod, self.filters)
        self.feasible: Ints = cluster.nodes.present.nonzero()[0] if among is None else among
        self.rejected: dict[Reason, Ints] = {}  # the nodes for each reason
        self.node_count = len(self.feasible)
        self.is_about_pod = False
        self._adds_up, asked = self.placer.profile.speaks_volcano, self.feasible
        for rule in self.filters:
            if not len(asked):
                break
            passes = rule.passes(asked)
            failed, asked = asked[~passes], asked[passes]
            if len(failed):
                self.is_about_pod = rule.stage is Stage.POD
                self.feasible = np.setdiff1d(self.feasible, failed) if self._adds_up else asked
                for reason, nodes in rule.rejections(failed).items():
                    self._reject(reason, nodes)
                    if self._adds_up and reason.curable and not rule.copies:
                        asked = np.union1d(asked, nodes)

    def _reject(self, reason: Reason, nodes: Ints) -> None:
        if self._adds_up:  # a plugin gives a node one reason
            earlier = [own for why, own in self.rejected.items() if why.plugin == reason.plugin]
            nodes = np.setdiff1d(nodes, np.concatenate([nodes[:0], *earlier]))
        if len(nodes):
            known = self.rejected.get(reason)
            self.rejected[reason] = nodes if known is None else np.append(known, nodes)

    def after(self, earlier: "Verdicts") -> "Verdicts":
        """Itself, with the rejections of the nodes that it was not asked about."""
        self.node_count = earlier.node_count
        for reason, nodes in earlier.rejected.items():
            self.rejected[reason] = np.append(nodes, self.rejected.get(reason, nodes[:0]))
        return self

    @property
    def is_local(self) -> bool:
        """Whether no verdict on one node depends on the pods of another."""
        far = {rule.name for rule, _ in self.placer.rules.non_local}
        return not any(check.filters and rule.name in far for rule, check in self.checks)

    def curable_nodes(self) -> Bools:
        """Those that turn it away only for reasons that removing pods could cure."""
        curable = np.zeros(self.placer.cluster.size, dtype=np.bool_)
        for reason in sorted(self.rejected, key=lambda reason: not reason.curable):
            curable[self.rejected[reason]] = reason.curable
        return curable

    def scarce(self) -> list[str]:
        """The resources for want of which nodes turn the pod away, the commonest first."""
        counts: Counter[str] = Counter()
        for reason, nodes in self.rejected.items():
            counts.update(dict.fromkeys(reason.resources, len(nodes)))
        return [name for name, _ in counts.most_common()]

    def summary(self) -> Reason:
        """For a pod that fits nowhere. Its text is how `kubectl describe pod` begins."""
        if not self.node_count:
            return Reason("", Code.NO_NODE, "no nodes available to schedule pods")
        counts = [(reason.text, len(nodes)) for reason, nodes in self.rejected.items()]
        text = histogram(len(self.feasible), self.node_count, counts, bare=self.is_about_pod)
        text = text.replace(" available", " unavailable", self._adds_up)
        curable = any(reason.curable for reason in self.rejected)
        return Reason("", Code.NO_NODE, text, curable, tuple(self.scarce()))

    def scores(self) -> dict[str, tuple[int, Ints]]:
        """Each scoring rule's weight, and its scores for the feasible nodes."""
        return {
            rule.name: (rule.weight, check.score.on(self.feasible))
            for rule, check in self.checks
            if rule.weight and check.score and len(self.feasible)
        }


def histogram(
    fit: int, nodes: int, counts: Iterable[tuple[str, int]], *, bare: bool = False
) -> str:
    """The scheduler's sentence for how many nodes gave each reason. A `bare` one has no counts."""
    totals: Counter[str] = Counter()
    for text, count in counts:
        totals[text] += count
    parts = totals if bare else sorted(f"{n} {text}" for text, n in totals.items() if n)
    return f"{fit}/{nodes} nodes are available: {', '.join(parts)}."
