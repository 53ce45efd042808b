"""A finished run is freed at once, without the garbage collector."""

import gc
import weakref

import pytest

import toolkit
from tests.support import DUMPS
from toolkit.cluster.cluster import Cluster
from toolkit.formats import collector
from toolkit.framework.rows import Row
from toolkit.policies.catalogue import POLICIES

MOST_LEFT = 500  # objects, such as Kueue's accounts


@pytest.mark.parametrize("dump", sorted(path.name for path in DUMPS.glob("*.json*")))
def test_no_array_of_the_cluster_outlasts_its_run(dump):
    scenario = toolkit.load(DUMPS / dump)
    for policy in POLICIES:
        toolkit.simulate(scenario, policy)  # what the scenario keeps is no garbage
        gc.collect(0)
        gc.set_debug(gc.DEBUG_SAVEALL)
        gc.disable()
        try:
            toolkit.simulate(scenario, policy)
            gc.collect(0)
            left = [type(found) for found in gc.garbage]
        finally:
            gc.set_debug(0)
            gc.garbage.clear()
            gc.enable()
        assert len(left) < MOST_LEFT and not {Cluster, Row} & set(left), policy


class Circle:
    def __init__(self):
        self.itself = self


def test_a_loop_of_large_runs_does_not_keep_the_garbage_made_between_them(monkeypatch):
    monkeypatch.setattr(collector, "MANY_OBJECTS", -1)
    scenario, circle = toolkit.example("two-jobs"), Circle()
    toolkit.simulate(scenario)
    garbage = weakref.ref(circle)
    del circle
    for _ in range(10):
        toolkit.simulate(scenario)
    assert garbage() is None
