"""SparkApplication, whose pods have no template."""

import re

from toolkit.formats.fields import Field
from toolkit.formats.kinds.metadata import read_key, read_name
from toolkit.formats.kinds.pods import PodReader
from toolkit.formats.kinds.workloads.templates import (
    common_fields,
    read_count,
    read_template,
    report,
)
from toolkit.model.gangs import DEFAULT_QUEUE, GangSpec
from toolkit.model.units import CPU, MEMORY, parse_quantity
from toolkit.workloads.replicas import Replicas
from toolkit.workloads.spark import SparkApplication

ROLE = "spark-role"
SETTING = re.compile(
    r"spark\.((driver|executor)\.(cores|memory|memoryOverhead|instances|pyspark\.memory)"
    r"|memory\.offHeap\.(size|enabled))"
)
_COPIED = ("affinity", "tolerations", "priorityClassName", "initContainers", "schedulerName")
_SIZE = re.compile(r"([0-9]{1,12})([kmgtp]?)(i?b)?")
_MIN_OVERHEAD = 384  # MiB


def _mebibytes(size: Field, default: int = 0) -> int:
    """In Java's units, where `512m` is 512 MiB, as is a bare 512."""
    if not size:
        return default
    if not (parts := _SIZE.fullmatch(str(size.value).lower())):
        raise size.expected("a size such as 512m or 4g")
    return int(int(parts[1]) * 1024 ** ("kmgtp".index(parts[2] or "m") - 1))


def _template(item: Field, name: str) -> Field:
    spec, role, conf = item["spec"], item["spec"][name], item["spec"]["sparkConf"]
    memory = _mebibytes(role["memory"] or conf[f"spark.{name}.memory"], 1024)
    is_python, factor = spec["type"].text() == "Python", spec["memoryOverheadFactor"]
    thousandths = (
        factor.quantity() if factor else 400 if is_python or spec["type"].value == "R" else 100
    )
    usual = max(_MIN_OVERHEAD, memory * thousandths // 1000)
    memory += _mebibytes(role["memoryOverhead"] or conf[f"spark.{name}.memoryOverhead"], usual)
    if name == "executor":
        memory += is_python * _mebibytes(conf["spark.executor.pyspark.memory"])
        memory += conf["spark.memory.offHeap.enabled"].flag() * _mebibytes(
            conf["spark.memory.offHeap.size"]
        )
    cpu = (role["coreRequest"] or role["cores"] or conf[f"spark.{name}.cores"]).value or 1
    requests = {CPU: cpu, MEMORY: f"{memory}Mi"}
    requests |= {role["gpu"]["name"].text(): role["gpu"]["quantity"].value} if role["gpu"] else {}
    main = {
        "name": name,
        "image": (role["image"] or spec["image"]).value,
        "resources": {"requests": requests},
    }
    pod = {field: role[field].value for field in _COPIED}
    pod["containers"] = [main, *[sidecar.value for sidecar in role["sidecars"]]]
    pod["nodeSelector"] = spec["nodeSelector"].mapping() | role["nodeSelector"].mapping()
    pod["schedulerName"] = spec["batchScheduler"].value or pod["schedulerName"]
    own = item["metadata"]["labels"].labels()
    labels = {key: value for key, value in own.items() if not key.startswith("kueue.x-k8s.io/")}
    labels |= role["labels"].mapping() | {
        ROLE: name,
        "sparkoperator.k8s.io/app-name": read_name(item),
    }
    report(item, "A Spark role's template or hostNetwork", role["template"], role["hostNetwork"])
    metadata = {"labels": labels, "annotations": role["annotations"].value}
    return Field({"metadata": metadata, "spec": pod}, spec, name)


def _as_summed(role: Field, count: int) -> tuple[int, int]:
    """CPU and memory as the operator adds them up: it reads `512m` as half a byte."""

    def amount(field: Field) -> int:
        return (
            field.tolerated(lambda f: parse_quantity(re.sub(r"g$", "Gi", str(f.value))), 0)
            if _is_quantity(field)
            else 0
        )

    memory = amount(role["memory"]) + amount(role["memoryOverhead"])
    return count * amount(role["coreRequest"] or role["cores"]), -(-count * memory // 1000)


def _is_quantity(field: Field) -> bool:
    return bool(re.fullmatch(r"[0-9]{1,12}(\.[0-9]{1,9})?(m|g|k|[MG]i?)?", str(field.value)))


def read_spark_application(item: Field, pods: PodReader) -> SparkApplication:
    spec, scaling = item["spec"], item["spec"]["dynamicAllocation"]
    counts = [spec["executor"]["instances"] or spec["sparkConf"]["spark.executor.instances"]]
    counts += [scaling["initialExecutors"], scaling["minExecutors"]] * scaling["enabled"].flag()
    count = max((read_count(given) for given in counts if given), default=1)
    if spec["restartPolicy"]["type"].text() not in ("", "Never"):
        item.note("A SparkApplication's restartPolicy is not modelled")
    driver = Replicas.one(read_template(item, _template(item, "driver"), pods, "driver"))
    if name := spec["driver"]["podName"].text():
        driver = driver.renamed(f"{read_key(item).partition('/')[0]}/{name}")
    executor = read_template(item, _template(item, "executor"), pods, "exec", "executor")
    sums = map(sum, zip(_as_summed(spec["driver"], 1), _as_summed(spec["executor"], count)))
    queue = spec["batchSchedulerOptions"]["queue"].text() or DEFAULT_QUEUE
    gang = GangSpec(1, min_resources=dict(zip((CPU, MEMORY), sums)), queue=queue)
    return SparkApplication(
        **common_fields(item),
        driver=driver,
        executors=Replicas(executor, range(1, count + 1), known_by=(ROLE, "executor")),
        pod_group=gang if spec["batchScheduler"].text() else None,
    )
