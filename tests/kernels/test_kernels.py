"""Each kernel against a slow, obvious loop."""

import math
from functools import cmp_to_key
from itertools import combinations, product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.scenarios import randoms
from toolkit import kernels
from toolkit.kernels import Match, cpusets, scores, zones
from toolkit.kernels.amplification import amplify_one

ratios = st.integers(50, 400).map(lambda hundredths: hundredths / 100)


def charged(amount, ratio):
    return amount if ratio <= 1 else math.ceil(float(amount) * ratio)


@pytest.mark.parametrize(
    ("amount", "ratio", "up", "down"),
    [
        (3000, 1.1, 3301, 3300),
        (48000, 1.35, 64801, 64800),
        (24000, 1.15, 27600, 27599),
        (7, 0.5, 7, 7),
    ],
)
def test_the_scheduler_rounds_up_and_the_webhook_down(amount, ratio, up, down):
    assert kernels.amplify(amount, ratio) == amplify_one(amount, ratio) == up
    assert kernels.amplified_allocatable(amount, ratio) == down


@given(randoms, st.lists(ratios, min_size=1, max_size=5), st.booleans())
def test_amplified_fit_for_a_range_of_ratios(draw, ratios, pins):
    raw, requested, pinned = (
        np.array([1000 * draw.randint(0, 48) for _ in range(20)]) for _ in range(3)
    )
    request, column = 1000 * draw.randint(1, 16), np.array(ratios)[:, None]
    sizes = kernels.amplified_allocatable(raw, column)
    fits = kernels.amplified_fit(request, sizes, requested, pinned, column, pins=pins)
    for (row, ratio), node in product(enumerate(ratios), range(20)):
        used = requested[node]
        if used >= pinned[node]:
            used += charged(pinned[node], ratio) - pinned[node]
        assert fits[row, node] == (
            (charged(request, ratio) if pins else request) <= sizes[row, node] - used
        )


@given(
    st.lists(st.tuples(*[st.integers(0, 5)] * 3, st.sampled_from(Match), st.booleans()), min_size=1)
)
def test_shortfall_is_the_holds_still_needed(gangs):
    def passes(minimum, waiting, running, match, satisfied):
        if match is Match.WAITING_AND_RUNNING:
            return waiting + running >= minimum
        return waiting >= minimum or (match is Match.ONCE_SATISFIED and satisfied)

    wanted = [next(n for n in range(9) if passes(g[0], g[1] + n, *g[2:])) for g in gangs]
    *counts, match, satisfied = map(np.array, zip(*gangs))
    assert kernels.quorum_shortfall(*counts, match=match, satisfied=satisfied).tolist() == wanted
    assert [kernels.quorum_shortfall(*g[:3], match=g[3], satisfied=g[4]) for g in gangs] == wanted


def ordered_by(before, pods):
    return sorted(
        range(len(pods)), key=cmp_to_key(lambda a, b: -1 if before(pods[a], pods[b]) else 1)
    )


def random_pods(draw, **choices):
    stamps = draw.sample(range(50), 12)
    choices |= {"priority": [0, 0, 1], "sub_priority": [0, 0, 2]}
    return [{name: draw.choice(c) for name, c in choices.items()} | {"stamp": s} for s in stamps]


def columns(pods):
    return {name: [pod[name] for pod in pods] for name in pods[0]}


@given(randoms)
def test_legacy_order(draw):
    def before(a, b):
        for field in ("priority", "sub_priority", "group_waits"):
            if a[field] != b[field]:
                return a[field] > b[field]
        if a["group_waits"] and a["group"] != b["group"]:
            return a["group"] < b["group"]
        return a["stamp"] < b["stamp"]

    pods = random_pods(draw, group_waits=[True, False], group=["a", "b", "a,b"])
    assert kernels.queue_order(kernels.legacy_keys(**columns(pods))).tolist() == ordered_by(
        before, pods
    )


@given(randoms)
def test_fair_order(draw):
    def before(a, b):
        for field in ("priority", "sub_priority"):
            if a[field] != b[field]:
                return a[field] > b[field]
        first, second = (pod["stamp"] if pod["mark"] < 0 else pod["mark"] for pod in (a, b))
        if first != second:
            return first < second
        if a["short"] != b["short"]:
            return a["short"]
        return next(
            a[field] < b[field] for field in ("gang", "cycle", "stamp") if a[field] != b[field]
        )

    pods = random_pods(draw, mark=[-1, 3, 3, 7], short=[True, False], gang="ab", cycle=[0, 1])
    assert kernels.queue_order(kernels.fair_keys(**columns(pods))).tolist() == ordered_by(
        before, pods
    )


