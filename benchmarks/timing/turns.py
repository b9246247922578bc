"""A live turn: against bert-base, late in a conversation, and against bulk tracking."""

import functools
import statistics
from collections.abc import Sequence

import numpy as np
import torch
from transformers import AutoTokenizer, BertConfig, BertModel

from harness import models
from timing.steps import Step, follow, live_times, median_ratio, steps_of, timed
from turnstate import Dialogue, Tracker

_EARLY, _LATE = 3, 100
_CONVERSATIONS, _MESSAGES_TRIED = 6, 10


class Baseline:
    """One float32 pass of bert-base over the dialogue so far. Random weights take as long as trained ones."""

    def __init__(self) -> None:
        self.network = BertModel(BertConfig(), add_pooling_layer=False).eval()
        self.tokenizer = AutoTokenizer.from_pretrained(models.SHIPPED / "transformers")  # bert-base's vocabulary

    @torch.inference_mode()
    def times(self, steps: Sequence[Step]) -> list[float]:
        text, times = "", []
        for messages in steps:
            text = " ".join([text, *(message.text for message in messages)])
            inputs = self.tokenizer(text, return_tensors="pt", truncation=True, max_length=512)
            times.append(timed(functools.partial(self.network, **inputs))[0])
        return times


def latency(tracker: Tracker, dialogues: Sequence[Dialogue]) -> dict[str, float]:
    """In milliseconds. The tracker and the baseline take turns by dialogue."""
    baseline = Baseline()
    baseline.times(steps_of(dialogues[0])[:2])
    ours, theirs = [], []
    for steps in map(steps_of, dialogues):
        theirs += baseline.times(steps)
        ours += follow(tracker, steps)[0]
    median, slowest = np.percentile(ours, [50, 99])
    return {"turns": len(ours), "median": median, "p99": slowest, "baseline": statistics.median(theirs)}


def growth(tracker: Tracker, dialogues: Sequence[Dialogue]) -> dict[str, float]:
    """How much longer the same messages take as turn 100 than as turn 3. Dialogues are joined to get that far."""
    steps = steps_of(*dialogues)
    ring = steps * (_LATE // len(steps) + 3)
    ratios = []
    for first in range(0, len(steps), len(steps) // _CONVERSATIONS + 1):
        before, tried = ring[first : first + _LATE - 1], ring[first + _LATE - 1 :][:_MESSAGES_TRIED]
        early, late = (follow(tracker, before[1 - turn :])[1] for turn in (_EARLY, _LATE))
        after_early, after_late = (functools.partial(tracker.step, session) for session in (early, late))
        pairs = [
            (functools.partial(after_early, messages=messages), functools.partial(after_late, messages=messages))
            for messages in tried
        ]
        ratios.append(median_ratio(pairs))
    return {"turn_100_over_3": statistics.fmean(ratios)}


def bulk(tracker: Tracker, plain: Tracker, dialogues: Sequence[Dialogue]) -> dict[str, float]:
    """Turns a second: in bulk, live, and live in float32. Of the first two, each goes first on half the dialogues."""

    def in_bulk(some: Sequence[Dialogue]) -> float:
        return timed(lambda: list(tracker.track(some)))[0]

    first, second = dialogues[::2], dialogues[1::2]
    milliseconds = {"bulk": in_bulk(first), "live": sum(live_times(tracker, dialogues))}
    milliseconds["bulk"] += in_bulk(second)
    milliseconds["float32_singly"] = sum(live_times(plain, dialogues))
    turns = len(steps_of(*dialogues))
    return {way: 1000 * turns / took for way, took in milliseconds.items()}
