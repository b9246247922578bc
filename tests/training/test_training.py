import json
import os
import re
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest
import torch
from safetensors.torch import load_file

import turnstate
from helpers import SCHEMA, dialogue_records, run_cli, user, write_lines
from serving import free_port
from turnstate import Dialogue
from turnstate.assembly.recipe import Phase
from turnstate.training.batches import share_of
from turnstate.training.objective import Objective
from turnstate.training.trainer import rate_factor

BRIEFLY = ["--set", "phases.main.steps=3"]


def manifest(folder):
    return json.loads((folder / "manifest.json").read_text())


def test_a_killed_run_resumes_to_the_same_weights(train_arguments, tmp_path):
    arguments = [*train_arguments, "--set", "phases.main.steps=60", "--set", "training.checkpoint_minutes=0"]
    command = [sys.executable, "-m", "turnstate", *map(str, arguments), "--out", str(tmp_path / "killed")]
    runs = Path(os.environ["TURNSTATE_CACHE"]) / "runs"
    with subprocess.Popen(command, env={**os.environ, "OMP_NUM_THREADS": "1"}, stderr=subprocess.DEVNULL) as process:
        while not list(runs.glob("killed-*.pt")):
            assert process.poll() is None
            time.sleep(0.01)
        process.send_signal(signal.SIGKILL)

    assert "pass --resume" in run_cli(*arguments, "--out", tmp_path / "killed").err
    changed = run_cli(*arguments, "--out", tmp_path / "killed", "--resume", "--set", "training.seed=1")
    assert "resume with the same arguments" in changed.err
    assert "Resuming at step" in run_cli(*arguments, "--out", tmp_path / "killed", "--resume").err
    run_cli(*arguments, "--out", tmp_path / "whole")
    resumed, whole = (load_file(tmp_path / name / "weights.safetensors") for name in ("killed", "whole"))
    torch.testing.assert_close(resumed, whole)
    assert not list(runs.glob("killed-*.pt"))


def test_out_never_overwrites_unasked(train_arguments, tmp_path):
    assert run_cli(*train_arguments, *BRIEFLY, "--out", tmp_path / "model").code == 0
    first = manifest(tmp_path / "model")
    for flags in ([], ["--resume"]):
        result = run_cli(*train_arguments, *flags, "--out", tmp_path / "model")
        assert (result.code, "already holds a model" in result.err) == (1, True)
    assert manifest(tmp_path / "model") == first
    run_cli(*train_arguments, "--set", "phases.main.steps=2", "--out", tmp_path / "model", "--overwrite")
    assert manifest(tmp_path / "model")["steps"] == 2


@pytest.mark.parametrize("contents", ["notes.txt", "manifest.json"])
def test_overwrite_spares_a_folder_that_is_no_model(train_arguments, tmp_path, contents):
    (tmp_path / contents).write_text("{}")
    assert "not a model directory" in run_cli(*train_arguments, "--out", tmp_path, "--overwrite").err
    assert (tmp_path / contents).exists()


def test_minutes_replace_the_recipes_budget(train_arguments, tmp_path):
    run_cli(*train_arguments, "--set", "phases.main.steps=1", "--minutes", "0.03", "--out", tmp_path / "model")
    assert manifest(tmp_path / "model")["steps"] > 1


def test_phases_train_their_own_components_and_report_dev_scores(project, train_arguments, tiny_model, tmp_path):
    second = 'phases.second={learn = ["copy"], epochs = 0.5, own_states = 0.5, data_from = 0.5}'
    settings = ["--set", "phases.main.learn=extractor", "--set", second, "--dev", project / "train.jsonl"]
    result = run_cli(*train_arguments, *BRIEFLY, *settings, "--from", tiny_model, "--out", tmp_path / "model")
    assert "second: dev joint goal accuracy" in result.err
    written = manifest(tmp_path / "model")
    assert [(phase["name"], phase["dialogues"]) for phase in written["phases"]] == [("main", 24), ("second", 12)]
    assert written["parent"] == manifest(tiny_model)["id"]
    before, after = (load_file(folder / "weights.safetensors") for folder in (tiny_model, tmp_path / "model"))
    changed = {name.partition(":")[0] for name in before if not torch.equal(before[name], after[name])}
    assert changed == {"extractor"}


def test_a_phases_augmenters_act_in_that_phase_alone(train_arguments, tmp_path):
    phase = '{{learn = "copy", epochs = 1, batch_turns = 4, data_to = 0.1, augment = {}}}'
    phases = {"more": '["more-withdrawals"]', "plain": "[]"}
    settings = [
        part for name, augment in phases.items() for part in ("--set", f"phases.{name}={phase.format(augment)}")
    ]
    run_cli(*train_arguments, *BRIEFLY, *settings, "--out", tmp_path / "model")
    # Each of the two dialogues has one withdrawal, and fills a batch.
    assert [each["steps"] for each in manifest(tmp_path / "model")["phases"][1:]] == [2 + 2 * 4, 2]


def test_a_model_adapts_to_a_schema_with_other_slots(project, tiny_model, tmp_path):
    (tmp_path / "schema.toml").write_text(SCHEMA.split("[slots.table-name]")[0] + '[slots."ferry.1-port"]')
    labelled = [{"messages": [user(f"a cab to {port}", {"ferry.1-port": port})]} for port in ("red fox", "old mill")]
    data = write_lines(tmp_path / "data.jsonl", labelled)
    arguments = ["--data", data, "--schema", tmp_path / "schema.toml", "--set", "phases.main.steps=60"]
    run_cli("train", project / "tiny.toml", *arguments, "--from", tiny_model, "--out", tmp_path / "model")
    tracker = turnstate.load(tmp_path / "model")
    assert tracker.step(tracker.start(), user="a cab to old mill").state == {"ferry.1-port": "old mill"}


