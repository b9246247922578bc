"""A tracker against flan-t5-base prompted for the state: time and accuracy on the same turns. See docs/speed.md."""

import argparse
import functools
import statistics
from collections.abc import Sequence
from typing import Any

import torch
from transformers import AutoModelForSeq2SeqLM, AutoTokenizer

import turnstate
from harness import sets, stored
from timing.steps import follow, steps_of, timed
from turnstate import Dialogue, Message, Schema, Tracker
from turnstate.research import score_pairs

DATA = "2.4-dev-sample"

_MOST_NEW_TOKENS = 128

_PROMPT = """List what the user has asked for so far, as "slot = value", with semicolons between them.
Slots: {slots}

user: I need a cheap place to eat in the west.
State: restaurant-pricerange = cheap; restaurant-area = west

{dialogue}
State:"""


class Prompted:
    """A text-to-text model that writes the whole state after one prompt a turn, greedily and in float32.

    A question for each slot is the other usual way. It needs as many passes as there are slots.
    """

    def __init__(self, name: str, schema: Schema) -> None:
        self.network = AutoModelForSeq2SeqLM.from_pretrained(name, dtype=torch.float32).eval()
        self.tokenizer, self.schema = AutoTokenizer.from_pretrained(name), schema

    @torch.inference_mode()
    def state(self, messages: Sequence[Message]) -> dict[str, str]:
        dialogue = "\n".join(f"{message.role}: {message.text}" for message in messages)
        prompt = _PROMPT.format(slots=", ".join(slot.id for slot in self.schema), dialogue=dialogue)
        ids = self.tokenizer(prompt, return_tensors="pt").input_ids
        (written,) = self.network.generate(ids, max_new_tokens=_MOST_NEW_TOKENS, do_sample=False, num_beams=1)
        return parse_state(self.tokenizer.decode(written, skip_special_tokens=True), self.schema)


def parse_state(text: str, schema: Schema) -> dict[str, str]:
    """The pairs that name a slot of the schema and give it a value."""
    pairs = (pair.partition("=") for pair in text.split(";"))
    return {schema[name].id: value.strip() for name, _, value in pairs if name in schema and value.strip()}


def measure(tracker: Tracker, prompted: Prompted, dialogues: Sequence[Dialogue]) -> dict[str, dict[str, float]]:
    """The two take turns by dialogue, so that a change in the machine's speed touches both."""
    tracker.warm_up()
    prompted.state(dialogues[0].messages[:1])
    times: dict[str, list[float]] = {"tracker": [], "prompted": []}
    states: dict[str, list[Sequence[Any]]] = {"tracker": [], "prompted": []}
    for dialogue in dialogues:
        took, session = follow(tracker, steps_of(dialogue))
        times["tracker"] += took
        states["tracker"].append([turn.state for turn in session.turns])
        so_far = [dialogue.messages[: turn.user.message + 1] for turn in dialogue.turns]
        answers = [timed(functools.partial(prompted.state, messages)) for messages in so_far]
        times["prompted"] += [milliseconds for milliseconds, _ in answers]
        states["prompted"].append([state for _, state in answers])
    figures = {}
    for name in times:
        score = score_pairs(zip(dialogues, states[name], strict=True))
        measured = {"median": statistics.median(times[name]), "jga": score.jga, "f1": score.metrics["slot_f1"]}
        figures[name] = {"turns": score.turns, **{key: round(value, 1) for key, value in measured.items()}}
    return figures


def table(figures: dict[str, Any]) -> stored.Rows:
    header = ["", "Turns", "Median, ms", "Times the tracker's", "Joint goal accuracy", "Slot F1"]
    rows: stored.Rows = [header]
    for name, each in (("The tracker", figures["tracker"]), (f"`{figures['baseline']}`", figures["prompted"])):
        ratio = each["median"] / figures["tracker"]["median"]
        rows.append([name, str(each["turns"]), str(each["median"]), f"{ratio:.0f}", str(each["jga"]), str(each["f1"])])
    return rows


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", help="a model directory, whose figures are only printed; default: the shipped model")
    parser.add_argument("--baseline", default="google/flan-t5-base", help="its name on the hub, or its folder")
    parser.add_argument("--dialogues", type=int, default=10)
    given = parser.parse_args()
    torch.set_num_threads(1)
    tracker = turnstate.load(given.model)
    measured = measure(tracker, Prompted(given.baseline, tracker.schema), sets.read(DATA)[: given.dialogues])
    figures = {"data": DATA, "model": tracker.model_id, "baseline": given.baseline, **measured}
    if given.model is None:
        stored.write("prompted", figures)
        stored.rewrite_tables({"prompted": lambda: table(figures)})
    print(stored.markdown(table(figures)))


if __name__ == "__main__":
    main()
