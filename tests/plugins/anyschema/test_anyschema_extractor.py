"""The any-schema network as a component of a tracker."""

import json
from pathlib import Path

import pytest
import torch

import pizzeria
from turnstate import Dialogue, Message, Schema, Slot, Tracker, testing
from turnstate.kit import Intent, Wish
from turnstate.research import outputs_of, starting_model
from turnstate_anyschema.inputs import History
from turnstate_anyschema.outline import Outline, SlotOutline
from turnstate_anyschema.screen import Shortlist

RECIPE = Path(__file__).parents[3] / "benchmarks/recipes/any-schema.toml"


@pytest.fixture(scope="module")
def case(tmp_path_factory):
    encoder = testing.tiny_encoder(tmp_path_factory.mktemp("encoder"))
    return testing.build(RECIPE, [f"options.any-schema.model={json.dumps(str(encoder))}"])


@pytest.mark.parametrize("check", testing.CHECKS)
def test_it_passes_the_checks_for_components(case, check):
    check(case)


def guided_schema():
    slots = [Slot(id="Cabs_1-town", description="where to"), Slot(id="Inns_1-town", description="where to stay")]
    intents = [
        Intent(name="Cabs_1-Ride", slots=("Cabs_1-town",)),
        Intent(name="Inns_1-Stay", slots=("Inns_1-town",)),
        Intent(name="Inns_1-Leave", slots=()),
    ]
    return Schema(slots, intents)


@pytest.fixture(scope="module")
def eager(tiny_encoder):
    """An untrained tracker that gives every slot a value."""
    model = testing.build(RECIPE, [f"options.any-schema.model={json.dumps(str(tiny_encoder))}"]).model.eval()
    heads = model.components["any-schema"].network.heads
    with torch.no_grad():
        heads.of_token.bias[1] = 30
    return Tracker(model)


def test_a_tracker_takes_another_schema_and_shares_its_weights(eager):
    other = eager.with_schema(guided_schema())
    assert other.model.components["any-schema"] is eager.model.components["any-schema"]
    for tracker in (other, eager, other):
        state = tracker.step(tracker.start(), user="north please").state
        assert state and set(state) <= {slot.id for slot in tracker.schema}


def test_a_dialogue_that_names_its_services_is_tracked_on_those_alone(eager):
    tracker = eager.with_schema(guided_schema())
    said = (Message("user", "north please"),)
    offered = [("Inns_1",), (), ("Cabs_1",), ("Cabs_1",)]
    dialogues = [Dialogue(str(n), said, services=services) for n, services in enumerate(offered)]
    filled = [sorted(session.state) for _, session in tracker.track(dialogues)]
    assert filled == [["Inns_1-town"], ["Cabs_1-town", "Inns_1-town"], ["Cabs_1-town"], ["Cabs_1-town"]]
    assert [intent.name for intent in tracker.for_services(["Inns_1"]).schema.intents] == [
        "Inns_1-Stay",
        "Inns_1-Leave",
    ]


def test_training_sees_the_lists_exclusions_and_ranges_of_the_state_before(eager):
    label = {"toppings": ["ham", "olives"], "base": {"exclude": ["thin"]}, "people": {"min": 4, "max": 6}}
    said = [{"role": "user", "content": text, "state": label} for text in ("ham, olives, not thin, 4 to 6", "thanks")]
    dialogue = Dialogue.from_dict({"id": "d", "messages": said})
    ((_, context, _),) = outputs_of(eager.with_schema(pizzeria.SCHEMA).model, "any-schema", [dialogue], None)
    assert context.wishes(0, 1) == {
        "toppings": Wish(("ham", "olives")),
        "base": Wish(excluded=("thin",)),
        "people": Wish(least="4", most="6"),
    }


def test_training_does_not_punish_a_slot_that_no_label_fills(eager):
    dialogue = Dialogue.from_dict({"id": "d", "messages": [{"role": "user", "content": "north", "state": {}}]})
    fills_one = Dialogue.from_dict(
        {"id": "e", "messages": [{"role": "user", "content": "south", "state": {"Cabs_1-town": "south"}}]}
    )
    model = starting_model(eager.model.recipe, guided_schema(), [dialogue, fills_one], eager.model.registry)
    ((belief, context, gold),) = outputs_of(model, "any-schema", [dialogue], None)
    loss = model.components["any-schema"].loss(belief, context, gold)
    (whole,) = belief.extras["any-schema"]
    routes, first_look = torch.autograd.grad(loss, [whole.scores.routes, whole.first_look])
    assert routes[0, 0].any(-1).tolist() == first_look[0, 0, :2].bool().tolist() == [True, False]


