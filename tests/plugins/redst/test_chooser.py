"""The updater that chooses among candidates, and the graph's own candidates."""

import itertools
import json
import random
import shutil
from unittest import mock

import attrs
import pytest
import torch
from transformers import BertConfig, BertModel

import turnstate
from checks import updater as updater_check
from harness import halves, stored
from helpers import assistant, dialogue, run_cli, states, user, write_lines
from turnstate import Database, Registry, Session, Tracker, testing
from turnstate.assembly.model import Model
from turnstate.assembly.weights import write_weights
from turnstate.kit import KnownValues, hookimpl
from turnstate.report.watching import watch
from turnstate.research import load_recipe, predict, read_manifest, score_pairs
from turnstate.stages import Belief, Candidates, Extractor, Proposal
from turnstate.testing.samples import DIALOGUES, SCHEMA
from turnstate_encoders.huggingface import TransformersEncoder
from turnstate_formats.multiwoz.slots import schema as multiwoz

RULE, GRU = (stored.BENCHMARKS / "recipes" / f"redst-choice-{name}.toml" for name in ("rule", "gru"))
ROWS = [{"name": "old mill", "area": "north"}, {"name": "red fox", "area": "south"}, {"name": "blue door"}]
DATABASE = Database({"table": ROWS})


class Scripted(Extractor):
    """Gives the probabilities in a user message's `guesses`: (slot, value, probability) triples."""

    name = "scripted"
    lookback = 0
    provides = frozenset({"candidates"})

    def forward(self, given, context, memory):
        operations, routes, chances = torch.tensor([1.0, 0, 0]).repeat(*context.shape, 1), [], []
        for b, turns in enumerate(context.turns):
            for t, turn in enumerate(turns):
                for slot, value, chance in turn.user.fields.get("guesses", ()):
                    cell = (b, t, context.schema.slots.index(context.schema[slot]))
                    operations[cell][0] -= chance
                    routes.append((cell, Proposal(value)))
                    chances.append(chance)
        return Belief(candidates=Candidates.from_routes(context, operations, routes, torch.tensor(chances))), memory


class Plugin:
    @hookimpl
    def turnstate_components(self):
        return [Scripted]


@pytest.fixture(scope="module")
def registry():
    return Registry([Plugin()])


@pytest.fixture(scope="module")
def recipe(tmp_path_factory):
    path = tmp_path_factory.mktemp("chooser") / "scripted.toml"
    path.write_text(
        """
        stages = { extractor = "scripted", reasoner = "bipartite", updater = "gru" }
        options.bipartite.proposals = true
        options.gru = { width = 16, choices = 4, margin = 1.0, wrong_turn_weight = 0.25, graph_dropout = 0.1 }
        training.precision = "float32"
        phases.updater = { learn = "updater", steps = 60, rate = 4e-2, warmup_steps = 3, own_states = 1.0 }
        """
    )
    return path


@pytest.fixture
def untrained(recipe, registry):
    def untrained(*settings):
        model = Model(load_recipe(recipe, registry, settings), SCHEMA, KnownValues(), registry)
        return Tracker(model.eval(), database=DATABASE)

    return untrained


def choices(tracker, *messages):
    """For each slot, what the last turn can leave in it."""
    (tracked,) = watch(tracker, [dialogue(*messages)])
    by_cell = tracked.passes[-1].outputs["gru"].extras["gru"].choices
    return {SCHEMA.slots[s].id: [choice.value for choice in of_cell] for (_, _, s), of_cell in by_cell.items()}


@pytest.mark.parametrize("settings", [[], ["options.gru.choices=1", "options.gru.margin=0"]])
def test_before_training_it_is_the_rule(untrained, settings):
    rng = random.Random(0)
    values = {"table-name": ["old mill", "mill", "zarka", "dontcare"], "table-area": ["north", "south", "dontcare"]}

    def turn():
        guesses = [[slot, v, rng.choice([0.05, 0.3, 0.5])] for slot in values for v in rng.sample(values[slot], 2)]
        return assistant("red fox or blue door?"), user("hm", guesses=guesses)

    talks = [dialogue(*itertools.chain(*(turn() for _ in range(length)))) for length in (1, 4, 9, 9)]
    by_rule = [each for _, each in predict(untrained("stages.updater=rule"), talks)]
    assert [each for _, each in predict(untrained(*settings), talks)] == by_rule
    assert len({str(state) for each in by_rule for state in each}) > 4


def test_the_graph_offers_names_that_were_said_lately(untrained):
    offer = [assistant("Try Red Fox, or else the Old Mill."), user("hm")]
    assert choices(untrained(), *offer, *[user("hm")] * 3) == {"table-name": [None, "red fox", "old mill"]}
    assert choices(untrained(), *offer, *[user("hm")] * 4) == {}


def test_the_graph_never_offers_a_part_of_an_unknown_name(untrained):
    said = user("a table at the red fox inn", guesses=[["table-name", "red fox inn", 0.9]])
    assert choices(untrained(), said) == {"table-name": [None, "red fox inn"]}
    assert choices(untrained(), said, user("yes")) == {"table-name": ["red fox inn", None]}


def test_the_graph_offers_a_held_entitys_attribute_where_the_extractor_expects_a_value(untrained):
    named = user("old mill", guesses=[["table-name", "old mill", 0.9]])
    assert "table-area" not in choices(untrained(), named, user("fine"))
    unsure = user("in that area", guesses=[["table-area", "dontcare", 0.1]])
    assert choices(untrained(), named, unsure)["table-area"] == [None, "dontcare", "north"]


def test_a_partial_name_is_judged_as_the_name_that_it_becomes(untrained):
    said = user("at blue", guesses=[["table-name", "blue", 0.9]])
    assert choices(untrained(), said) == {"table-name": [None, "blue door"]}


