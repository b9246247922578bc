"""Measuring one model on the sets and checks that its stored result lacks."""

import functools
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Any
from urllib.parse import quote

import attrs
from filelock import Timeout

import turnstate
from checks import confidence, redst, robustness, stress, updater
from harness import halves, models, recovery, results, sets, stored
from harness.locks import lock
from harness.results import Result
from turnstate import Registry, Tracker, TurnstateError
from turnstate.kit import LanguageModel, did_you_mean
from turnstate.research import Pair, Subset, about, phase_path, predict, read_manifest, within_domain


def gold_previous(tracker: Tracker) -> dict[str, Any]:
    """Joint goal accuracy when each turn builds on the gold state before it."""
    scores = {name: turnstate.evaluate(tracker, sets.read(name), previous="gold") for name in ("2.1-dev", "2.1", "2.0")}
    return {name: {"jga": round(score.jga, 2), "interval": score.intervals["jga"]} for name, score in scores.items()}


CHECKS: dict[str, Callable[[Tracker], Mapping[str, Any]]] = {
    "typed-text": robustness.typed_text,
    "invented-names": robustness.invented_names,
    "everyday-talk": robustness.everyday_talk,
    "gold-previous": gold_previous,
    "deleted-values": stress.deleted_values,
    "deleted-values-dev": functools.partial(stress.deleted_values, names=("2.1-dev", "2.1-dev-corrected")),
    "related-slots": stress.related_slots,
    "confidence-dev": functools.partial(confidence.on, name="2.4-dev-sample"),
    "confidence-test": functools.partial(confidence.on, name="2.4"),
    "extractor-dev": functools.partial(redst.extractor_on, name="2.1-dev"),
    "extractor-test": functools.partial(redst.extractor_on, name="2.1"),
    "overrulings": redst.overrulings,
    "updater-dev": functools.partial(updater.on, name="2.1-dev"),
    "updater-dev-b": functools.partial(updater.on, name=halves.CHOOSING),
    "updater-test": functools.partial(updater.on, name="2.1"),
}

_CHECKS_ON_DEV = (
    "typed-text",
    "invented-names",
    "gold-previous",
    "overrulings",
    *(name for name in CHECKS if name.endswith("-dev")),
)

Figure = tuple[str, str]
"""`sets` or `checks`, and a name."""


@attrs.frozen
class Subject:
    """A model to measure."""

    name: str
    """Its folder among the results."""
    plan: models.Plan
    recipe_hash: str
    """The same for all seeds of a recipe."""
    after: str | None
    llm: LanguageModel | None = None

    @classmethod
    def seeds(
        cls,
        source: str,
        registry: Registry,
        count: int,
        after: str | None,
        subset: Subset = models.WHOLE,
        llm: LanguageModel | None = None,
        steps: Sequence[int] = (),
    ) -> list["Subject"]:
        """A recipe's models for `count` seeds: its own, and those that follow it. `steps` replace its budgets."""

        def planned(seed: int | None) -> models.Plan:
            plan = models.plan(source, registry, seed, subset)
            return attrs.evolve(plan, recipe=plan.recipe.in_steps(steps)) if steps else plan

        plan = planned(None)
        llm = llm if _reads_by_llm(plan) else None
        folders = [plan.name, *models.subset_words(subset)]
        folders += [f"{'+'.join(map(str, steps))}-steps"] if steps else []
        folders += [f"with-{quote(llm.model, safe='')}"] if llm else []
        folders += [f"after-{after}"] if after else []
        name, own = "/".join(folders), plan.recipe.training.seed
        further = {f"{name}/seed-{n}": planned(n) for n in range(own + 1, own + count)}
        recipe_hash = models.recipe_hash(plan.recipe)
        return [cls(at, each, recipe_hash, after, llm) for at, each in {name: plan, **further}.items()]

    @property
    def domain(self) -> str | None:
        """The only domain that it is scored on, if any."""
        return self.plan.subset.leave_out or self.plan.subset.domain

    def problems(self, figures: Sequence[Figure], registry: Registry) -> Iterator[str]:
        """The reasons why the figures cannot be measured for this model."""
        kept = [name for name, phase in self.plan.recipe.phases.items() if phase.keep]
        if self.after and self.after not in kept:
            yield f"{self.plan.name} keeps no phase {self.after!r}; it keeps {', '.join(kept) or 'none'}"
        for name in (figure[1] for figure in figures if self.has_seen(figure)):
            yield f"{self.plan.name} is trained on half of the dialogues of {name}; its dev set is {halves.CHOOSING}"

        if _reads_by_llm(self.plan) and not self.llm:
            yield f"{self.plan.name} needs a language model: give --llm URL and --llm-model NAME"
        if self.domain and any(part == "checks" for part, _ in figures):
            yield "a check covers all domains, so it does not go with --leave-out or --domain"
        if self.domain and self.domain not in (domains := sorted({slot.domain for slot in sets.schema()})):
            yield f"unknown domain {self.domain!r}{did_you_mean(self.domain, domains)}"
        recipe = self.plan.recipe
        learners = [name for phase in recipe.phases.values() for name in recipe.learners(phase)]
        tied = [name for name in learners if not registry.components[name].follows_any_schema]
        if self.plan.subset.leave_out and tied:
            yield f"{self.plan.name} cannot track a domain that is left out: {tied[0]!r} knows only its trained slots"

    def has_seen(self, figure: Figure) -> bool:
        """Whether the model was trained on some of the dialogues that the figure is measured on."""
        on_dev = figure[1] in _CHECKS_ON_DEV or halves.overlaps_training(figure[1])
        return on_dev and any(plan.behind_shipped for plan in self.plan.lineage)


