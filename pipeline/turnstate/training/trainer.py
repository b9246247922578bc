"""The training loop: phases, budgets, checkpoints and dev scores."""

import math
import random
import time
from collections.abc import Mapping, Sequence
from typing import Any

import attrs
import torch
from accelerate import Accelerator, DistributedDataParallelKwargs
from torch import nn

from turnstate.assembly.hooks import Augmenter
from turnstate.assembly.model import Model
from turnstate.assembly.recipe import Phase
from turnstate.data.database import Database
from turnstate.data.dialogue import Dialogue
from turnstate.errors import TurnstateError
from turnstate.scoring.score import Score, score_pairs
from turnstate.stages import Component
from turnstate.tracking.tracker import Tracker
from turnstate.training.batches import augment_all, epoch_batches, share_of
from turnstate.training.checkpoint import Checkpoint, Position
from turnstate.training.objective import Objective, outputs_of
from turnstate.training.previous import blanked, corrupted, own_turns, sampled
from turnstate.training.progress import Reporter
from turnstate.training.subset import Subset
from turnstate.training.timing import TIMED_DIALOGUES, Ending

_LONGEST_WARMUP = 0.1
"""The share of a budget after which the rates have peaked, however few steps that was."""

_BEFORE = "/before"
"""In `Trainer.kept`, and so in the checkpoint: the weights that a phase which may be undone started from."""


def new_accelerator() -> Accelerator:
    """Train on CUDA where there is any, and otherwise on the CPU: no other device, such as Apple's MPS, is tested.

    Unless it is told that there are only CPUs, accelerate lets launched processes run each on its own.
    """
    shared = DistributedDataParallelKwargs(find_unused_parameters=True)
    return Accelerator(cpu=not torch.cuda.is_available(), kwargs_handlers=[shared])


def budget_spent(phase: Phase, position: Position, batches: int) -> float:
    """The largest share of any of the phase's budgets that is used up."""
    epochs = position.epoch + position.batch / batches
    used = [(epochs, phase.epochs), (position.steps, phase.steps), (position.seconds / 60, phase.minutes)]
    return max(amount / budget for amount, budget in used if budget)


def rate_factor(phase: Phase, steps: int, done: float) -> float:
    """The share of the peak learning rate to use now: a linear warm-up, a plateau, and a linear decay."""
    rising = max((steps + 1) / (phase.warmup_steps + 1), done / _LONGEST_WARMUP)
    return min(1.0, rising, (1 - done) / phase.decay if phase.decay else 1.0)


def _owner(weight: str) -> tuple[str, str]:
    """The stage and the component of a weight named like `extractor:copy.layers.0.bias`."""
    stage, _, component = weight.partition(".")[0].partition(":")
    return stage, component


