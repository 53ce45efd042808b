"""Alibaba's cluster-trace-gpu-v2023: a packing benchmark, so all pods exist at time 0 and stay."""

from collections.abc import Iterator

from toolkit.formats.kinds.objects import Parsed
from toolkit.formats.traces.making import Maker, Size
from toolkit.formats.traces.table import Table
from toolkit.model.units import MAX_CARDS

COLUMNS = ("sn", "name", "cpu_milli", "memory_mib", "gpu", "num_gpu", "gpu_milli")


def is_alibaba(table: Table) -> bool:
    return "cpu_milli" in table or "memory_mib" in table


def lists_nodes(table: Table) -> bool:
    return "sn" in table or ("gpu" in table and "num_gpu" not in table)


def _amounts(table: Table, gpu_column: str) -> Iterator[tuple[int, int, int]]:
    memory = [mib << 20 for mib in table.integers("memory_mib", high=2**32)]
    return zip(table.integers("cpu_milli"), memory, table.integers(gpu_column, high=MAX_CARDS))


def read_nodes(table: Table, *, whole_gpus: bool) -> Iterator[Parsed]:
    maker, models = Maker(table.origin), table.texts("model", optional=True)
    for name, amounts, model in zip(table.names("sn"), _amounts(table, "gpu"), models):
        yield maker.node(name, Size(*amounts, models=(model,) if model and not whole_gpus else ()))


def read_pods(table: Table, *, whole_gpus: bool) -> Iterator[Parsed]:
    maker, names, amounts = Maker(table.origin), table.names("name"), _amounts(table, "num_gpu")
    if whole_gpus:
        yield from (maker.pod(name, Size(*amount)) for name, amount in zip(names, amounts))
        return
    shares, specs = (
        table.integers("gpu_milli", 1000, high=1000),
        table.texts("gpu_spec", optional=True),
    )
    for row, (name, (cpu, memory, gpus), share, spec) in enumerate(
        zip(names, amounts, shares, specs)
    ):
        if gpus and share < 1000 and (gpus > 1 or not share):
            raise table.error(row, "gpu_milli", "a share is from 1 to 999, and of one card only")
        models = tuple(sorted({model.strip() for model in spec.split("|")} - {""}))
        yield maker.pod(name, Size(cpu, memory, gpus, share % 1000 if gpus else 0, models))
