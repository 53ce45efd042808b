"""The Timeline: it applies and deletes objects at their times."""

from toolkit.engine.actor import NEVER, Actor
from toolkit.engine.api import Api


class TimelinePlayer(Actor):
    def __init__(self, api: Api) -> None:
        contents = api.roster.cluster.contents
        self._api, self._events = api, contents.events[::-1]
        self._one_at_a_time = bool(contents.workloads)  # controllers react between two events

    def next_time(self) -> float:
        return self._events[-1].at if self._events else NEVER

    def act(self) -> tuple[()]:
        api, events, clock = self._api, self._events, self._api.roster.clock
        clock.last_change = clock.now
        while events and events[-1].at <= clock.now:
            clock.version += 1
            api.apply(events.pop().change)
            for tell in api.roster.watchers.event_applied:
                tell()
            if self._one_at_a_time:
                break
        return ()