def test_it_learns_to_take_a_second_candidate_and_the_graphs(recipe, registry, project, tmp_path, monkeypatch):
    def record(offered, area, other):
        messages = [
            user(
                f"in the {area}", {"table-area": area}, guesses=[["table-area", other, 0.5], ["table-area", area, 0.4]]
            ),
            assistant(f"how about {offered}?"),
            user("yes", {"table-area": area, "table-name": offered}),
        ]
        return {"id": f"{offered} {area}", "messages": messages}

    areas = [("north", "south"), ("south", "north")]
    data = write_lines(
        tmp_path / "data.jsonl", [record(name, *two) for name in ("old mill", "red fox") for two in areas]
    )
    files = {"data": data, "schema": project / "schema.toml", "database": DATABASE, "out": tmp_path / "model"}
    tracker = turnstate.load(turnstate.train(recipe, **files, registry=registry), database=DATABASE, registry=registry)
    talks = [dialogue(*record("blue door", *two)["messages"], name=two[0]) for two in areas]
    monkeypatch.setattr(halves, "read", lambda _: talks)
    found = updater_check.on(tracker, "new")
    assert (found["rule"], found["learned"], found["perfect"]) == (0, 100, 100)
    assert found["learned_lead"].startswith("+100.00")

    session = tracker.start()
    for message in talks[0].messages:
        session = Session.from_json(tracker.step(session, messages=[message]).to_json())
    evidence = session.edits[-1].evidence
    assert session.messages[evidence.message].text[evidence.start : evidence.end] == "blue door"
    tracker.model.components["gru"].options = attrs.evolve(tracker.model.recipe.options["gru"], margin=1e3)
    assert score_pairs(predict(tracker, talks)).jga == 0


def test_a_slot_counts_less_in_a_turn_that_another_slot_spoils(untrained):
    (tracked,) = watch(untrained(), [dialogue(user("a", guesses=[["table-area", "north", 0.5]]))])
    (step,), north = tracked.passes, {"table-area": ("north",)}
    decision = step.outputs["gru"].extras["gru"]
    alone, spoilt = (decision.loss(step.context, [[label]], 0.25) for label in (north, north | {"table-time": ("1",)}))
    assert (alone.item(), spoilt.item()) == pytest.approx((0.6931, 0.1733), abs=1e-3)


@pytest.mark.parametrize("check", testing.CHECKS, ids=lambda check: check.__name__)
@pytest.mark.parametrize("updater", ["gru", "mlp"])
def test_it_passes_the_checks_for_components(tiny_encoder, updater, check):
    settings = [f"options.transformers.model={tiny_encoder}", f"stages.updater={updater}"]
    check(testing.build(GRU, [*settings, f"options.{updater}={{width = 8, choices = 4, graph_dropout = 0}}"]))


def test_the_recipes_train_one_after_the_other_and_read_each_turn_once(project, tiny_encoder, tmp_path):
    (tmp_path / "table.json").write_text(json.dumps(ROWS))
    files = {"data": project / "train.jsonl", "schema": project / "schema.toml", "database": tmp_path / "table.json"}
    settings = [f"options.transformers.model={tiny_encoder}", "training.precision=float32"]
    rule = turnstate.train(RULE, out=tmp_path / "rule", steps=1, set=settings, **files)
    gru = turnstate.train(GRU, from_=rule, out=tmp_path / "gru", steps=2, set=settings, **files)
    assert [phase["name"] for phase in read_manifest(gru)["phases"]] == ["extractor", "updater"]
    real = TransformersEncoder._encode
    with mock.patch.object(TransformersEncoder, "_encode", autospec=True, side_effect=real) as encode:
        turnstate.train(GRU, from_=rule, out=tmp_path / "again", steps=2, set=settings, **files)
    assert {len(call.args[1]) for call in encode.call_args_list} == {len(SCHEMA)}, "only the slots' names are encoded"
    ((_, session),) = turnstate.load(gru).track(DIALOGUES[:1])
    assert len(states(session)) == 5


def test_chat_and_the_report_show_credibility(untrained):
    tracker = untrained()
    named = user("old mill", guesses=[["table-name", "old mill", 0.9]])
    (tracked,) = watch(tracker, [dialogue(named, user("yes"))])
    shown = [each.gates()["credibility"]["table-name"] for each in tracked.passes]
    assert shown == pytest.approx([0.2 / 2**0.5, 0.5])

    held = tracker.step(tracker.start(), messages=[named])
    with mock.patch("turnstate.cli.tracking._load", return_value=tracker), mock.patch.object(Tracker, "start") as start:
        start.return_value = held
        assert "~ credibility: table-name 0.50\n" in run_cli("chat", stdin="yes\n").out


def test_without_its_frozen_word_embeddings_the_model_to_ship_is_under_12_mb(tiny_encoder, tmp_path):
    minilm = {"hidden_size": 384, "num_hidden_layers": 6, "num_attention_heads": 12, "intermediate_size": 1536}
    encoder = shutil.copytree(tiny_encoder, tmp_path / "encoder")
    BertModel(BertConfig(vocab_size=8, **minilm)).save_pretrained(encoder)
    recipe = load_recipe(GRU, Registry(), [f"options.transformers.model={encoder}"])
    model = Model(recipe, multiwoz(), KnownValues(), Registry())
    frozen = [name for name, weights in model.named_parameters() if not weights.requires_grad]
    assert frozen == ["encoder:transformers.network.embeddings.word_embeddings.weight"]
    write_weights(model.state_dict(), tmp_path / "weights", int8=recipe.training.weights == "int8")
    assert 10e6 < (tmp_path / "weights").stat().st_size < 11.5e6
    assert not load_recipe(RULE, Registry()).training.parent
