import attrs
import pytest
import torch

import gates
import turnstate
from checks import stress
from harness.models import benchmark_registry
from helpers import assistant, dialogue, dialogue_records, run_cli, user
from turnstate import Database, Dialogue, Registry, read_schema
from turnstate.assembly.model import Model
from turnstate.assembly.resolve import load_recipe
from turnstate.kit import KnownValues
from turnstate.scoring.evaluation import predict
from turnstate.scoring.score import score_pairs
from turnstate.training.objective import Objective
from turnstate_fpdsc.layers import Attention, Gate

VARIANTS = ["base", "turn", "passage", "dual", "single", "no-gate"]
RECORDS = dialogue_records()
DIALOGUES = [Dialogue.from_dict(record) for record in RECORDS]
BATCH = [dialogue(*RECORDS[0]["messages"], *RECORDS[1]["messages"]), DIALOGUES[2]]
SMALL = ["options.fpdsc={layers = 2, feed_forward = 16, history = 5, dropout = 0}", "options.nearest-value.dropout=0"]


def flags(*settings):
    return [word for setting in settings for word in ("--set", setting)]


@pytest.fixture(scope="module")
def build(project, tiny_encoder):
    def build(variant, database=None):
        torch.manual_seed(0)
        settings = [*SMALL, f"options.transformers.model={tiny_encoder}", "options.fpdsc-attention.width=16"]
        recipe, schema = (
            load_recipe(f"fpdsc-{variant}", benchmark_registry(), settings),
            read_schema(project / "schema.toml"),
        )
        return Model(recipe, schema, KnownValues.learn(DIALOGUES, schema), Registry(), database=database).eval()

    return build


@pytest.fixture(scope="module")
def train(cache, project):
    def train(recipe, out, *settings, parent=None):
        arguments = ["--data", project / "train.jsonl", "--schema", project / "schema.toml", "--out", project / out]
        result = run_cli(
            "train", recipe, *arguments, *flags(*SMALL, *settings), *(["--from", parent] if parent else [])
        )
        assert result.code == 0, result.err
        return project / out

    return train


@pytest.fixture(scope="module")
def own_cache(tmp_path_factory):
    return tmp_path_factory.mktemp("cache")


@pytest.fixture(scope="module")
def frozen(train, tiny_model, tiny_encoder, own_cache):
    teacher = "{steps = 400, epochs = 999, rate = 5e-3, warmup_steps = 20}"
    phases = f"phases={{teacher = {teacher}, sampled = {{steps = 10, epochs = 999}}}}"
    settings = [f"options.transformers.model={tiny_encoder}", "options.fpdsc-attention.width=32", phases]
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TURNSTATE_CACHE", str(own_cache))
        return train("fpdsc-frozen-dual", "frozen", *settings, "training.precision=float32", parent=tiny_model)


@pytest.mark.parametrize(("bias", "source"), [(-1e4, 0), (1e4, 1)])
def test_a_gate_forced_to_0_or_1_gives_exactly_one_source(bias, source):
    gate, sources = Gate(8), torch.randn(2, 3, 8)
    torch.nn.init.constant_(gate.bias, bias)
    assert torch.equal(gate.mix(*sources)[0], sources[source])


@torch.no_grad()
def test_a_new_attention_passes_on_what_it_attends_to():
    attention, tokens = Attention(6, 16, 8, heads=2), torch.randn(3, 16)
    read = attention(torch.randn(3, 6), attention.source(tokens), visible=torch.eye(3, dtype=torch.bool))
    torch.testing.assert_close(read, tokens[:, :8])


@torch.no_grad()
def test_closed_gates_hide_the_previous_state(build):
    model = build("dual")

    def features(previous):
        return model(model.context([BATCH[1].turns], [previous], None), [{}])[0]["fpdsc"].features

    assert not torch.equal(features(BATCH[1].previous_labels()), features([{}] * 4))
    for gate in (model.components["fpdsc"].turn_gate, model.components["fpdsc"].passage_gate):
        gate.bias.fill_(-1e4)
    torch.testing.assert_close(features(BATCH[1].previous_labels()), features([{}] * 4))


