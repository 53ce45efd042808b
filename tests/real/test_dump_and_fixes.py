"""`toolkit dump` on a real control plane, then each fix's script with the real kubectl."""

import json
import os
import subprocess
import sys
import threading
import zlib
from contextlib import ExitStack, suppress

import pytest

import toolkit
from tests.loopback import wait_until
from tests.real.control_plane import PROGRAMS, Client, control_plane
from tests.support import changed, require
from toolkit import build

TAINT = {"key": "pool", "value": "gpu", "effect": "NoSchedule"}
PRIVATE = {
    "env": [{"name": "PASSWORD", "value": "hunter2"}],
    "command": ["launch-missiles"],
    "args": ["--at=dawn"],
}
GANG = "gang.scheduling.koordinator.sh/"
POD_GROUPS = {
    "apiVersion": "apiextensions.k8s.io/v1",
    "kind": "CustomResourceDefinition",
    "metadata": {
        "name": "podgroups.scheduling.sigs.k8s.io",
        "annotations": {"api-approved.kubernetes.io": "unapproved, for a test"},
    },
    "spec": {
        "group": "scheduling.sigs.k8s.io",
        "scope": "Namespaced",
        "names": {"plural": "podgroups", "kind": "PodGroup"},
        "versions": [
            {
                "name": "v1alpha1",
                "served": True,
                "storage": True,
                "schema": {
                    "openAPIV3Schema": {
                        "type": "object",
                        "x-kubernetes-preserve-unknown-fields": True,
                    }
                },
            }
        ],
    },
}


def act_as_kubelets(plane, stop):
    """A bound pod runs, and one that is being deleted goes."""
    api = Client(plane.port, plane.folder, plane.token)
    ready = {"phase": "Running", "conditions": [{"type": "Ready", "status": "True"}]}
    while not stop.wait(0.1):
        for pod in json.loads(api.text("GET", "/api/v1/pods"))["items"]:
            path = "/api/v1/namespaces/{namespace}/pods/{name}".format(**pod["metadata"])
            same = {"uid": pod["metadata"]["uid"]}
            with suppress(ConnectionError):
                if "deletionTimestamp" in pod["metadata"]:
                    api.text("DELETE", path, {"gracePeriodSeconds": 0, "preconditions": same})
                elif pod["spec"].get("nodeName") and pod["status"]["phase"] == "Pending":
                    change = {"metadata": same, "status": ready}
                    api.text("PATCH", f"{path}/status", change, "application/merge-patch+json")


@pytest.fixture(scope="module")
def plane():
    require(*PROGRAMS, "kube-controller-manager", "kubectl")
    with control_plane() as plane, ExitStack() as stack:
        stack.enter_context(plane.scheduler({}, preempts=True))
        stack.enter_context(plane.controllers())
        kubelets = threading.Thread(target=act_as_kubelets, args=(plane, stop := threading.Event()))
        kubelets.start()
        stack.callback(kubelets.join)
        stack.callback(stop.set)
        Cluster(plane, "default").apply(
            POD_GROUPS, build.priority_class("high", 100, preempts=False)
        )
        yield plane


