"""Why each node does or does not take a pod, in the real scheduler's words."""

import numpy as np

from toolkit.cluster.pods import PodState
from toolkit.framework.cache import filters_of
from toolkit.framework.placer import Placer
from toolkit.framework.plugin import Stage
from toolkit.kernels.arrays import Ints


class Verdicts:
    def __init__(self, placer: Placer, pod: PodState) -> None:
        self.checks = placer.checks(pod)
        self.feasible: Ints = np.flatnonzero(placer.cluster.present)
        self.rejected: dict[str, Ints] = {}  # the nodes for each reason
        self._node_count = len(self.feasible)
        self._about_pod = False
        for rule in filters_of(self.checks):
            if not len(self.feasible):
                break
            passes = rule.passes(self.feasible)
            failed, self.feasible = self.feasible[~passes], self.feasible[passes]
            if not len(failed):
                continue
            self._about_pod = rule.stage is Stage.POD
            if isinstance(rule.reasons, str):
                self._reject(rule.reasons, failed)
            else:
                for reason, applies in rule.reasons(failed).items():
                    self._reject(reason, failed[applies])

    def _reject(self, reason: str, nodes: Ints) -> None:
        if len(nodes):
            self.rejected[reason] = np.concatenate([self.rejected.get(reason, nodes[:0]), nodes])

    def message(self) -> str:
        """What `kubectl describe pod` says of a pod that fits nowhere."""
        if not self._node_count:
            return "no nodes available to schedule pods"
        counted = sorted(f"{len(nodes)} {reason}" for reason, nodes in self.rejected.items())
        reasons = ", ".join(self.rejected if self._about_pod else counted)
        return f"{len(self.feasible)}/{self._node_count} nodes are available: {reasons}."

    def scores(self) -> dict[str, tuple[int, Ints]]:
        """Each scoring rule's weight, and its marks for the feasible nodes."""
        return {
            rule.name: (rule.weight, check.score.on(self.feasible))
            for rule, check in self.checks
            if rule.weight and check.score and len(self.feasible)
        }
