"""What takes running pods away, and the budgets that stand against it."""

from dataclasses import dataclass
from enum import StrEnum
from typing import ClassVar, NamedTuple

from toolkit.model.notes import counted
from toolkit.model.selectors import Selector

MAX_ROUNDS = 5  # of evictions for one pod or job, after which it waits for a finish or an event


class Portion(NamedTuple):
    """A number of pods, or a percentage of them."""

    value: int
    is_percent: bool = False

    def of(self, total: int) -> int:
        return -(-total * self.value // 100) if self.is_percent else self.value


@dataclass(frozen=True, slots=True)
class Budget:
    kind: ClassVar[str] = "PodDisruptionBudget"

    key: str
    selector: Selector | None  # None covers no pod
    min_available: Portion | None
    max_unavailable: Portion | None
    reported: int | None  # the disruptions that its status allows
    disrupted: frozenset[str] = frozenset()  # the pods that its status has counted already


@dataclass(frozen=True, slots=True)
class Drain:
    kind: ClassVar[str] = "Drain"

    key: str  # the node's name


class Cause(StrEnum):
    PREEMPTION = "preemption"
    RECLAIM = "reclaim"
    QUOTA = "quota"  # its queue has taken its room back, for nobody in particular
    DRAIN = "drain"
    TAINT = "taint"
    NODE_GONE = "node gone"


class Removal(NamedTuple):
    """Why a pod lost its node for good. It prints as a sentence."""

    cause: Cause
    by: str = ""  # the preemptor, or the taint
    priorities: tuple[int, int] = (0, 0)  # the victim's and the preemptor's
    spared: int = 0  # the suspects that could stay on its node
    candidates: int = 0  # the nodes on which the preemptor found victims
    merit: str = ""  # by which its node won among those
    breaks_budget: bool = False
    suspends: bool = False  # its whole job is suspended, and so counts no failure
    words: str = ""  # in place of the sentence for kube-scheduler's choice

    @property
    def preemptor(self) -> str | None:
        return self.by if self.cause in (Cause.PREEMPTION, Cause.RECLAIM) else None

    @property
    def verb(self) -> str:
        return {
            Cause.PREEMPTION: "preempted",
            Cause.RECLAIM: "reclaimed",
            Cause.NODE_GONE: "deleted",
        }.get(self.cause, "evicted")

    def __str__(self) -> str:
        if self.words:
            return self.words
        match self.cause:
            case Cause.DRAIN:
                return "its node was drained"
            case Cause.TAINT:
                return f"its node has the taint {self.by}"
            case Cause.NODE_GONE:
                return "its node was deleted"
        own, theirs = self.priorities
        spared = f", beside {counted(self.spared, 'pod')} that could stay" * bool(self.spared)
        node = f"Of {self.candidates:,} nodes with victims, this one {self.merit}"
        return (
            f"{self.by} has priority {theirs:,} against its {own:,}, and did not fit with it there"
            f"{spared}. {node if self.candidates > 1 else 'No other node had victims to offer'}."
            + " It breaks a disruption budget."
            * self.breaks_budget
        )
