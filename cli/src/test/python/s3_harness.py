"""A real SeaweedFS on loopback, a proxy that makes it unreliable, and the command pointed at them.

WEED names the server's binary, which .ci/s3 installs. Without it, these tests are skipped.
"""
import atexit
import functools
import http.client
import http.server
import itertools
import json
import os
import random
import socket
import subprocess
import tempfile
import threading
import time
import unittest
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from xml.etree import ElementTree

from harness import LAUNCHER, TIMEOUT_SECONDS, JobTest, Outcome, Server

ACCESS_KEY = "MADEUPACCESSKEY"
SECRET_KEY = "made-up-secret-that-no-message-may-show"
REGION = "us-east-1"
SETTINGS = {"AWS_ACCESS_KEY_ID": ACCESS_KEY, "AWS_SECRET_ACCESS_KEY": SECRET_KEY, "AWS_REGION": REGION,
            "AWS_EC2_METADATA_DISABLED": "true", "AWS_CONFIG_FILE": os.devnull, "AWS_SHARED_CREDENTIALS_FILE": os.devnull}


def free_ports(count: int) -> list[int]:
    sockets = [socket.create_server(("127.0.0.1", 0)) for _ in range(count)]
    ports = [listener.getsockname()[1] for listener in sockets]
    for listener in sockets:
        listener.close()
    return ports


def wait_until(condition: Callable[[], object], what: str) -> None:
    deadline = time.monotonic() + TIMEOUT_SECONDS
    while not condition():
        if time.monotonic() > deadline:
            raise AssertionError(f"Timed out waiting for {what}.")
        time.sleep(0.05)


def disk_use(folder: Path) -> int:
    """The bytes that a tree takes on disk, while a job is changing it."""
    total = 0
    for parent, _, names in os.walk(folder):
        for name in names:
            try:
                total += os.stat(Path(parent, name)).st_blocks * 512
            except FileNotFoundError:
                pass
    return total


