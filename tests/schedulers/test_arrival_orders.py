"""Pull request 1996 over many arrival orders, beside what the real programs were measured doing."""

from functools import cache

import pytest

import toolkit
from toolkit import build

SCENARIOS = 300


@cache
def run(policy, seed, *, until=95, **options):
    """The result, and the oldest gang that fits."""
    scenario = toolkit.load(build.shuffled_gangs(seed, **options))
    result, misfits = (
        toolkit.simulate(scenario, policy, until=until),
        toolkit.demand(scenario).never_fit,
    )
    return result, min(result.history.gangs.keys() - set(misfits))


def starts(result):
    return [key for _, event, key, *_ in result.log if event == "started" and "early" not in key]


def oldest_first(result, oldest):
    return any(key.startswith(f"{oldest}-") for key in starts(result)[:1])


def nothing_starts(result, _):
    return not starts(result)


def starves(result, _):
    return "starved" in result.findings.kind.tolist()


def spins(result, _):
    return any(event == "held" and time > 350e6 for time, event, *_ in result.log)


def starts_in_part(result, _):
    return any(0 < gang["running"] < gang["minMember"] for gang in result.history.gangs.values())


ONE_BY_ONE = {"busy": 60, "gap": 0.25}
# What is counted, in which scenarios, and its real percentage under legacy and fair.
MEASURED = {
    "oldest first, on freed room": (oldest_first, {"busy": 60}, 63, 100),
    "oldest first, one by one": (oldest_first, ONE_BY_ONE, 67, 35),
    "nothing starts, one by one": (nothing_starts, ONE_BY_ONE, 0, 39),
    "oldest first, on an empty node": (oldest_first, {}, 64, 62),
    "starved on an empty node": (starves, {"until": 30}, 0, 0),
    "starved between runs": (starves, {"duration": 50, "until": 300}, 2, 3),
    "livelock": (spins, {"until": 420}, 50, 52),
    "deadlock": (nothing_starts, {"strict": False, "until": 30}, 67, 75),
    "a start in part": (starts_in_part, {}, 0, 0),
}


def share(policy, counted, count=SCENARIOS, **options):
    return 100 * sum(counted(*run(policy, seed, **options)) for seed in range(count)) / count


@pytest.mark.parametrize("row", MEASURED)
def test_each_share_is_within_twelve_points_of_the_real_programs(row):
    counted, options, *real = MEASURED[row]
    count = SCENARIOS // 3 if counted is spins else SCENARIOS
    ours = [share(p, counted, count, **options) for p in ("koordinator-legacy", "koordinator-fair")]
    print(row, ours)
    assert ours == pytest.approx(real, abs=12)


@pytest.mark.parametrize(
    ("policy", "always"), [("coscheduling", True), ("volcano", True), ("koordinator", False)]
)
def test_who_else_starts_the_oldest_gang_that_fits(policy, always):
    found = share(policy, oldest_first, 100)
    assert found == 100 if always else 55 < found < 85
