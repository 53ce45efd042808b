"""Many runs, over parameters, policies and seeds, as one tidy table."""

import hashlib
import inspect
import math
import pickle
import warnings
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping
from concurrent.futures import FIRST_COMPLETED, CancelledError, Executor, Future, wait
from dataclasses import replace
from itertools import product
from typing import TYPE_CHECKING, Any

from toolkit.analysis.studies.metrics import metrics
from toolkit.formats.arguments import whole_number
from toolkit.model.errors import InputError
from toolkit.policies import catalogue
from toolkit.policies.policy import Policy
from toolkit.progress import Progress
from toolkit.results.result import Result
from toolkit.run import simulate
from toolkit.scenario import Scenario
from toolkit.schedulers.ordering import name_of

if TYPE_CHECKING:
    import pandas as pd

Row = dict[str, Any]
Task = tuple[int, int | None, str]  # a position among the settings, a seed, and a policy's name
MAX_RUNS = 1_000_000
SMALL_PLAN = 50_000  # bytes; a larger one is sent to a worker only when that worker asks


class _Plan:
    """All that a worker needs, sent once."""

    def __init__(
        self,
        make: Scenario | Callable[..., Scenario],
        settings: list[Row],
        policies: dict[str, Policy],
        measure: Callable[[Result], Mapping[str, Any]],
    ) -> None:
        self.make, self.settings, self.policies, self.measure = make, settings, policies, measure
        self.takes_seed = callable(make) and "seed" in inspect.signature(make).parameters
        self._last: tuple[object, Any] = None, None  # the policies of one seed share a scenario

    def run(self, task: Task) -> Row:
        setting, seed, policy = task
        try:
            key, (made_for, scenario) = (setting, (seed or 0) * self.takes_seed), self._last
            if made_for != key:
                arguments = self.settings[setting] | (
                    {"seed": seed or 0} if self.takes_seed else {}
                )
                scenario = self.make(**arguments) if callable(self.make) else self.make
                self._last = key, scenario
            result = simulate(scenario, self.policies[policy], seed=seed)
            return {**self.measure(result), "error": result.cut_short or None}
        except Exception as error:
            return _failed(error)


def _failed(error: BaseException) -> Row:
    return {"error": f"{type(error).__name__}: {error}"}


def sweep(
    make: Scenario | Callable[..., Scenario],
    /,
    policies: Iterable[str | Policy] = (catalogue.DEFAULT,),
    seeds: Iterable[int] | None = None,
    *,
    executor: Executor | None = None,
    measure: Callable[[Result], Mapping[str, Any]] = metrics,
    assume: bool = False,
    **parameters: Iterable[Any],
) -> "pd.DataFrame":
    """A row for each setting of the `parameters`, each seed and each policy.

    `make` turns the parameters, and `seed` if it takes one, into a scenario. The seed also breaks
    ties between nodes; without `seeds`, the first node wins, as in `compare`. A run that fails
    has its `error` in its row. After Ctrl-C the table holds the runs that had finished.

    >>> import toolkit
    >>> table = sweep(toolkit.synthetic_trace, ["fifo", "easy"], range(2), jobs=[30], load=[0.5, 2])
    >>> len(table), table.columns[:5].tolist()
    (8, ['jobs', 'load', 'policy', 'seed', 'started'])
    """
    import pandas as pd

    listed = {name: _listed(values, name) for name, values in parameters.items()}
    chosen = [
        p if isinstance(p, Policy) else catalogue.policy(p) for p in _listed(policies, "policies")
    ]
    chosen = [replace(policy, assume=True) for policy in chosen] if assume else chosen
    given = [None] if seeds is None else _listed(seeds, "seeds")
    numbers = [seed if seeds is None else whole_number(seed, "seeds") for seed in given]
    _check(make, listed, chosen, len(numbers))
    settings = [dict(zip(listed, values)) for values in product(*listed.values())]
    plan = _Plan(make, settings, {policy.name: policy for policy in chosen}, measure)
    tasks = list(product(range(len(settings)), numbers, plan.policies))
    done: dict[Task, Row] = {}
    try:
        with Progress("sweep", len(tasks)) as progress:
            for task, row in (
                _in_parallel(plan, tasks, executor)
                if executor
                else ((t, plan.run(t)) for t in tasks)
            ):
                done[task] = row
                progress.update(len(done), "runs")
    except KeyboardInterrupt:
        warnings.warn(
            f"the sweep was interrupted after {len(done)} of {len(tasks)} runs", stacklevel=2
        )
    heads = (
        (settings[t[0]] | {"policy": t[2], "seed": t[1] or 0}, done[t]) for t in tasks if t in done
    )
    table = pd.DataFrame([head | row | head for head, row in heads])
    measured = [name for name in table.columns if name not in (*listed, "policy", "seed", "error")]
    return table.reindex(columns=[*listed, "policy", "seed", *measured, "error"])


