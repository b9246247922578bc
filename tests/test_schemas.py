"""Schemas from other tools' files, and from labels."""

import json

import pytest

from helpers import user, write_lines
from turnstate import TurnstateError, read_schema

RASA = """\
version: "3.1"
slots:
  area: {type: categorical, values: [north, no, 19:30, __other__]}
  outdoor: {type: bool}
  people: {type: float}
  start_time: {type: text}
  extras: {type: addons.slots.Extras}
  requested_slot: {type: any}
responses:
  utter_ask_area:
    - text: Which part of town?
"""
PARAMETERS = {
    "type": "object",
    "properties": {
        "area": {"anyOf": [{"$ref": "#/$defs/Area"}, {"type": "null"}], "description": "Part of town"},
        "people": {"type": "integer", "description": None},
        "day": {"type": "string", "format": "date"},
        "outdoor": {"type": ["boolean", "null"]},
        "ages": {"type": ["array", "null"], "items": {"type": "NUMBER"}},
        "guest": {"type": "object", "properties": {"phone": {"type": "string"}}},
    },
    "$defs": {"Area": {"enum": ["north", "south"]}},
}


def read(folder, name, content):
    (folder / name).write_bytes((content if isinstance(content, str) else json.dumps(content)).encode())
    return read_schema(folder / name)


def kinds(schema):
    return {slot.id: (slot.kind, *slot.values) for slot in schema}


@pytest.mark.parametrize("text", [RASA, "\ufeff" + RASA.replace("\n", "\r\n")])
def test_a_rasa_domain_keeps_its_names_and_its_values_as_written(tmp_path, text):
    schema = read(tmp_path, "domain.yml", text)
    assert kinds(schema) == {
        "area": ("category", "north", "no", "19:30"),
        "outdoor": ("category", "yes", "no"),
        "people": ("number",),
        "start_time": ("time",),
        "extras": ("text",),
    }
    assert schema["area"].description == "Which part of town?"


def test_a_rasa_domain_may_be_a_folder_of_parts(tmp_path):
    slots, _, responses = RASA.partition("responses:")
    whole = read(tmp_path, "domain.yml", RASA)
    (tmp_path / "parts").mkdir()
    (tmp_path / "parts/slots.yml").write_text(slots)
    (tmp_path / "parts/responses.yaml").write_text("responses:" + responses)
    assert read_schema(tmp_path / "parts") == whole


@pytest.mark.parametrize(
    "document",
    [
        [{"type": "function", "function": {"name": "book-table", "parameters": PARAMETERS}}, {"name": "hang_up"}],
        {"name": "book_table", "input_schema": PARAMETERS},
        {"tools": [{"name": "book_table", "inputSchema": PARAMETERS}]},
        {"functions": [{"name": "book_table", "parameters": PARAMETERS}]},
        {"tools": [{"functionDeclarations": [{"name": "book_table", "parameters": PARAMETERS}]}]},
        {"title": "book table", **PARAMETERS},
    ],
)
def test_a_tools_parameters_are_slots(tmp_path, document):
    schema = read(tmp_path, "tools.json", document)
    assert kinds(schema) == {
        "book_table-area": ("category", "north", "south"),
        "book_table-people": ("number",),
        "book_table-day": ("date",),
        "book_table-outdoor": ("category", "yes", "no"),
        "book_table-ages": ("number",),
        "book_table-guest_phone": ("text",),
    }
    assert [slot.description for slot in schema][:2] == ["Part of town", ""]


def test_kinds_are_inferred_from_labels(tmp_path):
    states = [
        {"arrive": f"{n + 1} pm", "day": f"May {n + 1}", "people": n + 1, "phone": f"0123{n}", "pets": "Yes"}
        | {"area": "north", "wait_time": "a short while"}
        for n in range(4)
    ]
    path = write_lines(tmp_path / "d.jsonl", [{"messages": [user("", state)]} for state in states])
    assert kinds(read_schema(path)) == {
        "area": ("text", "north"),
        "arrive": ("time",),
        "day": ("date",),
        "people": ("number",),
        "pets": ("category", "Yes", "No"),
        "phone": ("text",),
        "wait_time": ("text", "a short while"),
    }


def test_only_training_labels_give_slots(tmp_path):
    for split in ("train", "test"):
        write_lines(tmp_path / f"{split}.jsonl", [{"messages": [user("", {f"{split}-area": "north"})]}])
    assert list(kinds(read_schema(tmp_path))) == ["train-area"]


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("d.yml", "slots:\n\ta: 1", "line 2: not YAML"),
        ("d.yml", "intents: [greet]", "a schema needs at least one slot"),
        ("d.yml", "slots: {a: {type: categorial}}", "slot 'a': unknown type 'categorial'; did you mean 'categorical'"),
        ("d.yml", "slots: {a: {type: categorical, values: north}}", "slot 'a': 'values' must be a list"),
        ("d.yml", "slots: {a: text}", "slot 'a': not shaped as the Rasa domain format asks"),
        ("t.json", {"properties": {"a": {"$ref": "#/$defs/A"}}}, "tool 1: the reference '#/.defs/A' is to nothing"),
        ("t.json", {"properties": {"a": {"$ref": "#/properties/a"}}}, "tool 1: its parameters refer to themselves"),
        ("t.json", '{"properties": {"a": {},}}', "line 1, column 25: not JSON"),
        ("t.json", '// Tools\n{"properties": {}}', "line 1, column 1: not JSON"),
        ("t.json", "", "line 1, column 1: not JSON"),
        ("d.jsonl", {"messages": [user("Hi")]}, "no user message has a 'state'"),
    ],
)
def test_a_faulty_schema_is_refused_with_its_cause(tmp_path, name, content, cause):
    with pytest.raises(TurnstateError, match=f"{name}: {cause}"):
        read(tmp_path, name, content)
