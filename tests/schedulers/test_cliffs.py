"""What keeps large backlogs and large dumps quick changes no answer."""

from dataclasses import replace

import pytest

import toolkit
from tests.benchmarks import workloads
from tests.engine.test_settled import objects
from toolkit import build
from toolkit.analysis.fixes import bounds
from toolkit.schedulers.koordinator import turns
from toolkit.schedulers.kube import permit

HOLDING = "coscheduling", "koordinator-legacy", "koordinator-fair"


def test_pods_that_wait_on_anti_affinity_are_passed_over_and_start_as_they_would():
    scenario, kube = workloads.waiting_on_anti_affinity(180), toolkit.policy("kube")
    quick, slow = (toolkit.simulate(scenario, own) for own in (kube, replace(kube, cached=False)))
    assert quick.to_dict()["pods"] == slow.to_dict()["pods"]
    assert len(quick.log) < len(slow.log) / 2


def test_apps_whose_selectors_begin_alike_keep_only_their_own_pods_apart():
    pods = toolkit.simulate(workloads.helm_apps(8), "kube").pods
    assert pods.groupby(pods.index.str[:-2])["node"].nunique().tolist() == [5] * 8


@pytest.mark.parametrize("policy", HOLDING)
def test_a_hopeless_gang_is_cut_off_early_and_starts_once_there_is_room(policy, monkeypatch):
    scenario = workloads.one_node_short(88)
    monkeypatch.setattr(permit, "MANY_HOLDS", 10**9)
    whole = toolkit.simulate(scenario, policy)
    monkeypatch.setattr(permit, "MANY_HOLDS", 300)
    cut = toolkit.simulate(scenario, policy)
    assert len(cut.log) < len(whole.log) / 5
    assert set(cut.findings.kind) == set(whole.findings.kind) >= {"livelock"}
    later = scenario.with_changes(build.at(2000, build.nodes(1, name="new", cpu=64, gpus=8)))
    starts = toolkit.simulate(later, policy).pods["start"]
    assert starts.notna().all() and starts.max() <= 2400


def test_gangs_that_could_start_are_not_cut_off(monkeypatch):
    monkeypatch.setattr(permit, "MANY_HOLDS", 1)
    gangs = [build.gang(name, 3, gpus=1, strict=False, timeout=100, duration=9) for name in "ab"]
    scenario = toolkit.load(build.nodes(1, gpus=4), build.in_turns(*gangs))
    assert set(toolkit.simulate(scenario, "koordinator-fair").pods["state"]) == {"finished"}


def test_the_fair_order_is_the_same_by_its_kernel_and_by_its_twin(monkeypatch):
    def logs():
        scenarios = (toolkit.load(build.shuffled_gangs(seed, duration=50)) for seed in range(30))
        return [toolkit.simulate(own, "koordinator-fair", until=400).log for own in scenarios]

    by_twin = [[record[:4] for record in log] for log in logs()]
    monkeypatch.setattr(turns, "MANY", 1)
    assert by_twin == [[record[:4] for record in log] for log in logs()]


@pytest.mark.parametrize("gang", ["default/train", "team-0/queued-0"])
def test_the_sum_that_spares_runs_loses_no_fix(gang, monkeypatch):
    scenario = toolkit.load(objects("big"))
    by_runs = toolkit.diagnose(scenario, gang).to_dict()
    monkeypatch.setattr(bounds, "LARGE", 1)
    assert toolkit.diagnose(scenario, gang).to_dict() == by_runs and by_runs["fixes"]
