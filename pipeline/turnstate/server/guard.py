"""What every request passes through: the token, the limit on its size, the metrics, and a log without its text."""

import json
import logging
import secrets
import time
import traceback
from collections.abc import Callable, Coroutine, Mapping
from typing import Any

from fastapi import Request, Response
from fastapi.routing import APIRoute
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from turnstate.server.metrics import Metrics

_log = logging.getLogger("uvicorn.error")


def answer(content: object, status: int = 200, headers: Mapping[str, str] | None = None) -> Response:
    """Valid JSON, whatever a database's cells or a message's other fields hold."""
    try:
        text = json.dumps(content, default=str, allow_nan=False, separators=(",", ":"))
    except ValueError:
        text = json.dumps(json.loads(json.dumps(content, default=str), parse_constant=lambda _: None))
    return Response(text, status, headers, "application/json")


def guarded_route(token: str | None, most_bytes: int) -> type[APIRoute]:
    """Routes that check the token, the body's type and its size before any of it is parsed."""

    class GuardedRoute(APIRoute):
        def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
            handle = super().get_route_handler()

            async def guarded(request: Request) -> Response:
                if token:
                    _check_token(request, token)
                return await handle(await _with_body(request, most_bytes) if request.method == "POST" else request)

            return guarded

    return GuardedRoute


def _check_token(request: Request, token: str) -> None:
    scheme, _, given = request.headers.get("authorization", "").partition(" ")
    if scheme.lower() != "bearer" or not secrets.compare_digest(given.strip().encode(), token.encode()):
        raise HTTPException(
            401, "send the server's token as 'Authorization: Bearer ...'", {"WWW-Authenticate": "Bearer"}
        )


async def _with_body(request: Request, most_bytes: int) -> Request:
    too_large = HTTPException(413, f"the body is larger than the limit of {most_bytes:,} bytes")
    if int(request.headers.get("content-length", 0)) > most_bytes:
        raise too_large
    kind = request.headers.get("content-type", "").partition(";")[0].strip().lower()
    if kind != "application/json" or request.headers.get("content-encoding", "identity") != "identity":
        raise HTTPException(415, "send uncompressed JSON, with 'Content-Type: application/json'")
    size = 0

    async def counted() -> Message:
        nonlocal size
        message = await request.receive()
        if (size := size + len(message.get("body", b""))) > most_bytes:
            raise too_large
        return message

    limited = Request(request.scope, counted)
    try:
        await limited.json()
    except ClientDisconnect:
        raise HTTPException(400, "the body was cut short") from None
    except json.JSONDecodeError as error:
        raise HTTPException(400, f"line {error.lineno}, column {error.colno}: not JSON: {error.msg}") from None
    except UnicodeDecodeError:
        raise HTTPException(400, "the body is not UTF-8 text") from None
    except (RecursionError, ValueError):
        raise HTTPException(400, "JSON nested too deeply, or with too long a number") from None
    return limited


class Observed:
    """Counts requests, and logs a failure by its type and place alone: an exception's own words may quote a message."""

    def __init__(self, app: ASGIApp, metrics: Metrics) -> None:
        self.app, self.metrics = app, metrics

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self.app(scope, receive, send)
        start, answered = time.perf_counter(), False

        async def counted(message: Message) -> None:
            nonlocal answered
            if message["type"] == "http.response.start":
                answered, route = True, getattr(scope.get("route"), "path", "other")
                self.metrics.requests.labels(route, message["status"]).inc()
                self.metrics.seconds.labels(route).observe(time.perf_counter() - start)
            await send(message)

        try:
            return await self.app(scope, receive, counted)
        except Exception as error:
            _log.error("%s in a request\n%s", type(error).__name__, "".join(traceback.format_tb(error.__traceback__)))
            if not answered:
                await answer({"error": "the server failed; see its log"}, 500)(scope, receive, counted)
