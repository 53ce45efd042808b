"""PodGroups, and the labels and annotations by which a pod joins a gang or defines one."""

from dataclasses import replace

from toolkit.formats.fields import Field
from toolkit.formats.kinds.metadata import (
    read_amounts,
    read_controller,
    read_created,
    read_group,
    read_key,
)
from toolkit.formats.kinds.racks import read_layer_wishes, read_tier_wish
from toolkit.formats.kinds.unmodelled import doubts_in_pod_group
from toolkit.kernels.quorum import Match
from toolkit.model.gangs import (
    DEFAULT_QUEUE,
    KOORDINATOR_ANNOTATION,
    KOORDINATOR_LABEL,
    LIGHT_LABEL,
    PLUGINS_LABEL,
    VOLCANO_ANNOTATION,
    VOLCANO_GROUP,
    GangSpec,
    Membership,
    PodGroup,
)
from toolkit.model.units import SECOND

PREFIX = "gang.scheduling.koordinator.sh/"
MIN_LABEL = "pod-group.scheduling.sigs.k8s.io/min-available"
MIN_ANNOTATION = PREFIX + "min-available"
MATCH_ALIAS = "pod-group.scheduling.sigs.k8s.io/match-policy"
MATCH_POLICIES = {
    "once-satisfied": Match.ONCE_SATISFIED,
    "waiting-and-running": Match.WAITING_AND_RUNNING,
    "only-waiting": Match.ONLY_WAITING,
}
# In order of precedence: where the name is, its key, and whether the pod defines the gang.
DECLARATIONS = (
    ("labels", KOORDINATOR_LABEL, False),
    ("labels", PLUGINS_LABEL, False),
    ("annotations", VOLCANO_ANNOTATION, False),
    ("labels", LIGHT_LABEL, True),
    ("annotations", KOORDINATOR_ANNOTATION, True),
)
_SPEC_FIELDS = frozenset({"minMember", "minResources", "minTaskMember", "scheduleTimeoutSeconds"})


def read_pod_group(group: Field) -> PodGroup:
    key, spec, annotations = read_key(group), group["spec"], group["metadata"]["annotations"]
    spec.check_spelling(_SPEC_FIELDS)
    for doubt in doubts_in_pod_group(group, key):
        group.doubt(doubt)
    gang = replace(
        _annotated(annotations, key, spec["minMember"].integer()),
        timeout=SECOND * spec["scheduleTimeoutSeconds"].tolerated(Field.integer, 0),
        min_resources=read_amounts(spec["minResources"]),
        queue=spec["queue"].text() or DEFAULT_QUEUE,
        priority_class=spec["priorityClassName"].text(),
        min_per_role={role: count.integer() for role, count in spec["minTaskMember"].items()},
        tiers=read_tier_wish(spec["networkTopology"]),
        phase=group["status"]["phase"].text() if read_group(group) == VOLCANO_GROUP else None,
    )
    owner = read_controller(group["metadata"], key.partition("/")[0])
    return PodGroup(key, gang, read_created(group), read_group(group), owner)


def read_membership(metadata: Field, namespace: str) -> Membership | None:
    places = metadata.mapping()
    for place, key, defines in DECLARATIONS:
        if key in (places.get(place) or ()) and (name := metadata[place][key].text()):
            gang = f"{namespace}/{name}"
            return Membership(gang, key, _defined_by_pod(metadata, gang) if defines else None)
    return None


def _defined_by_pod(metadata: Field, gang: str) -> GangSpec | None:
    annotations = metadata["annotations"]
    for field in (metadata["labels"][MIN_LABEL], annotations[MIN_ANNOTATION]):
        if field.tolerated(lambda f: f.integer(low=-(2**31)), None) is not None:
            field.text()  # notes an unquoted number
            timeout = annotations[PREFIX + "waiting-time"].tolerated(Field.duration, 0)
            return replace(_annotated(annotations, gang, field.integer()), timeout=timeout)
    return None


def _annotated(annotations: Field, gang: str, min_member: int) -> GangSpec:
    if not annotations:
        return GangSpec(min_member)
    match = annotations[PREFIX + "match-policy"] or annotations[MATCH_ALIAS]
    mode = annotations[PREFIX + "mode"].tolerated(lambda f: f.choice(("Strict", "NonStrict")), "")
    partners: tuple[str, ...] = annotations[PREFIX + "groups"].tolerated(
        lambda f: f.json().texts(), ()
    )
    group = tuple(sorted({gang, *partners}))
    return GangSpec(
        min_member,
        total_number=annotations[PREFIX + "total-number"].tolerated(Field.integer, 0),
        strict=mode != "NonStrict",
        match=match.tolerated(lambda f: MATCH_POLICIES[f.choice(MATCH_POLICIES)], None),
        group=group if len(group) > 1 else (),
        layers=read_layer_wishes(annotations),
    )
