"""`turnstate serve` as a process: its address, its log, and its end."""

import os
import signal
import socket
import threading
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest

import turnstate
from checks import load
from harness import stored
from helpers import assistant, dialogue, run_cli, user
from serving import free_port


def test_sigterm_lets_a_request_finish_and_the_log_holds_no_text(tiny, monkeypatch):
    port, working, closed = free_port(), threading.Event(), threading.Event()
    tracker = turnstate.Tracker(tiny.model)

    def step(session, user):
        if user == "secret that breaks":
            raise ValueError(user)
        if user == "a table in the north":
            working.set()
            closed.wait(60)
        return tiny.step(session, user=user)

    def wait_until(listens):
        for _ in range(6000):
            with socket.socket() as probe:
                if (probe.connect_ex(("127.0.0.1", port)) == 0) == listens:
                    return
            closed.wait(0.01)

    def use():
        with httpx.Client(base_url=f"http://127.0.0.1:{port}", trust_env=False, timeout=60) as client:
            wait_until(listens=True)
            try:
                bodies = [{"user": "secret"}, {"secret": 1}, {"user": "secret that breaks"}]
                statuses = [client.post("/v1/track?q=secret", json=body).status_code for body in bodies]
                metrics = [client.get(path).text for path in ("/secret", "/metrics")][1]
                slow = pool.submit(client.post, "/v1/track", json={"user": "a table in the north"})
                working.wait(60)
            finally:
                os.kill(os.getpid(), signal.SIGTERM)
            wait_until(listens=False)
            closed.set()
            return statuses, metrics, slow.result().json()["state"]

    monkeypatch.setattr(tracker, "step", step)
    monkeypatch.setattr("turnstate.api.opening.open_tracker", lambda *_, **__: tracker)
    handlers = {stop: signal.signal(stop, lambda *_: None) for stop in (signal.SIGINT, signal.SIGTERM)}
    try:
        with ThreadPoolExecutor(2) as pool:
            used = pool.submit(use)
            result = run_cli("serve", "--port", port)
            statuses, metrics, state = used.result()
    finally:
        for stop, handler in handlers.items():
            signal.signal(stop, handler)
    assert (result.code, statuses, state) == (0, [200, 422, 500], {"table-area": "north"})
    assert result.err.startswith(f"Listening on http://127.0.0.1:{port}\n")
    assert "ValueError in a request" in result.err
    assert "secret" not in result.out + result.err + metrics


def test_a_taken_port_and_an_empty_token_are_named(monkeypatch):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        result = run_cli("serve", "--port", taken.getsockname()[1])
    assert (result.code, "already in use; see --host and --port" in result.err) == (1, True)
    monkeypatch.setenv("TURNSTATE_TOKEN", "")
    assert "TURNSTATE_TOKEN must be" in run_cli("serve", "--port", 0).err


@pytest.mark.skipif(os.name != "posix", reason="the port is not free at once elsewhere")
def test_a_server_that_is_killed_in_mid_dialogue_and_restarted_loses_nothing(shipped):
    dialogues = [
        dialogue(
            user(f"A cheap hotel in the {area}"),
            assistant("How about Maple Lodge?"),
            user("Yes, book it"),
            assistant("For how many people?"),
            user(str(people)),
            user("And a taxi from there at 7pm"),
            name=f"{area}-{people}",
        )
        for area in ("north", "south")
        for people in range(2, 10)
    ]
    figures = load.measure(dialogues, shipped, "--max-queue", 2, clients=3, seconds=1, flood=16)
    steady, overload = figures["steady"], figures["overload"]
    assert (steady["failed"], steady["as_offline"]) == (0, steady["turns"])
    assert figures["restart"] == {"interrupted": 3, "turns": 12, "as_offline": 12}
    assert (overload["answers"].keys() <= {"200", "503"}, overload["afterwards"]) == (True, "200")
    assert steady["corrections"] > 0
    assert "12 of 12 states equal to offline" in stored.markdown(load.tables(figures)["load"])
