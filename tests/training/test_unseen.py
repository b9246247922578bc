"""A phase with `unseen` learns only from dialogues that are new to the stages before it."""

import json
from unittest import mock

import pytest

import turnstate
from helpers import user, write_lines
from turnstate import TurnstateError
from turnstate.training.trainer import Trainer

COLOURS = ["amber", "beige", "coral", "denim", "ebony", "fawn", "green", "hazel"]
FIRST = ["phases.main={data_to = 0.75, steps = 12, batch_turns = 50}"]
BOTH = [*FIRST, "stages.updater=gru", "training.parent=first", "options.gru.width=8"]
BOTH += ["phases.then={learn = 'gru', steps = 2, data_from = 0.75, unseen = true, batch_turns = 50}"]


@pytest.fixture
def train(project, tmp_path, monkeypatch):
    """Trains without learning, and returns the model and the texts of each step, by what learns in it."""
    texts = [f"make number {n} {colour}" for n, colour in enumerate(COLOURS * 4)]
    texts += texts[:8]
    records = [
        {"id": f"d{n}", "messages": [user(text, {"paint-colour": text.split()[-1]})]} for n, text in enumerate(texts)
    ]
    data = write_lines(tmp_path / "data.jsonl", records)
    (schema := tmp_path / "schema.toml").write_text(f"[slots.paint-colour]\nvalues = {json.dumps(COLOURS)}")

    def train(settings, out="model", **more):
        steps = {}

        def step(_, objective, optimiser, phase, batch, rng):
            steps.setdefault(phase.learn[-1], []).append(sorted(each.messages[0].text for each in batch))
            return 0.0

        monkeypatch.setattr(Trainer, "_step", step)
        files = {"data": data, "schema": schema, "out": tmp_path / out}
        return turnstate.train(project / "tiny.toml", set=settings, **files, **more), steps

    return train


def test_no_text_is_in_both_phases_and_only_the_first_gives_known_values(train):
    model, steps = train(BOTH)
    first, later = steps["extractor"][0], steps["gru"][0]
    assert len(first) == 30 and 0 < len(later) < 10, "the copies of the extractor's dialogues are left out"
    assert not set(first) & set(later)
    counts = json.loads((model / "known.json").read_text())["counts"]["paint-colour"]
    assert counts == {colour: n for colour in COLOURS if (n := sum(colour in text for text in first))}


def test_a_parents_dialogues_are_left_out_whatever_its_seed(train):
    parent, before = train([*FIRST, "training.seed=1"], "parent")
    _, steps = train(["stages.updater=gru", "phases.main={learn = 'gru', steps = 1, unseen = true}"], from_=parent)
    assert steps["gru"][0] and not set(before["extractor"][0]) & set(steps["gru"][0])


def test_a_parent_that_knows_the_unseen_values_is_refused(train):
    with mock.patch("turnstate.training.start.source_of_values", lambda dialogues, _: dialogues):
        leaky, _ = train(FIRST, "leaky")
    with pytest.raises(TurnstateError, match=r"phases\.then\.unseen: the --from model knows the values"):
        train(BOTH, from_=leaky)


def test_a_phase_with_nothing_unseen_is_refused_before_any_step(train, monkeypatch):
    monkeypatch.setattr(Trainer, "run", None)
    with pytest.raises(TurnstateError, match="earlier stages learn from all 10 of its dialogues"):
        train([*BOTH, "phases.main.data_to=1.0"])


def test_unseen_dialogues_are_augmented_once(train):
    _, steps = train([*BOTH, "training.augment=own-values"])
    assert steps["extractor"][0] != steps["extractor"][1]
    assert steps["gru"][0] == steps["gru"][1]
