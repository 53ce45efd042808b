"""What each quota uses and demands, and so what it may use now."""

from collections import Counter
from collections.abc import Iterable, Mapping

from toolkit.cluster.cluster import Cluster
from toolkit.cluster.ledgers import Ledger
from toolkit.cluster.pods import PodState
from toolkit.model.reasons import Code, Reason
from toolkit.model.sharing.elastic_quota import (
    BUILT_IN,
    PREEMPTIBLE,
    ROOT,
    Claimant,
    ElasticQuota,
    QuotaArguments,
    quota_of,
    runtimes,
    tree_of,
)
from toolkit.model.units import CPU, MEMORY, format_amount, format_quantity

PLUGIN = "ElasticQuota"
_HUGE = 1_844_674_407_370_955_161
_BUILT_IN_WEIGHTS = {CPU: -600, MEMORY: _HUGE}  # the same figure, wrapped round in millicores


class Book:
    """`used` includes its descendants' pods; `asked` does not."""

    def __init__(self, spec: ElasticQuota, weights: Mapping[str, int], code: int) -> None:
        self.spec, self.weights, self.code = spec, weights, code
        self.is_built_in = spec.key in BUILT_IN
        self.most = {CPU: _HUGE, MEMORY: _HUGE} if self.is_built_in else spec.most
        self.line, self.children = [self], list[Book]()
        self.used, self.asked, self.guarded = Counter[str](), Counter[str](), Counter[str]()
        self.runtime: dict[str, int] = {}

    def request_of(self, pod: PodState) -> dict[str, int]:
        return {name: n for name, n in pod.shape.request.items() if name in self.most}


def is_preemptible(pod: PodState) -> bool:
    return pod.pod.labels.get(PREEMPTIBLE) != "false"


