"""Schema-guided dialogues (SGD and MultiWOZ 2.2), as published and as Hugging Face columns."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from turnstate import Dialogue, Message, Schema
from turnstate.kit import Download, File, parse_json_lines, parse_label
from turnstate_formats.files import Corpus, expecting, files_in
from turnstate_formats.multiwoz import downloads
from turnstate_formats.multiwoz import slots as multiwoz
from turnstate_formats.schemas import guided_schema, slot_id

Frames = Mapping[str, Mapping[str, list[str]]]
"""For each service that a turn lists, its slots' values."""


def _dialogue(name: str, turns: Iterable[tuple[bool, str, Frames]]) -> Dialogue:
    """From (is it the user, text, frames) triples. A service that a turn does not list keeps its values."""
    messages, labels = [], []
    services: dict[str, Mapping[str, list[str]]] = {}
    for from_user, text, frames in turns:
        messages.append(Message.from_dict({"role": "user" if from_user else "assistant", "content": text}))
        if from_user:
            services.update(frames)
            state = {slot_id(s, slot): v for s in services for slot, v in services[s].items()}
            # Only MultiWOZ begins each slot's own name with its service's.
            is_multiwoz = all(slot.startswith(f"{s}-") for s in services for slot in services[s])
            labels.append(multiwoz.label(state) if is_multiwoz else parse_label(state))
    return Dialogue(str(name), tuple(messages), tuple(labels))


class SchemaGuided(Corpus):
    name = "schema-guided"
    signature = re.compile(r'\[\s*\{(?=.*?"dialogue_id")(?=.*?"frames"\s*:)', re.DOTALL)
    respell = staticmethod(multiwoz.respell)

    def parse(self, file: File, *, labelled: bool) -> Iterator[Dialogue]:
        for n, record in enumerate(file.json(), 1):
            with expecting(self.name, f"{file}: dialogue {n}"):
                turns = [
                    (
                        turn["speaker"].upper() == "USER",
                        turn["utterance"],
                        {f["service"]: f["state"]["slot_values"] for f in turn["frames"] if "state" in f},
                    )
                    for turn in record["turns"]
                ]
                yield _dialogue(record["dialogue_id"], turns)

    def schema(self, path: Path) -> Schema | None:
        """The `schema.json` that lies with the dialogues; the training split's if each has its own."""
        near = (
            files_in(path) if path.is_dir() or path.suffix.lower() == ".zip" else [File(path.with_name("schema.json"))]
        )
        found = [file for file in near if file.name == "schema.json" and file.path.exists()]
        return (
            guided_schema(min(found, key=lambda file: "train" not in str(file).removeprefix(str(path))))
            if found
            else None
        )

    def downloads(self) -> Sequence[Download]:
        return downloads.GUIDED


class Columns(Corpus):
    name = "schema-guided columns"
    signature = re.compile(r'\{[^\n]*?"turns"\s*:\s*\{[^\n]*?"utterance"')
    respell = staticmethod(multiwoz.respell)

    def parse(self, file: File, *, labelled: bool) -> Iterator[Dialogue]:
        with file.open() as text:
            for line, record in parse_json_lines(text):
                with expecting(self.name, f"line {line}"):
                    columns = record["turns"]
                    from_user = [speaker == 0 for speaker in columns["speaker"]]
                    turns = zip(from_user, columns["utterance"], map(_frames, columns["frames"]), strict=True)
                    yield _dialogue(record["dialogue_id"], turns)

    def schema(self, path: Path) -> Schema:
        return multiwoz.schema()


def _frames(columns: Any) -> Frames:
    pairs = [state["slots_values"] for state in columns["state"]]
    values = [dict(zip(pair["slots_values_name"], pair["slots_values_list"], strict=True)) for pair in pairs]
    return dict(zip(columns["service"], values, strict=True))
