"""etcd, kube-apiserver and kube-scheduler on loopback. A Node is only an object, so that is all."""

import http.client
import json
import secrets
import ssl
import subprocess
import tempfile
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from tests.loopback import free_port, wait_until

CONTROLLERS = "deployment,replicaset,statefulset,job,garbagecollector,resourcequota"
PROGRAMS = ("openssl", "etcd", "kube-apiserver", "kube-scheduler")
WITHOUT_NAMESPACE = (
    "Node PriorityClass Namespace PersistentVolume StorageClass CSINode DeviceClass ResourceSlice"
).split()
LOOPBACK = "127.0.0.1"


@contextmanager
def process(folder, *command, niceness=0):
    with (folder / f"{command[0]}.log").open("a") as log:
        child = subprocess.Popen(["nice", "-n", str(niceness), *command], stdout=log, stderr=log)
    try:
        yield child
    finally:
        child.kill()
        child.wait()


class Client:
    def __init__(self, port, folder, token=None):
        context = ssl.create_default_context(cafile=folder / "tls.crt")
        self.connection = http.client.HTTPSConnection(LOOPBACK, port, context=context, timeout=60)
        self.headers = {"Authorization": f"Bearer {token}"} if token else {}

    def text(self, method, path, body=None, kind="application/json"):
        try:
            self.connection.request(
                method, path, body and json.dumps(body), self.headers | {"Content-Type": kind}
            )
            response = self.connection.getresponse()
            text = response.read().decode()
        except OSError:
            self.connection.close()
            raise
        if response.status >= 300:
            raise ConnectionError(f"{method} {path}: {response.status} {text}")
        return text

    def answers(self, path):
        with suppress(OSError):
            return self.text("GET", path)
        return None


def collection(item):
    kind, version = item["kind"].lower(), item["apiVersion"]
    plural = kind + ("es" if kind.endswith("s") else "s")
    root = "/api/v1" if version == "v1" else f"/apis/{version}"
    if item["kind"] in WITHOUT_NAMESPACE:
        return f"{root}/{plural}"
    return f"{root}/namespaces/{item['metadata'].get('namespace', 'default')}/{plural}"


class ControlPlane:
    def __init__(self, folder, stack, niceness):
        self.folder, self.port, self.token = folder, free_port(), secrets.token_hex(16)
        key, certificate = folder / "tls.key", folder / "tls.crt"
        request = "openssl req -x509 -newkey rsa:2048 -nodes -days 1 -subj /CN=test"
        request += f" -addext subjectAltName=IP:{LOOPBACK}"
        subprocess.run(
            [*request.split(), "-keyout", key, "-out", certificate], check=True, capture_output=True
        )
        (folder / "tokens.csv").write_text(f"{self.token},admin,admin,system:masters\n")
        self.tls = flags(bind_address=LOOPBACK, tls_cert_file=certificate, tls_private_key_file=key)
        clients, peers = (f"http://{LOOPBACK}:{free_port()}" for _ in range(2))
        etcd = flags(
            data_dir=folder / "etcd",
            unsafe_no_fsync="true",
            listen_client_urls=clients,
            advertise_client_urls=clients,
            listen_peer_urls=peers,
            initial_advertise_peer_urls=peers,
            initial_cluster=f"default={peers}",
        )
        server = flags(
            secure_port=self.port,
            etcd_servers=clients,
            advertise_address=LOOPBACK,
            endpoint_reconciler_type="none",
            service_cluster_ip_range="10.96.0.0/16",
            token_auth_file=folder / "tokens.csv",
            authorization_mode="RBAC",
            service_account_issuer="https://kubernetes.default.svc",
            service_account_key_file=key,
            service_account_signing_key_file=key,
            # These would taint every new node, and refuse pods that have no account.
            disable_admission_plugins="ServiceAccount,TaintNodesByCondition",
        )
        stack.enter_context(process(folder, "etcd", *etcd, niceness=niceness))
        stack.enter_context(
            process(folder, "kube-apiserver", *self.tls, *server, niceness=niceness)
        )
        self.kubeconfig = self._write_kubeconfig()
        self.api = Client(self.port, folder, self.token)
        wait_until(
            lambda: self.api.answers("/readyz") and self.api.answers("/api/v1/namespaces/default")
        )

    def _write_kubeconfig(self):
        server = {"server": f"https://{LOOPBACK}:{self.port}"}
        server["certificate-authority"] = str(self.folder / "tls.crt")
        users = {"test": {"token": self.token}, "viewer": {"token": self.token, "as": "viewer"}}
        access = {
            "clusters": [{"name": "test", "cluster": server}],
            "users": [{"name": name, "user": user} for name, user in users.items()],
            "contexts": [{"name": n, "context": {"cluster": "test", "user": n}} for n in users],
            "current-context": "test",
        }
        (path := self.folder / "kubeconfig").write_text(json.dumps(access))
        return path

    def controllers(self, names=CONTROLLERS):
        own = flags(
            kubeconfig=self.kubeconfig,
            secure_port=0,
            leader_elect="false",
            controllers=names,
            kube_api_qps=1000,
            pvclaimbinder_sync_period="1s",
        )
        return process(self.folder, "kube-controller-manager", *own)

    def create(self, item, query=""):
        return self.api.text("POST", collection(item) + query, item)

    def get(self, item):
        return json.loads(self.api.text("GET", f"{collection(item)}/{item['metadata']['name']}"))

    def set_status(self, item, status):
        path = f"{collection(item)}/{item['metadata']['name']}/status"
        self.api.text("PUT", path, self.get(item) | {"status": status})

    def pods(self):
        listed = json.loads(self.api.text("GET", "/api/v1/namespaces/default/pods"))["items"]
        return {pod["metadata"]["name"]: pod for pod in listed}

    def delete(self, item):
        self.api.text(
            "DELETE", f"{collection(item)}/{item['metadata']['name']}?gracePeriodSeconds=0"
        )

    @contextmanager
    def scheduler(self, profile, *, preempts=False):
        """Yields a client for its metrics. Every node is scored."""
        plugins = profile.get("plugins", {})
        plugins = plugins if preempts else plugins | {"postFilter": {"disabled": [{"name": "*"}]}}
        settings = {
            "apiVersion": "kubescheduler.config.k8s.io/v1",
            "kind": "KubeSchedulerConfiguration",
            "leaderElection": {"leaderElect": False},
            "percentageOfNodesToScore": 100,
            "clientConnection": {
                "kubeconfig": str(self.kubeconfig),
                "qps": 100_000,
                "burst": 100_000,
            },
            "profiles": [profile | {"plugins": plugins}],
        }
        (path := self.folder / "scheduler.json").write_text(json.dumps(settings))
        port = free_port()
        own = flags(
            secure_port=port, config=path, authorization_always_allow_paths="/metrics,/readyz"
        )
        with process(self.folder, "kube-scheduler", *self.tls, *own):
            client = Client(port, self.folder)
            wait_until(lambda: client.answers("/readyz"))
            yield client


def flags(**values):
    return [f"--{name.replace('_', '-')}={value}" for name, value in values.items()]


@contextmanager
def control_plane(niceness=0):
    with tempfile.TemporaryDirectory() as folder, ExitStack() as stack:
        yield ControlPlane(Path(folder), stack, niceness)