class QuotaBooks(Ledger):
    """It counts the pods that it has been told of."""

    def __init__(self, cluster: Cluster) -> None:
        self._cluster, self.arguments = cluster, QuotaArguments()
        self.books: dict[str, Book] = {}
        self.version = 0  # counts the changes to the quotas themselves
        self._specs: dict[str, ElasticQuota] = {}
        self._bills: dict[PodState, tuple[Book, dict[str, int], bool]] = {}
        self._is_stale = True

    def read_quotas(self, pods: Iterable[PodState]) -> None:
        given = {k: own for k, own in self._cluster.of_kind(ElasticQuota.kind).items() if k != ROOT}
        self._specs = {name: ElasticQuota(name, "", {}, {}, None) for name in BUILT_IN} | given
        books, tree = dict[str, Book](), tree_of(self._specs.values())
        for code, (name, spec) in enumerate(self._specs.items()):
            usual = self.books[name].weights if name in self.books else spec.most
            books[name] = Book(spec, spec.weights or usual or _BUILT_IN_WEIGHTS, code)
        for name, book in books.items():
            book.line = [books[above] for above in tree.line(name)]
            book.children = [books[child] for child in tree.children(name)]
        self.books, self.version, self._bills, self._is_stale = books, self.version + 1, {}, True
        for pod in pods:
            self.count(pod)

    def count(self, pod: PodState) -> None:
        book = self.books[quota_of(pod.pod, self._specs)]
        self._bills[pod] = book, book.request_of(pod), is_preemptible(pod)
        book.asked.update(self._bills[pod][1])
        self._is_stale = True
        if pod.node >= 0:
            self.book(pod)

    def discount(self, pod: PodState) -> None:
        if pod.node >= 0:
            self.release(pod)
        if bill := self._bills.pop(pod, None):
            bill[0].asked.subtract(bill[1])
            self._is_stale = True

    def book(self, pod: PodState) -> None:
        self._charge(pod, 1)

    def release(self, pod: PodState) -> None:
        self._charge(pod, -1)

    def _charge(self, pod: PodState, sign: int) -> None:
        if bill := self._bills.get(pod):
            book, amounts, may_go = bill
            for sums in (*[own.used for own in book.line], *[book.guarded] * (not may_go)):
                sums.update({name: sign * amount for name, amount in amounts.items()})
            self._is_stale |= book.is_built_in

    def node_changed(self, node: int) -> None:
        self._is_stale = True

    def of(self, pod: PodState) -> Book | None:
        return self._bills[pod][0] if pod in self._bills else None

    # The runtime.

    def settle(self) -> None:
        if self._is_stale:
            self._is_stale = False
            top = [book for book in self.books.values() if len(book.line) == 1]
            named = {
                name for book in self.books.values() if not book.is_built_in for name in book.most
            }
            self._share(top, {name: self._total(name) for name in sorted(named)})

    def _total(self, resource: str) -> int:
        taken = sum(self.books[name].used[resource] for name in BUILT_IN)
        return int(sum(self._cluster.resource(resource).allocatable.tolist())) - taken

    def _demand(self, book: Book, resource: str) -> int:
        asked = book.asked[resource] + sum(self._demand(own, resource) for own in book.children)
        least = 0 if book.spec.lends else book.spec.least.get(resource, 0)
        return min(book.most.get(resource, 0), max(asked, least))

    def _share(self, siblings: list[Book], totals: Mapping[str, int]) -> None:
        for book in siblings:
            book.runtime = {} if self.arguments.has_runtime else dict(book.most)
        for name, total in totals.items() if self.arguments.has_runtime else ():
            claimants = [
                Claimant(
                    b.spec.least.get(name, 0),
                    self._demand(b, name),
                    b.weights.get(name, 0),
                    b.spec.lends,
                )
                for b in siblings
            ]
            for book, amount in zip(
                siblings, runtimes(total, claimants, scales_min=self.arguments.scales_min)
            ):
                book.runtime[name] = amount
        for book in (book for book in siblings if book.children):
            self._share(book.children, {name: book.runtime.get(name, 0) for name in book.most})

    # The verdict.

    def refusal(self, pod: PodState) -> Reason | None:
        book = self.of(pod)
        if book is None or book.is_built_in:
            return None
        self.settle()
        request, name = book.request_of(pod), book.spec.key
        if over := _over(book.used, request, book.runtime, book.most):
            return _refusal(
                f"quotas, quotaName: {name}",
                ("runtime", "used"),
                book.runtime,
                book.used,
                request,
                over,
                name,
            )
        least = book.spec.least
        if not is_preemptible(pod) and (over := _over(book.guarded, request, least, least)):
            which, words = (
                f"non-preemptible quotas, quotaName: {name}",
                ("min", "nonPreemptibleUsed"),
            )
            return _refusal(which, words, least, book.guarded, request, over, name)
        for step, above in enumerate(book.line[1:] if self.arguments.checks_parents else (), 2):
            if over := _over(
                above.used, request, above.runtime, [r for r in request if request[r]]
            ):
                path = " ".join(own.spec.key for own in book.line[:step][::-1])
                which = f"quotas, quotaNameTopo: [{path}]"
                return _refusal(
                    which,
                    ("runtime", "used"),
                    above.runtime,
                    above.used,
                    request,
                    over,
                    above.spec.key,
                )
        return None


def _over(
    used: Counter[str], request: Mapping[str, int], bound: Mapping[str, int], names: Iterable[str]
) -> list[str]:
    return sorted(name for name in names if used[name] + request.get(name, 0) > bound.get(name, 0))


def _refusal(
    which: str,
    words: tuple[str, str],
    bound: Mapping[str, int],
    used: Counter[str],
    request: Mapping[str, int],
    over: list[str],
    quota: str,
) -> Reason:
    def listed(amounts: Mapping[str, int]) -> str:
        return (
            ",".join(f"{r}:{format_quantity(r, n)}" for r, n in sorted(amounts.items()))
            or "<empty>"
        )

    text = (
        f"Insufficient {which}, {words[0]}: {listed(bound)}, {words[1]}: {listed(+used)}, "
        f"pod's request: {listed(request)}, exceedDimensions: [{' '.join(over)}]"
    )
    may, has = (format_amount(over[0], amounts.get(over[0], 0)) for amounts in (bound, used))
    brief = f"Its quota {quota} may use {may} now, by its {words[0]}, and already uses {has}"
    return Reason(PLUGIN, Code.QUOTA, text, True, tuple(over), brief=brief)
