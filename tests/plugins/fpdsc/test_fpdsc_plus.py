"""Our changes to FPDSC."""

import shutil

import pytest
import torch
from transformers import BertConfig, BertModel

import turnstate
from harness.models import benchmark_registry, plan
from helpers import dialogue_records
from turnstate import Dialogue, Registry, TurnstateError, read_schema
from turnstate.assembly.model import Model
from turnstate.assembly.resolve import load_recipe
from turnstate.assembly.weights import read_weights, write_weights
from turnstate.kit import KnownValues
from turnstate.training.objective import Objective
from turnstate_fpdsc.layers import Gate, StateAttention
from turnstate_fpdsc.nearest import _ValueTable

DIALOGUES = [Dialogue.from_dict(record) for record in dialogue_records(4)]
SMALL = ["options.fpdsc-attention.width=16", "options.fpdsc.feed_forward=16"]


def save_bert(folder, tokenizer, **sizes):
    shutil.copytree(tokenizer, folder, dirs_exist_ok=True)
    BertModel(BertConfig.from_pretrained(tokenizer, **sizes)).save_pretrained(folder)
    return f"options.transformers.model={folder}"


@pytest.fixture(scope="module")
def three_layers(tiny_encoder, tmp_path_factory):
    return save_bert(tmp_path_factory.mktemp("bert"), tiny_encoder, num_hidden_layers=3)


@pytest.fixture(scope="module")
def build(project):
    def build(*settings, recipe="fpdsc-plus"):
        torch.manual_seed(0)
        schema, resolved = read_schema(project / "schema.toml"), load_recipe(recipe, benchmark_registry(), settings)
        return Model(resolved, schema, KnownValues.learn(DIALOGUES, schema), Registry()).eval()

    return build


@torch.no_grad()
def test_with_the_bias_a_new_attention_reads_each_slots_own_row():
    torch.manual_seed(0)
    pairs, queries = torch.randn(2, 30, 8), torch.randn(30, 8)

    def likeness(bias):
        attention = StateAttention(8, 8, 8, heads=2, own_row_bias=bias)
        return torch.cosine_similarity(attention(queries, attention.source(pairs)), pairs, -1).mean()

    assert likeness(5) > 0.99
    assert likeness(0) < 0.4


@pytest.mark.parametrize(
    ("variant", "attentions"), [("dual", ["turn", "passage"]), ("no-gate", ["turn"]), ("base", [])]
)
def test_each_state_attention_learns_its_bias(build, three_layers, variant, attentions):
    model = build(three_layers, *SMALL, f"options.fpdsc.variant={variant}")
    previous = [each.previous_labels() for each in DIALOGUES]
    Objective(model, list(model.components)[:-1], None)(DIALOGUES, previous).backward()
    biases = {name: p for name, p in model.components["fpdsc"].named_parameters() if "own_row_bias" in name}
    assert list(biases) == [f"{attention}_attention.own_row_bias" for attention in attentions]
    assert all(bias.grad.all() for bias in biases.values())


@torch.no_grad()
def test_a_steady_gate_ignores_its_sources_lengths_and_has_a_smaller_logit():
    torch.manual_seed(0)
    steady, plain = Gate(8, steady=True), Gate(8)
    plain.load_state_dict(steady.state_dict())
    turn, state = torch.nn.functional.layer_norm(torch.randn(2, 3, 8), [8])
    torch.testing.assert_close(steady.mix(turn / 2, 5 * state), steady.mix(turn, state), atol=1e-3, rtol=0)
    logits = [gate.mix(turn, state)[1].logit() for gate in (steady, plain)]
    torch.testing.assert_close(logits[0], logits[1] / 5, atol=1e-3, rtol=0)


