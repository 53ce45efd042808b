"""The pods that one template gives, and how they differ from it and from each other."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from toolkit.model.gangs import PLUGINS_LABEL, VOLCANO_ANNOTATION, Membership
from toolkit.model.pods import Pod
from toolkit.model.programs import VOLCANO
from toolkit.model.selectors import PodAffinity, PodTerm, Selector

# A label of a template may have a blank for its value, which each pod fills in.
NAME, NUMBER = "$name", "$number"
_BLANKS = frozenset({NAME, NUMBER})
# By what a dumped pod is known for one of some replicas, besides by a label's key.
BY_NAME, BY_OWNER, BY_NODE, ANY = "$name", "$owner", "$node", "$any"


class Counted(NamedTuple):
    """A value that follows from a pod's number."""

    prefix: str = ""
    offset: int = 0
    per: int = 1

    def of(self, number: int) -> str:
        return f"{self.prefix}{(number + self.offset) // self.per}"


class Replicas(NamedTuple):
    """Their keys are the template's with each number, or that key alone if `single`."""

    template: Pod
    numbers: range
    single: bool = False
    known_by: tuple[str, str] = (BY_NAME, "")
    blanks: Mapping[str, str | Counted] = {}
    leader: Pod | None = None  # the template of number 0, if that has its own
    beside: Selector = ()  # the nodes that all but number 0 are held to
    node: str = ""  # the one node that they may have
    in_order: bool = False  # each is made once all before it run
    attempt: int = 0  # when it changes, all are made anew
    done: int | None = None  # a Job's: how many of its dumped pods' successes are counted already

    @classmethod
    def one(cls, template: Pod) -> "Replicas":
        return cls(template, range(1), single=True)

    @property
    def name(self) -> tuple[str, bool]:
        return self.template.key, self.single

    def first(self, count: int) -> "Replicas":
        return self if count >= len(self.numbers) else self._replace(numbers=self.numbers[:count])

    def renamed(self, key: str) -> "Replicas":
        return self._replace(template=self.template.renamed(key))

    def filled(self, blanks: Mapping[str, str | Counted]) -> "Replicas":
        return self._replace(blanks={**self.blanks, **blanks})

    def joining(self, gang: str, api: str) -> "Replicas":
        membership = Membership(gang, VOLCANO_ANNOTATION if api == VOLCANO else PLUGINS_LABEL)
        return self._replace(template=self.template._replace(membership=membership))

    def key_of(self, number: int) -> str:
        return self.template.key if self.single else f"{self.template.key}-{number}"

    def are(self, keys: Sequence[str]) -> bool:
        """Whether running pods with those keys are just these. False promises nothing."""
        way = self.known_by[0]
        return len(keys) == len(self.numbers) and (
            way == ANY or (way == BY_NAME and set(keys) == set(map(self.key_of, self.numbers)))
        )

    def pod(self, number: int, key: str) -> Pod:
        pod = self.template
        if self.leader and number == 0:
            pod = self.leader._replace(membership=pod.membership)
        if not self.blanks and _BLANKS.isdisjoint(pod.labels.values()):
            return pod.renamed(key)
        values = {NAME: key.partition("/")[2], NUMBER: str(number)}
        for blank, value in self.blanks.items():
            values[blank] = value if isinstance(value, str) else value.of(number)
        labels = {label: values.get(value, value) for label, value in pod.labels.items()}
        if any(wanted.values[0] in values for wanted in pod.shape.node_selector):
            selector = _filled(pod.shape.node_selector, values) or ()
            pod = pod._replace(shape=replace(pod.shape, node_selector=selector))
        if not (pod.affinity or pod.spread):
            return pod._replace(key=key, labels=labels)
        spread = tuple(s._replace(selector=_filled(s.selector, values)) for s in pod.spread)
        affinity = pod.affinity and _filled_affinity(pod.affinity, values)
        return pod._replace(key=key, labels=labels, affinity=affinity, spread=spread)


def _filled(selector: Selector | None, values: Mapping[str, str]) -> Selector | None:
    """`matchLabelKeys` has copied the blanks into it."""
    return selector and tuple(
        wanted._replace(values=tuple([values.get(v, v) for v in wanted.values]))
        for wanted in selector
    )


def _filled_affinity(affinity: PodAffinity, values: Mapping[str, str]) -> PodAffinity:
    def term(given: PodTerm) -> PodTerm:
        return given._replace(selector=_filled(given.selector, values))

    preferred = tuple((weight, term(given)) for weight, given in affinity.preferred)
    required, forbidden = (tuple(map(term, terms)) for terms in affinity[:2])
    return PodAffinity(required, forbidden, preferred)
