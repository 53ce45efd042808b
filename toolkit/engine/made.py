"""What a controller remembers of the pods of one template."""

from dataclasses import dataclass, field

from toolkit.cluster.pods import FINISHED, RUNNING, PodState
from toolkit.workloads.workload import Tally


@dataclass
class Losses:
    """Over all attempts."""

    ages: list[int] = field(default_factory=list)
    late: int = 0


class MadePods:
    """Those of one attempt."""

    def __init__(self, attempt: int, losses: Losses, numbers: range) -> None:
        self.attempt, self.losses, self.numbers = attempt, losses, numbers
        self.pods: dict[int, PodState] = {}
        self.nodes: dict[int, int] = {}  # of those that have started
        self.lost: set[int] = set()  # deleted by someone else, and so owed again
        self.put_off: set[int] = set()  # owed, and refused or not yet due
        self.succeeded: set[int] = set()
        self.running = self.last_success = 0

    def tally(self) -> Tally:
        return Tally(
            len(self.pods), len(self.nodes), self.running, self.succeeded, self.last_success
        )

    def awaits(self, number: int) -> bool:
        """Whether a pod with a lower number is yet to run."""
        earlier = (self.pods.get(other) for other in range(number - 1, self.numbers.start - 1, -1))
        return any(pod is None or pod.state not in (RUNNING, FINISHED) for pod in earlier)

    def surplus(self, wanted: range) -> list[int]:
        return _without(self.numbers, wanted)

    def owed(self, wanted: range) -> list[int]:
        again = [number for number in self.lost | self.put_off if number in wanted]
        return sorted({*again, *_without(wanted, self.numbers)})


def _without(numbers: range, others: range) -> list[int]:
    if not (numbers and others):
        return [*numbers]
    below = range(numbers.start, min(numbers.stop, others.start))
    return [*below, *range(max(numbers.start, others.stop, others.start), numbers.stop)]
