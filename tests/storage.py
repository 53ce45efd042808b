"""Volumes and devices in a line each, and seeded random ones."""

from tests.support import changed

DRIVER, HOST = "gpu.example.com", "kubernetes.io/hostname"


def _object(version, kind, name, **fields):
    return {"apiVersion": version, "kind": kind, "metadata": {"name": name}, **fields}


def storage_class(name):
    fields = {
        "provisioner": "kubernetes.io/no-provisioner",
        "volumeBindingMode": "WaitForFirstConsumer",
    }
    return _object("storage.k8s.io/v1", "StorageClass", name, **fields)


def volume(name, class_name, size, *nodes, driver="disk.example.com", mode="ReadWriteOnce"):
    term = {"matchExpressions": [{"key": HOST, "operator": "In", "values": list(nodes)}]}
    spec = {
        "capacity": {"storage": f"{size}Gi"},
        "accessModes": [mode],
        "storageClassName": class_name,
    }
    spec["csi"] = {"driver": driver, "volumeHandle": name}
    spec["nodeAffinity"] = {"required": {"nodeSelectorTerms": [term]}}
    return _object("v1", "PersistentVolume", name, spec=spec)


def claim(name, class_name, size, mode="ReadWriteOnce"):
    spec = {"accessModes": [mode], "storageClassName": class_name}
    spec["resources"] = {"requests": {"storage": f"{size}Gi"}}
    return _object("v1", "PersistentVolumeClaim", name, spec=spec)


def _selectors(expression):
    return [{"cel": {"expression": expression}}]


def device_class(name, driver):
    spec = {"selectors": _selectors(f"device.driver == '{driver}'")}
    return _object("resource.k8s.io/v1", "DeviceClass", name, spec=spec)


def devices(node, driver, count, kinds="a"):
    listed = [
        {"name": f"{node}-{n}", "attributes": {"kind": {"string": kinds[n % len(kinds)]}}}
        for n in range(count)
    ]
    pool = {"name": node, "generation": 1, "resourceSliceCount": 1}
    spec = {"driver": driver, "nodeName": node, "pool": pool, "devices": listed}
    return _object("resource.k8s.io/v1", "ResourceSlice", f"{node}-{driver}", spec=spec)


def device_claim(name, class_name, count, selector, constraints=()):
    request = {"deviceClassName": class_name, "count": count, "selectors": _selectors(selector)}
    wish = {"requests": [{"name": "gpu", "exactly": request}], "constraints": list(constraints)}
    return _object("resource.k8s.io/v1", "ResourceClaim", name, spec={"devices": wish})


def using(pod, claims=(), device_claims=()):
    volumes = [{"name": name, "persistentVolumeClaim": {"claimName": name}} for name in claims]
    entries = [{"name": name, "resourceClaimName": name} for name in device_claims]
    return changed(pod, spec__volumes=volumes, spec__resourceClaims=entries)


def random_storage(draw, nodes, tag):
    """The cluster's objects, and a function that gives a pod claims and returns it with them."""
    gpu, disk, shared = f"gpu.{tag}.example.com", f"disk.{tag}.example.com", []
    objects = [storage_class(tag), device_class(tag, gpu)]
    for number, size in enumerate(draw.sample(range(1, 60), 3 * len(nodes))):
        reach = draw.sample(nodes, draw.choice([1, 1, 2]))
        mode = draw.choice(["ReadWriteOnce"] * 3 + ["ReadWriteOncePod"])
        objects.append(volume(f"{tag}-{number}", tag, size, *reach, driver=disk, mode=mode))
    for node in nodes:
        objects.append(devices(node, gpu, draw.randint(1, 6), draw.choice(["a", "ab", "abb"])))
        drivers = [{"name": disk, "nodeID": node, "allocatable": {"count": draw.randint(1, 4)}}]
        objects.append(_object("storage.k8s.io/v1", "CSINode", node, spec={"drivers": drivers}))

    def ask(pod):
        name, made = f"{tag}-{pod['metadata']['name']}", []
        for number in range(draw.choice([0, 0, 1, 1, 2])):
            mode = draw.choice(["ReadWriteOnce"] * 3 + ["ReadWriteOncePod"])
            made.append(claim(f"{name}-{number}", tag, draw.randint(1, 20) * 2 + number, mode))
        if draw.random() < 0.5:
            selector = draw.choice(["true", f"device.attributes['{gpu}'].kind == 'b'"])
            alike = [{"matchAttribute": f"{gpu}/kind"}] * draw.randint(0, 1)
            made.append(device_claim(f"{name}-gpus", tag, draw.randint(1, 3), selector, alike))
        used = made + (draw.sample(shared, 1) if shared and draw.random() < 0.2 else [])
        shared.extend(made)
        names = [
            [o["metadata"]["name"] for o in used if o["kind"] == kind]
            for kind in ("PersistentVolumeClaim", "ResourceClaim")
        ]
        return [*made, using(pod, *names)]

    return objects, ask
