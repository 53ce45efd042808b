"""A finished run is freed at once, without the garbage collector."""

import gc

import pytest

import toolkit
from tests.support import DUMPS
from toolkit.cluster.cluster import Cluster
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