@given(randoms, st.integers(1, 4))
def test_balanced_allocation(draw, resources):
    fractions = [np.array([draw.randint(0, 64) / 64 for _ in range(9)]) for _ in range(resources)]
    present = [np.array([draw.random() < 0.8 for _ in range(9)]) for _ in range(resources)]
    for node, mark in enumerate(kernels.balanced_allocation(fractions, present)):
        parts = [f[node] for f, has in zip(fractions, present) if has[node]]
        spread = abs(parts[0] - parts[1]) / 2 if len(parts) == 2 else np.std(parts or [0])
        assert mark == int((1 - spread) * 100)


def test_a_falling_shape_truncates_towards_zero():
    table = scores.shape_table([(10, 10), (40, 0)])
    assert table[[0, 10, 11, 39, 40, 100]].tolist() == [100, 100, 97, 4, 0, 0]


def split_by_hand(request, free, mask, unit, group):
    order = []
    for position, zone in enumerate(mask):
        place = position
        while place > 0 and free[place] < free[place - 1]:
            place -= 1
        order.insert(place, zone)
    given, left = {}, request
    for visited, zone in enumerate(order):
        given[zone] = min(
            unit * group * (math.ceil(left / unit) // group // (len(mask) - visited)), free[zone]
        )
        left -= given[zone]
    return [given[zone] for zone in mask], left == 0


@given(randoms, st.integers(1, 6), st.sampled_from([(1, 1), (1000, 1), (1000, 2)]))
def test_split_over_zones(draw, count, step):
    free = np.array([[500 * draw.randint(0, 16) for _ in range(count)] for _ in range(6)])
    request, size = 2000 * draw.randint(0, 8), draw.randint(1, count)
    masks = kernels.zone_masks(count, size)
    assert masks.tolist() == [list(mask) for mask in combinations(range(count), size)]
    amounts, placed = kernels.split_over_zones(request, free, masks, unit=step[0], group=step[1])
    for node, (number, mask) in product(range(6), enumerate(masks.tolist())):
        wanted = split_by_hand(request, free[node].tolist(), mask, *step)
        assert (amounts[node, number].tolist(), placed[node, number]) == wanted


@given(randoms, st.integers(1, 3))
def test_fallback_mask(draw, resources):
    every = [
        sum(1 << z for z in mask) for size in range(1, 5) for mask in combinations(range(4), size)
    ]
    hints = [[mask for mask in every if draw.random() < 0.3] or [15] for _ in range(resources)]
    merit = {mask: draw.randint(0, 3) for mask in every}
    holder, best, agreed = 15, 0, True
    for masks in product(*hints):
        if common := int(np.bitwise_and.reduce(masks)):
            worth = sum(merit[mask] for mask in masks if mask == common)
            sizes = common.bit_count(), holder.bit_count()
            if sizes[0] < sizes[1] or (sizes[0] == sizes[1] and (common < holder or worth > best)):
                holder, best, agreed = common, worth, len(set(masks)) == 1
    assert zones.fallback_mask(hints, merit, 15) == (holder if agreed else 15)


@given(
    randoms, st.sampled_from([lambda cpu: cpu // 2, lambda cpu: cpu % 8, lambda cpu: cpu * cpu % 7])
)
def test_whole_cores_and_first_threads_under_any_numbering(draw, core_of):
    layout = cpusets.Layout((cpu, core_of(cpu), 0, 0) for cpu in range(16))
    pool = [cpu for cpu in range(16) if draw.random() < 0.7]
    siblings = {cpu: [other for other in pool if core_of(other) == core_of(cpu)] for cpu in pool}
    whole = [cpu for cpu in pool if len(siblings[cpu]) == layout.threads]
    assert layout.whole_cores(cpusets.cpu_set(pool)) == cpusets.cpu_set(whole)
    assert layout.one_per_core(cpusets.cpu_set(pool)) == cpusets.cpu_set(
        {s[0] for s in siblings.values()}
    )
