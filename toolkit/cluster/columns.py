"""What the tables of residents can say of each pod."""

from collections.abc import Callable, Hashable
from functools import cache
from typing import NamedTuple

import numpy as np

from toolkit.cluster.pods import PodState
from toolkit.kernels.arrays import Ints
from toolkit.model.pods import Pod
from toolkit.model.settled import Settled
from toolkit.model.units import PODS, SECOND

_BEFORE_THE_RUN = -(2**60)


class Column(NamedTuple):
    name: Hashable
    read: Callable[[PodState], int]
    of_settled: Callable[[Settled], Ints] | None = None  # for all at once, if no run alters it


def start_of(pod: PodState) -> int:
    """A pod whose status gives its start is older than any that has none."""
    if pod.pod.started is None or not pod.pod.node:
        return pod.start
    return _BEFORE_THE_RUN + round(pod.pod.started * SECOND)


def _starts(settled: Settled) -> Ints:
    seconds = np.array([pod.started for pod in settled.pods], dtype=np.float64)
    starts = _BEFORE_THE_RUN + np.rint(np.nan_to_num(seconds) * SECOND).astype(np.int64)
    return np.where(np.isnan(seconds), 0, starts)


def of_spec(name: Hashable, read: Callable[[Pod], int]) -> Column:
    """For something that replicas have in common."""
    return Column(name, lambda pod: read(pod.pod), lambda settled: settled.column(read))


@cache
def request_of(resource: str) -> Column:
    return of_spec(resource, lambda pod: pod.shape.request.get(resource, int(resource == PODS)))


START = Column(("start",), start_of, _starts)
PRIORITY = of_spec(("priority",), lambda pod: pod.priority or 0)._replace(
    read=lambda pod: pod.priority
)