@attrs.define(kw_only=True)
class Trainer:
    """Trains a model through its recipe's phases, with checkpoints and scores on dev."""

    model: Model
    train: Sequence[Dialogue]
    dev: Sequence[Dialogue]
    unseen: Mapping[str, Sequence[Dialogue]] = attrs.field(factory=dict)
    """The dialogues of each phase that has `unseen`."""
    subset: Subset = attrs.field(factory=Subset)
    augmenters: Mapping[str, Augmenter]
    database: Database | None
    checkpoint: Checkpoint
    reporter: Reporter
    accelerator: Accelerator
    caches: Mapping[str, dict[Any, Any]] = attrs.field(factory=dict)
    """For components that no phase changes: caches that outlast a phase."""
    kept: dict[str, dict[str, torch.Tensor]] = attrs.field(factory=dict, init=False)
    """The weights after each phase that asks to be kept."""
    score: Score | None = attrs.field(default=None, init=False)
    """The latest on dev."""
    _opened: Tracker | None = attrs.field(default=None, init=False)

    def run(self, done: Sequence[dict[str, Any]] = (), *, resume: bool) -> list[dict[str, Any]]:
        """Train through the phases after those that `done` sums up, and return a summary of each."""
        position, saved = self.checkpoint.read() if resume else (Position(phase=len(done), finished=[*done]), {})
        if saved:
            self.model.load_state_dict(saved["model"])
            self.kept = saved["kept"]
            torch.set_rng_state(saved["random"])
            self.reporter.say(f"Resuming at step {position.steps} of phase {position.phase + 1}.")
        self.model.to(self.accelerator.device)
        trainable = {name for name, parameter in self.model.named_parameters() if parameter.requires_grad}
        for name, phase in list(self.model.recipe.phases.items())[position.phase :]:
            summary = self._run_phase(name, phase, position, saved.pop("optimiser", None), trainable)
            self.accelerator.free_memory()
            if phase.keep:
                self.kept[name] = {key: tensor.cpu().clone() for key, tensor in self.model.state_dict().items()}
            position = Position(phase=position.phase + 1, finished=[*position.finished, summary])
            self._save(position, None)
        return position.finished

    def _run_phase(
        self, name: str, phase: Phase, position: Position, optimiser_state: dict[str, Any] | None, trainable: set[str]
    ) -> dict[str, Any]:
        """Train until one of the phase's budgets is spent, and return its summary for the manifest."""
        started = time.monotonic() - position.seconds
        settings = self.model.recipe.training
        learners = self.model.recipe.learners(phase)
        optimiser = self._optimiser(name, phase, learners, trainable)
        self._set_caches(phase, learners)
        if optimiser_state:
            optimiser.load_state_dict(optimiser_state)
        if phase.only_if_better and self.dev:
            self.kept.setdefault(_BEFORE, self._weights(learners))
        objective, optimiser = self.accelerator.prepare(Objective(self.model, learners, self.database), optimiser)
        dialogues = self.unseen[name] if phase.unseen else share_of(self.train, phase, settings.seed)
        if not dialogues:
            raise TurnstateError(f"phases.{name}: its share of the {len(self.train)} training dialogues is empty")

        def batches_of(epoch: int) -> list[list[Dialogue]]:
            rng = random.Random(f"{settings.seed} {name} epoch {epoch}")
            augmenters = [self.augmenters[each] for each in (*phase.augment, *settings.augment)]
            # The same text in every epoch lets `cache` spare the earlier stages all readings but the first.
            varying = random.Random(f"{settings.seed} {name}") if phase.unseen else rng
            # An augmenter may write dialogues or labels of a domain that is left out.
            augmented = self.subset.within_domains(augment_all(dialogues, augmenters, varying))
            return epoch_batches(augmented, phase.batch_turns, rng)

        batches = batches_of(position.epoch)
        dev, reserve = self._fit_scoring(phase, learners)
        if phase.minutes:
            phase = attrs.evolve(phase, minutes=phase.minutes - reserve / 60)
        last_saved = last_scored = position.seconds
        while (done := budget_spent(phase, position, len(batches))) < 1:
            for group in optimiser.param_groups:
                group["lr"] = group["peak"] * rate_factor(phase, position.steps, done)
            rng = random.Random(f"{settings.seed} {name} step {position.steps}")
            loss = self._step(objective, optimiser, phase, batches[position.batch], rng)
            position.steps += 1
            position.loss += (loss - position.loss) / min(position.steps, 100)
            position.batch += 1
            if position.batch == len(batches):
                position.epoch, position.batch = position.epoch + 1, 0
                batches = batches_of(position.epoch)
            # Processes share one clock, so that they agree on the rates and on when to stop.
            position.seconds = self._mean(time.monotonic() - started)
            if position.seconds - last_saved >= 60 * settings.checkpoint_minutes:
                self._save(position, optimiser)
                last_saved = position.seconds
            self.reporter.stepped(name, position, min(1.0, budget_spent(phase, position, len(batches))))
            has_time = not phase.minutes or position.seconds + reserve < 60 * phase.minutes
            if position.seconds - last_scored >= 60 * settings.dev_minutes and has_time:
                self._score(name, position, dev)
                last_scored = position.seconds = self._mean(time.monotonic() - started)
        self._calibrate(learners, dev)
        score = self._score(name, position, dev)
        choice = self._keep_the_better(name, position, learners, dev) if _BEFORE in self.kept else {}
        return {
            "name": name,
            "dialogues": len(dialogues),
            "epochs": round(position.epoch + position.batch / len(batches), 2),
            "steps": position.steps,
            "minutes": round((time.monotonic() - started) / 60, 1),
            "loss": round(position.loss, 4),
            "precision": "bfloat16" if self._half_precision() else "float32",
            "dev": score and {"jga": round(score.jga, 2), "turns": score.turns},
            **choice,
        }

    def _fit_scoring(self, phase: Phase, learners: Sequence[str]) -> tuple[Sequence[Dialogue], float]:
        """The dev dialogues that a phase has time for, and the seconds of its budget to keep for them."""
        if not (phase.minutes and self.dev):
            return self.dev, 0.0
        timed, tracker = self.dev[:TIMED_DIALOGUES], self._tracker()
        tracker.warm_up()
        started = time.monotonic()
        list(tracker.track(timed))
        seconds_each = self._mean(time.monotonic() - started) / len(timed)
        calibrated = [n for n in learners if type(self.model.components[n]).calibrate is not Component.calibrate]
        ending = Ending(len(calibrated), 1 + phase.only_if_better, self.model.recipe.training.dev_dialogues)
        count, reserve = ending.fitted(len(self.dev), seconds_each, 60 * phase.minutes)
        if count < len(self.dev):
            self.reporter.say(f"To keep to its minutes, this phase uses {count:,} of {len(self.dev):,} dev dialogues.")
        return self.dev[:count], reserve

    def _set_caches(self, phase: Phase, learners: Sequence[str]) -> None:
        """If the phase asks for it, let the components before the first learner keep their outputs."""
        order = list(self.model.components)
        frozen = order[: order.index(learners[0])]
        for name, component in self.model.components.items():
            component.cache = self.caches.get(name, {}) if phase.cache and name in frozen else None

    def _weights(self, components: Sequence[str]) -> dict[str, torch.Tensor]:
        """A copy of these components' weights."""
        weights = self.model.state_dict()
        return {path: tensor.cpu().clone() for path, tensor in weights.items() if _owner(path)[1] in components}

    def _keep_the_better(
        self, name: str, position: Position, learners: Sequence[str], dev: Sequence[Dialogue]
    ) -> dict[str, Any]:
        """Undo the phase unless it raised the score on dev, and say which happened."""
        learnt, after = self._weights(learners), self.score
        self.model.load_state_dict(self.kept.pop(_BEFORE), strict=False)
        before = self._score(f"without {name}", position, dev)
        assert before and after
        if undone := after.jga <= before.jga:
            self.reporter.say(f"{name} did not raise the score on dev, so it is undone.")
        else:
            self.model.load_state_dict(learnt, strict=False)
            self.score = after
        return {"dev_before": round(before.jga, 2), "undone": undone}

    def _optimiser(self, name: str, phase: Phase, learners: Sequence[str], trainable: set[str]) -> torch.optim.AdamW:
        """Freeze all but the learners, and make an optimiser for those. Only matrices get weight decay."""
        groups: dict[tuple[float, float], list[nn.Parameter]] = {}
        for path, parameter in self.model.named_parameters():
            stage, component = _owner(path)
            parameter.requires_grad_(path in trainable and component in learners)
            if parameter.requires_grad:
                rate = phase.encoder_rate if stage == "encoder" else phase.rate
                groups.setdefault((rate, phase.weight_decay if parameter.ndim > 1 else 0.0), []).append(parameter)
        if not groups:
            raise TurnstateError(f"phases.{name}.learn: {', '.join(phase.learn)} has no weights to learn")
        listed = [{"params": group, "peak": rate, "weight_decay": decay} for (rate, decay), group in groups.items()]
        return torch.optim.AdamW(listed, betas=(0.9, 0.98), fused=True)

    def _step(self, objective: Any, optimiser: Any, phase: Phase, batch: list[Dialogue], rng: random.Random) -> float:
        """Take one optimiser step, and return the loss per labelled turn. Each process takes a share of the batch."""
        previous = [corrupted(each.previous_labels(), phase.corrupt, self.model.known.counts, rng) for each in batch]
        previous = [blanked(states, phase.blank, rng) for states in previous]
        own = [own_turns(dialogue, phase, rng) for dialogue in batch]
        processes = self.accelerator.num_processes
        share = range(len(batch))[self.accelerator.process_index :: processes]
        to_roll_out = [n for n in share if any(own[n])]
        labelled_turns = sum(label is not None for dialogue in batch for label in dialogue.labels)
        weight = processes / labelled_turns
        if not share:  # a process with no part of the batch must still join in the exchange of gradients
            share, weight = range(1), 0.0
        with torch.autocast(self.accelerator.device.type, torch.bfloat16, self._half_precision(), cache_enabled=False):
            if to_roll_out:
                tracked = sampled(self._tracker(), [(batch[n], previous[n], own[n]) for n in to_roll_out])
                for n, states in zip(to_roll_out, tracked, strict=True):
                    previous[n] = states
            learners = self.model.recipe.learners(phase)
            for name, component in self.model.components.items():
                component.train(name in learners)
            loss = weight * objective([batch[n] for n in share], [previous[n] for n in share])
        if not math.isfinite(value := self._mean(loss.item())):
            raise TurnstateError("the loss is no longer a finite number; lower the phase's rates")
        self.accelerator.backward(loss)
        self.accelerator.clip_grad_norm_(objective.parameters(), phase.clip)
        optimiser.step()
        optimiser.zero_grad()
        return value

    def _mean(self, number: float) -> float:
        """The mean of a number over all processes."""
        return self.accelerator.reduce(torch.tensor(number, device=self.accelerator.device), "mean").item()

    def _half_precision(self) -> bool:
        """Whether to compute in bfloat16. `auto` does where the hardware can; emulated, it is slower than float32."""
        precision = self.model.recipe.training.precision
        if precision != "auto":
            return precision == "bfloat16"
        if self.accelerator.device.type == "cuda":
            return torch.cuda.is_bf16_supported(including_emulation=False)
        return self.accelerator.device.type == "cpu" and torch.cpu._is_avx512_bf16_supported()

    @torch.no_grad()
    def _calibrate(self, learners: Sequence[str], dev: Sequence[Dialogue]) -> None:
        for name in learners if dev else ():
            self.model.components[name].calibrate(outputs_of(self.model.eval(), name, dev, self.database))

    def _tracker(self) -> Tracker:
        """The model as a tracker, without dropout. One serves the whole run, since opening the database is slow."""
        self.model.eval()
        self._opened = self._opened or Tracker(self.model, database=self.database)
        return self._opened

    def _score(self, phase: str, position: Position, dev: Sequence[Dialogue]) -> Score | None:
        """Score the first dev dialogues, if there are any, and report the result."""
        if not dev:
            return None
        tracked = self._tracker().track(dev[: self.model.recipe.training.dev_dialogues])
        self.score = score_pairs((dialogue, [turn.state for turn in session.turns]) for dialogue, session in tracked)
        self.reporter.scored(phase, position, self.score)
        return self.score

    def _save(self, position: Position, optimiser: Any) -> None:
        """Write the checkpoint."""
        if not self.accelerator.is_main_process:
            return
        tensors = {"model": self.model.state_dict(), "optimiser": optimiser and optimiser.state_dict()}
        self.checkpoint.write(position, {**tensors, "kept": self.kept, "random": torch.get_rng_state()})
