"""The devices of one node that meet a pod's claims together: depth first, and the first wins."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import NamedTuple

from toolkit.model.storage import cel
from toolkit.model.storage.devices import (
    Device,
    DeviceClass,
    DeviceId,
    DeviceSlice,
    DeviceWish,
    Option,
)

MAX_DEVICES = 32  # of one claim
MAX_STEPS = 200_000  # where the real search would time out too
CLAIM = "\0"  # stands for the claim's key in an error, since many pods share one search


class Offer(NamedTuple):
    device: Device
    slice: DeviceSlice
    is_whole: bool  # its pool has all its slices


class Choice(NamedTuple):
    claim: int
    option: Option
    offer: Offer


class SearchError(Exception):
    """It ends the attempt for all nodes."""

    def __init__(self, claim: int, text: str) -> None:
        self.claim, self.text = claim, text


class Search:
    def __init__(
        self,
        wishes: Sequence[DeviceWish],
        offers: Sequence[Offer],
        classes: Mapping[str, DeviceClass],
        is_taken: Callable[[DeviceId], bool],
    ) -> None:
        self._wishes, self._offers, self._classes, self._is_taken = (
            wishes,
            offers,
            classes,
            is_taken,
        )
        self._requests = [(n, options) for n, w in enumerate(wishes) for options in w.requests]
        self._chosen: list[Choice] = []
        self._steps = 0

    def run(self) -> list[Choice] | None:
        for claim, wish in enumerate(self._wishes):
            least = sum(min(self._count(claim, o) for o in options) for options in wish.requests)
            if least > MAX_DEVICES:
                problem = f"number of requested devices {least} exceeds the claim limit of"
                raise SearchError(claim, f"claim {CLAIM}: {problem} {MAX_DEVICES}")
        return self._chosen if self._meet(0) else None

    def _count(self, claim: int, option: Option) -> int:
        return len(self._all_for(claim, option)) if option.count is None else option.count

    def _meet(self, position: int) -> bool:
        if position == len(self._requests):
            return True
        claim, options = self._requests[position]
        before = len(self._chosen)
        for option in options:
            own = sum(choice.claim == claim for choice in self._chosen)
            if own + self._count(claim, option) > MAX_DEVICES:
                continue
            ways = self._all(claim, option) if option.count is None else self._some(claim, option)
            if any(self._meet(position + 1) for _ in ways):
                return True
            del self._chosen[before:]
        return False

    def _some(self, claim: int, option: Option, start: int = 0, had: int = 0) -> Iterator[None]:
        """Yields with each combination chosen in turn."""
        if had == option.count:
            yield
            return
        if had == 1 and self._too_few(claim, option, start):
            return
        for number in range(start, len(self._offers)):
            choice = Choice(claim, option, self._offers[number])
            if (steps := self._steps + 1) > MAX_STEPS:
                return
            self._steps = steps
            if self._is_free(choice) and self._matches(choice) and self._agrees(choice):
                self._chosen.append(choice)
                yield from self._some(claim, option, number + 1, had + 1)
                self._chosen.pop()

    def _too_few(self, claim: int, option: Option, start: int) -> bool:
        """Counting first spares trying every combination of devices that cannot suffice."""
        wanted = (option.count or 0) - 1
        for offer in self._offers[start:]:
            choice = Choice(claim, option, offer)
            wanted -= self._is_free(choice) and self._matches(choice) and self._agrees(choice)
            if wanted <= 0:
                return False
        return True

    def _all_for(self, claim: int, option: Option) -> list[Choice]:
        for offer in self._offers:
            if not offer.is_whole:
                pool = f"resource pool {'/'.join(offer.slice.pool)} is currently being updated"
                text = f"claim {CLAIM}, request {option.name}: asks for all devices, but {pool}"
                raise SearchError(claim, text)
        return list(filter(self._matches, (Choice(claim, option, o) for o in self._offers)))

    def _all(self, claim: int, option: Option) -> Iterator[None]:
        choices = self._all_for(claim, option)
        for choice in choices:
            if not self._is_free(choice):
                return
            if not self._agrees(choice):
                device = "/".join(choice.offer.device.id)
                problem = f"cannot add device {device} because a claim constraint would not be"
                raise SearchError(
                    claim, f"claim {CLAIM}, request {option.name}: {problem} satisfied"
                )
            self._chosen.append(choice)
        if choices:
            yield

    def _is_free(self, choice: Choice) -> bool:
        device, is_admin = choice.offer.device, choice.option.is_admin
        for other in self._chosen:
            if other.offer.device is device and (
                other.claim == choice.claim or not (is_admin or other.option.is_admin)
            ):
                return False
        return is_admin or not self._is_taken(device.id)

    def _matches(self, choice: Choice) -> bool:
        of_class = self._classes[choice.option.device_class]
        owners = (
            (f"class {of_class.key}", of_class.selectors),
            (f"claim {CLAIM}", choice.option.selectors),
        )
        for owner, selectors in owners:
            for number, expression in enumerate(selectors):
                if isinstance(verdict := cel.matches(expression, choice.offer.device), str):
                    text = f"{owner}: selector #{number}: CEL runtime error: {verdict}"
                    raise SearchError(choice.claim, text)
                if not verdict:
                    return False
        return True

    def _agrees(self, choice: Choice) -> bool:
        for constraint in self._wishes[choice.claim].constraints:
            if constraint.binds(choice.option):
                bound = [
                    c
                    for c in self._chosen
                    if c.claim == choice.claim and constraint.binds(c.option)
                ]
                values = {
                    c.offer.device.attributes.get(constraint.attribute)
                    for c in (*bound[:1], choice)
                }
                if len(values) > 1 or None in values:
                    return False
        return True
