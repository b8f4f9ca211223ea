"""What lies between a client and the store. Every server here is on loopback."""

import os
import subprocess
import sys
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from httpcore._backends.sync import SyncStream

from evopool_core.errors import InputError
from evopool_core.protocol import client
from evopool_core.protocol.client import RefusedError, StoreClient, StoreUnavailableError
from evopool_core.protocol.messages import content_hash
from evopool_core.protocol.network import is_this_machine, proxy_for
from evopool_worker.worker import Worker
from tests.rigs.cluster import EXAMPLE, wait_for
from tests.rigs.proxy import open_proxy

PROXY = "http://127.0.0.1:3128"  # only ever compared


@pytest.fixture(autouse=True)
def no_proxy_of_the_developer(monkeypatch):
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)


@contextmanager
def answering(status):
    """A proxy whose store is away. It notes what it is asked, and passes nothing on."""

    class Handler(BaseHTTPRequestHandler):
        def answer(self):
            self.rfile.read(int(self.headers.get("Content-Length", 0)))
            server.asked.append(self.path)
            self.send_response_only(status)
            self.end_headers()
            self.wfile.write(b'{"detail": "Not Found"}')

        do_GET = do_POST = do_DELETE = answer

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.asked, server.url = [], f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()


@pytest.mark.parametrize("status", [200, 302, 401, 403, 404, 429, 500])
def test_a_proxys_answer_is_an_outage_and_no_deletion(rig, status):
    with answering(status) as proxy, StoreClient(proxy.url, 0.2) as store:
        with pytest.raises(StoreUnavailableError, match=f"answered {status}, and not as an"):
            store.delete("0123456789ab")
        assert len(proxy.asked) > 1


def test_a_proxys_limit_on_sizes_is_final(rig):
    with answering(413) as proxy, StoreClient(proxy.url, 60) as store:
        with pytest.raises(RefusedError, match="413"):
            store.upload(b"a table")
        assert len(proxy.asked) == 1


@pytest.mark.parametrize("status", [404, 500])
def test_a_worker_outlasts_a_proxys_answers(rig, status, monkeypatch):
    monkeypatch.setattr("evopool_worker.worker.GOODBYE_SECONDS", 0)
    with answering(status) as proxy:
        worker = Worker(proxy.url, 1, None)
        thread = threading.Thread(target=worker.run)
        thread.start()
        wait_for(lambda: len(proxy.asked) > 4 or not thread.is_alive())
        assert thread.is_alive()
        worker.close()
        thread.join()
        for job in worker._jobs:  # the program would end their threads by exiting
            job._store.patience_seconds = 0


@pytest.mark.parametrize(
    ("host", "exempt", "is_direct"),
    [
        ("10.1.2.3", "10.0.0.0/8", True),
        ("10.1.2.3", "localhost, [::1], 10.1.2.3:8000", True),
        ("10.1.2.3", "[::1],192.168.0.0/16,10.1.2.3:9", False),
        ("fd00::5", "[fd00::5]", True),
        ("fd00::5", "[fd00::5]:8000", True),
        ("fd00::5", "10.0.0.0/8 fd00::/8", True),
        ("localhost", "127.0.0.0/8", True),
        ("pool.example.org", ".example.org", True),
        ("pool.example.org", "*.EXAMPLE.org", True),
        ("pool.example.org", "http://pool.example.org/", True),
        ("pool.example.org", "other,*", True),
        ("pool.example.org", "ample.org,,", False),
    ],
)
def test_no_proxy_is_read_as_people_write_it(monkeypatch, host, exempt, is_direct):
    monkeypatch.setenv("HTTP_PROXY", PROXY)
    monkeypatch.setenv("NO_PROXY", exempt)
    assert proxy_for("http", host, 8000) == (None if is_direct else PROXY)


def test_only_a_store_elsewhere_that_is_not_exempt_is_asked_through_the_proxy(rig, monkeypatch):
    def is_reached():
        with StoreClient(rig.url, 0) as store:
            try:
                return store.workers() == []
            except StoreUnavailableError:
                return False

    with answering(502) as proxy:
        monkeypatch.setenv("ALL_PROXY", proxy.url.removeprefix("http://"))
        assert is_reached()
        monkeypatch.setattr(client, "is_this_machine", lambda host: False)
        assert not is_reached()
        monkeypatch.setenv("NO_PROXY", "[::1],127.0.0.0/8")
        assert is_reached()
    assert proxy.asked == [f"{rig.url}/v1/workers"]


@pytest.mark.parametrize(
    ("scheme", "cause"), [("socks5", r"httpx\[socks\]"), ("socks4", "is not an http://")]
)
def test_a_proxy_that_cannot_be_used_is_named_if_it_is_needed(rig, monkeypatch, scheme, cause):
    monkeypatch.setitem(sys.modules, "socksio", None)
    monkeypatch.setattr(client, "is_this_machine", lambda host: False)
    monkeypatch.setenv("ALL_PROXY", f"{scheme}://me:secret@127.0.0.1:1080")
    with pytest.raises(InputError, match=cause) as refused:
        StoreClient(rig.url, 0)
    assert "secret" not in str(refused.value)
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    with StoreClient(rig.url, 0) as store:
        assert store.workers() == []


def test_this_machine_is_its_own_addresses():
    assert all(map(is_this_machine, ["localhost", "127.0.0.1", "127.8.9.1", "::1", "0.0.0.0"]))
    assert not any(map(is_this_machine, ["192.0.2.1", "224.0.0.1", "255.255.255.255"]))


def test_an_address_that_can_be_bound_is_not_therefore_this_machine():
    """The setting is made in a network namespace of the test's own, which has no way out."""
    apart = ["unshare", "--map-root-user", "--net", "sh", "-ec"]
    allow = "echo 1 > /proc/sys/net/ipv4/ip_nonlocal_bind"
    if sys.platform != "linux" or subprocess.run([*apart, allow]).returncode:
        pytest.skip("this system gives the test no network namespace")
    check = (
        "import socket; from evopool_core.protocol.network import is_this_machine;"
        "socket.socket().bind(('192.0.2.1', 0)); print(is_this_machine('192.0.2.1'))"
    )
    command = [*apart, f'{allow}; exec "$@"', "sh", sys.executable, "-c", check]
    assert subprocess.check_output(command, text=True) == "False\n"


def test_a_large_upload_goes_in_small_pieces_and_whole_again_after_a_failure(rig, monkeypatch):
    sizes, write = [], SyncStream.write

    def noting(stream, buffer, timeout=None):
        sizes.append(len(buffer))
        write(stream, buffer, timeout)

    monkeypatch.setattr(SyncStream, "write", noting)
    header, rows = EXAMPLE.read_bytes().split(b"\n", 1)
    table = header + b"\n" + 50 * rows
    with open_proxy(rig.port) as proxy, StoreClient(proxy.url, 60) as store:
        proxy.armed.append(("drop request", "/v1/datasets"))
        assert store.upload(table).id == content_hash(table)
    assert max(sizes) <= 2**18 < len(table) < sum(sizes) / 2
