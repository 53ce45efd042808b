"""Names for the kinds of array that kernels take and give."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Ints: TypeAlias = NDArray[np.int64]
Bools: TypeAlias = NDArray[np.bool_]
Floats: TypeAlias = NDArray[np.float64]
Column: TypeAlias = NDArray[Any]


# On a few thousand numbers, these take a third of the time of `min` and `max`.


def lowest(values: Ints) -> int:
    return values.item(values.argmin())


def highest(values: Ints) -> int:
    return values.item(values.argmax())
