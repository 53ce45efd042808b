"""Random clusters and pods that use every rule of the default profile."""

from toolkit import build
from toolkit.formats.kinds.constraints import PREFERRED, REQUIRED

ZONE, HOST = "topology.kubernetes.io/zone", "kubernetes.io/hostname"
APPS, IMAGES = ["web", "db", "cache"], ["small:1", "large:1", "absent"]


def random_node(draw, number):
    labels = {"generation": str(draw.randint(1, 5))}
    labels |= {ZONE: draw.choice("abc")} if draw.random() < 0.85 else {}
    sizes = {"cpu": draw.choice([2, 4, 7.5, 16]), "memory": draw.choice(["4Gi", "15G", "32Gi"])}
    (node,) = build.nodes(1, name=f"n{number}", gpus=draw.choice([0, 0, 2]), labels=labels, **sizes)
    effects = draw.sample(["NoSchedule", "PreferNoSchedule", None, None, None, None], 1)
    taints = [{"key": "pool", "value": draw.choice("xy"), "effect": e} for e in effects if e]
    node["spec"] = {"taints": taints, "unschedulable": draw.random() < 0.08}
    images = zip(IMAGES[:2], (200 * 10**6, 2 * 10**9))
    node["status"]["images"] = [
        {"names": [n], "sizeBytes": s} for n, s in images if draw.random() < 0.3
    ]
    return node


def random_container(draw, name):
    choices = {"cpu": ["0", "100m", "750m", "1", "2500m"], "memory": ["100Mi", "1G", "3Gi"]}
    resources = {"requests": {r: draw.choice(c) for r, c in choices.items() if draw.random() < 0.8}}
    resources["limits"] = {"nvidia.com/gpu": "1"} if draw.random() < 0.1 else {}
    return {"name": name, "image": draw.choice(IMAGES), "resources": resources}


def random_pod(draw, number):
    def sometimes(make, chance=0.2):
        return [make()] if draw.random() < chance else []

    def pods():
        selector = {"matchLabels": {"app": draw.choice(APPS)}}
        return {"labelSelector": selector, "topologyKey": draw.choice([ZONE, HOST])}

    def nodes():
        generation = {"key": "generation", "operator": draw.choice(["Gt", "Lt", "In", "NotIn"])}
        return {"matchExpressions": [generation | {"values": [str(draw.randint(1, 5))]}]}

    def neighbours():
        preferred = sometimes(lambda: {"weight": draw.randint(1, 100), "podAffinityTerm": pods()})
        return {REQUIRED: sometimes(pods, 0.1), PREFERRED: preferred}

    def spread():
        policy = draw.choice(["DoNotSchedule", "ScheduleAnyway"])
        return pods() | {"maxSkew": draw.randint(1, 2), "whenUnsatisfiable": policy}

    on_nodes = {
        PREFERRED: sometimes(lambda: {"weight": draw.randint(1, 100), "preference": nodes()})
    }
    on_nodes |= {REQUIRED: {"nodeSelectorTerms": [nodes()]}} if draw.random() < 0.2 else {}
    sidecar = {"restartPolicy": "Always"} if draw.random() < 0.5 else {}
    spec = {
        "containers": [random_container(draw, f"c{n}") for n in range(draw.randint(1, 2))],
        "initContainers": sometimes(lambda: random_container(draw, "init") | sidecar),
        "tolerations": sometimes(lambda: {"key": "pool", "value": draw.choice("xy")}, 0.4),
        "affinity": {
            "nodeAffinity": on_nodes,
            "podAffinity": neighbours(),
            "podAntiAffinity": neighbours(),
        },
        "topologySpreadConstraints": sometimes(spread, 0.3),
    }
    spec["containers"][0]["ports"] = sometimes(lambda: {"containerPort": 80, "hostPort": 8080})
    metadata = {"name": f"p{number}", "labels": {"app": draw.choice(APPS)}}
    return {"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": spec}


def random_profile(draw):
    strategy = {"type": draw.choice(["LeastAllocated", "LeastAllocated", "MostAllocated"])}
    return {
        "plugins": {
            "score": {"enabled": [{"name": "NodeResourcesFit", "weight": draw.randint(1, 4)}]}
        },
        "pluginConfig": [{"name": "NodeResourcesFit", "args": {"scoringStrategy": strategy}}],
    }


def service(app):
    spec = {"selector": {"app": app}, "clusterIP": "None"}
    return {"apiVersion": "v1", "kind": "Service", "metadata": {"name": app}, "spec": spec}