class Cluster:
    """One namespace, with a node of 8 CPUs that only its pods select."""

    def __init__(self, plane, name):
        self.plane, self.name = plane, name
        self.environment = os.environ | {"KUBECONFIG": str(plane.kubeconfig)}
        self.environment["KUBECACHEDIR"] = str(plane.folder / "cache")

    def run(self, *command, given=None):
        done = subprocess.run(
            command, input=given, env=self.environment, capture_output=True, text=True, timeout=120
        )
        assert done.returncode == 0, done.stderr
        return done

    def apply(self, *objects):
        listed = json.dumps({"apiVersion": "v1", "kind": "List", "items": objects})
        self.run("kubectl", "apply", "-n", self.name, "-f", "-", given=listed)

    def add_node(self, **spec):
        self.apply(
            build.nodes(1, name=self.name, cpu=8, labels={"of": self.name})[0] | {"spec": spec}
        )

    def template(self, cpu=1, **spec):
        container = {
            "name": "main",
            "image": "task:1",
            "resources": {"requests": {"cpu": str(cpu)}},
        }
        spec |= {"containers": [container | PRIVATE], "nodeSelector": {"of": self.name}}
        return {"metadata": {"labels": {"app": "train"}}, "spec": spec}

    def pod(self, name, cpu=1, **spec):
        pod = {"apiVersion": "v1", "kind": "Pod"} | self.template(cpu, **spec)
        return changed(pod, metadata__name=name)

    def job(self, name, count, cpu=1, **spec):
        template = self.template(cpu, restartPolicy="Never", **spec)
        sizes = {"parallelism": count, "completions": count, "backoffLimit": 0}
        head = {"apiVersion": "batch/v1", "kind": "Job", "metadata": {"name": name}}
        return head | {"spec": sizes | {"template": template}}

    def items(self, path):
        root, _, plural = path.rpartition("/")
        listed = self.plane.api.text("GET", f"{root}/namespaces/{self.name}/{plural}")
        return json.loads(listed)["items"]

    def pods(self):
        return [p for p in self.items("/api/v1/pods") if "deletionTimestamp" not in p["metadata"]]

    def settle(self, running, pending):
        def counts():
            phases = [pod["status"]["phase"] for pod in self.pods()]
            return phases.count("Running"), phases.count("Pending")

        wait_until(lambda: counts() == (running, pending), seconds=60, pause=0.1)

    def dump(self):
        path = self.plane.folder / f"{self.name}.json"
        self.run(sys.executable, "-m", "toolkit", "dump", "-o", path)
        return toolkit.load(path)

    def fix(self, subject, summary, policy="kube"):
        found = toolkit.diagnose(self.dump(), f"{self.name}/{subject}", policy)
        (fix,) = [fix for fix in found.fixes if summary in fix.summary]
        self.run("sh", "-c", fix.script())
        return fix

    def check_nothing_is_lost(self):
        for pod in self.pods():
            assert pod["spec"]["containers"][0].items() >= PRIVATE.items()
        for job in self.items("/apis/batch/v1/jobs"):
            assert not job["status"].get("failed")
            assert not any("Fail" in c["type"] for c in job["status"].get("conditions", ()))
            assert job["spec"]["backoffLimit"] == 0 and job["metadata"]["annotations"]


@pytest.fixture
def cluster(plane, request):
    name = f"t{zlib.crc32(request.node.name.encode())}"
    plane.create({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name}})
    yield (cluster := Cluster(plane, name))
    cluster.check_nothing_is_lost()


def uids(pods):
    return {pod["metadata"]["uid"] for pod in pods}


def test_a_jobs_pods_are_given_a_toleration_where_they_are(cluster):
    cluster.add_node(taints=[TAINT])
    cluster.apply(cluster.job("train", 8))
    cluster.settle(0, 8)
    before = uids(cluster.pods())
    cluster.fix("train", "Tolerate")
    cluster.settle(8, 0)
    assert uids(cluster.pods()) == before


def test_gates_are_removed(cluster):
    cluster.add_node()
    cluster.apply(cluster.job("train", 2, schedulingGates=[{"name": "example.org/wait"}]))
    cluster.settle(0, 2)
    cluster.fix("train", "gates")
    cluster.settle(2, 0)


def test_a_suspended_job_is_resumed(cluster):
    cluster.add_node()
    cluster.apply(changed(cluster.job("train", 2), spec__suspend=True))
    cluster.fix("train", "Resume")
    cluster.settle(2, 0)


def test_a_job_is_made_anew_with_a_smaller_request(cluster):
    cluster.add_node()
    cluster.apply(cluster.job("train", 1, cpu=12))
    cluster.settle(0, 1)
    cluster.fix("train", "Ask for cpu 8")
    cluster.settle(1, 0)


