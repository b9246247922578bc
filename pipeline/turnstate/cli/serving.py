"""`turnstate serve`."""

import contextlib
import ipaddress
import os
import re
import socket
from collections.abc import Iterator
from typing import Annotated

from typer import Option

from turnstate.cli import llm_flags, options
from turnstate.cli.schema_argument import named_schema
from turnstate.errors import TurnstateError, needing
from turnstate.support.terminal import complain


def serve(
    model: options.ModelOrRecipe = None,
    schema: options.Schema = None,
    database: options.Database = None,
    host: Annotated[str, Option(metavar="ADDRESS", help="Where to listen; 0.0.0.0 for other machines.")] = "127.0.0.1",
    port: Annotated[int, Option(min=0, max=65_535, metavar="N", help="0 picks a free one.")] = 8000,
    device: options.Device = "cpu",
    max_body: Annotated[int, Option(min=1, metavar="BYTES", help="A larger request gets 413.")] = 5_000_000,
    max_queue: Annotated[int, Option(min=0, metavar="N", help="Requests that may wait; more get 503.")] = 64,
    cache_mb: Annotated[int, Option(min=0, metavar="N", help="Megabytes of sessions kept with their encodings.")] = 256,
    llm: llm_flags.Url = None,
    llm_model: llm_flags.Name = None,
    llm_threshold: llm_flags.Threshold = None,
    llm_timeout: llm_flags.Timeout = None,
    llm_set: llm_flags.Parameters = None,
) -> None:
    """Answer HTTP requests, and show a page to chat on. Set TURNSTATE_TOKEN to demand a bearer token."""
    language_model = llm_flags.named_llm(llm, llm_model, llm_threshold, llm_timeout, llm_set)
    token = os.environ.get("TURNSTATE_TOKEN")
    if token is not None and not re.fullmatch(r"[!-~]+", token):
        raise TurnstateError("TURNSTATE_TOKEN must be ASCII without spaces, and not empty; unset it to demand no token")
    with _bound(host, port) as listener:
        with needing("serve"):
            from turnstate.server.app import create_app
            from turnstate.server.process import Server

        slots = named_schema(schema)

        from turnstate.api.opening import open_tracker

        tracker = open_tracker(model, schema=slots, database=database, device=device, llm=language_model)
        tracker.warm_up()
        app = create_app(tracker, token=token, max_body=max_body, max_queue=max_queue, cache_mb=cache_mb)
        server = Server(app)
        server.exit_on_signals()
        with _listening(host, port):
            listener.listen()
        address, port = listener.getsockname()[:2]
        if not token and not ipaddress.ip_address(address).is_loopback:
            complain("warning: anyone who reaches this port can use the tracker and read rows; set TURNSTATE_TOKEN")
        complain(f"Listening on http://{f'[{address}]' if ':' in address else address}:{port}")
        server.run([listener])


def _bound(host: str, port: int) -> socket.socket:
    """Bound before the model loads, so that a taken port is told at once. It accepts nothing yet."""
    with _listening(host, port):
        family, kind, protocol, _, address = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)[0]
        listener = socket.socket(family, kind, protocol)
        listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, os.name == "posix")
        listener.bind(address)
    return listener


@contextlib.contextmanager
def _listening(host: str, port: int) -> Iterator[None]:
    try:
        yield
    except (OSError, UnicodeError) as error:
        cause = getattr(error, "strerror", None) or "not a host name"
        raise TurnstateError(f"cannot listen on {host}, port {port}: {cause}; see --host and --port") from None
