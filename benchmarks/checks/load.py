"""`turnstate serve` under load, killed in mid-dialogue, and overloaded. Writes the tables of docs/serving.md."""

import argparse
import contextlib
import itertools
import random
import statistics
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import attrs
import httpx
import psutil

import turnstate
from harness import servers, sets, stored
from harness.servers import Server
from turnstate import Dialogue, Schema, Tracker

Figures = dict[str, Any]
Heard = tuple[Dialogue, list[dict[str, str]]]
"""A dialogue, and the state that the server gave for each of its first turns."""

_SAMPLES = 6
_RESTART_SECONDS = 120

_LONG_EVERY, _JOINED = 8, 14
"""One conversation in eight is that many dialogues end to end, which makes about 100 turns of MultiWOZ."""

_CORRECTED_EVERY, _TURNS_BETWEEN_CORRECTIONS = 3, 4


def _client(server: Server) -> httpx.Client:
    # The address is plain HTTP, so there are no certificates to load.
    return httpx.Client(base_url=server.url, timeout=120, trust_env=False, verify=False)


def _requests(dialogue: Dialogue) -> list[list[dict[str, Any]]]:
    """The new messages of each turn."""
    ends = [0, *(turn.user.message + 1 for turn in dialogue.turns)]
    return [[message.to_dict() for message in dialogue.messages[a:b]] for a, b in itertools.pairwise(ends)]


def _conversations(dialogues: Sequence[Dialogue], schema: Schema) -> list[Dialogue]:
    """The dialogues, with some made long and some corrected."""
    conversations = []
    for number, dialogue in enumerate(dialogues):
        joined = dialogues[number : number + _JOINED] if number % _LONG_EVERY == 0 else [dialogue]
        conversation = Dialogue(dialogue.id, tuple(message for each in joined for message in each.messages))
        conversations.append(
            _corrected(conversation, schema, number) if number % _CORRECTED_EVERY == 0 else conversation
        )
    return conversations


def _corrected(dialogue: Dialogue, schema: Schema, seed: int) -> Dialogue:
    """From its second turn on, every few turns clear some slot or give it a listed value."""
    chance, messages = random.Random(seed), list(dialogue.messages)
    for turn in dialogue.turns[1::_TURNS_BETWEEN_CORRECTIONS]:
        slot = chance.choice(schema.slots)
        correction = {slot.id: chance.choice([None, *slot.values])}
        messages[turn.user.message] = attrs.evolve(messages[turn.user.message], correction=correction)
    return Dialogue(dialogue.id, tuple(messages))


def _against_offline(heard: Sequence[Heard], tracker: Tracker) -> Figures:
    offline = tracker.track(dialogue for dialogue, _ in heard)
    same = [
        state == turn.state
        for (_, states), (_, session) in zip(heard, offline, strict=True)
        for state, turn in zip(states, session.turns, strict=False)
    ]
    return {"turns": len(same), "as_offline": sum(same)}


def steady(server: Server, dialogues: Sequence[Dialogue], tracker: Tracker, clients: int, seconds: float) -> Figures:
    """Each client sends its next turn as soon as it has an answer, and then begins another dialogue."""
    supply, start = itertools.cycle(_conversations(dialogues, tracker.schema)), time.monotonic()
    heard: list[Heard] = []
    waits: list[float] = []
    failures: list[str] = []

    def talk() -> None:
        begun = False
        with _client(server) as client:
            while True:
                dialogue, session = next(supply), None
                states: list[dict[str, str]] = []
                heard.append((dialogue, states))
                for messages in _requests(dialogue):
                    if (sent := time.monotonic()) >= start + seconds and begun:
                        return
                    begun = True
                    try:
                        response = client.post("/v1/track", json={"session": session, "messages": messages})
                        answer = response.raise_for_status().json()
                    except httpx.HTTPError as error:
                        failures.append(type(error).__name__)
                        break
                    waits.append(time.monotonic() - sent)
                    session = answer["session"]
                    states.append(answer["state"])

    memory = {}
    with ThreadPoolExecutor(clients) as pool:
        talking = [pool.submit(talk) for _ in range(clients)]
        for moment in (seconds * n / _SAMPLES for n in range(_SAMPLES + 1)):
            time.sleep(max(0, start + moment - time.monotonic()))
            memory[f"{moment:.3g}"] = round(psutil.Process(server.process.pid).memory_info().rss / 1e6)
        for future in talking:
            future.result()
    elapsed, percentiles = time.monotonic() - start, statistics.quantiles(waits, n=100, method="inclusive")
    answered = [
        dialogue.messages[turn.user.message] for dialogue, states in heard for turn in dialogue.turns[: len(states)]
    ]
    return {
        "clients": clients,
        "seconds": seconds,
        "dialogues": sum(bool(states) for _, states in heard),
        "distinct_dialogues": len({dialogue.id for dialogue, states in heard if states}),
        "longest": max(len(states) for _, states in heard),
        "corrections": sum(bool(message.correction) for message in answered),
        "failed": len(failures),
        **_against_offline(heard, tracker),
        "per_second": round(len(waits) / elapsed),
        "median_ms": round(1000 * percentiles[49]),
        "p95_ms": round(1000 * percentiles[94]),
        "p99_ms": round(1000 * percentiles[98]),
        "megabytes": memory,
    }


