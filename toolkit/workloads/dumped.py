"""What a dump has of each workload besides the workload itself."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property

from toolkit.model.events import Ref
from toolkit.model.gangs import PodGroup
from toolkit.model.pods import Pod
from toolkit.model.settled import Alike, Settled
from toolkit.workloads.family import Family


@dataclass
class Dumped:
    settled: list[Alike] = field(default_factory=list)
    others: list[Pod] = field(default_factory=list)
    groups: list[PodGroup] = field(default_factory=list)

    @cached_property
    def keys(self) -> list[str]:
        """Of all its pods."""
        return [key for own in self.settled for key in own.keys] + [p.key for p in self.others]

    @cached_property
    def sample(self) -> Pod | None:
        """One of its pods, which shows what the operator adds."""
        pods = [own.pod for own in self.settled] + self.others
        return max(pods, key=lambda pod: bool(pod.membership), default=None)


NOTHING_DUMPED = Dumped()


def dumped_by_workload(
    family: Family, settled: Settled, others: Iterable[Pod | PodGroup]
) -> dict[Ref, Dumped]:
    found = defaultdict[Ref, Dumped](Dumped)
    for owner, alike in settled.by_owner.items():
        if ref := family.controller_of(owner):
            found[ref].settled += alike
    for value in others:
        if ref := family.controller_of(value.owner):
            own = found[ref]
            own.groups.append(value) if isinstance(value, PodGroup) else own.others.append(value)
    return dict(found)
