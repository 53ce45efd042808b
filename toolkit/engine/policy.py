"""A policy: the rules, the queue order and the gang scheduler, as one frozen value."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import NamedTuple

from toolkit.engine.cluster import Cluster
from toolkit.engine.scheduler import Scheduler
from toolkit.engine.seams import Plugin
from toolkit.engine.tables import Order
from toolkit.formats.arguments import whole_number
from toolkit.model.errors import unknown
from toolkit.model.settings import Settings

MAX_WEIGHT = 10**6


class Rule(NamedTuple):
    name: str
    plugin: Callable[[Cluster], Plugin]
    weight: int = 0  # 0 leaves its score out
    filters: bool = True


@dataclass(frozen=True, repr=False)
class Policy:
    """How a scheduler decides. Get one from `toolkit.policy`.

    >>> import toolkit
    >>> toolkit.policy("volcano").name
    'volcano'
    """

    name: str
    rules: tuple[Rule, ...]
    scheduler: type[Scheduler]
    order: Order | None = None  # None leaves it to the scheduler
    settings: Settings = Settings()
    notes: tuple[str, ...] = ()

    def with_weights(self, **weights: int) -> "Policy":
        """With other weights for some scores, by name. 0 switches a score off.

        >>> import toolkit
        >>> toolkit.policy("kube").with_weights(NodeResourcesFit=5, TaintToleration=0).name
        'kube'
        """
        names = [rule.name for rule in self.rules]
        for name, weight in weights.items():
            if name not in names:
                raise unknown("score", name, names)
            whole_number(weight, name, 0, MAX_WEIGHT)
        rules = (
            rule._replace(weight=int(weights.get(rule.name, rule.weight))) for rule in self.rules
        )
        return replace(self, rules=tuple(rules))

    def __repr__(self) -> str:
        scores = ", ".join(f"{rule.name} × {rule.weight}" for rule in self.rules if rule.weight)
        return f"Policy {self.name}, scoring {scores or 'nothing'}"