def restart(server: Server, revive: Callable[[], object], dialogues: Sequence[Dialogue], tracker: Tracker) -> Figures:
    """SIGKILL comes as every client sends the middle turn of its dialogue. A client repeats an unanswered request."""
    halfway = threading.Barrier(len(dialogues) + 1, timeout=_RESTART_SECONDS)
    killed, interrupted = threading.Event(), set()

    def talk(dialogue: Dialogue) -> Heard:
        states: list[dict[str, str]] = []
        session, requests = None, _requests(dialogue)
        with _client(server) as client:
            for turn, messages in enumerate(requests):
                if turn == len(requests) // 2:
                    halfway.wait()
                elif turn > len(requests) // 2:
                    killed.wait(_RESTART_SECONDS)
                for _ in range(10 * _RESTART_SECONDS):
                    try:
                        response = client.post("/v1/track", json={"session": session, "messages": messages})
                        break
                    except httpx.TransportError:
                        interrupted.add(dialogue.id)
                        time.sleep(0.1)
                else:
                    break
                answer = response.raise_for_status().json()
                session = answer["session"]
                states.append(answer["state"])
        return dialogue, states

    with ThreadPoolExecutor(len(dialogues)) as pool:
        talking = pool.map(talk, dialogues)
        halfway.wait()
        server.process.kill()
        server.process.wait()
        killed.set()
        revive()
        heard = list(talking)
    sent = sum(len(dialogue.turns) for dialogue in dialogues)
    return {"interrupted": len(interrupted), **_against_offline(heard, tracker), "turns": sent}


def overload(server: Server, dialogues: Sequence[Dialogue]) -> Figures:
    """Each dialogue is one request, and all are sent at once."""
    ready = threading.Barrier(len(dialogues), timeout=_RESTART_SECONDS)

    def send(dialogue: Dialogue, wait: Callable[[], object] = ready.wait) -> str:
        with _client(server) as client:
            wait()
            try:
                return str(client.post("/v1/track", json={"messages": dialogue.to_dict()["messages"]}).status_code)
            except httpx.TransportError as error:
                return type(error).__name__

    with ThreadPoolExecutor(len(dialogues)) as pool:
        answers = Counter(pool.map(send, dialogues))
    return {"answers": dict(sorted(answers.items())), "afterwards": send(dialogues[0], lambda: None)}


def measure(
    dialogues: Sequence[Dialogue], tracker: Tracker, *options: object, clients: int, seconds: float, flood: int
) -> Figures:
    """`options` go to `turnstate serve`, and must name the model and the database that `tracker` has."""
    with contextlib.ExitStack() as stack:

        def start(port: int = 0) -> Server:
            # One thread, since the clients need a core too.
            return stack.enter_context(servers.serving(*options, port=port, OMP_NUM_THREADS="1"))

        server = start()
        longer = [dialogue for dialogue in dialogues if len(dialogue.turns) > 2]
        return {
            "steady": steady(server, dialogues, tracker, clients, seconds),
            "restart": restart(server, lambda: start(server.port), longer[-clients:], tracker),
            "overload": overload(server, dialogues[:flood]),
        }


def _checks(figures: Figures) -> Iterator[Sequence[str]]:
    yield ["Check", f"Result on {stored.machine()}"]
    load, killed, flood = figures["steady"], figures["restart"], figures["overload"]
    yield ["{clients} clients for {seconds:g} s".format(**load), "{turns:,} answered, {failed:,} failed".format(**load)]
    yield ["Longest session; corrections", "{longest} turns; {corrections:,}".format(**load)]
    yield ["States equal to offline", "{as_offline:,} of {turns:,}".format(**load)]
    yield ["Requests a second", f"{load['per_second']:,}"]
    waits = "{median_ms:,} ms, {p95_ms:,} ms, {p99_ms:,} ms".format(**load)
    yield ["Latency with queueing: median, 95th and 99th percentile", waits]
    yield [
        f"`kill -9` in the middle of {killed['interrupted']} dialogues, and a restart",
        "{as_offline:,} of {turns:,} states equal to offline".format(**killed),
    ]
    answers = ", ".join(f"{count} got {status}" for status, count in flood["answers"].items())
    yield [
        f"{sum(flood['answers'].values())} whole dialogues at once",
        f"{answers}; the next got {flood['afterwards']}",
    ]


def _memory(samples: dict[str, int]) -> stored.Rows:
    return [["Seconds of load", *samples], ["Server's resident memory, MB", *map(str, samples.values())]]


def tables(figures: Figures) -> dict[str, stored.Rows]:
    """Each table by its name in the docs."""
    return {"load": list(_checks(figures)), "load-memory": _memory(figures["steady"]["megabytes"])}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", help="a model directory, whose figures are only printed; default: the shipped model")
    parser.add_argument("--clients", type=int, default=32)
    parser.add_argument("--seconds", type=float, default=60)
    parser.add_argument("--flood", type=int, default=256, help="requests sent at once to overload the server")
    database, sizes = sets.locate(sets.DATABASE), vars(parser.parse_args())
    model = sizes.pop("model")
    tracker = turnstate.load(model, database=database)
    figures = measure(sets.read("train"), tracker, "--model", model or "default", "--database", database, **sizes)
    if model is None:
        stored.write("load", {"model": tracker.model_id, **figures})
        stored.rewrite_tables({name: rows.copy for name, rows in tables(figures).items()})
    print(*map(stored.markdown, tables(figures).values()), sep="\n")


if __name__ == "__main__":
    main()