def test_from_refuses_a_recipe_with_another_encoder(train_arguments, tiny_model, tmp_path):
    other = ["--set", "options.transformers.model=another"]
    result = run_cli(*train_arguments, *other, "--from", tiny_model, "--out", tmp_path / "model")
    assert "options.transformers.model" in result.err


@pytest.mark.parametrize(
    ("message", "cause"),
    [(user("hi", {"table-aera": "north"}), "dialogue d: unknown slot 'table-aera'"), (user("hi"), "nothing to learn")],
)
def test_unusable_training_data_is_refused(project, tmp_path, message, cause):
    data = write_lines(tmp_path / "data.jsonl", [{"id": "d", "messages": [message]}])
    arguments = ["--data", data, "--schema", project / "schema.toml", "--out", tmp_path / "model"]
    result = run_cli("train", project / "tiny.toml", *arguments)
    assert (result.code, cause in result.err, str(data) in result.err) == (1, True, True)


def test_the_sentence_transformers_encoder_trains_and_reopens(train_arguments, tiny_encoder, tmp_path):
    from sentence_transformers import SentenceTransformer

    reference = SentenceTransformer(str(tiny_encoder), device="cpu")
    reference.save(str(tmp_path / "sentence"))
    settings = ["stages.encoder=sentence-transformers", "phases.main.learn=extractor"]
    settings.append(f"options.sentence-transformers.model={tmp_path / 'sentence'}")
    flags = [word for setting in settings for word in ("--set", setting)]
    assert run_cli(*train_arguments, *BRIEFLY, *flags, "--out", tmp_path / "model").code == 0
    encoder = turnstate.load(tmp_path / "model").model.components["sentence-transformers"]
    texts = ["old mill", "a table in the north"]
    torch.testing.assert_close(encoder.label_vectors(texts), reference.encode(texts, convert_to_tensor=True))


def test_every_trainable_weight_gets_a_gradient(tiny_model):
    model = turnstate.load(tiny_model).model
    batch = [Dialogue.from_dict(record) for record in dialogue_records(4)]
    Objective(model, ["transformers", "copy"], None)(batch, [d.previous_labels() for d in batch]).backward()
    assert [name for name, p in model.named_parameters() if p.requires_grad and not p.grad.any()] == []


def test_rates_rise_hold_and_fall():
    phase = Phase(learn=("copy",), steps=1000, warmup_steps=9, decay=0.5)
    factors = [rate_factor(phase, step, step / 1000) for step in (0, 9, 500, 750, 1000)]
    assert factors == pytest.approx([0.1, 1, 1, 0.5, 0])


def test_shares_of_the_data_do_not_overlap():
    first = share_of(range(10), Phase(learn=(), steps=1, data_to=0.9), seed=3)
    rest = share_of(range(10), Phase(learn=(), steps=1, data_from=0.9), seed=3)
    assert (len(rest), sorted(first + rest)) == (1, list(range(10)))


def test_dev_is_held_out_and_the_run_ends_with_its_score_and_weakest_slots(project, tmp_path):
    arguments = ["--data", project / "train.jsonl", "--set", "training.hold_out=0.25", "--out", tmp_path / "model"]
    result = run_cli("train", project / "tiny.toml", *arguments, *BRIEFLY)
    assert "6 of the dialogues are held out" in result.err
    assert manifest(tmp_path / "model")["data"]["dialogues"] == 18
    assert re.search(r"accuracy: [\d.]+% of 24 turns.*\nWeakest slots \(wrong turns\): table-", result.err)
    assert set(manifest(tmp_path / "model")["slots"]) == set(re.findall(r"slots\.([\w-]+)", SCHEMA))


def test_two_processes_train_as_one_does(train_arguments, tmp_path):
    """Twelve turns are three dialogues, so the shares are uneven; in the second phase one process has none."""
    second = "phases.second={learn = 'extractor', steps = 2, batch_turns = 4}"
    settings = ["phases.main.steps=6", "phases.main.batch_turns=12", "phases.main.own_states=0.5", second]
    arguments = [*train_arguments, *(word for setting in settings for word in ("--set", setting))]
    launch = f"accelerate.commands.launch --multi_gpu --num_processes 2 --main_process_port {free_port()} -m turnstate"
    command = [sys.executable, "-m", *launch.split(), *map(str, arguments), "--out", str(tmp_path / "two")]
    launched = subprocess.run(command, capture_output=True, text=True, timeout=300)
    assert launched.returncode == 0, launched.stderr
    assert launched.stderr.count("The model is in") == 1
    run_cli(*arguments, "--out", tmp_path / "one")
    one, two = ([phase["loss"] for phase in manifest(tmp_path / name)["phases"]] for name in ("one", "two"))
    assert two == pytest.approx(one, abs=1e-3)
    one, two = (load_file(tmp_path / name / "weights.safetensors") for name in ("one", "two"))
    torch.testing.assert_close(*(each["extractor:copy.tokens.weight"] for each in (one, two)), atol=2e-3, rtol=0)
