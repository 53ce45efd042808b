"""`network-topology-aware`: a job with a limit takes its turn inside one HyperNode."""

from collections import Counter
from functools import reduce

import numpy as np

from toolkit.cluster.domains import CLUSTER, hyper_nodes
from toolkit.cluster.pods import PodState
from toolkit.kernels.arrays import Bools
from toolkit.model.racks import HyperNode
from toolkit.model.reasons import Code, Reason
from toolkit.plugins.racks import Gathered, RackScores, Whereabouts, packing
from toolkit.schedulers.volcano.jobs import PENDING, PLACED, Job, scale_of
from toolkit.schedulers.volcano.parts import Part, Turns
from toolkit.schedulers.volcano.plugins.packing import rack_arguments


class NetworkTopology(Part):
    name = RackScores.name

    def open(self) -> None:
        self._domains = hyper_nodes(self.cluster)
        self._free = {name: self.cluster.resource(name).free.copy() for name in self.books.total}

    def lead(self, job: Job, turns: Turns) -> Reason | None:
        gathered, home, limit = self.cluster.ledger(Gathered), self._home(job), self._limit(job)
        if fault := self._domains.fault:
            return Reason(
                self.name, Code.HALTED, f"No job with a networkTopology is placed, since {fault}"
            )
        before = {pod for pod, status in job.statuses.items() if status is PLACED}
        gathered.job = lambda: self._whereabouts(job, home, before)
        try:
            domain = CLUSTER if limit is None else self._best(job, home, limit, turns)
            if domain is None:
                text = f"No HyperNode up to tier {limit} has room for all its pods"
                return Reason(
                    self.name, Code.RACKS, text + " beside those that run" * (home is not None)
                )
            turns.take(None if limit is None else self._domains.holds(domain))
            chosen = gathered.job().at if limit is None else domain
            if chosen is not None:
                job.home = self._domains.paths[
                    chosen if home is None else self._domains.join(home, chosen)
                ]
            return None
        finally:
            gathered.job = None

    def _limit(self, job: Job) -> int | None:
        wish = job.spec.tiers
        assert wish is not None
        if not wish.is_hard:
            return int(self._domains.level[CLUSTER])
        named = (
            own.tier
            for own in self.cluster.of_kind(HyperNode.kind).values()
            if own.tier_name == wish.tier_name
        )
        return next(named, None) if wish.tier is None and wish.tier_name else wish.tier

    def _home(self, job: Job) -> int | None:
        domains, nodes = (
            self._domains,
            {pod.node for pod, own in job.statuses.items() if own is PLACED},
        )
        if not nodes:
            job.home = None
            return None
        if job.home in domains.paths:
            return domains.paths.index(job.home or ())
        holding = (domain for domain, own in enumerate(domains.members) if nodes.issubset(own))
        return min(holding, key=domains.level.__getitem__, default=CLUSTER)

    def _whereabouts(self, job: Job, home: int | None, before: set[PodState]) -> Whereabouts:
        domains, placed = self._domains, [pod for pod in job.statuses if pod.node >= 0]
        leaves = domains.of_nodes(int(domains.level.min()))[
            [p.node for p in placed if p not in before]
        ]
        found = [
            *{leaf for leaf in leaves.tolist() if leaf >= 0},
            *([] if home is None else [home]),
        ]
        return Whereabouts(
            reduce(domains.join, found) if found else None,
            [p.node for p in placed],
            len(job.statuses),
        )

    def _best(self, job: Job, home: int | None, limit: int, turns: Turns) -> int | None:
        domains, eligible = self._domains, self._eligible(job, home, limit)
        packs = packing(
            self.cluster, rack_arguments(self.settings), _requests(job, (PENDING, PLACED))
        )
        order = {name: place for place, name in enumerate(self.cluster.of_kind(HyperNode.kind))}
        ranked = sorted(
            np.flatnonzero(eligible).tolist(),
            key=lambda d: (domains.level[d], -packs[d], order.get(domains.name(d), 0)),
        )
        return next((domain for domain in ranked if turns.rehearse(domains.holds(domain))), None)

    def _eligible(self, job: Job, home: int | None, limit: int) -> Bools:
        domains = self._domains
        eligible: Bools = domains.level <= limit
        if home is not None:
            within = [domain for domain in domains.line(home) if eligible[domain]][-1:]
            return eligible & [
                bool(set(within) & set(domains.line(d))) for d in range(len(eligible))
            ]
        needed = {name: amount // scale_of(name) for name, amount in job.min_resources.items()}
        for name, amount in (_requests(job, (PENDING,)) | Counter(needed)).items():
            eligible &= domains.sums(self._free[name]) >= amount if name in self._free else False
        return eligible


def _requests(job: Job, statuses: tuple[int, ...]) -> Counter[str]:
    total: Counter[str] = Counter()
    for pod in (pod for pod, status in job.statuses.items() if status in statuses):
        total.update(pod.shape.request)
    return total
