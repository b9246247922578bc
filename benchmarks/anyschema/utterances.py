"""The four public sets of single requests, as businesses. The questions before them are our own."""

import csv
import gzip
import itertools
import json
import random
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from turnstate.kit import Intent, parse_number
from turnstate_augment.written.business import Business, Change, Conversation, Field, Line
from turnstate_augment.written.checks import mentions

_QUESTIONS = (
    "What is the {}?",
    "Could you tell me the {}?",
    "And the {}, please?",
    "May I have the {}?",
    "I just need the {}.",
    "Thanks. {}?",
)

_RESTAURANT = {
    "people": ("number", "number of people", ["How many people?", "For how many?", "How big is your party?"]),
    "date": ("date", "day of the booking", ["Which day?", "What date would you like?", "When are you coming?"]),
    "time": ("time", "time of the booking", ["What time?", "At what time would you like the table?"]),
    "first_name": ("text", "guest's given name", ["What is your first name?", "Who is the booking for?"]),
    "last_name": ("text", "guest's family name", ["And your surname?", "What is your last name?"]),
}

_MULTIDOGO = {
    "fastfood": {
        "name": "customer's name",
        "address": "delivery address",
        "phonenumber": "phone number",
        "size": "size",
        "drink_item": "drinks",
    },
    "finance": {
        "name": "account holder's name",
        "address": "postal address",
        "ssn": "social security number",
        "account_number": "account number",
        "transferamount": "amount to transfer",
        "charge_amount": "amount of the disputed charge",
        "charge_date": "date of the disputed charge",
        "charge_time": "time of the disputed charge",
    },
    "media": {
        "current_city": "city",
        "current_zipcode": "zip code",
        "datacategoryvalues": "size of the data plan",
        "username": "user name",
        "account_id": "account id",
    },
}
"""The tags that are used consistently, and what each stands for."""

_VAGUE_SNIPS_SLOTS = {"playlist_owner", "object_select", "rating_unit", "current_location", "spatial_relation"}


def _business(name: str, fields: Sequence[Field], conversations: Sequence[Conversation], *intents: Intent) -> Business:
    return Business(
        name=name,
        description="",
        fields={field.name: field for field in fields},
        intents={intent.name: intent for intent in intents},
        conversations=tuple(conversations),
    )


def _exchange(question: str, text: str, changes: Sequence[Change], intent: str | None = None) -> Conversation:
    asked = (Line(number=0, role="assistant", text=question),) if question else ()
    return (*asked, Line(number=1, role="user", text=text, changes=tuple(changes), intent=intent))


def _set(slot: str, words: str) -> Change:
    return Change(slot, "set", words, words)


def _each_slot_once(changes: Sequence[Change]) -> bool:
    sets = [change.slot for change in changes if change.operation == "set"]
    return len(set(sets)) == len(sets)


def restaurants(data: Path) -> list[Business]:
    """Restaurants-8k. A party is cut down to its number, and left out if it is a sum of several."""
    with gzip.open(data / "utterances/restaurants8k/train.json.gz") as file:
        records = json.load(file)
    chance, conversations = random.Random(0), []
    for record in records:
        text = record["userInput"].get("text", "")
        changes = [_restaurant_change(text, label) for label in record.get("labels", [])]
        asked = record.get("context", {}).get("requestedSlots", [])
        question = " ".join(chance.choice(_RESTAURANT[slot][2]) for slot in asked)
        usable = [change for change in changes if change]
        if text.strip() and len(usable) == len(changes) and _each_slot_once(usable):
            conversations.append(_exchange(question, text, usable))
    fields = [Field(name=name, kind=kind, description=meaning) for name, (kind, meaning, _) in _RESTAURANT.items()]
    return [_business("restaurants8k", fields, conversations)]


def _restaurant_change(text: str, label: Any) -> Change | None:
    words = text[label["valueSpan"].get("startIndex", 0) : label["valueSpan"]["endIndex"]].strip(" .,")
    if label["slot"] == "people":
        numbers = [word for word in words.split() if word.lower() != "a" and parse_number(word)]
        is_plain = len(numbers) == 1 and not re.search(r"\b(and|plus|me|myself|I|more|other)\b", text)
        return _set("people", numbers[0]) if is_plain else None
    words = re.sub(r"(?i)^(on |at |for |the )+", "", words)
    return _set(label["slot"], words) if words else None


