"""Who gets a cpuset, and which policies are in force for a pod on a kind of machine."""

from typing import NamedTuple

from toolkit.model.nodes import Amounts, Bind, NumaPolicy
from toolkit.model.pods import BIND_POLICIES, Shape
from toolkit.model.units import CPU

# The priorities of koord-mid, koord-batch and koord-free, which get no cpuset.
_LESSER_PRIORITIES = (range(7000, 8000), range(5000, 6000), range(3000, 4000))


class Machine(NamedTuple):
    """What nodes have in common that the rules treat alike. A cluster has few of these."""

    numa_policy: NumaPolicy = NumaPolicy.NONE
    bind: Bind = Bind.NONE
    amplified: bool = False
    has_topology: bool = False
    threads: int = 0  # of a core; 0 where no CPU is listed
    zones: int = 0
    tracked: tuple[str, ...] = ()  # the resources that some zone lists
    sized: tuple[str, ...] = ()  # those of which every zone has some
    regular: bool = True  # counting CPUs tells whether a pick will succeed


class Demand(NamedTuple):
    request: Amounts
    cpu: int
    wish: Bind  # NONE unless the pod asks for a cpuset
    required: bool
    exclusive: str
    numa_policy: NumaPolicy
    zone_exclusive: bool

    def on(self, machine: Machine) -> "Terms":
        strict = self.wish if self.required else machine.bind
        return Terms(
            bound=bool(self.wish or (machine.bind and self.cpu)),
            bind=strict or self.wish,
            strict=strict,
            numa_policy=self.numa_policy or machine.numa_policy,
        )


class Terms(NamedTuple):
    bound: bool  # it takes a cpuset there
    bind: Bind
    strict: Bind  # the bind policy again, if it is a must
    numa_policy: NumaPolicy


def demand_of(shape: Shape, priority: int, default_bind: str) -> Demand:
    asked, cpu = shape.cpu_wish, shape.request.get(CPU, 0)
    wish, required = Bind.NONE, ""
    lesser = asked.class_from_priority and any(priority in band for band in _LESSER_PRIORITIES)
    if asked.eligible and cpu and not lesser:
        required = default_bind if asked.required == "Default" else asked.required
        preferred = default_bind if asked.preferred in ("", "Default") else asked.preferred
        wish = BIND_POLICIES.get(required or preferred, Bind.NONE)
    return Demand(
        request=shape.request,
        cpu=cpu,
        wish=wish,
        required=bool(wish and required),
        exclusive=asked.exclusive if wish else "",
        numa_policy=asked.numa_policy,
        zone_exclusive=asked.zone_exclusive,
    )
