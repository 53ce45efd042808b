"""Why a node turns a pod away, or a scheduler a gang. Code reads the fields, people the text."""

from enum import StrEnum, auto
from typing import NamedTuple

from toolkit.model.selectors import Taint

QUOTE = "\0"


class Code(StrEnum):
    # Of a node.
    ROOM = auto()  # it has too little of a resource
    FORBIDDEN = auto()  # by its taints, its labels or a cordon
    NEIGHBOURS = auto()  # by the pods on it or near it
    LAYOUT = auto()  # by its zones or cores
    STORAGE = auto()  # by where the pod's volumes or devices can be had
    LOAD = auto()  # by what it reports that it uses
    OWN_RULE = auto()  # by a user's function
    # Of a pod or its gang.
    NO_NODE = auto()  # every node gave one of the above
    UNTRIED = auto()
    UNDEFINED = auto()
    MEMBERS = auto()
    QUEUE = auto()
    QUOTA = auto()
    SHARE = auto()  # of its queue, which other queues' demand has made small
    RACKS = auto()  # no one domain has room for its gang
    HALTED = auto()  # the scheduler places nothing at all
    REJECTED = auto()
    PREEMPTED = auto()  # by a user's scheduler, with the overhead as what is `missing`
    TIMEOUT = auto()
    STRANDED = auto()  # the scheduler has lost sight of it
    GAVE_UP = auto()
    NODE_GONE = auto()


class Reason(NamedTuple):
    plugin: str
    code: Code
    text: str  # in the real scheduler's words
    curable: bool = False  # removing other pods could help
    resources: tuple[str, ...] = ()  # those that it is about
    missing: int = 0  # of the first of them, on the node that comes closest
    taints: tuple[Taint, ...] = ()  # those that are not tolerated
    names_pod: bool = False  # the real sentence ends with the pod's name
    postscript: str = ""  # what plugins add to it once the pod has failed
    quotes: int = -1  # where the log has the misfit whose message stands for QUOTE in the text
    brief: str = ""  # for tables, where the real sentence is long

    def __str__(self) -> str:
        return self.text

    def about(self, pod: str, postscript: str) -> "Reason":
        """Like pods share one message, whose postscript has QUOTE for a pod's name."""
        return self._replace(postscript=postscript.replace(QUOTE, pod)) if postscript else self

    def sentence(self, pod: str) -> str:
        text = f"{self.text}, podName: {pod}" if self.names_pod else self.text
        return f"{text} {self.postscript}" if self.postscript else text
