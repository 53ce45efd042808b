"""What `proportion` and `capacity` have in common: ceilings, and the test at enqueue."""

from collections.abc import Iterable, Mapping
from math import inf

from toolkit.model.reasons import Code, Reason
from toolkit.model.units import CPU, MEMORY, PODS, format_amount
from toolkit.schedulers.volcano.jobs import Job, QueueBook, scale_of, scaled
from toolkit.schedulers.volcano.parts import Objection, Part


def in_listed_order(resources: Iterable[str]) -> list[str]:
    return sorted(resources, key=lambda name: (name != CPU, name != MEMORY, name))


def in_words(resource: str, amount: float) -> str:
    return format_amount(resource, amount / scale_of(resource))


def guarantee_of(queue: QueueBook) -> dict[str, int]:
    return scaled(queue.spec.guarantee) if queue.spec else {}


def set_ceilings(queues: list[QueueBook], whole: Mapping[str, float]) -> None:
    """Each may have what the others are not guaranteed of the `whole`, up to its capability."""
    guarantees = [guarantee_of(queue) for queue in queues]
    spare = {r: max(n - sum([own.get(r, 0) for own in guarantees]), 0) for r, n in whole.items()}
    for queue, own in zip(queues, guarantees):
        most = scaled(queue.spec.capability) if queue.spec else {}
        queue.ceiling = {r: min(most.get(r, inf), n + own.get(r, 0)) for r, n in spare.items()}


def first_over(
    held: Mapping[str, int], more: Mapping[str, int], bounds: Mapping[str, float]
) -> str:
    """The first resource but pods of which so much `more` is too much, if there is one."""
    for name, amount in more.items():
        if held[name] + amount > bounds.get(name, 0) and name != PODS:
            return name
    return ""


class Sharing(Part):
    def line_of(self, queue: QueueBook) -> list[QueueBook]:
        """The queue, and those above it whose ceilings hold too."""
        return [queue]

    def members_of(self, queue: QueueBook) -> list[QueueBook]:
        """Those whose jobs count towards it."""
        return [queue]

    def closed(self, queue: QueueBook) -> Reason:
        state = queue.spec.state if queue.spec else "missing"
        return Reason(self.name, Code.QUOTA, f"Its queue {queue.name} is {state}")

    def objection(self, job: Job) -> Objection | None:
        if not job.queue.is_open:
            return Objection("", self.closed(job.queue))
        wanted = job.min_resources
        for queue in self.line_of(job.queue):
            members, ceiling = self.members_of(queue), queue.ceiling or {}
            claimed = {name: sum([own.claimed[name] for own in members]) for name in wanted}
            left = {r: ceiling.get(r, 0) - sum([own.taken[r] for own in members]) for r in wanted}
            if short := in_listed_order(r for r, n in wanted.items() if n + claimed[r] > left[r]):
                first, is_for_claims = short[0], all(wanted[name] <= left[name] for name in short)
                is_all = ceiling.get(first, 0) >= self.books.total.get(first, 0)
                words = (
                    f"Volcano has not admitted it: it needs {in_words(first, wanted[first])}, and "
                    f"its queue {queue.name} has {in_words(first, max(left[first], 0))} left of "
                    f"{in_words(first, ceiling.get(first, 0))}"
                    + f", of which other jobs claim {in_words(first, claimed[first])}"
                    * bool(claimed[first])
                )
                code = Code.ROOM if is_all and not is_for_claims else Code.QUOTA
                listed = ", ".join(f"insufficient {name}" for name in short)
                reason = Reason(self.name, code, words, is_for_claims, tuple(short))
                return Objection(f"queue resource quota insufficient: {listed}", reason)
        return None
