"""The queue as a table of columns, which is what a queue order is a function of."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from toolkit.cluster.pods import Entry, PodState
from toolkit.kernels.arrays import Column, Floats, Ints
from toolkit.model.errors import InputError
from toolkit.model.units import SECOND
from toolkit.schedulers.custom.faults import FunctionError


class QueueTable:
    """P entries of the queue: pods, or whole gangs where the scheduler takes them whole."""

    def __init__(self, entries: Sequence[Entry]) -> None:
        self._entries = entries
        self._pods = [entry.pods for entry in entries]

    def __len__(self) -> int:
        return len(self._entries)

    def _ints(self, read: Callable[[PodState], int]) -> Ints:
        return np.array([read(pods[0]) for pods in self._pods], dtype=np.int64)

    @property
    def priority(self) -> Ints:
        return np.array([entry.priority for entry in self._entries], dtype=np.int64)

    @property
    def created(self) -> Ints:
        """A rank by age: the lowest is the oldest."""
        return self._ints(lambda pod: pod.age)

    @property
    def failures(self) -> Ints:
        return np.array([entry.failures for entry in self._entries], dtype=np.int64)

    @property
    def min_member(self) -> Ints:
        return self._ints(lambda p: p.gang.spec.min_member if p.gang and p.gang.spec else 1)

    @property
    def gang(self) -> Column:
        """The gang's key, or the pod's where it has none."""
        return np.array([(pods[0].gang or pods[0]).key for pods in self._pods])

    @property
    def duration(self) -> Floats:
        """Seconds that it asked for, or else will run; infinity for a pod that never ends."""
        return np.array([max(map(expected_time, pods)) / SECOND for pods in self._pods])

    @property
    def tenant(self) -> Column:
        return np.array([pods[0].pod.tenant for pods in self._pods])

    def request(self, resource: str) -> Floats:
        """What its pods ask for together: CPU in millicores, the rest in base units."""
        sums = [sum(pod.shape.request.get(resource, 0) for pod in pods) for pods in self._pods]
        return np.array(sums, dtype=np.float64)


Order = Callable[[QueueTable], ArrayLike | Sequence[ArrayLike]]


def expected_time(pod: PodState) -> float:
    """For how much longer it is expected to run, from its next or current start."""
    known = pod.pod.duration if pod.pod.estimate is None else pod.pod.estimate
    if known is None:
        return float("inf")
    return max(known - pod.worked, 0) / pod.rate if pod.worked or pod.rate != 1 else known


def name_of(function: object) -> str:
    return str(getattr(function, "__name__", None) or type(function).__name__)


def keys_from(order: Order, entries: Sequence[Entry]) -> list[tuple[Any, ...]]:
    """A user's sort key for each entry. The stamp settles ties."""
    try:
        keys = order(QueueTable(entries))
        columns = [np.asarray(key) for key in (keys if isinstance(keys, tuple | list) else [keys])]
    except Exception as error:
        raise FunctionError(f"the order {name_of(order)}", error) from error
    for column in columns:
        if column.shape != (len(entries),) or column.dtype.kind not in "biufU":
            raise InputError(
                f"the order {name_of(order)} must return keys of shape ({len(entries)},), one "
                f"number for each entry; it returned {column.dtype} of shape {column.shape}"
            )
        if column.dtype.kind == "f" and np.isnan(column).any():
            raise InputError(f"the order {name_of(order)} returned NaN, which has no order")
    return list(zip(*[column.tolist() for column in columns], [e.stamp for e in entries]))
