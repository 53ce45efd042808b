"""`overcommit`: admitted jobs and running pods may ask for only so much more than there is."""

from toolkit.model.reasons import Code, Reason
from toolkit.plugins.volcano import Lag
from toolkit.schedulers.volcano.jobs import Job, scale_of
from toolkit.schedulers.volcano.parts import Objection, Part
from toolkit.schedulers.volcano.plugins.sharing import in_listed_order, in_words

USUAL_FACTOR = 1.2


class Overcommit(Part):
    name = "overcommit"

    def open(self) -> None:
        self._used: dict[str, float] = {}  # by the pods on all nodes

    def _idle(self, name: str) -> float:
        if name not in self._used:
            resource, lag = self.cluster.resource(name), self.cluster.ledger(Lag).of[name]
            taken = (resource.allocatable - resource.free + lag) * self.cluster.nodes.present
            self._used[name] = float(taken.sum(dtype=float)) * scale_of(name)
        factor = self.settings.arguments.get("overcommit-factor", USUAL_FACTOR)
        return float(
            self.books.total.get(name, 0) * (factor if factor >= 1 else USUAL_FACTOR)
            - self._used[name]
        )

    def objection(self, job: Job) -> Objection | None:
        wanted, queues = job.min_resources, self.books.present
        claimed = {name: sum([queue.claimed[name] for queue in queues]) for name in wanted}
        if not (short := [r for r, n in wanted.items() if n + claimed[r] > self._idle(r)]):
            return None
        first, *_ = short = in_listed_order(short)
        is_for_claims = all(wanted[name] <= self._idle(name) for name in short)
        words = (
            f"Volcano has not admitted it: it needs {in_words(first, wanted[first])}, and beside "
            f"what runs there is room to admit {in_words(first, max(self._idle(first), 0))}"
            + f", of which other jobs claim {in_words(first, claimed[first])}"
            * bool(claimed[first])
        )
        code = Code.QUOTA if is_for_claims else Code.ROOM
        message = f"resource in cluster is overused: {', '.join(f'overused {r}' for r in short)}"
        return Objection(message, Reason(self.name, code, words, is_for_claims, tuple(short)))
