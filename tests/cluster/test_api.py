"""The HTTP API as curl meets it: the token, the limits, and bad input."""

import json
import socket
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from evopool_core.protocol.fits import MAGIC, pack_dataset, unpack_dataset
from evopool_core.tables.table import MAX_COLUMNS
from evopool_services.api.runs import MAX_LIVE_RUNS
from tests.rigs.cluster import EXAMPLE, TOKEN, example_dataset


@pytest.fixture
def dataset(http):
    return http.post("/v1/datasets", content=EXAMPLE.read_bytes()).json()["id"]


def refusal(response):
    return response.status_code, response.json()["detail"]


@pytest.mark.parametrize(
    "shown", [None, "Bearer wrong", f"Bearer {TOKEN}x", f"Basic {TOKEN}", b"\xe9"], ids=range(5)
)
def test_every_path_but_health_needs_the_token(http, rig, shown):
    paths = http.get("/openapi.json").json()["paths"]
    assert len(paths) > 15
    del http.headers["Authorization"]
    headers = {"Authorization": shown} if shown else {}
    for path, methods in paths.items():
        for method in methods:
            status = http.request(method, path, headers=headers).status_code
            assert status == (200 if path == "/healthz" else 401), path
    assert not any(TOKEN in rig.log(name) for name in rig.children)


def test_a_sign_in_code_gives_the_token_once_and_expires(http, rig):
    def sign_in(code):
        return http.post("/v1/sign-in", headers={"Evopool-Code": code, "Authorization": ""})

    code = rig.store.sign_in_code()
    (key,) = rig.redis.keys("evopool:sign-in:*")
    assert 0 < rig.redis.ttl(key) <= 15 * 60 and code.encode() not in key
    assert http.get("/v1/runs", headers={"Authorization": f"Bearer {code}"}).status_code == 401
    assert sign_in(code + "x").status_code == 401
    assert sign_in(code).json() == {"token": TOKEN}
    assert refusal(sign_in(code)) == (401, "that link has been used, or is too old")


def test_a_table_is_stored_once_under_its_hash(http, rig, dataset):
    again = http.post("/v1/datasets", content=EXAMPLE.read_bytes()).json()
    assert (again["id"], again["rows"], len(again["columns"])) == (dataset, 1030, 9)
    assert len(rig.redis.keys(f"evopool:blob:*{dataset}")) == 1


def test_the_binary_form_keeps_every_bit():
    dataset = example_dataset()
    copy = unpack_dataset(pack_dataset(dataset))
    assert copy.summary == dataset.summary
    for part in ("train", "test"):
        rows, copied = getattr(dataset.observations, part), getattr(copy.observations, part)
        np.testing.assert_array_equal(copied.inputs, rows.inputs, strict=True)
        np.testing.assert_array_equal(copied.target, rows.target, strict=True)


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda packed: packed[:-9], "truncated"),
        (lambda packed: packed[:-8] + np.float64("nan").tobytes(), "NaN"),
        (lambda packed: packed.replace(b'"name":"age"', b'"name":"a()"'), "identifiers"),
        (lambda packed: packed.replace(b'"train_rows":7', b'"train_rows":8'), "as many"),
        (lambda packed: MAGIC + b"\x03", "version 1 to 2"),
        (lambda packed: b"", "empty"),
        (lambda packed: (b"1," * MAX_COLUMNS + b"1\n") * 3, f"{MAX_COLUMNS:,}"),
    ],
)
def test_a_bad_upload_is_refused_with_its_cause(http, damage, cause):
    content = damage(pack_dataset(example_dataset()))
    status, detail = refusal(http.post("/v1/datasets", content=content))
    assert status == 422
    assert cause in detail


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"target": "strenght"}, "strength"),
        ({"settings": {"population_sise": 9}}, "population_size"),
        ({"evaluation": 5}, "unknown field 'evaluation'"),
        ({"evaluations": 0}, "evaluations"),
        ({"seconds": float("nan")}, "not JSON"),
        ({"name": "\ud800"}, "not JSON"),
        ({"name": json.loads("[" * 20 + "]" * 20)}, "nested deeper"),
    ],
)
def test_a_bad_run_is_refused_with_its_cause(http, dataset, fields, cause):
    status, detail = refusal(
        http.post("/v1/runs", content=json.dumps({"dataset": dataset} | fields))
    )
    assert status == 422
    assert cause in detail
    assert http.get("/v1/runs").json() == []