def _reads_by_llm(plan: models.Plan) -> bool:
    return "llm" in plan.recipe.stages.extractor


class Bench:
    """Trains and measures models, and stores their figures."""

    def __init__(self, registry: Registry) -> None:
        self.registry = registry
        self._caches: dict[tuple[str, str], dict[Any, Any]] = {}
        """What an extractor has read, for the recipes that share it."""

    def measure(self, subject: Subject, figures: Sequence[Figure]) -> Result:
        """Measure the figures that the stored result lacks, or has from another model or other data."""
        before = results.read(subject.name)
        if before.get("key") == subject.plan.key and all(_has(before, figure) for figure in figures):
            return before
        tracker, heading = self._open(subject)
        if not results.same_model(before, heading):
            # The figures in one result all come from one model.
            outdated = [(part, name) for part in ("sets", "checks") for name in before.get(part, ())]
            figures = [*figures, *(figure for figure in outdated if not subject.has_seen(figure))]
        # What another runner is measuring is passed over at first, and waited for at the end.
        for blocking in (False, True):
            for figure in figures:
                with suppress(Timeout), lock(stored.RESULTS.joinpath(subject.name, *figure)).acquire(blocking=blocking):
                    if not (results.same_model(now := results.read(subject.name), heading) and _has(now, figure)):
                        _measure(tracker, subject, heading, *figure)
        return results.read(subject.name)

    def _open(self, subject: Subject) -> tuple[Tracker, Result]:
        folder = models.trained(subject.plan, self.registry)
        folder = phase_path(folder, subject.after) if subject.after else folder
        schema = sets.schema().within({subject.domain}) if subject.domain else None
        has_tables = schema is None or sets.database().bind(schema)
        # A database mends misspelt names. The shipped model is measured as it comes, without one.
        database = sets.database() if has_tables and not subject.plan.shipped else None
        new_slots = schema if subject.plan.subset.leave_out else None
        tracker = turnstate.load(folder, schema=new_slots, database=database, llm=subject.llm, registry=self.registry)
        manifest, recipe = read_manifest(folder), tracker.model.recipe
        (extractor,) = recipe.stages.extractor
        last_phase = list(recipe.phases.values())[-1:]
        inherited = manifest["parent"] and not any(extractor in recipe.learners(phase) for phase in last_phase)
        key = (manifest["parent"] if inherited else manifest["id"], repr(recipe.options[extractor]))
        tracker.model.components[extractor].cache = self._caches.setdefault(key, {})
        for encoder in recipe.stages.encoder:
            if getattr(recipe.options[encoder], "disk_cache", False):
                tracker.model.components[encoder].cache = {}
        return tracker, _heading(subject, tracker, manifest)


def _has(result: Result, figure: Figure) -> bool:
    part, name = figure
    return name in result[part] and (part == "checks" or result[part][name]["sha256"] == halves.sha256(name))


def _measure(tracker: Tracker, subject: Subject, heading: Result, part: str, name: str) -> None:
    if part == "checks":
        results.add(heading, part, name, CHECKS[name](tracker))
        return
    dialogues = about(halves.read(name), subject.domain) if subject.domain else halves.read(name)
    asked_before = Counter(subject.llm.tally if subject.llm else ())
    with recovery.gate_means(tracker) as gates:
        pairs: Sequence[Pair] = list(predict(tracker, dialogues))
    if subject.domain:
        pairs = within_domain(pairs, subject.domain)
    figures = {"sha256": halves.sha256(name), **results.scores(pairs), "mending": recovery.mending(pairs)}
    if gates:
        figures["gates"] = gates
    if subject.llm:
        figures["llm"] = _llm_use(subject.llm.tally - asked_before)
    results.add(heading, part, name, figures, pairs)


def _llm_use(tally: Counter[str]) -> dict[str, int]:
    """How many turns the language model was asked about, and failed on. With no answer at all, there is no figure."""
    if tally["failed"] == tally["asked"] > 0:
        raise TurnstateError("the language model failed on every turn; `turnstate track --model llm` shows why")
    return {"asked": tally["asked"], "failed": tally["failed"]}


def _heading(subject: Subject, tracker: Tracker, manifest: Mapping[str, Any]) -> Result:
    """The part of a result that says which model it is of, and how that was made."""
    recipe, plan = tracker.model.recipe, subject.plan
    return {
        "recipe": subject.name,
        "recipe_sha256": subject.recipe_hash,
        "key": plan.key,
        "model": manifest["id"],
        "parent": plan.parent and {"recipe": plan.parent.name, "model": manifest["parent"]},
        "encoder": next((getattr(recipe.options[e], "model", e) for e in recipe.stages.encoder), None),
        "runtime": tracker.model.stand_ins,
        "oracle": tracker.model.reads_gold,
        "previous_states": "own",
        **({"domain": subject.domain} if subject.domain else {}),
        **({"llm": subject.llm.model} if subject.llm else {}),
        "trained_on": {"summary": plan.trained_on, **manifest["data"]},
        "chosen_on": halves.CHOOSING if plan.behind_shipped else "dev",
        "seed": manifest["seed"],
        "phases": manifest["phases"],
        "libraries": manifest["libraries"],
        "machine": stored.machine(),
    }
