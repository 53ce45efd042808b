"""A policy: the rules, the queue order and the gang scheduler, as one frozen value."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

from toolkit.engine.cluster import Cluster
from toolkit.engine.scheduler import Scheduler
from toolkit.engine.seams import Plugin
from toolkit.engine.tables import Order
from toolkit.model.settings import Settings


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

    def __repr__(self) -> str:
        scores = ", ".join(f"{rule.name} × {rule.weight}" for rule in self.rules if rule.weight)
        return f"Policy {self.name}, scoring {scores or 'nothing'}"