def large_schema():
    kinds = [{}, {"kind": "number"}, {"kind": "category", "values": ("north", "south", "cheap")}]
    words = ["hotel", "train", "taxi", "food", "area", "day", "time", "name", "people", "price", "stay", "type"]
    slots = [Slot(id=word, description=f"the {word}", **kinds[number % 3]) for number, word in enumerate(words)]
    return Schema(slots, [Intent(name=f"ask_{word}", slots=(word,)) for word in words[:7]])


def test_running_the_shortlisted_slots_alone_gives_what_masking_the_others_does(tiny_encoder):
    settings = [f"options.any-schema.model={json.dumps(str(tiny_encoder))}", "options.any-schema.shortlist=3"]
    model = testing.build(RECIPE, settings).model.eval()
    extractor = model.components["any-schema"]
    torch.manual_seed(0)
    with torch.no_grad():
        for weight in extractor.parameters():
            weight += 0.05 * torch.randn_like(weight)  # many start at zero, and would hide a fault
        extractor.network.heads.of_token.bias[1] = 8
        extractor.network.screen.judge.bias[0] = -30
        # A slot that changed in the turn before sleeps, so that turns wake different slots.
        extractor.network.screen.of_turn.weight[0, 8] = 50
        extractor.network.screen.judge.weight[0, 0] = -1
    tracker = Tracker(model).with_schema(large_schema())

    def turns():
        session = tracker.start()
        for text in ("a cheap hotel in the north", "for 3 people", "a train to the south", "north , 3 people", "taxi"):
            session = tracker.step(session, assistant="what else ?", user=text)
        return session.turns

    masked = turns()
    extractor.fast = True
    for alone, together in zip(turns(), masked, strict=True):
        assert (alone.state, alone.intent) == (together.state, together.intent)
        confidences = [edit.confidence for edit in together.edits]
        assert [edit.confidence for edit in alone.edits] == pytest.approx(confidences, abs=1e-3)
        assert len({edit.slot for edit in alone.edits}) <= 3
    assert len(masked[-1].state) > 3


def test_on_the_fast_path_a_turn_is_encoded_once_however_many_corrections_read_it(eager, monkeypatch):
    extractor, calls = eager.model.components["any-schema"], []
    read_turns = extractor.network.read_turns
    monkeypatch.setattr(extractor, "fast", True)
    monkeypatch.setattr(extractor.network, "read_turns", lambda *given: calls.append(1) or read_turns(*given))
    tracker = eager.with_schema(guided_schema())
    session = tracker.step(tracker.start(), user="north please")
    session = tracker.step(session, correction={"Cabs_1-town": "south"}, user="thanks")
    assert session.cache[1].cuts
    calls.clear()
    tracker.step(session, assistant="what else ?", user="a taxi")
    assert len(calls) == 1


def test_a_misspelt_word_is_still_like_its_listed_value(case):
    extractor = case.model.components["any-schema"]
    network, tokenizer = extractor.network, extractor.tokenizer
    outline = Outline((SlotOutline(name="document", kind="category", values=("passport",)),))

    def likeness(word):
        read = network.read_turns(network.read_schema(tokenizer, outline), [History([tokenizer.turn([], word)])])
        return read.likenesses[0, :, 0, 0].max().item()

    assert likeness("pasport") > 0.7 > likeness("licence")


def test_half_an_emoji_in_a_message_is_read_like_any_other_mark(eager):
    tracker = eager.with_schema(guided_schema())
    assert tracker.step(tracker.start(), assistant="where \ud83d ?", user="\ud83d north").state


def test_the_shortlist_grows_with_doubt_only_so_far_and_leaves_no_likely_slot_out():
    def run(slots):
        logits = torch.tensor([[[*slots, 0.0]]])
        return Shortlist(slots=2, least_logit=-4).awake(logits, len(slots))[0, 0, :-1].tolist()

    assert run([-9.0, -5.0, -8.0, -6.0]) == [False, True, False, True]
    assert run([-3.5, -2.0, -3.0, -2.5, -2.2, -9.0]) == [False, True, True, True, True, False]
    assert run([1.0, 2.0, 3.0, 4.0, 5.0, -2.0]) == [True, True, True, True, True, False]
