"""How much of a resource was offered, in use and held, over time."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from toolkit.cluster import log
from toolkit.kernels.arrays import Floats, Ints
from toolkit.model.errors import unknown
from toolkit.model.nodes import Node
from toolkit.model.pods import Shape
from toolkit.model.units import CPU, GPU, PODS
from toolkit.results.history import Life
from toolkit.results.result import Result


def amount_of(shape: Shape, resource: str) -> float:
    """What a pod asks for, with a share of a card as a fraction of a GPU."""
    if resource == GPU and shape.gpu_share:
        return shape.gpu_share / 1000
    return 1 if resource == PODS else shape.request.get(resource, 0)


def main_resource(result: Result) -> str:
    """GPUs if any pod asks for some, else CPU, else whatever is asked for."""
    shapes = result.scenario.contents.shapes
    if any(amount_of(shape, GPU) for shape in shapes):
        return GPU
    others = (r for shape in shapes for r, n in shape.request.items() if n and r.endswith("/gpu"))
    if other := next(others, None):
        return other
    asked = (name for shape in shapes for name, amount in shape.request.items() if amount)
    return (
        CPU if not shapes or any(shape.request.get(CPU) for shape in shapes) else next(asked, PODS)
    )


def check_resource(result: Result, resource: str | None) -> str:
    if resource is None:
        return main_resource(result)
    if resource not in (known := resources_of(result)):
        raise unknown("resource", resource, known)
    return resource


def resources_of(result: Result) -> list[str]:
    shapes = result.scenario.contents.shapes
    asked = [name for shape in shapes for name, amount in shape.request.items() if amount]
    return list(dict.fromkeys([main_resource(result), CPU, *asked, PODS]))


class Steps(NamedTuple):
    """Each value holds from its time to the next."""

    times: Ints
    offered: Floats
    running: Floats
    held: Floats
    unknown: Floats
    pending: Floats

    def area(self, values: Floats, since: int, until: int) -> float:
        """Amount × microseconds."""
        edges = np.append(self.times, until).clip(since, until)
        return float(values @ np.diff(edges))


def usage(result: Result, resource: str, lives: Iterable[Life] | None = None) -> Steps:
    """By all pods, or by some `lives`."""
    offered, running, held, unknown, alive = range(5)
    changes = [part for time, by in _offers(result, resource) for part in (time, offered, by)]
    for life in result.history.lives if lives is None else lives:
        if life.pod.ended or not (amount := amount_of(life.pod.shape, resource)):
            continue
        spans = [(life.created, life.end, alive)]
        for since, until in life.holds:
            spans.append((since, until, unknown if life.doubt else held))
        for _, _, start, end in life.runs:
            if start is not None:
                spans.append((start, end, unknown if life.doubt else running))
        for since, until, row in spans:
            changes += since, row, amount
            if until is not None:
                changes += until, row, -amount
    moments, rows, amounts = (np.array(changes[part::3]) for part in range(3))
    times, columns = np.unique(moments, return_inverse=True)
    table = np.zeros((5, len(times)))
    np.add.at(table, (rows, columns), amounts)
    table = table.cumsum(axis=1).round(6)
    pending = table[alive] - table[running] - table[held] - table[unknown]
    return Steps(times, table[offered], table[running], table[held], table[unknown], pending)


def _offers(result: Result, resource: str) -> list[tuple[int, float]]:
    contents = result.scenario.contents
    sizes = {n.key: n.allocatable.get(resource, 0) for n in contents.unsettled if type(n) is Node}
    offers = [(0, float(sum(sizes.values())))]
    for time, event, key, _, value in result.log[: result.end] if contents.events else ():
        if event in (log.APPLIED, log.REMOVED) and value.kind == Node.kind:
            size = value.allocatable.get(resource, 0) if event == log.APPLIED else 0
            offers.append((time, size - sizes.get(key, 0)))
            sizes[key] = size
    return offers
