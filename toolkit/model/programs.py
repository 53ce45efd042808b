"""What sets the real schedulers apart, besides how they decide."""

from typing import NamedTuple

KUBE, KOORDINATOR, COSCHEDULING, VOLCANO = "kube", "koordinator", "coscheduling", "volcano"
SCHEDULER_PLUGINS = "scheduler-plugins"  # with VOLCANO, the two APIs that operators write


class Program(NamedTuple):
    name: str = KUBE  # some objects matter only to one program
    pod_group_api: str | None = None  # whose PodGroups the operators write; None without gangs
    reads: tuple[str, ...] = ()  # the labels and annotations by which the real one finds a gang
    answers_to: tuple[str, ...] = ()  # its usual `spec.schedulerName`, if it has one
    # Its faults.
    strands: bool = False  # it loses sight of a gang's surplus pods
    takes_zero_timeout: bool = False  # as 0 s, where others take it as their default
