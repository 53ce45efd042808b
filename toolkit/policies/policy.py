"""A policy: the rules, the queue order and the gang scheduler, as one frozen value."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

from toolkit.formats.arguments import whole_number
from toolkit.framework.post_filters import PostFilter
from toolkit.framework.profile import Profile, Rule
from toolkit.model.doubts import Doubt
from toolkit.model.errors import InputError, unknown
from toolkit.model.pods import Pod
from toolkit.model.programs import SCHEDULER_PLUGINS, Program
from toolkit.model.settings import SchedulerConfig, VolcanoConfig
from toolkit.schedulers.custom.functions import FunctionRule, NodeFunction
from toolkit.schedulers.custom.instant import Instant
from toolkit.schedulers.custom.scheduler import FunctionScheduler
from toolkit.schedulers.custom.timing import Speed
from toolkit.schedulers.moves import Moves
from toolkit.schedulers.ordering import Order, name_of
from toolkit.schedulers.scheduler import Scheduler

MAX_WEIGHT = 10**6
Configs = tuple[SchedulerConfig | VolcanoConfig, ...]


@dataclass(frozen=True, repr=False, kw_only=True)
class Policy(Profile):
    """How a scheduler decides. Get one from `toolkit.policy`.

    >>> import toolkit
    >>> toolkit.policy("volcano").name
    'volcano'
    """

    name: str
    scheduler: Callable[[Moves, Order | None], Scheduler]
    program: Program
    post_filters: tuple[PostFilter, ...] = ()
    preemption: bool = True  # False outranks the scheduler's own choice, and a configuration's
    order: Order | None = None  # None leaves it to the scheduler
    speed: Speed | None = None
    weights: tuple[tuple[str, int], ...] = ()  # the user's, which outrank a configuration's
    notes: tuple[str, ...] = ()
    doubts: tuple[Doubt, ...] = ()  # from its configuration
    assume: bool = False  # no doubt is an obstacle
    follows_names: bool = False  # it is `auto`, and has yet to meet a scenario
    # Once it has met one: that scenario's configurations and, if it was `auto`, the schedulers that
    # run beside this one and all that it knows, both by `schedulerName`.
    configs: Configs | None = field(default=None, hash=False)
    peers: Mapping[str, "Policy"] = field(default_factory=dict, hash=False)
    known_schedulers: frozenset[str] | None = None

    def named(self, name: str) -> "Policy":
        """Under the name that tables and pictures show.

        >>> import toolkit
        >>> toolkit.policy("kube").named("stock").name
        'stock'
        """
        return replace(self, name=str(name))

    def with_filter(self, function: NodeFunction, *, cached: bool = False) -> "Policy":
        """With one more filter: `function(pod, nodes)` gives a boolean for each node.

        `cached` declares that its answer for a node depends on that node alone.

        >>> import toolkit
        >>> def not_first(pod, nodes):
        ...     return nodes.name != "gpu-0"
        >>> mine = toolkit.policy("kube").with_filter(not_first, cached=True)
        >>> toolkit.explain(toolkit.example("two-jobs"), "a-0", mine).best
        'gpu-1'
        """
        plugin = partial(FunctionRule, function=function, scores=False, cached=cached)
        return self._with(function, rules=(*self.rules, Rule(self._free_name(function), plugin)))

    def with_score(
        self, function: NodeFunction, *, weight: int = 1, cached: bool = False
    ) -> "Policy":
        """With one more score: `function(pod, nodes)` scores each feasible node from 0 to 100.

        >>> import toolkit
        >>> def last(pod, nodes):
        ...     return 100 * (nodes.name == "gpu-2")
        >>> mine = toolkit.policy().with_score(last)
        >>> toolkit.explain(toolkit.example("two-jobs"), "a-0", mine).best
        'gpu-2'
        """
        plugin = partial(FunctionRule, function=function, scores=True, cached=cached)
        rule = Rule(
            self._free_name(function), plugin, whole_number(weight, "weight", 0, MAX_WEIGHT)
        )
        return self._with(function, rules=(*self.rules, rule))

    def with_order(self, function: Order) -> "Policy":
        """With another queue order: `function(queue)` gives sort keys, and the lowest goes first.

        >>> import toolkit
        >>> youngest = toolkit.policy().with_order(lambda queue: -queue.created)
        >>> toolkit.simulate(toolkit.example("two-jobs"), youngest).gangs["running"].tolist()
        [0, 4]
        """
        return self._with(function, order=function)

    def with_scheduler(self, function: Callable[[Instant], object]) -> "Policy":
        """With another gang scheduler: `function(instant)` starts the jobs that it chooses.

        >>> import toolkit
        >>> def greedy(instant):
        ...     for job in instant.jobs:
        ...         instant.start(job)
        >>> mine = toolkit.policy("kube").with_scheduler(greedy)
        >>> toolkit.simulate(toolkit.example("two-jobs"), mine).gangs["running"].tolist()
        [4, 0]
        """
        scheduler = partial(FunctionScheduler, decide=function)
        program = Program(self.program.name, SCHEDULER_PLUGINS)
        return self._with(
            function, scheduler=scheduler, program=program, post_filters=(), follows_names=False
        )

    def with_speed(self, function: Speed) -> "Policy":
        """With a job's rate by its placement: `function(job, nodes)` gives 1 for full speed.

        >>> import toolkit
        >>> scenario = toolkit.load(toolkit.build.nodes(1), toolkit.build.pods("p", duration=60))
        >>> toolkit.simulate(scenario, toolkit.policy().with_speed(lambda job, nodes: 0.5)).time
        120.0
        """
        return self._with(function, speed=function)

    def _with(self, function: object, /, **changes: Any) -> "Policy":
        if not callable(function):
            raise InputError(f"expected a function, found {function!r:.70}")
        return replace(self, name=f"{self.name} + {name_of(function)}", configs=None, **changes)

    def _free_name(self, function: object) -> str:
        name, taken = name_of(function), {rule.name for rule in self.rules}
        numbered = (f"{name} {number}" for number in range(2, len(taken) + 3))
        return next(option for option in (name, *numbered) if option not in taken)

    def with_weights(self, **weights: int) -> "Policy":
        """With other weights for some scores, by name. 0 switches a score off.

        They hold even where the scenario's configuration gives others.

        >>> import toolkit
        >>> toolkit.policy("kube").with_weights(NodeResourcesFit=5, TaintToleration=0).name
        'kube with NodeResourcesFit=5, TaintToleration=0'
        """
        names = [rule.name for rule in self.rules]
        for name, weight in weights.items():
            if name not in names:
                raise unknown("score", name, names)
            whole_number(weight, name, 0, MAX_WEIGHT)
        rules = (
            rule._replace(weight=int(weights.get(rule.name, rule.weight))) for rule in self.rules
        )
        own = dict(self.weights) | {name: int(weight) for name, weight in weights.items()}
        name = f"{self.name} with {', '.join(f'{key}={n}' for key, n in weights.items())}"
        return replace(
            self,
            name=name if weights else self.name,
            rules=tuple(rules),
            weights=tuple(own.items()),
            configs=None,
        )

    @property
    def everyone(self) -> list["Policy"]:
        """For the rest of the package: itself, and the other profiles and schedulers of its run."""
        return [self, *self.profiles.values()]

    def post_filters_for(self, pod: Pod) -> list[PostFilter]:
        """For the rest of the package."""
        return [p for p in self.of(pod).post_filters if self.preemption or not p.preempts]

    def without_filters(self, names: Collection[str]) -> "Policy":
        """For the rest of the package."""
        rules = (
            rule._replace(filters=False) if rule.name in names else rule for rule in self.rules
        )
        profiles = {name: own.without_filters(names) for name, own in self.profiles.items()}
        return replace(self, rules=tuple(rules), profiles=profiles)

    def __repr__(self) -> str:
        scores = ", ".join(f"{rule.name} × {rule.weight}" for rule in self.rules if rule.weight)
        return f"Policy {self.name}, scoring {scores or 'nothing'}"
