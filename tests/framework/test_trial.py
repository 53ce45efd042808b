"""Ledgers undo exactly, and a trial that is rolled back leaves no trace."""

import numpy as np
import pytest
from hypothesis import given

import toolkit
from tests.scenarios import mixed_scenarios, randoms
from toolkit import build
from toolkit.framework.trial import Trial
from toolkit.framework.verdicts import Verdicts
from toolkit.model.reasons import Code


def everything_seen(replay):
    """Where each pod is, and all that any rule says of it."""
    seen = []
    for pod in replay.pods.values():
        verdicts = Verdicts(replay.placer, pod)
        rejected = {reason: nodes.tolist() for reason, nodes in verdicts.rejected.items()}
        scores = {name: points.tolist() for name, (_, points) in verdicts.scores().items()}
        seen.append((pod.key, pod.node, pod.grant, rejected, scores))
    return seen


@pytest.mark.parametrize("policy", ["koordinator", "gpu-clustering"])
@given(scenario=mixed_scenarios, draw=randoms)
def test_a_trial_that_rolls_back_leaves_no_trace(policy, scenario, draw):
    result = toolkit.simulate(scenario, policy, until=draw.choice([0, 10, 60]))
    replay = result.replay().advance(result.end)
    before, pods = everything_seen(replay), list(replay.pods.values())
    with Trial(replay.placer) as outer:
        outer.release(draw.sample(pods, len(pods) // 2))
        with Trial(replay.placer) as inner:
            inner.release(pods)
            inner.fits(draw.sample(pods, len(pods)), len(pods))
        outer.fits([pod for pod in pods if pod.node < 0], 3)
    assert everything_seen(replay) == before


def replayed(*objects):
    result = toolkit.Simulation(toolkit.load(*objects), "kube").result
    return result.replay().advance(result.end)


def test_a_trial_that_commits_keeps_its_moves():
    replay = replayed(
        build.nodes(1, cpu=2), build.pods("old", cpu=2, node="node-0"), build.pods("new", cpu=2)
    )
    old, new = replay.pods.values()
    with Trial(replay.placer) as trial:
        assert not trial.place(new)
        trial.release([old])
        assert trial.place(new)
        trial.commit()
    assert (old.node, new.node, list(replay.cluster.placed)) == (-1, 0, [new])


def test_a_reason_has_its_details_as_fields():
    tainted = build.nodes(1, name="kept", cpu=16)
    tainted[0]["spec"] = {"taints": [{"key": "team", "value": "a", "effect": "NoSchedule"}]}
    small = build.nodes(1, name="a", cpu=2), build.nodes(1, name="b", cpu=5)
    replay = replayed(tainted, *small, build.pods("p", cpu=8))
    verdicts = Verdicts(replay.placer, replay.pods["default/p-0"])
    taint, room = verdicts.rejected
    assert (taint.plugin, taint.code, taint.curable) == ("TaintToleration", Code.FORBIDDEN, False)
    assert taint.taints == (("team", "a", "NoSchedule"),)
    assert (room.code, room.curable, room.resources, room.missing) == (
        Code.ROOM,
        False,  # both nodes are smaller than the pod
        ("cpu",),
        3000,
    )
    assert np.array_equal(verdicts.rejected[room], [1, 2])
    assert str(verdicts.summary()) == (
        "0/3 nodes are available: 1 node(s) had untolerated taint(s), 2 Insufficient cpu."
    )
