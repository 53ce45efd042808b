"""Confidence intervals over a sweep's seeds."""

from typing import TYPE_CHECKING

import numpy as np

from toolkit.analysis.studies.metrics import with_unit
from toolkit.kernels.arrays import Floats
from toolkit.model.errors import InputError, unknown
from toolkit.model.units import GPU

if TYPE_CHECKING:
    import pandas as pd


def intervals(
    table: "pd.DataFrame", metric: str, *, baseline: str | None = None, confidence: float = 0.95
) -> "pd.DataFrame":
    """The mean of `metric` for each setting and policy of a sweep, with a bootstrap interval.

    With a `baseline` policy it is the mean *difference* from that policy, seed by seed. Pairing
    takes out the luck of the workload, so those intervals are much narrower. Where a run has
    `failed`, or lacks the figure, there is no mean.

    >>> import toolkit
    >>> table = toolkit.sweep(toolkit.synthetic_trace, ["fifo", "easy"], range(8), jobs=[60])
    >>> row = intervals(table, "wait_mean", baseline="fifo").iloc[-1]
    >>> row.policy, bool(row.low < row["mean"] < row.high < 0)
    ('easy', True)
    """
    import pandas as pd

    columns = list(map(str, getattr(table, "columns", ())))
    for name in ("policy", "seed", metric):
        if name not in columns:
            raise unknown("column", name, columns)
    if not 0 < confidence < 1:
        raise InputError(f"confidence: expected a number between 0 and 1, found {confidence!r}")
    settings = columns[: columns.index("policy")]
    values = table[[*settings, "policy", "seed"]].assign(value=table[metric].astype(float))
    if baseline is not None:
        if baseline not in set(table["policy"]):
            raise unknown("baseline", baseline, table["policy"].unique())
        base = values[values["policy"] == baseline].drop(columns="policy")
        values = values.merge(base, on=[*settings, "seed"], suffixes=("", "_base"))
        values["value"] -= values["value_base"]
    rows = [
        (*key, *_interval(group["value"].to_numpy(), confidence), int(group["value"].isna().sum()))
        for key, group in values.groupby([*settings, "policy"], sort=False, dropna=False)
    ]
    found = pd.DataFrame(
        rows, columns=[*settings, "policy", "mean", "low", "high", "seeds", "failed"]
    )
    found.attrs["metric"] = metric if baseline is None else f"{metric}, less that of {baseline}"
    resources = table["resource"].dropna() if "resource" in columns else ()
    found.attrs["axis"] = with_unit(metric, next(iter(resources), GPU)) + found.attrs[
        "metric"
    ].removeprefix(metric)
    return found


def _interval(values: Floats, confidence: float) -> tuple[float, float, float, int]:
    from scipy import stats

    if np.isnan(values).any():  # the runs that fail are seldom a fair sample
        return np.nan, np.nan, np.nan, int((~np.isnan(values)).sum())
    if len(values) < 2:
        return float(values[0]) if len(values) else np.nan, np.nan, np.nan, len(values)
    options = {
        "confidence_level": confidence,
        "method": "percentile",
        "rng": np.random.default_rng(0),
    }
    low, high = stats.bootstrap((values,), np.mean, **options).confidence_interval
    return float(values.mean()), float(low), float(high), len(values)