def multidogo(data: Path) -> list[Business]:
    """MultiDoGO's messages that have a tag. One that is nothing but values gets a question for the first."""
    chance, found = random.Random(0), []
    for domain, meanings in _MULTIDOGO.items():
        conversations = []
        with gzip.open(data / f"utterances/multidogo/{domain}_train.tsv.gz", "rt", encoding="utf-8") as file:
            rows = list(csv.DictReader(file, delimiter="\t"))
        for row in {row["utterance"]: row for row in rows}.values():
            changes = list(_tagged(row["utterance"].split(), row["slot-labels"].split(), meanings))
            if changes and _each_slot_once(changes):
                is_answer = row["intent"] == "contentonly"
                question = chance.choice(_QUESTIONS).format(meanings[changes[0].slot]) if is_answer else ""
                conversations.append(_exchange(question, " ".join(row["utterance"].split()), changes))
        fields = [
            Field(name=name, kind="text", many=name == "drink_item", description=meaning)
            for name, meaning in meanings.items()
        ]
        found.append(_business(f"multidogo-{domain}", fields, conversations))
    return found


def _tagged(words: Sequence[str], tags: Sequence[str], meanings: dict[str, str]) -> Iterator[Change]:
    if len(words) == len(tags):
        for tag, run in itertools.groupby(zip(words, tags, strict=True), key=lambda pair: pair[1]):
            value = " ".join(word for word, _ in run)
            if tag in meanings:
                yield Change(tag, "add" if tag == "drink_item" else "set", value, value)


def snips(data: Path) -> list[Business]:
    """Each of the seven intents, whose slots have names and no descriptions."""
    found = []
    for path in sorted((data / "utterances/snips").glob("*.json.gz")):
        with gzip.open(path, "rt", encoding="utf-8", errors="ignore") as file:  # one emoji is not valid UTF-8
            ((name, records),) = json.load(file).items()
        conversations = []
        for record in records:
            tagged = [part for part in record["data"] if part.get("entity") not in (None, *_VAGUE_SNIPS_SLOTS)]
            changes = [_set(part["entity"], part["text"].strip()) for part in tagged if part["text"].strip()]
            if _each_slot_once(changes):
                conversations.append(_exchange("", "".join(part["text"] for part in record["data"]), changes))
        slots = sorted({change.slot for (line,) in conversations for change in line.changes})
        found.append(_business(name, [Field(name=slot, kind="text") for slot in slots], conversations))
    return found


def seal_tools(data: Path) -> list[Business]:
    """Each request of Seal-Tools' dev split, with the tools that it calls and one more from the same field."""
    with gzip.open(data / "utterances/seal-tools/tool.jsonl.gz") as file:
        tools = {tool["api_name"]: tool for tool in map(json.loads, file)}
    with gzip.open(data / "utterances/seal-tools/dev.jsonl.gz") as file:
        requests = list(map(json.loads, file))
    by_field = defaultdict(list)
    for name, tool in tools.items():
        by_field[tool["field"].split("/")[0]].append(name)
    chance, found = random.Random(0), []
    for request in requests:
        calls = {call["api"]: call["parameters"] for call in request["calling"] if call["api"] in tools}
        if calls and len(calls) == len(request["calling"]):
            idle = chance.choice(by_field[tools[next(iter(calls))]["field"].split("/")[0]])
            found.append(_tool_request(request, {**calls, idle: calls.get(idle, {})}, tools))
    return [business for business in found if business.fields]


def _tool_request(request: Any, calls: dict[str, Any], tools: dict[str, Any]) -> Business:
    """A parameter whose value is not in the request's own words is left out of the schema."""
    fields, changes, intents = [], [], []
    for name, arguments in calls.items():
        slots = []
        for parameter, described in tools[name]["parameters"].items():
            slot, words = f"{name}-{parameter}", str(arguments.get(parameter, "")).strip()
            if words and not mentions(words, request["query"]):
                continue
            kind = "number" if described["type"] in ("int", "float") else "text"
            fields.append(Field(name=slot, kind=kind, description=described["description"]))
            changes += [_set(slot, words)] if words else []
            slots.append(slot)
        intents.append(Intent(name=name, slots=tuple(slots), description=tools[name]["api_description"]))
    conversation = _exchange("", request["query"], changes, intents[0].name)
    return _business(request["id"], fields, [conversation], *intents)