def test_what_does_not_exist_is_named(http):
    assert refusal(http.post("/v1/runs", json={"dataset": "0" * 64})) == (
        404,
        f"there is no dataset {'0' * 64}",
    )
    for run in ("0123456789ab", "a:parts"):
        assert refusal(http.delete(f"/v1/runs/{run}")) == (404, f"there is no run {run}")
        for path in ("", "/result", "/model", "/species", "/species/0", "/history"):
            assert refusal(http.get(f"/v1/runs/{run}{path}")) == (404, f"there is no run {run}")


def test_bottomless_nesting_is_refused(http):
    status, detail = refusal(http.post("/v1/runs", content="[" * 500_000))
    assert (status, "nested deeper" in detail) == (422, True)


@pytest.mark.parametrize("path", ["/v1/datasets", "/v1/runs", "/v1/leases/x/result"])
def test_a_body_that_is_said_to_be_too_large_is_refused_unread(rig, path):
    head = f"POST {path} HTTP/1.1\r\nHost: x\r\nAuthorization: Bearer {TOKEN}\r\n"
    with socket.create_connection(("127.0.0.1", rig.port), timeout=30) as connection:
        connection.sendall(f"{head}Content-Length: {2**31}\r\n\r\n".encode())
        assert connection.recv(100).startswith(b"HTTP/1.1 413")


def test_headers_without_end_are_cut_off(rig):
    with socket.create_connection(("127.0.0.1", rig.port), timeout=30) as connection:
        connection.sendall(b"GET /healthz HTTP/1.1\r\nHost: x\r\nLong: ")
        with pytest.raises(ConnectionError):
            connection.sendall(b"x" * 2**26)


def test_a_streamed_body_is_cut_off_at_the_limit(http):
    response = http.post("/v1/runs", content=(b" " * 2**16 for _ in range(20)))
    assert refusal(response) == (413, "the body is larger than the limit of 1 MiB")


def test_live_runs_are_limited(http, rig, dataset):
    others = [f"{number:012x}" for number in range(MAX_LIVE_RUNS)]
    with rig.paused("coordinator"):
        rig.redis.sadd("evopool:live", *others)
        response = http.post("/v1/runs", json={"dataset": dataset})
        rig.redis.srem("evopool:live", *others)
    assert response.status_code == 429
    assert str(MAX_LIVE_RUNS) in response.json()["detail"]


def test_a_repeated_request_starts_one_run(http, dataset):
    def start(key):
        headers = {"Idempotency-Key": key}
        return http.post("/v1/runs", json={"dataset": dataset}, headers=headers).json()["id"]

    with ThreadPoolExecutor(3) as threads:
        first, again, other = threads.map(start, ["one", "one", "two"])
    assert first == again != other
    assert len(http.get("/v1/runs").json()) == 2


def test_a_run_answers_before_any_worker_has_come(http, rig, dataset):
    name = "two\nlines <script>"
    run = http.post("/v1/runs", json={"dataset": dataset, "evaluations": 500, "name": name}).json()
    assert (run["state"], run["evaluations"], run["budget"]) == ("running", 0, 500)
    assert "No worker is connected" in run["notice"]
    for path in ("result", "model", "species", "species/0", "history", "export?to=latex"):
        assert http.get(f"/v1/runs/{run['id']}/{path}").status_code == 200, path
    assert refusal(http.post(f"/v1/runs/{run['id']}/extend", json={"seconds": 1}))[0] == 409
    assert http.post(f"/v1/runs/{run['id']}/cancel").json()["state"] == "cancelled"
    assert repr(name) in rig.log("store")


def test_a_full_redis_is_named_and_nothing_is_half_written(http, rig, dataset):
    keys = set(rig.redis.keys("evopool:[rb]*"))
    rig.redis.config_set("maxmemory", 1)
    try:
        status, detail = refusal(http.post("/v1/runs", json={"dataset": dataset}))
    finally:
        rig.redis.config_set("maxmemory", 0)
    assert (status, "out of memory" in detail) == (507, True)
    assert set(rig.redis.keys("evopool:[rb]*")) == keys


def test_metrics_count_what_happens(http, rig, dataset):
    before = rig.metric("runs_started_total")
    http.post("/v1/runs", json={"dataset": dataset})
    assert rig.metric("runs_started_total") == before + 1
    assert rig.metric("live_runs") == rig.metric("coordinators") == 1
    assert (
        'evopool_request_seconds_count{route="start_run",status="200"}' in http.get("/metrics").text
    )
