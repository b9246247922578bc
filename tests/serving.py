"""The server inside the tests' own process."""

import contextlib
import socket
import threading

import uvicorn
from fastapi.testclient import TestClient

from turnstate.server.app import create_app

JSON = {"Content-Type": "application/json"}
SETTINGS = {"token": None, "max_body": 100_000, "max_queue": 8, "cache_mb": 8}


def client_of(tracker, **settings):
    return TestClient(create_app(tracker, **SETTINGS | settings))


def track(client, **request):
    response = client.post("/v1/track", json=request)
    assert response.status_code == 200, response.text
    return response.json()


def metric(client, name):
    lines = [line for line in client.get("/metrics").text.splitlines() if line.startswith(f"{name} ")]
    return float(lines[0].split()[-1]) if lines else 0


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


@contextlib.contextmanager
def listening(tracker, **settings):
    """The address of a server on loopback."""
    app = create_app(tracker, **SETTINGS | settings)
    server = uvicorn.Server(uvicorn.Config(app, http="h11", ws="none", log_config=None))
    with socket.create_server(("127.0.0.1", 0)) as listener:
        thread = threading.Thread(target=server.run, args=[[listener]])
        thread.start()
        try:
            yield f"http://127.0.0.1:{listener.getsockname()[1]}"
        finally:
            server.should_exit = True
            thread.join()
