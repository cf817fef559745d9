"""Two replicas behind nginx, with the shipped configuration, sharing one Redis."""

import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass

import httpx
import pytest

from askserve_client import AskServe, RateLimitedError, TooLargeError, UnavailableError
from tests.support.scripted_model import Say
from tests.support.service import ROOT, Service
from tests.support.waiting import free_port, wait_until

KEYS = """
[keys.busy]
key = "busy-key"
rate_limit = "1000000/hour"
[keys.limited]
key = "limited-key"
rate_limit = "10/hour"
"""
ANSWER = " ".join(f"word{number}" for number in range(40))
QUESTION = {"question": "Say something."}


@contextmanager
def shipped_proxy(nginx, folder, first_port, second_port):
    """deploy/nginx.conf with nothing changed but its three addresses."""
    port, site = free_port(), (ROOT / "deploy/nginx.conf").read_text()
    for shipped, ours in [
        ("listen 8080;", f"listen 127.0.0.1:{port};"),
        (":8001 ", f":{first_port} "),
        (":8002 ", f":{second_port} "),
    ]:
        assert shipped in site
        site = site.replace(shipped, ours)
    with nginx(site, port, folder):
        yield f"http://127.0.0.1:{port}"


@dataclass
class Cluster:
    url: str
    replicas: list[Service]

    def client(self, key="busy-key"):
        return AskServe(self.url, api_key=key, timeout=60, trust_env=False)


@pytest.fixture(scope="module")
def replica(scripted_server, redis_url):
    return lambda: Service(scripted_server, toml=KEYS, ASKSERVE_REDIS_URL=redis_url)


@pytest.fixture(scope="module")
def cluster(replica, nginx, tmp_path_factory):
    with ExitStack() as stack:
        replicas = [stack.enter_context(replica()) for _ in range(2)]
        ports = [each.port for each in replicas]
        proxy = shipped_proxy(nginx, tmp_path_factory.mktemp("nginx"), *ports)
        yield Cluster(stack.enter_context(proxy), replicas)


def test_the_replicas_share_one_rate_limit(cluster):
    sql = cluster.client("limited-key").sql
    for _ in range(10):
        assert sql.invoke("SELECT 'counted'")["rows"] == [["counted"]]
    assert all("'counted'" in each.log() for each in cluster.replicas)
    for _ in cluster.replicas:
        with pytest.raises(RateLimitedError) as caught:
            sql.invoke("SELECT 1")
        assert 0 < caught.value.retry_after <= 3600
    assert cluster.client().sql.invoke("SELECT 1")["rows"] == [[1]]


def test_text_passes_while_the_model_still_writes_and_leaving_stops_it(cluster, scripted):
    scripted.say(Say(ANSWER, fault="stall"))
    chunks = cluster.client().assistant.stream(QUESTION)
    assert next(chunk["answer"] for chunk in chunks if chunk.get("answer")).startswith("word0")
    assert scripted.open_calls == 1
    chunks.close()
    wait_until(lambda: scripted.open_calls == 0)


def test_an_upload_larger_than_any_other_body_passes_and_is_on_each_replica(cluster):
    client = cluster.client()
    long = b"text\n" + (b"x" * 499 + b"\n") * 10_000
    name = client.upload(("first.csv", long))["id"]
    client.add_to_upload(name, ("long.csv", long))
    for each in cluster.replicas:
        asked = {"sql": "SELECT count(*) FROM long", "database": name}
        assert each.invoke("/sql", asked, auth=("", "busy-key"))["rows"] == [[10_000]]
    client.delete_upload(name)


def test_a_browser_on_the_proxys_address_is_no_foreign_origin(cluster):
    response = httpx.post(
        f"{cluster.url}/sql/invoke",
        json={"input": {"sql": "SELECT 1"}},
        auth=("", "busy-key"),
        headers={"Origin": cluster.url},
        trust_env=False,
    )
    assert response.status_code == 200, response.text


def test_the_proxys_own_errors_have_the_services_shape(nginx, tmp_path):
    with shipped_proxy(nginx, tmp_path, free_port(), free_port()) as url:
        sql = AskServe(url, trust_env=False).sql
        with pytest.raises(UnavailableError, match="No replica") as caught:
            sql.invoke("SELECT 1")
        assert (caught.value.status, caught.value.retry_after) == (503, 2)
        with pytest.raises(TooLargeError, match="in parts"):
            sql.invoke("x" * (5 << 20))


def test_no_request_fails_when_a_replica_is_stopped_under_load(
    cluster, replica, nginx, scripted, tmp_path
):
    scripted.say(Say(ANSWER, token_delay=0.02))
    done, held, enough, stopping = [], [], threading.Event(), threading.Event()

    def hold(body):
        held.append(body)
        return Say(ANSWER, token_delay=0.02, held_until=stopping)

    def keep_calling(call, expected):
        while not enough.is_set():
            assert call() == expected
            done.append(call)

    def wait_for_more_calls(count):
        target = len(done) + count
        wait_until(lambda: len(done) >= target or any(caller.done() for caller in callers))

    with (
        replica() as leaving,
        shipped_proxy(nginx, tmp_path, leaving.port, cluster.replicas[0].port) as url,
        ThreadPoolExecutor(24) as pool,
    ):
        client = Cluster(url, []).client()
        calls = [
            (
                lambda: "".join(c.get("answer", "") for c in client.assistant.stream(QUESTION)),
                ANSWER,
            ),
            (lambda: client.assistant.invoke(QUESTION)["answer"], ANSWER),
            (lambda: client.sql.invoke("SELECT 7")["rows"], [[7]]),
        ]
        callers = [pool.submit(keep_calling, *call) for call in calls * 8]
        try:
            wait_until(lambda: "/assistant/stream" in leaving.log())
            # Every assistant caller is mid-request when the signal comes.
            scripted.script = hold
            wait_until(lambda: len(held) == 16)
            leaving.process.terminate()
            wait_until(lambda: "Shutting down" in leaving.log())
            stopping.set()
            leaving.process.wait(60)
            wait_for_more_calls(100)
        finally:
            stopping.set()
            enough.set()
        for caller in callers:
            caller.result()
        after_the_signal = leaving.log().partition("Shutting down")[2]
    assert "/assistant/" in after_the_signal, "nothing was running when the replica was stopped"