@pytest.mark.parametrize("kind", ["Deployment", "StatefulSet", "ReplicaSet"])
def test_a_template_gets_a_smaller_request(cluster, kind):
    cluster.add_node()
    spec = {"selector": {"matchLabels": {"app": "train"}}, "template": cluster.template(12)}
    cluster.apply(
        {"apiVersion": "apps/v1", "kind": kind, "metadata": {"name": "web"}, "spec": spec}
    )
    cluster.settle(0, 1)
    cluster.fix("web", "Ask for cpu 8")
    cluster.settle(1, 0)


def test_a_bare_pod_is_made_anew(cluster):
    cluster.add_node()
    cluster.apply(cluster.pod("train", 12))
    cluster.fix("train", "Ask for cpu 8")
    cluster.settle(1, 0)


def test_a_script_that_the_server_refuses_deletes_nothing(cluster):
    cluster.add_node()
    cluster.apply(cluster.pod("train", 12))
    before, name = uids(cluster.pods()), f"{cluster.name}/train"
    script = toolkit.diagnose(cluster.dump(), name, "kube").fixes[0].script()
    limits = {"limits": [{"type": "Container", "min": {"cpu": "10"}}]}
    cluster.apply(
        {"apiVersion": "v1", "kind": "LimitRange", "metadata": {"name": "l"}, "spec": limits}
    )
    with pytest.raises(AssertionError, match="minimum cpu"):
        cluster.run("sh", "-c", script)
    assert uids(cluster.pods()) == before


def test_room_is_made_by_deleting_a_pod_and_suspending_a_job(cluster):
    cluster.add_node()
    cluster.apply(cluster.pod("idle", 4), cluster.job("batch", 2, cpu=2))
    cluster.settle(3, 0)
    cluster.apply(cluster.job("train", 1, cpu=8, priorityClassName="high"))
    cluster.settle(3, 1)
    assert len(cluster.fix("train", "suspend 1 job").displaces) == 3
    cluster.settle(1, 0)


def test_a_resource_quota_is_raised(cluster):
    cluster.add_node()
    hard = {"hard": {"requests.cpu": "2", "pods": "10"}}
    cluster.apply(
        {"apiVersion": "v1", "kind": "ResourceQuota", "metadata": {"name": "q"}, "spec": hard}
    )
    wait_until(lambda: cluster.items("/api/v1/resourcequotas")[0]["status"].get("used"), seconds=60)
    cluster.apply(cluster.job("train", 3))
    cluster.settle(2, 0)
    assert cluster.fix("train", "Raise the quota").summary.endswith("requests.cpu from 2 to 3")
    cluster.settle(3, 0)


def test_a_mistyped_scheduler_name_is_corrected(cluster):
    cluster.add_node()
    cluster.apply(cluster.pod("train", schedulerName="default-schedular"))
    cluster.settle(0, 1)
    cluster.fix("train", "schedulerName to default-scheduler", "auto")
    cluster.settle(1, 0)


@pytest.mark.parametrize("kind", ["pod", "job"])
def test_a_higher_priority_takes_the_room(cluster, kind):
    cluster.add_node()
    cluster.apply(cluster.pod("idle", 8), build.priority_class("urgent", 200))
    cluster.settle(1, 0)
    cluster.apply(cluster.pod("train", 8) if kind == "pod" else cluster.job("train", 1, 8))
    cluster.settle(1, 1)
    assert cluster.fix("train", "PriorityClass urgent").displaces == [f"{cluster.name}/idle"]
    wait_until(lambda: all(p["metadata"]["name"] != "idle" for p in cluster.pods()), seconds=60)
    cluster.settle(1, 0)


def in_gang(item, **annotations):
    """No gang scheduler runs here, so the pods name one, and stay pending."""
    template = item if item["kind"] == "Pod" else item["spec"]["template"]
    template["spec"]["schedulerName"] = "koord-scheduler"
    if annotations:
        template["metadata"]["annotations"] = {GANG + k: v for k, v in annotations.items()}
    else:
        template["metadata"]["labels"]["pod-group.scheduling.sigs.k8s.io"] = "train"
    return item


