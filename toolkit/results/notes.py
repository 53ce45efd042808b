"""Notes on how a policy reads a scenario, where the real scheduler would differ."""

from collections import Counter
from collections.abc import Iterator

from toolkit.formats.contents import Contents
from toolkit.model.notes import Note, counted
from toolkit.policies.policy import Policy
from toolkit.results.history import History


def policy_notes(contents: Contents, policy: Policy, history: History) -> Iterator[Note]:
    notes = [note for own in policy.everyone for note in own.notes]
    yield from map(Note, notes)
    for life in history.eventful.values():
        pod, program = life.pod, policy.of(life.pod).program
        if pod.node:
            continue
        if pod.membership and program.reads and pod.membership.declared_by not in program.reads:
            text = f"The real scheduler does not read {pod.membership.declared_by}"
            yield Note(f"{text}, and would not see the gang", pod.membership.gang)
        if policy.known_schedulers:
            if pod.membership and program.pod_group_api is None:
                text = "Its pods go to a scheduler that knows no gangs, by their spec.schedulerName"
                yield Note(text, pod.membership.gang)
        elif pod.scheduler and program.answers_to and pod.scheduler not in program.answers_to:
            text = f"spec.schedulerName is ignored, and so {policy.name} places pods meant for"
            yield Note(text, pod.scheduler)
    running = {life.gang for life in history.lives if life.gang and life.pod.node}
    given = {pod.key for own in contents.dumped.values() for pod in own.others}
    made = [life.pod for life in history.unsettled if not life.created] if contents.dumped else []
    added = Counter(
        contents.family.controller_of(pod.owner)
        for pod in made
        if pod.key not in given and pod.key not in contents.settled.numbers
    )
    for ref in (ref for ref, own in contents.dumped.items() if added[ref] and own.keys):
        text = "Pods are added to workloads that lack them, though the dump may have left them out"
        yield Note(text, f"{added[ref]:,} to {ref.kind} {ref.key}")
    strands = any(own.program.strands for own in policy.everyone)
    for life in history.eventful.values() if strands else ():
        is_unseen = life.pod.phase == "Pending" and not life.pod.node and life.gang in running
        if (
            is_unseen
            and life.pod.key not in contents.scheduled_at
            and policy.of(life.pod).program.strands
        ):
            text = "Pods with no verdict, whose gang runs, may be stranded. They are taken as new"
            yield Note(f"{text}, as they would be if you made them again", life.pod.key)
    for ref, refusal in history.refusals.items():
        subject = f"{counted(refusal.pods, 'pod')} of {ref.kind} {ref.key}"
        yield Note(f"The API server refuses pods ({refusal.reason})", subject)
    for life in history.victims:
        owner = life.pod.owner
        if owner and owner.kind != "Node" and not contents.family.controller_of(owner):
            text = "Lost pods are not made again, since their owner is not in the input"
            yield Note(text, f"{owner.kind} {owner.key}")
        if life.removal and life.removal.by in history.unknown:
            yield Note("Victims are a guess where their preemptor is unknown", life.pod.key)
