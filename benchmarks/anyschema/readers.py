"""What the value readers make of perfectly marked words: `python -m anyschema.readers [train|dev] [--misses]`.

Each labelled time, number and date of the written corpus is read where it was last said, as the turn loop reads it.
No model runs, so the shares are the most that a model which marks the labelled words can get.
"""

import argparse
import json
from collections import defaultdict
from collections.abc import Iterator, Sequence
from statistics import fmean

import attrs

from anyschema.labelled import schema_of
from anyschema.mixture import written
from turnstate import Schema, Slot
from turnstate.kit import ReadValue, Span, Wish
from turnstate_augment.written.business import Change, Conversation
from turnstate_augment.written.checks import mentions

_KINDS = ("time", "number", "date")


@attrs.frozen
class Reading:
    """One labelled span, and what its slot read there."""

    slot: Slot
    span: Span
    label: str
    read: ReadValue

    @property
    def is_right(self) -> bool:
        return self.slot.agrees(self.read.value, [self.label])

    def __str__(self) -> str:
        text, start, end = self.span.text, self.span.start, self.span.end
        marked = f"{text[:start]}[{text[start:end]}]{text[end:]}"
        return f"{self.slot.kind}\t{self.slot.id}\t{self.label}\t{self.read.value or self.read.reason}\t{marked}"


def readings(schema: Schema, conversation: Conversation) -> Iterator[Reading]:
    """The conversation's labelled spans. Each slot holds its labelled value from before the message."""
    wishes: dict[str, Wish] = defaultdict(Wish)
    texts = []
    for line in conversation:
        texts.append(line.text)
        for change in line.changes:
            slot = schema[change.slot]
            if slot.kind in _KINDS and (span := _last_said(change, texts)):
                yield Reading(slot, span, change.value, slot.read(span, wishes[slot.id].text))
            wishes[slot.id] = wishes[slot.id].after(change.operation, change.value)


def _last_said(change: Change, texts: Sequence[str]) -> Span | None:
    """The change's words in the last message that has them. None if they stand there twice, as either may be meant."""
    for index in reversed(range(len(texts))):
        if places := change.words and mentions(change.words, texts[index]):
            return Span(texts[index], *places[0], tuple(texts[:index])) if len(places) == 1 else None
    return None


def shares(found: Sequence[Reading]) -> dict[str, dict[str, float]]:
    """By kind, the number of spans, and the per cent that give the labelled value and that are rejected."""
    by_kind = {kind: [reading for reading in found if reading.slot.kind == kind] for kind in _KINDS}
    return {
        kind: {
            "spans": len(each),
            "right": round(100 * fmean(reading.is_right for reading in each), 1),
            "rejected": round(100 * fmean(reading.read.value is None for reading in each), 1),
        }
        for kind, each in by_kind.items()
        if each
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("split", nargs="?", choices=("train", "dev"), default="dev")
    parser.add_argument("--misses", action="store_true", help="also list the spans that do not give their label")
    given = parser.parse_args()
    found = []
    for business in written(given.split):
        schema = schema_of(business)
        found += [reading for conversation in business.conversations for reading in readings(schema, conversation)]
    if given.misses:
        print(*(reading for reading in found if not reading.is_right), sep="\n")
    print(json.dumps(shares(found)))


if __name__ == "__main__":
    main()