def starts_now(cluster):
    return toolkit.diagnose(cluster.dump(), f"{cluster.name}/train", "koordinator").cause == "none"


@pytest.mark.parametrize("summary", ["Create the PodGroup", "Lower minMember", "Run 2 pods"])
def test_a_pod_group_is_created_or_patched(cluster, summary):
    cluster.add_node()
    cluster.apply(in_gang(cluster.job("train", 3, cpu=4)))
    if "Create" not in summary:
        cluster.apply(build.gang("train", 3, timeout=77)[0])
    cluster.settle(0, 3)
    cluster.fix("train", summary, "koordinator")
    cluster.settle(0, 2 if "Run" in summary else 3)
    (group,) = cluster.items("/apis/scheduling.sigs.k8s.io/v1alpha1/podgroups")
    assert group["spec"] == {"minMember": 2} | (
        {} if "Create" in summary else {"scheduleTimeoutSeconds": 77}
    )
    assert starts_now(cluster)


@pytest.mark.parametrize("owned", [True, False])
def test_a_gang_that_its_pods_define_gets_new_pods(cluster, owned):
    cluster.add_node()
    items = [cluster.job("train", 3, cpu=4)] if owned else [cluster.pod(n, 4) for n in "abc"]
    cluster.apply(*[in_gang(item, **{"name": "train", "min-available": "3"}) for item in items])
    cluster.settle(0, 3)
    before = uids(cluster.pods())
    cluster.fix("train", "Lower minMember", "koordinator")
    cluster.settle(0, 3)
    assert before.isdisjoint(uids(cluster.pods())) and starts_now(cluster)


def test_a_dump_has_no_secret_and_kubectl_will_not_apply_it(cluster):
    secret = {"apiVersion": "v1", "metadata": {"name": "vault"}}
    cluster.apply(
        cluster.job("train", 1),
        secret | {"kind": "Secret", "stringData": {"key": "hunter2"}},
        secret | {"kind": "ConfigMap", "data": {"key": "hunter2"}},
    )
    cluster.settle(0, 1)
    record = cluster.dump().objects[0]
    assert "podgroups.scheduling.volcano.sh" in record["asked"] and record["missing"] == []
    path = cluster.plane.folder / f"{cluster.name}.json"
    private = ("hunter2", "PASSWORD", "missiles", "dawn", "vault", "last-applied")
    assert [word for word in private if word in path.read_text()] == []
    with pytest.raises(AssertionError, match='no matches for kind "Scenario"'):
        cluster.run("kubectl", "apply", "-f", path)


def test_a_dump_says_what_it_was_refused(cluster):
    rbac, name = "rbac.authorization.k8s.io", {"name": "viewer"}
    head = {"apiVersion": f"{rbac}/v1", "metadata": name}
    rule = {"apiGroups": [""], "resources": ["nodes", "pods"], "verbs": ["list"]}
    binding = {
        "subjects": [{"kind": "User"} | name],
        "roleRef": {"apiGroup": rbac, "kind": "ClusterRole"} | name,
    }
    cluster.apply(
        head | {"kind": "ClusterRole", "rules": [rule]},
        head | {"kind": "ClusterRoleBinding"} | binding,
    )
    path = cluster.plane.folder / "viewed.yaml"
    options = "--kubeconfig", cluster.plane.kubeconfig, "--context", "viewer"
    said = cluster.run(sys.executable, "-m", "toolkit", "dump", "-o", path, *options).stderr
    assert "could not get jobs.batch" in said and "forbidden" in said
    missing = toolkit.load(path).objects[0]["missing"]
    assert "jobs.batch" in missing and "pods" not in missing
    assert "queues.scheduling.volcano.sh" not in missing  # the cluster has no such kind
