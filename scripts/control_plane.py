"""A real Kubernetes control plane on loopback, without nodes: etcd, kube-apiserver and kube-scheduler."""

import json
import secrets
import socket
import ssl
import subprocess
import time
import urllib.error
import urllib.request
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from pathlib import Path
from typing import Any

PROGRAMS = ("etcd", "kube-apiserver", "kube-scheduler", "kubectl", "openssl")
_LOOPBACK = "127.0.0.1"


class ControlPlane:
    def __init__(self, home: Path, port: int, token: str) -> None:
        self.home = home
        self.url = f"https://{_LOOPBACK}:{port}"
        self.kubeconfig = home / "kubeconfig"
        self._token = token
        self._authority = home / "certs" / "apiserver.crt"
        self.kubeconfig.write_text(json.dumps(self.config(token)))

    def config(self, token: str) -> dict[str, Any]:
        cluster = {"server": self.url, "certificate-authority": str(self._authority)}
        return {
            "apiVersion": "v1",
            "kind": "Config",
            "clusters": [{"name": "test", "cluster": cluster}],
            "users": [{"name": "test", "user": {"token": token}}],
            "contexts": [{"name": "test", "context": {"cluster": "test", "user": "test"}}],
            "current-context": "test",
        }

    def request(self, method: str, path: str, body: Any = None) -> Any:
        kind = "application/merge-patch+json" if method == "PATCH" else "application/json"
        request = urllib.request.Request(
            self.url + path,
            data=None if body is None else json.dumps(body).encode(),
            headers={"Authorization": f"Bearer {self._token}", "Content-Type": kind},
            method=method,
        )
        secure = urllib.request.HTTPSHandler(context=ssl.create_default_context(cafile=self._authority))
        try:
            with urllib.request.build_opener(urllib.request.ProxyHandler({}), secure).open(request) as reply:
                return json.load(reply)
        except urllib.error.HTTPError as error:
            raise OSError(f"{method} {path}: {error.read().decode()}") from None

    def kubectl(self, *arguments: str | Path, text: str = "") -> subprocess.CompletedProcess[str]:
        command: list[str | Path] = ["kubectl", "--kubeconfig", self.kubeconfig]
        command += ["--cache-dir", self.home / "cache", *arguments]
        return subprocess.run(command, input=text, capture_output=True, text=True, timeout=300)

    def install_crds(self, *paths: Path) -> None:
        self.kubectl("apply", "--server-side", *(f"--filename={path}" for path in paths)).check_returncode()
        # `wait --for=condition` fails at once on a CRD that has no conditions yet.
        for state in ("jsonpath={.status.conditions[0].type}", "condition=Established"):
            self.kubectl("wait", f"--for={state}", "--timeout=120s", "crd", "--all").check_returncode()

    def controllers(self, *names: str) -> AbstractContextManager[None]:
        """Runs these controllers of kube-controller-manager."""
        flags = {"kubeconfig": self.kubeconfig, "secure-port": 0, "leader-elect": "false"}
        return _running(self.home, "kube-controller-manager", {**flags, "controllers": ",".join(names)})

    def wait_until_ready(self) -> None:
        deadline = time.monotonic() + 120
        while True:
            try:
                self.request("GET", "/api/v1/namespaces/default")
            except OSError as error:
                if time.monotonic() > deadline:
                    raise TimeoutError(f"the API server did not start; its log is in {self.home}") from error
                time.sleep(0.2)
            else:
                return


def free_ports(count: int) -> list[int]:
    with ExitStack() as stack:
        sockets = [stack.enter_context(socket.create_server((_LOOPBACK, 0))) for _ in range(count)]
        return [held.getsockname()[1] for held in sockets]


@contextmanager
def _running(home: Path, program: str, flags: dict[str, object]) -> Iterator[None]:
    command = [program, *(f"--{name}={value}" for name, value in flags.items())]
    with (home / f"{program}.log").open("wb") as log, subprocess.Popen(command, stdout=log, stderr=log) as child:
        try:
            yield
        finally:
            child.kill()  # the API server takes nine seconds to obey SIGTERM, and nothing here is kept


@contextmanager
def control_plane(home: Path, flags: dict[str, object] | None = None) -> Iterator[ControlPlane]:
    """`flags` go over the API server's own."""
    client_port, peer_port, port = free_ports(3)
    client, peer = f"http://{_LOOPBACK}:{client_port}", f"http://{_LOOPBACK}:{peer_port}"
    token, key = secrets.token_hex(16), home / "service-account.key"
    (home / "tokens.csv").write_text(f"{token},admin,admin,system:masters\n")
    subprocess.run(["openssl", "genrsa", "-out", key, "2048"], check=True, capture_output=True)
    plane = ControlPlane(home, port, token)
    etcd: dict[str, object] = {
        "data-dir": home / "etcd",
        "listen-client-urls": client,
        "advertise-client-urls": client,
        "listen-peer-urls": peer,
        "initial-advertise-peer-urls": peer,
        "initial-cluster": f"default={peer}",
        "unsafe-no-fsync": "true",
    }
    server: dict[str, object] = {
        "etcd-servers": client,
        "bind-address": _LOOPBACK,
        "advertise-address": _LOOPBACK,
        "secure-port": port,
        "endpoint-reconciler-type": "none",
        "cert-dir": home / "certs",
        "token-auth-file": home / "tokens.csv",
        "service-account-key-file": key,
        "service-account-signing-key-file": key,
        "service-account-issuer": plane.url,
        "service-cluster-ip-range": "10.0.0.0/24",
        "allow-privileged": "true",
        # Both wait for controllers that do not run here.
        "disable-admission-plugins": "ServiceAccount,TaintNodesByCondition",
    }
    scheduler: dict[str, object] = {"kubeconfig": plane.kubeconfig, "secure-port": 0, "leader-elect": "false"}
    with _running(home, "etcd", etcd), _running(home, "kube-apiserver", server | (flags or {})):
        plane.wait_until_ready()
        with _running(home, "kube-scheduler", scheduler | {"kube-api-qps": 1000, "kube-api-burst": 1000}):
            yield plane
