"""Train the any-schema network: `python -m anyschema.train NAME [SETTING=VALUE...]`, from the benchmarks folder.

`runs.toml` has the settings of the runs that it names. A run is kept in the cache folder, and its name alone takes it
up where it stopped. `minutes=N` stops it after that long.
For several processes, put `torchrun --nproc-per-node N` in place of `python`.
"""

import copy
import gc
import json
import math
import os
import random
import sys
import time
import tomllib
from pathlib import Path
from typing import Any

import attrs
import cattrs
import torch
from torch import Tensor

from anyschema import processes
from anyschema.dev import Dev
from anyschema.episodes import gold_of, history_of, outline_of
from anyschema.mixture import Mixture
from anyschema.optimizers import Optimizers, has_bfloat16
from anyschema.runs import keep_result, open_run, read_record, run_folder
from anyschema.settings import Settings
from turnstate.kit import read_document
from turnstate_anyschema import inputs
from turnstate_anyschema.loss import loss, needed_queries, screen_loss
from turnstate_anyschema.network import Network
from turnstate_anyschema.pretrained import from_pretrained
from turnstate_anyschema.queries import Awake
from turnstate_anyschema.screen import Shortlist
from turnstate_anyschema.tokens import Tokenizer
from turnstate_augment.written.business import Business

_PLANS = Path(__file__).with_name("runs.toml")
_CHECKPOINT = "checkpoint.pt"
_INTENT_WEIGHT = 0.5
_SHORTLISTS = (Shortlist(3, 2, -2), Shortlist(4, 2, -3), Shortlist(6, 3, -3), Shortlist(10, 4, -4))
"""An episode has one of these, so that a query does not depend on which idle ones run beside it."""
_SECONDS_BETWEEN_SAVES = 180
_STEPS_BETWEEN_REPORTS = 100
_AVERAGE_EVERY = 10
_AVERAGE_SPAN = 0.1
"""The weights that are scored and kept are a running mean over about this share of the steps so far."""


def fast_precision(device: torch.device) -> torch.autocast:
    """bfloat16 where the hardware has it."""
    return torch.autocast(device.type, torch.bfloat16, enabled=has_bfloat16(device))


def episode_loss(
    network: Network, tokenizer: Tokenizer, business: Business, chance: random.Random | None
) -> tuple[Tensor, int]:
    """The summed loss of a business's conversations, and their number of turns."""
    outline = outline_of(business)
    histories = [history_of(conversation, tokenizer) for conversation in business.conversations]
    gold = [gold_of(conversation, outline, chance) for conversation in business.conversations]
    pasts = [[turn.past for turn in turns] for turns in gold]
    schema, tokens = network.read_both(tokenizer, outline, histories)
    state = inputs.state_input(network.backbone, tokenizer, outline, histories, pasts)
    first_look = network.first_look(schema, tokens, state.buckets, state.flags)
    needed = needed_queries(outline, histories, gold).to(first_look.device)
    shortlist = chance.choice(_SHORTLISTS) if chance else Shortlist()
    awake = Awake.of(shortlist.awake(first_look, len(outline.slots)) | needed)
    scores = network(schema.queries, schema.heads, tokens, state, awake)
    edits, intents = loss(network, scores, outline, histories, gold)
    return edits + _INTENT_WEIGHT * intents + screen_loss(first_look, needed), sum(map(len, gold))