@pytest.mark.parametrize("variant", VARIANTS)
@torch.no_grad()
def test_turn_by_turn_with_the_cache_equals_the_parallel_pass(build, variant):
    """Also past the history, and in a batch whose dialogues have pasts of different lengths."""
    model, previous = build(variant), [one.previous_labels() for one in BATCH]
    parallel = model(model.context([one.turns for one in BATCH], previous, None), [{}, {}])[0]["fpdsc"]
    memories = [{}, {}]
    for step in range(8):
        now = [(b, t) for b, t in [(0, step), (1, step - 4)] if t >= 0]
        context = model.context([[BATCH[b].turns[t]] for b, t in now], [[previous[b][t]] for b, t in now], None)
        outputs, memories[: len(now)] = model(context, memories[: len(now)])
        for b, t in now:
            torch.testing.assert_close(outputs["fpdsc"].features[b, 0], parallel.features[b, t], atol=1e-4, rtol=0)
            changed = outputs["fpdsc"].extras["fpdsc"][b, 0]
            torch.testing.assert_close(changed, parallel.extras["fpdsc"][b, t], atol=1e-4, rtol=0)


@pytest.mark.parametrize("variant", VARIANTS)
def test_every_parameter_gets_a_gradient(build, variant):
    model = build(variant).train()
    Objective(model, list(model.components)[:-1], None)(BATCH, [d.previous_labels() for d in BATCH]).backward()
    assert [name for name, p in model.named_parameters() if p.requires_grad and not p.grad.any()] == []


def test_label_vectors_do_not_move_with_the_encoder(build):
    moved, still = (build("base").components["transformers"] for _ in range(2))
    for parameter in moved.network.parameters():
        parameter.data.normal_()
    assert torch.equal(moved.fixed_vectors([("table area", "north")]), still.fixed_vectors([("table area", "north")]))


def test_values_come_from_the_labels_the_schema_and_the_database(build, tmp_path):
    model = build("base", Database({"table": [{"name": "Old Mill"}, {"name": "New Inn"}]}))
    model.components["nearest-value"].save_assets(tmp_path / "saved")
    values = turnstate.kit.read_document(tmp_path / "saved/values.json")
    assert sorted(values["table-name"]) == ["New Inn", "blue door", "old mill", "paper crane", "red fox"]


def test_both_phases_are_kept_and_the_frozen_encoder_is_cached_on_disk(frozen, tiny, own_cache):
    final, first = (turnstate.load(folder) for folder in (frozen, frozen / "phases/teacher"))
    assert score_pairs(predict(first, DIALOGUES)).jga > 75
    assert final.rollout.model_id != first.rollout.model_id
    ours, parents = (tracker.model.components["transformers"] for tracker in (final, tiny))
    for network in (ours.network, ours.frozen):
        torch.testing.assert_close(network.state_dict(), parents.network.state_dict())
    assert len(list((own_cache / "encodings").iterdir())) == 1


def test_gates_are_plotted_for_any_dialogue(frozen, project, tmp_path):
    shares = gates.gates(turnstate.load(frozen), DIALOGUES[0])
    assert {name: tuple(each.shape) for name, each in shares.items()} == {"turn-gate": (4, 4), "passage-gate": (4, 4)}
    gates.main([frozen], project / "train.jsonl", "D0", tmp_path / "gates.svg")
    assert "<svg" in (tmp_path / "gates.svg").read_text()


def test_behind_an_extractor_with_values_it_starts_as_that_extractor_and_can_learn(train, project, tiny_model, tiny):
    settings = ['stages.fuser=["fpdsc", "nearest-value"]', "phases.main={learn = 'fuser', steps = 2}"]
    tracker = turnstate.load(train(project / "tiny.toml", "copy-gates", *settings, parent=tiny_model))
    weight = tracker.model.components["nearest-value"].weight
    assert weight != 0
    weight.data.zero_()
    unseen = [dialogue(user("a table in the north"), assistant("how about north mill?"), user("yes, at 9 pm"))]
    assert list(predict(tracker, DIALOGUES + unseen)) == list(predict(tiny, DIALOGUES + unseen))


def test_a_deletion_is_cut_at_its_turn_and_copied_with_other_values(monkeypatch):
    monkeypatch.setattr("harness.sets.database", lambda: Database({}))
    source = dialogue(user("in the north", {"hotel-area": "north"}), user("forget that", {}), user("bye", {}))
    cases = [case for case, _ in stress.deletions([source])]
    assert cases[0] == attrs.evolve(source, messages=source.messages[:2], labels=source.labels[:2])
    assert {case.messages[0].text for case in cases} == {f"in the {case.labels[0]['hotel-area'][0]}" for case in cases}
    assert len(cases) == 5


def test_a_venue_that_a_taxi_takes_over_is_reworded():
    first = {"hotel-name": "heron lodge"}
    ride = {**first, "taxi-departure": "heron lodge", "taxi-destination": "ely"}
    source = dialogue(user("heron lodge", first), user("a taxi from the Heron Lodge to Ely", ride))
    ((case, slots),) = stress.references([source])
    assert [message.text for message in case.messages] == ["heron lodge", "a taxi from the hotel to Ely"]
    assert slots == ["taxi-departure", "taxi-destination"]
