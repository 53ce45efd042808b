"""Pull request 1996 over many arrival orders: what it cures, and what it does not."""

import random

import pytest

import toolkit
from toolkit import build


def oldest_goes_first(policy, seed, *, full):
    draw = random.Random(seed)
    slots = draw.randint(2, 5)
    sizes = [
        draw.randint(2, slots),
        *[draw.randint(2, slots + 1) for _ in range(draw.randint(1, 3))],
    ]
    gangs = {f"g{number}": build.gang(f"g{number}", size) for number, size in enumerate(sizes)}
    pods = [(name, pod) for name, gang in gangs.items() for pod in gang[1:]]
    draw.shuffle(pods)
    by_age = list(dict.fromkeys(name for name, _ in pods))
    blocker = build.pods("old", int(full), cpu=slots, node="node-0", duration=60)
    objects = [*blocker, *[gangs[name][0] for name in by_age], *[pod for _, pod in pods]]
    result = toolkit.simulate(toolkit.load(build.nodes(1, cpu=slots), objects), policy, until=70)
    first = next(key for _, event, key, *_ in result.log if event == "started" and "old" not in key)
    return first.startswith(
        f"default/{next(name for name in by_age if len(gangs[name]) <= slots + 1)}-"
    )


@pytest.mark.parametrize(
    ("policy", "full", "always"),
    [
        ("koordinator-legacy", True, False),
        ("koordinator-fair", True, True),
        ("koordinator-fair", False, False),
        ("koordinator", False, True),
        ("coscheduling", True, True),
        ("volcano", True, True),
    ],
)
def test_the_oldest_gang_that_fits_starts_first(policy, full, always):
    share = sum(oldest_goes_first(policy, seed, full=full) for seed in range(100)) / 100
    assert share == 1 if always else 0.5 < share < 0.85