class SeaweedFs:
    """The server, and `files`, a pyarrow file system in which a path is bucket/key."""

    def __init__(self) -> None:
        os.environ.update(SETTINGS)  # before pyarrow's S3 client reads them
        from pyarrow import fs

        self.folder = tempfile.TemporaryDirectory()
        config = Path(self.folder.name, "s3.json")
        config.write_text(json.dumps({"identities": [
            {"name": "tests", "credentials": [{"accessKey": ACCESS_KEY, "secretKey": SECRET_KEY}],
             "actions": ["Admin", "Read", "Write", "List"]}]}))
        names = [f"-{service}.port{kind}" for service in ("s3", "master", "volume", "filer") for kind in ("", ".grpc")]
        ports = free_ports(len(names))
        self.port = ports[0]
        self.process = subprocess.Popen(
            [os.environ["WEED"], "server", f"-dir={self.folder.name}", "-ip=127.0.0.1", "-ip.bind=127.0.0.1",
             "-master.telemetry=false", "-master.volumeSizeLimitMB=1024", "-volume.max=1000", "-s3",
             "-s3.port.iceberg=0", f"-s3.config={config}", *(f"{name}={port}" for name, port in zip(names, ports))],
            cwd=self.folder.name, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        atexit.register(self.stop)
        self.files = fs.S3FileSystem(
            access_key=ACCESS_KEY, secret_key=SECRET_KEY, region=REGION, scheme="http",
            endpoint_override=f"127.0.0.1:{self.port}", allow_bucket_creation=True)
        wait_until(self.is_ready, "SeaweedFS to start")

    def is_ready(self) -> bool:
        if self.process.poll() is not None:
            raise AssertionError("SeaweedFS has ended.")
        try:
            socket.create_connection(("127.0.0.1", self.port)).close()
            self.files.create_dir("tests")
            self.put("tests/ready", b"x" * 4096)
            return True
        except OSError:
            return False

    def put(self, path: str, content: bytes) -> None:
        with self.files.open_output_stream(path, compression=None) as out:
            out.write(content)

    def get(self, path: str) -> bytes:
        with self.files.open_input_stream(path, compression=None) as content:
            return content.read()

    def keys(self, folder: str) -> list[str]:
        """The objects at any depth, relative to the folder."""
        from pyarrow import fs

        found = self.files.get_file_info(fs.FileSelector(folder, recursive=True, allow_not_found=True))
        return sorted(info.path[len(folder) + 1:] for info in found if info.is_file)

    def uploads(self, folder: str) -> list[str]:
        """The keys of the unfinished multipart uploads. pyarrow has no call for this, so curl signs the request."""
        bucket, _, prefix = folder.partition("/")
        reply = subprocess.run(
            ["curl", "--silent", "--fail", "--noproxy", "*", "--aws-sigv4", f"aws:amz:{REGION}:s3",
             "--user", f"{ACCESS_KEY}:{SECRET_KEY}", "--header", "x-amz-content-sha256: UNSIGNED-PAYLOAD",
             f"http://127.0.0.1:{self.port}/{bucket}?uploads="], check=True, capture_output=True, timeout=TIMEOUT_SECONDS)
        keys = [key.text for key in ElementTree.fromstring(reply.stdout).findall("{*}Upload/{*}Key")]
        return [key for key in keys if key.startswith(prefix + "/")]

    def stop(self) -> None:
        with self.process:
            self.process.kill()
        self.folder.cleanup()


server = functools.cache(SeaweedFs)


@dataclass(frozen=True)
class Request:
    method: str
    path: str
    range: str | None


@dataclass(frozen=True)
class Reply:
    status: int
    body: bytes = b""
    headers: tuple[tuple[str, str], ...] = ()


def error(status: int, code: str, message: str = "", *headers: tuple[str, str]) -> Reply:
    return Reply(status, f"<Error><Code>{code}</Code><Message>{message}</Message></Error>".encode(), headers)


class Proxy(http.server.ThreadingHTTPServer):
    """Passes requests on to a port of this host.

    `fault_rate` of them get a 503, are cut before the server sees them, or are cut in the server's reply. Each waits for
    `delay_seconds`. `intercept` sees each request first, and may block, or answer in the server's place.
    """

    request_queue_size = 128

    def __init__(self, target_port: int) -> None:
        super().__init__(("127.0.0.1", 0), ProxyHandler)
        self.port = self.server_address[1]
        self.target_port = target_port
        self.lock = threading.Lock()
        self.reset()
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def reset(self) -> None:
        self.fault_rate = 0.0
        self.delay_seconds = 0.0
        self.intercept: Callable[[Request], Reply | None] = lambda request: None
        self.requests: list[Request] = []
        self.faults = 0
        self.bytes_up = 0
        self.bytes_down = 0
        self.random = random.Random(1)

    def handle_error(self, request: object, client_address: object) -> None:
        """A client that was killed, or that drops a reply, is no error here."""


class ProxyHandler(http.server.BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    server: Proxy

    def forward(self) -> None:
        proxy = self.server
        body = self.read_body()
        request = Request(self.command, self.path, self.headers["Range"])
        with proxy.lock:
            proxy.requests.append(request)
            proxy.bytes_up += len(body)
            fault = proxy.random.choice(["503", "request", "reply"]) if proxy.random.random() < proxy.fault_rate else None
            proxy.faults += fault is not None
        time.sleep(proxy.delay_seconds)
        reply = error(503, "SlowDown") if fault == "503" else proxy.intercept(request)
        self.close_connection = fault in ("request", "reply")
        if fault == "request":
            return
        reply = reply or self.ask_server(body)
        if fault == "reply" and self.command != "GET":
            return
        self.send_response_only(reply.status)
        for name, value in reply.headers:
            if name.lower() not in ("connection", "transfer-encoding"):
                self.send_header(name, value)
        if all(name.lower() != "content-length" for name, _ in reply.headers):
            self.send_header("Content-Length", str(len(reply.body)))
        self.end_headers()
        sent = b"" if self.command == "HEAD" else reply.body[:len(reply.body) // 2] if fault == "reply" else reply.body
        with proxy.lock:
            proxy.bytes_down += len(sent)
        self.wfile.write(sent)

    do_GET = do_HEAD = do_PUT = do_POST = do_DELETE = forward

    def read_body(self) -> bytes:
        length = int(self.headers["Content-Length"] or 0)
        body = self.rfile.read(length)
        if len(body) != length or self.headers["Transfer-Encoding"]:
            raise ConnectionError("The request has no whole body of a stated length.")
        return body

    def ask_server(self, body: bytes) -> Reply:
        connection = http.client.HTTPConnection("127.0.0.1", self.server.target_port, timeout=TIMEOUT_SECONDS)
        try:
            connection.request(self.command, self.path, body or None, dict(self.headers))
            response = connection.getresponse()
            return Reply(response.status, response.read(), tuple(response.getheaders()))
        finally:
            connection.close()

    def log_message(self, *ignored: object) -> None:
        pass


@functools.cache
def shared_proxy() -> Proxy:
    return Proxy(server().port)


def environment(**variables: str) -> dict[str, str]:
    inherited = {name: value for name, value in os.environ.items() if not name.startswith("AWS_")}
    # These jobs end before the optimising compiler would pay for itself.
    return inherited | SETTINGS | {"AWS_ENDPOINT_URL": f"http://127.0.0.1:{shared_proxy().port}",
                                   "TAILRACE_JAVA_OPTS": "-XX:TieredStopAtLevel=1"} | variables


@functools.cache
def shared_jvm() -> Server:
    return Server(environment())


@unittest.skipUnless("WEED" in os.environ, "needs SeaweedFS: run .ci/s3")
class S3Test(JobTest):
    """A test with a prefix of its own: `root` for `s3.files`, and `url` for the command, which goes through `proxy`."""

    numbers = itertools.count()

    def setUp(self) -> None:
        super().setUp()
        self.s3 = server()
        self.root = f"tests/t{next(self.numbers)}"
        self.url = f"s3://{self.root}"
        self.proxy = shared_proxy()
        self.proxy.reset()

    def start(self, *arguments: object, cwd: Path | None = None, **variables: str) -> subprocess.Popen:
        """Starts the command in a process of its own, which is killed when the test ends."""
        process = self.enterContext(subprocess.Popen(
            [LAUNCHER, *map(str, arguments)], env=environment(**variables), cwd=cwd, text=True,
            stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=subprocess.PIPE))
        self.addCleanup(process.kill)
        return process

    def wait(self, process: subprocess.Popen) -> Outcome:
        out, err = process.communicate(timeout=TIMEOUT_SECONDS)
        self.assertNotIn(SECRET_KEY, out + err)
        return Outcome(process.returncode, out, err)

    def command(self, *arguments: object, status: int = 0, **variables: str) -> Outcome:
        """Runs the command to its end: in a JVM that the tests share, unless it needs other variables."""
        outcome = self.wait(self.start(*arguments, **variables)) if variables else shared_jvm().run(*arguments)
        self.assertNotIn(SECRET_KEY, outcome.out + outcome.err)
        self.assertEqual(outcome.status, status, outcome.err)
        return outcome
