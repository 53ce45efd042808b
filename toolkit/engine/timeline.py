"""The Timeline: it applies and deletes objects at their times."""

from toolkit.engine.actor import NEVER, Actor
from toolkit.engine.api import Api
from toolkit.model.disruption import Drain


class TimelinePlayer(Actor):
    def __init__(self, api: Api) -> None:
        contents = api.roster.cluster.contents
        self._api, self._events = api, contents.events[::-1]
        self._clock, self._watchers = api.roster.clock, api.roster.watchers
        self._one_at_a_time = bool(
            contents.workloads or contents.ever(Drain)
        )  # others react in between
        self.due = self._events[-1].at

    def act(self) -> tuple[()]:
        events, clock = self._events, self._clock
        now = clock.last_change = clock.now
        while events and events[-1].at <= now:
            clock.version += 1
            self._api.apply(events.pop().change)
            for tell in self._watchers.event_applied:
                tell()
            if self._one_at_a_time:
                break
        self.due = events[-1].at if events else NEVER
        return ()
