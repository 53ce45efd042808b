"""Which CPUs of one node a pod gets. A set of CPUs is a Python integer, a bit for each CPU."""

from collections.abc import Callable, Iterable, Iterator
from itertools import chain, islice, zip_longest


def cpus_in(cpus: int) -> Iterator[int]:
    """The ids in a set, ascending."""
    while cpus:
        lowest = cpus & -cpus
        yield lowest.bit_length() - 1
        cpus ^= lowest


def cpu_set(ids: Iterable[int]) -> int:
    """The set of some distinct ids."""
    return sum(1 << cpu for cpu in ids)


class Layout:
    """The sockets, zones and cores of a node, each as a set of CPUs."""

    def __init__(self, cpus: Iterable[tuple[int, int, int, int]]) -> None:
        """`cpus` holds (id, core, socket, zone) for at least one CPU."""
        cores: dict[tuple[int, int], int] = {}
        zones: dict[int, int] = {}
        sockets: dict[int, int] = {}
        self.socket_of_zone: dict[int, int] = {}
        pairs = set()
        for cpu, core, socket, zone in sorted(cpus, key=lambda c: (c[2], c[1], c[0])):
            cores[socket, core] = cores.get((socket, core), 0) | 1 << cpu
            zones[zone] = zones.get(zone, 0) | 1 << cpu
            sockets[socket] = sockets.get(socket, 0) | 1 << cpu
            self.socket_of_zone.setdefault(zone, socket)
            pairs.add((socket, zone))
        self.cores = list(cores.values())
        self.zones = dict(sorted(zones.items()))
        self.sockets = sockets
        self.cpus = sum(self.cores)
        count = self.cpus.bit_count()
        self.threads = count // len(cores)
        self.per_zone = count // len(pairs)
        self.per_socket = count // len(sockets)
        self.core_of = {cpu: core for core in self.cores for cpu in cpus_in(core)}
        # On a regular node, counting CPUs tells whether a pick will succeed.
        self.regular = len(pairs) == len(zones) and all(
            core.bit_count() == self.threads and any(core & z == core for z in zones.values())
            for core in self.cores
        )
        self._strides = self._common_strides()

    def _common_strides(self) -> tuple[int, list[int]] | None:
        """If all cores number their threads alike: their first CPUs, and the others' offsets."""
        patterns = {core // (core & -core) for core in self.cores}
        if len(patterns) > 1:
            return None
        return sum(core & -core for core in self.cores), list(cpus_in(patterns.pop()))

    def whole_cores(self, pool: int) -> int:
        """The CPUs of `pool` whose core has all its threads in it."""
        if self._strides is None:
            parts = (core & pool for core in self.cores)
            return sum(part for part in parts if part.bit_count() == self.threads)
        firsts, offsets = self._strides
        for offset in offsets:
            firsts &= pool >> offset
        whole = 0
        for offset in offsets:
            whole |= firsts << offset
        return whole

    def one_per_core(self, pool: int) -> int:
        """The lowest CPU of each core in `pool`."""
        if self._strides is None:
            parts = (core & pool for core in self.cores)
            return sum(part & -part for part in parts)
        unserved, offsets = self._strides
        lowest = 0
        for offset in offsets:
            found = unserved & pool >> offset
            lowest |= found << offset
            unserved ^= found
        return lowest

    def first_by_core(self, pool: int, count: int) -> int:
        """The first `count` CPUs of `pool`, core by core."""
        taken = 0
        for core in self.cores:
            if part := core & pool:
                if part.bit_count() >= count:
                    return taken | _lowest(part, count)
                taken |= part
                count -= part.bit_count()
        return taken

    def dealt(self, cpus: list[int]) -> list[int]:
        """`cpus` with each core's first one in front, then each core's second, and so on."""
        if len(cpus) <= self.threads:
            return cpus
        hands: dict[int, list[int]] = {}
        for position, cpu in enumerate(cpus):
            hands.setdefault(self.core_of[cpu], []).append(position)
        rounds = (sorted(p for p in turn if p is not None) for turn in zip_longest(*hands.values()))
        return [cpus[position] for position in chain.from_iterable(rounds)]


def _lowest(cpus: int, count: int) -> int:
    return cpus if cpus.bit_count() == count else cpu_set(islice(cpus_in(cpus), count))


def _touching(groups: Iterable[int], cpus: int) -> int:
    return sum(group for group in groups if group & cpus) if cpus else 0


def pick_cpus(
    layout: Layout,
    pool: int,
    count: int,
    *,
    whole_cores: bool,
    pack: bool = False,
    avoid_cores: int | None = None,
    avoid_zones: int | None = None,
) -> int:
    """Koordinator's choice of `count` CPUs out of `pool`, which has at least that many.

    It prefers whole cores, or else one thread of each, within one zone, then within one socket.
    `pack` prefers the fullest of those. An exclusive pod passes the CPUs of pods like itself
    as `avoid_cores` or `avoid_zones`. With three sockets or more it can overshoot `count`.

    >>> layout = Layout((cpu, cpu // 2, cpu // 8, cpu // 8) for cpu in range(16))
    >>> pool = layout.cpus & ~cpu_set([0, 2])
    >>> list(cpus_in(pick_cpus(layout, pool, 4, whole_cores=False)))
    [8, 10, 12, 14]
    """
    pick = _Pick(layout, pool, count, 1 if pack else -1, avoid_cores, avoid_zones)
    steps: list[Callable[[], None]] = []
    if whole_cores or layout.threads == 1:
        steps += pick.cores_of_one_zone, pick.cores_of_sockets
    if not whole_cores:
        steps += pick.threads_of_one_zone, pick.threads_of_one_socket
    for step in (*steps, pick.sweep):
        if pick.needed <= 0:
            break
        step()
    return pick.taken


class _Pick:
    """A pick in progress. Each public method is one of Koordinator's tries."""

    def __init__(
        self,
        layout: Layout,
        pool: int,
        needed: int,
        sign: int,
        avoid_cores: int | None,
        avoid_zones: int | None,
    ) -> None:
        self.layout, self.pool, self.needed, self.sign = layout, pool, needed, sign
        self.avoid_cores, self.avoid_zones = avoid_cores, avoid_zones
        self.taken = 0

    def cores_of_one_zone(self) -> None:
        layout = self.layout
        if self.needed > layout.per_zone:
            return
        for pool in (self._careful(cores=False), self.pool):
            whole = layout.whole_cores(pool)
            for zone in self._zones_by_strategy(whole, pool):
                if (cpus := whole & zone).bit_count() >= self.needed:
                    self._take(layout.first_by_core(cpus, self.needed))
                    return

    def cores_of_sockets(self) -> None:
        layout = self.layout
        whole = layout.whole_cores(self.pool)
        lists = self._by_strategy(whole & socket for socket in layout.sockets.values())
        enough = [cpus for cpus in lists if cpus.bit_count() >= self.needed]
        if enough and self.needed <= layout.per_socket:
            self._take(layout.first_by_core(enough[0], self.needed))
            return
        aside = []
        for cpus in sorted(lists, key=int.bit_count, reverse=True):
            if cpus.bit_count() > self.needed:
                aside.append(cpus)
            else:
                self._take(cpus)
        if self.needed < layout.threads:
            return
        for cpus in sorted(aside, key=int.bit_count):
            if self.needed > 0:  # one core at least from each list: this is the overshoot
                cores = max(1, self.needed // layout.threads)
                self._take(layout.first_by_core(cpus, cores * layout.threads))

    def threads_of_one_zone(self) -> None:
        if self.needed <= self.layout.per_zone:
            careful = self._careful()
            firsts = self.layout.one_per_core(careful)
            lists = [firsts & zone for zone in self._zones_by_strategy(careful, careful)]
            if not self._deal_first_of(lists):
                zones = self._zones_by_strategy(self.pool, self.pool)
                self._deal_first_of([self.pool & zone for zone in zones])

    def threads_of_one_socket(self) -> None:
        if self.needed <= self.layout.per_socket:
            sockets = self.layout.sockets.values()
            for cpus in (self.layout.one_per_core(self._careful(zones=False)), self.pool):
                if self._deal_first_of(self._by_strategy(cpus & socket for socket in sockets)):
                    return

    def sweep(self) -> None:
        self._sweep(self._careful())
        if self.needed > 0:
            self._sweep(self.pool)

    def _sweep(self, pool: int) -> None:
        def rank(core: int) -> tuple[int, ...]:
            socket = _touching(self.layout.sockets.values(), core)
            zone = _touching(self.layout.zones.values(), core & -core)
            return (
                -(self.taken & socket).bit_count(),
                self.sign * (pool & socket).bit_count(),
                self.sign * (pool & zone).bit_count(),
                core.bit_count(),
            )

        cores = sorted((core & pool for core in self.layout.cores if core & pool), key=rank)
        cpus = self.layout.dealt([cpu for core in cores for cpu in cpus_in(core)])
        self._take(cpu_set(cpus[: self.needed]))

    def _deal_first_of(self, lists: list[int]) -> bool:
        for cpus in lists:
            if cpus.bit_count() >= self.needed:
                self._take(cpu_set(self.layout.dealt(list(cpus_in(cpus)))[: self.needed]))
                return True
        return False

    def _careful(self, *, cores: bool = True, zones: bool = True) -> int:
        """The pool without what an exclusive pod avoids."""
        if cores and self.avoid_cores is not None:
            return self.pool & ~_touching(self.layout.cores, self.avoid_cores | self.taken)
        if zones and self.avoid_zones is not None:
            return self.pool & ~_touching(self.layout.zones.values(), self.avoid_zones | self.taken)
        return self.pool

    def _by_strategy(self, lists: Iterable[int]) -> list[int]:
        return sorted(lists, key=lambda cpus: self.sign * cpus.bit_count())

    def _zones_by_strategy(self, counted: int, pool: int) -> list[int]:
        """The zones, by their `counted` CPUs and then by their socket's CPUs in `pool`."""
        layout, sign = self.layout, self.sign
        ranked = [
            (
                sign * (counted & cpus).bit_count(),
                sign * (pool & layout.sockets[layout.socket_of_zone[zone]]).bit_count(),
                zone,
            )
            for zone, cpus in layout.zones.items()
            if counted & cpus
        ]
        ranked.sort()
        return [layout.zones[zone] for _, _, zone in ranked]

    def _take(self, cpus: int) -> None:
        self.taken |= cpus
        self.pool &= ~cpus
        self.needed -= cpus.bit_count()