class Run:
    """A network in training, with all that is needed to go on with it."""

    def __init__(self, name: str, settings: Settings, data: Path) -> None:
        torch.manual_seed(settings.seed)
        self.name, self.settings, self.path = name, settings, run_folder(name) / _CHECKPOINT
        self.device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
        self.mixture, self.dev = Mixture(data, settings), Dev(data, settings.has_multiwoz)
        self.network, self.tokenizer = (
            open_run(settings.start) if settings.start else from_pretrained(settings.encoder, settings.query_layers)
        )
        self.network.to(self.device).train()
        self.average = copy.deepcopy(self.network).eval()
        self.optimizer = Optimizers(self.network, settings)
        self.record: dict[str, Any] = {"step": 0, "turns": 0, "processor_seconds": 0, "dev": []}
        if self.path.exists():
            saved = torch.load(self.path, map_location=self.device)
            self.network.load_state_dict(saved["network"])
            self.average.load_state_dict(saved["average"])
            self.optimizer.load_state_dict(saved["optimizer"])
            self.record = saved["record"]
        self._note({"settings": json.loads(json.dumps(attrs.asdict(settings))), "data": self.mixture.counts()})

    def _note(self, conditions: dict[str, Any]) -> None:
        """Record the settings and the data. A run that is taken up with others keeps a note of the former ones."""
        former = {name: self.record.get(name, now) for name, now in conditions.items()}
        if former != conditions:
            self.record.setdefault("earlier", []).append({"until_step": self.record["step"], **former})
        self.record |= conditions

    def train(self, minutes: float) -> None:
        """Go on to the last step, or for this long."""
        began = saved_at = time.monotonic()
        total, turns_reported, is_late = 0.0, self.record["turns"], False
        while self.record["step"] < self.settings.steps and not is_late:
            started = time.process_time()
            step_loss, turns = self._step(self.record["step"] + 1)
            own = [step_loss, turns, time.process_time() - started, time.monotonic() - began > 60 * minutes]
            step_loss, turns, seconds, is_late = processes.summed(torch.tensor(own)).tolist()
            total += step_loss
            self.record["step"] += 1
            self.record["turns"] += int(turns)
            self.record["processor_seconds"] += seconds
            if processes.RANK:
                continue

            step, turns = self.record["step"], self.record["turns"]
            if step % _STEPS_BETWEEN_REPORTS == 0:
                seconds = self.record["processor_seconds"]
                print(f"step {step}: loss {total / (turns - turns_reported):.3f} a turn, {seconds:.0f} s", flush=True)
                total, turns_reported = 0.0, turns
            is_check = step % self.settings.check_every == 0 or step == self.settings.steps
            if is_check:
                with fast_precision(self.device):
                    self.record["dev"].append({"step": step, **self.dev.scores(self.average, self.tokenizer)})
                print(json.dumps(self.record["dev"][-1]), flush=True)
            if is_check or is_late or time.monotonic() - saved_at > _SECONDS_BETWEEN_SAVES:
                self._save()
                saved_at = time.monotonic()

    def _step(self, step: int) -> tuple[float, int]:
        """Make one update. Gives the summed loss of this process's episodes, and their number of turns."""
        settings, total, turns = self.settings, 0.0, 0
        chances = [random.Random(f"{settings.seed} {settings.start} {step} {n}") for n in range(settings.episodes)]
        drawn = sorted(((self.mixture.draw(chance), chance) for chance in chances), key=lambda each: -each[0].size)
        for episode, chance in processes.share_of(drawn, f"step {step}"):
            with fast_precision(self.device):
                summed, count = episode_loss(self.network, self.tokenizer, self.mixture.varied(episode, chance), chance)
            (summed / (20 * settings.episodes)).backward()
            total, turns = total + summed.item(), turns + count
        processes.sum_gradients(self.network)
        torch.nn.utils.clip_grad_norm_(self.network.parameters(), 1.0, foreach=True)
        self.optimizer.step(step)
        if step % _AVERAGE_EVERY == 0:
            with torch.no_grad():
                for mean, weight in zip(self.average.parameters(), self.network.parameters(), strict=True):
                    mean.lerp_(weight, min(1, _AVERAGE_EVERY / (_AVERAGE_SPAN * step)))
        return total, turns

    def _save(self) -> None:
        self.path.parent.mkdir(parents=True, exist_ok=True)
        parts: dict[str, Any] = {"network": self.network, "average": self.average, "optimizer": self.optimizer}
        draft = self.path.with_suffix(".partial")
        torch.save({"record": self.record} | {name: part.state_dict() for name, part in parts.items()}, draft)
        draft.replace(self.path)
        keep_result(self.name, self.average, self.record)


def main(name: str, *assignments: str) -> None:
    torch.set_flush_denormal(True)
    given = tomllib.loads("\n".join(assignments))
    minutes = given.pop("minutes", math.inf)
    is_resumed = (run_folder(name) / _CHECKPOINT).exists()
    planned = read_record(name)["settings"] if is_resumed else read_document(_PLANS).get(name, {})
    settings = cattrs.Converter(forbid_extra_keys=True).structure(planned | given, Settings)
    processes.join()
    gc.disable()  # the corpora are millions of objects, which the collector would walk again and again
    run = Run(name, settings, Path(os.environ["TURNSTATE_DATA"]))
    gc.freeze()
    gc.enable()
    run.train(minutes)
    processes.leave()


if __name__ == "__main__":
    main(*sys.argv[1:])