@pytest.mark.parametrize("variant", ["base", "dual", "single", "no-gate"])
@torch.no_grad()
def test_with_our_options_turn_by_turn_equals_the_parallel_pass(build, three_layers, variant):
    model, talk = build(three_layers, *SMALL, f"options.fpdsc.variant={variant}"), DIALOGUES[0]
    parallel, _ = model(model.context([talk.turns], [talk.previous_labels()], None), [{}])
    memories = [{}]
    for n, (turn, state) in enumerate(zip(talk.turns, talk.previous_labels(), strict=True)):
        outputs, memories = model(model.context([[turn]], [[state]], None), memories)
        torch.testing.assert_close(outputs["fpdsc"].features[0, 0], parallel["fpdsc"].features[0, n], atol=1e-4, rtol=0)


def test_without_our_options_a_model_has_the_weights_that_stored_ones_have(build, three_layers):
    names = build(three_layers, *SMALL, recipe="fpdsc-dual").state_dict()
    assert not any("own_row_bias" in name for name in names)
    assert "encoder:transformers.frozen.encoder.layer.2.output.dense.weight" in names


def test_the_papers_recipe_has_none_of_our_options():
    recipe = load_recipe("fpdsc-paper", Registry())
    fuser, encoder = recipe.options["fpdsc"], recipe.options["transformers"]
    assert (fuser.own_row_bias, fuser.layers, encoder.frozen_layers, encoder.last_layers) == (0, 6, 0, 1)
    assert not fuser.steady_gates
    phases = [(phase.own_states, phase.sampling, phase.corrupt) for phase in recipe.phases.values()]
    assert (phases, recipe.training.augment) == ([(0, "dialogue", 0), (0.5, "dialogue", 0)], ())


def test_distances_to_the_known_values_are_euclidean(build, three_layers):
    model = build(three_layers, *SMALL)
    context = model.context([DIALOGUES[0].turns], [DIALOGUES[0].previous_labels()], None)
    table, predicted = _ValueTable(model.components["nearest-value"]._values, context), torch.randn(2, 3, 4, 32)
    torch.testing.assert_close(table.distances(predicted), (predicted[..., None, :] - table.vectors).norm(dim=-1))


def test_frozen_layers_do_not_learn_are_saved_once_and_give_the_same_labels(project, build, three_layers, tmp_path):
    settings = [three_layers, *SMALL, "training.weights=float32"]
    data = {"data": project / "train.jsonl", "schema": project / "schema.toml", "registry": benchmark_registry()}
    out = turnstate.train("fpdsc-plus", **data, set=settings, steps=(2, 2), out=tmp_path / "model")
    fresh, saved = build(*settings), read_weights(out / "weights.safetensors")
    encoder = {name: tensor for name, tensor in fresh.state_dict().items() if name.startswith("encoder:")}
    changed = [name for name, tensor in encoder.items() if not torch.equal(tensor, saved[name])]
    assert {".".join(name.split(".")[1:5]) for name in changed} == {"network.encoder.layer.2"}
    assert not any(".frozen." in name for name in saved)
    labels = [("table area", "north"), ("old mill",)]
    before, after = (model.components["transformers"] for model in (fresh, turnstate.load(out).model))
    torch.testing.assert_close(after.fixed_vectors(labels), before.fixed_vectors(labels))


def test_more_frozen_layers_than_there_are_is_refused(build, three_layers):
    with pytest.raises(TurnstateError, match="frozen_layers: at most 3"):
        build(three_layers, "options.transformers.frozen_layers=4")


def test_the_recipe_to_ship_has_no_parent_and_is_small_without_its_word_embeddings(build, tiny_encoder, tmp_path):
    """The encoder has MiniLM-L6's sizes, but the tests' few words."""
    sizes = {"hidden_size": 384, "num_hidden_layers": 6, "num_attention_heads": 12, "intermediate_size": 1536}
    model = build(save_bert(tmp_path, tiny_encoder, **sizes))
    write_weights(model.state_dict(), tmp_path / "weights", int8=model.recipe.training.weights == "int8")
    assert (tmp_path / "weights").stat().st_size < 13_000_000
    for name in ("fpdsc-plus", "fpdsc-plus-frozen-dual", "fpdsc-plus-frozen-base"):
        assert plan(name, benchmark_registry()).parent is None
