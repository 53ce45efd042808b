"""Koordinator's words for each way in which a node's CPUs or zones turn a pod away."""

from toolkit.model.reasons import Code, Reason
from toolkit.model.units import CPU

NAME = "NodeNUMAResource"


def _layout(text: str, *resources: str) -> Reason:
    return Reason(NAME, Code.LAYOUT, text, False, resources)


def no_room(text: str, *resources: str) -> Reason:
    return Reason(NAME, Code.ROOM, text, True, resources)


NOT_INTEGER = _layout("the requested CPUs must be integer")
POLICY_MISMATCH = _layout("node(s) NUMA Topology policy not match")
INVALID_TOPOLOGY = _layout("node(s) invalid CPU Topology")
BIND_CONFLICT = _layout(
    "node(s) cpu bind policy conflicts with pod's required cpu bind policy", CPU
)
PARTIAL_CORE = _layout("node(s) requested cpus not multiple cpus per core", CPU)
NO_ZONES = _layout("node(s) missing NUMA resources")
INSUFFICIENT = no_room("Insufficient amplified cpu", CPU)
NOT_ENOUGH_CPUS = no_room("not enough cpus available to satisfy request", CPU)
NOT_WHOLE_CORES = no_room("insufficient CPUs to satisfy required cpu bind policy FullPCPUs", CPU)
