"""The choice of CPUs on one node, once its zones are settled."""

from collections.abc import Mapping

from toolkit.kernels.cpusets import pick_cpus
from toolkit.model.nodes import Amounts, Bind
from toolkit.model.reasons import Reason
from toolkit.model.units import CPU
from toolkit.plugins.numa.books import Page
from toolkit.plugins.numa.demand import Demand, Terms
from toolkit.plugins.numa.reasons import NOT_ENOUGH_CPUS, NOT_WHOLE_CORES


def choose_cpus(
    page: Page, demand: Demand, terms: Terms, zones: Mapping[int, Amounts], *, packs: bool
) -> int | Reason:
    """The pod's cpuset, out of `zones` if it has any, or why there is none."""
    layout, pool, count = page.layout, page.usable(terms.strict), demand.cpu // 1000
    if layout is None or pool.bit_count() < count:
        return NOT_ENOUGH_CPUS
    parts = [(pool & page.zone_cpus[z], share.get(CPU, 0) // 1000) for z, share in zones.items()]
    cpus = 0
    for part, wanted in parts or [(pool, count)]:
        cpus |= pick_cpus(
            layout,
            part,
            min(wanted, part.bit_count()),
            whole_cores=terms.bind is Bind.FULL,
            pack=packs if page.packs is None else page.packs,
            avoid_cores=page.core_exclusive if demand.exclusive == "PCPULevel" else None,
            avoid_zones=page.zone_exclusive if demand.exclusive == "NUMANodeLevel" else None,
        )
    if zones and cpus.bit_count() != count:
        return NOT_ENOUGH_CPUS
    if terms.strict is Bind.FULL and layout.whole_cores(cpus) != cpus:
        return NOT_WHOLE_CORES
    return cpus