def _listed(values: Any, name: str) -> list[Any]:
    if isinstance(values, str | Policy):
        return [values]
    if not isinstance(values, Iterable) or not (
        listed := [v for v, _ in zip(values, range(MAX_RUNS + 1))]
    ):
        raise InputError(f"{name}: expected a list or a range of values, found {values!r:.70}")
    return listed


def _check(make: Any, parameters: dict[str, list[Any]], policies: list[Policy], seeds: int) -> None:
    if len({policy.name for policy in policies}) < len(policies):
        raise InputError("policies: two have the same name; tell them apart with `named`")
    if parameters.keys() & {"seed", "policy"}:
        raise InputError("give `seeds` and `policies`, in the plural")
    if math.prod([seeds, len(policies), *map(len, parameters.values())]) > MAX_RUNS:
        raise InputError(f"the sweep has more than the limit of {MAX_RUNS:,} runs")
    if not isinstance(make, Scenario) or parameters:
        try:
            signature = inspect.signature(make)
            signature.bind(**parameters, **({"seed": 0} if "seed" in signature.parameters else {}))
        except TypeError as error:
            raise InputError(f"the parameters do not suit {name_of(make)}: {error}") from None


_on_worker: dict[bytes, _Plan] = {}


def _run_remotely(digest: bytes, packed: bytes | None, task: Task) -> Row | None:
    """None asks for the plan."""
    plan = _on_worker.get(digest)
    if plan is None and packed is not None:
        _on_worker.clear()
        plan = _on_worker[digest] = pickle.loads(packed)
    return plan.run(task) if plan else None


def _in_parallel(plan: _Plan, tasks: list[Task], executor: Executor) -> Iterator[tuple[Task, Row]]:
    import cloudpickle  # it also carries functions that were defined in a notebook

    packed = cloudpickle.dumps(plan)
    digest, small = hashlib.sha256(packed).digest(), len(packed) <= SMALL_PLAN
    waiting = deque((task, small) for task in tasks)
    running: dict[Future[Row | None], Task] = {}
    window = 1000 if small else 2  # it widens as workers turn out to have the plan
    try:
        while waiting or running:
            while waiting and len(running) < window:
                task, with_plan = waiting.popleft()
                try:
                    running[
                        executor.submit(_run_remotely, digest, packed if with_plan else None, task)
                    ] = task
                except RuntimeError as error:  # the executor is broken, or shut down
                    yield task, _failed(error)
            for future in wait(running, return_when=FIRST_COMPLETED).done:
                task = running.pop(future)
                row = _failed(fault) if (fault := _error_of(future)) else future.result()
                if row is None:
                    waiting.appendleft((task, True))
                else:
                    window += 1
                    yield task, row
    finally:
        for future in running:
            future.cancel()


def _error_of(future: "Future[Any]") -> BaseException | None:
    return CancelledError("the run was cancelled") if future.cancelled() else future.exception()
