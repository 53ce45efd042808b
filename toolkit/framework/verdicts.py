"""Why each node does or does not take a pod."""

from collections import Counter

import numpy as np

from toolkit.cluster.pods import PodState
from toolkit.framework.placer import Placer
from toolkit.framework.plugin import Stage
from toolkit.framework.profile import filters_of
from toolkit.kernels.arrays import Ints
from toolkit.model.reasons import Code, Reason


class Verdicts:
    def __init__(self, placer: Placer, pod: PodState) -> None:
        self.checks = placer.of(pod).cache.checks(pod)
        self.feasible: Ints = np.flatnonzero(placer.cluster.nodes.present)
        self.rejected: dict[Reason, Ints] = {}  # the nodes for each reason
        self._node_count = len(self.feasible)
        self.is_about_pod = False
        for rule in filters_of(self.checks):
            if not len(self.feasible):
                break
            passes = rule.passes(self.feasible)
            failed, self.feasible = self.feasible[~passes], self.feasible[passes]
            if not len(failed):
                continue
            self.is_about_pod = rule.stage is Stage.POD
            if isinstance(rule.reasons, Reason):
                self._reject(rule.reasons, failed)
            else:
                for reason, applies in rule.reasons(failed).items():
                    self._reject(reason, failed[applies])

    def _reject(self, reason: Reason, nodes: Ints) -> None:
        if len(nodes):
            self.rejected[reason] = np.concatenate([self.rejected.get(reason, nodes[:0]), nodes])

    def scarce(self) -> list[str]:
        """The resources for want of which nodes turn the pod away, the commonest first."""
        reasons = sorted(self.rejected, key=lambda reason: -len(self.rejected[reason]))
        return list(dict.fromkeys(name for reason in reasons for name in reason.resources))

    def summary(self) -> Reason:
        """For a pod that fits nowhere. Its text is what `kubectl describe pod` says."""
        if not self._node_count:
            return Reason("", Code.NO_NODE, "no nodes available to schedule pods")
        counts: Counter[str] = Counter()
        for reason, nodes in self.rejected.items():
            counts[reason.text] += len(nodes)
        parts = counts if self.is_about_pod else sorted(f"{n} {text}" for text, n in counts.items())
        text = f"{len(self.feasible)}/{self._node_count} nodes are available: {', '.join(parts)}."
        curable = any(reason.curable for reason in self.rejected)
        return Reason("", Code.NO_NODE, text, curable, tuple(self.scarce()))

    def scores(self) -> dict[str, tuple[int, Ints]]:
        """Each scoring rule's weight, and its scores for the feasible nodes."""
        return {
            rule.name: (rule.weight, check.score.on(self.feasible))
            for rule, check in self.checks
            if rule.weight and check.score and len(self.feasible)
        }
