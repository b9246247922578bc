import attrs
import pytest
import torch
from safetensors.torch import load_file

import turnstate
from helpers import dialogue_records, run_cli, write_lines
from turnstate import Dialogue, Slot
from turnstate.assembly.recipe import Phase
from turnstate.kit import DONTCARE
from turnstate.training import trainer
from turnstate.training.mending import chosen, mended

PHASE = Phase(learn=("copy",), steps=1, mend_above=0.5, mend_below=0.05)
CLEAN = [Dialogue.from_dict(record) for record in dialogue_records(4)]


def relabelled(dialogue, change):
    return attrs.evolve(dialogue, labels=tuple(change(turn, label) for turn, label in enumerate(dialogue.labels)))


def without_area(turn, label):
    return {slot: values for slot, values in label.items() if slot != "table-area"}


@pytest.mark.parametrize(
    "noise",
    [
        without_area,
        lambda turn, label: label if turn else {},
        lambda turn, label: label if turn > 1 else {**label, "cab-destination": ("a table",)},
    ],
    ids=["never", "late", "stray"],
)
def test_noisy_labels_are_mended(tiny, noise):
    noisy = [relabelled(dialogue, noise) for dialogue in CLEAN]
    assert mended(tiny.model, noisy, None, PHASE) == [dialogue.labels for dialogue in CLEAN]


def test_dialogues_keep_their_order_and_their_unlabelled_turns(tiny):
    short = Dialogue("short", CLEAN[1].messages[:1], CLEAN[1].labels[:1])
    gapped = relabelled(CLEAN[0], lambda turn, label: None if turn == 1 else label)
    assert mended(tiny.model, [gapped, short], None, PHASE) == [gapped.labels, short.labels]


@pytest.mark.parametrize(
    ("labelled", "expected"),
    [(None, ("old",)), (("doubted",), ("old",)), (("fair", "just"), ("fair", "just")), ((), ()), ((DONTCARE,),) * 2],
)
def test_only_doubted_values_are_dropped(labelled, expected):
    outcomes = [("old", 0.69), (None, 0.0), (DONTCARE, 0.0), ("Fair", 0.3), ("doubted", 0.01)]
    assert chosen(Slot(id="table-name"), ("old",), labelled, outcomes, PHASE) == expected


def test_a_resumed_phase_trains_on_the_labels_that_it_began_with(project, tiny_model, tmp_path, monkeypatch):
    noisy = (relabelled(Dialogue.from_dict(record), without_area).to_dict() for record in dialogue_records())
    arguments = ["train", project / "tiny.toml", "--data", write_lines(tmp_path / "noisy.jsonl", noisy)]
    settings = ["phases.main.steps=20", "phases.main.mend_above=0.5", "training.checkpoint_minutes=0"]
    arguments += ["--from", tiny_model, *(word for setting in settings for word in ("--set", setting))]
    assert "mending the labels of 24 dialogues" in run_cli(*arguments, "--out", tmp_path / "whole").err
    tracker = turnstate.load(tmp_path / "whole")
    assert tracker.step(tracker.start(), user="a table in the north").state == {"table-area": "north"}

    def stop_at_five(phase, steps, done, real=trainer.rate_factor):
        if steps == 5:
            raise turnstate.TurnstateError("stopped")
        return real(phase, steps, done)

    with monkeypatch.context() as patch:
        patch.setattr(trainer, "rate_factor", stop_at_five)
        assert "stopped" in run_cli(*arguments, "--out", tmp_path / "resumed").err
    assert "mending" not in run_cli(*arguments, "--out", tmp_path / "resumed", "--resume").err
    torch.testing.assert_close(*(load_file(tmp_path / name / "weights.safetensors") for name in ("resumed", "whole")))
