"""The any-schema network, on a tiny encoder."""

import random

import attrs
import pytest
import torch
from transformers import BertModel

from anyschema import dev, episodes, schema_variation, text_variation, train
from anyschema.mixture import WRITTEN
from turnstate_anyschema import inputs
from turnstate_anyschema.outline import Outline, SlotOutline
from turnstate_anyschema.pretrained import from_pretrained
from turnstate_anyschema.queries import Awake
from turnstate_anyschema.screen import Shortlist
from turnstate_augment.written.checks import mentions
from turnstate_augment.written.notation import read_business

PIZZAS = """business: a pizzeria
intent order(toppings!, pickup, customer)
intent complain(customer!, billing_name)
slot toppings category* [ham, egg, corn]
slot pickup time: when
slot portions number
slot customer text: who
slot billing_name text
---
U: ham and egg, no corn => @order; toppings += ham; toppings += egg; toppings != corn
A: when?
U: between 7 and 9 => pickup >= 7 {07:00}; pickup <= 9 {09:00}
U: drop the egg, any time => toppings -= egg; pickup = *
---
U: Ada Li here, with me and Bo => @complain; customer = Ada Li; portions = me and Bo {2}
U: bill me => billing_name = Ada Li
U: forget it => @none; customer = -
"""


@pytest.fixture
def pizzas(tmp_path):
    (tmp_path / "pizzas.conv").write_text(PIZZAS)
    return read_business(tmp_path / "pizzas.conv")


@pytest.fixture
def untrained(tiny_encoder):
    torch.manual_seed(0)
    network, tokenizer = from_pretrained(str(tiny_encoder), query_layers=1)
    with torch.no_grad():
        for weight in network.parameters():
            weight += 0.02 * torch.randn_like(weight)  # many start at zero, and would hide a fault
    return network, tokenizer


def scores_of(network, tokenizer, business):
    outline = episodes.outline_of(business)
    histories = [episodes.history_of(conversation, tokenizer) for conversation in business.conversations]
    pasts = [[turn.past for turn in episodes.gold_of(each, outline)] for each in business.conversations]
    schema, tokens = network.read_both(tokenizer, outline, histories)
    state = inputs.state_input(network.backbone, tokenizer, outline, histories, pasts)
    awake = Shortlist(3, 2, 99).awake(
        network.first_look(schema, tokens, state.buckets, state.flags), len(outline.slots)
    )
    return network(schema.queries, schema.heads, tokens, state, Awake.of(awake))


def test_it_learns_every_kind_of_edit_and_the_intent(untrained, pizzas):
    network, tokenizer = untrained
    optimizer = torch.optim.Adam(network.parameters(), 5e-3)
    for _ in range(150):
        optimizer.zero_grad()
        train.episode_loss(network, tokenizer, pizzas, None)[0].backward()
        torch.nn.utils.clip_grad_norm_(network.parameters(), 1.0)
        optimizer.step()
    slots = episodes.outline_of(pizzas).slots
    for conversation, states in zip(pizzas.conversations, dev.track(network, tokenizer, pizzas), strict=True):
        for state, right in zip(states, dev.gold_states(pizzas, conversation), strict=True):
            assert not dev.wrong_slots(slots, state, right)
            assert state.intent == right[0].intent


def test_the_order_of_the_slots_changes_nothing(untrained, pizzas):
    backwards = attrs.evolve(pizzas, fields=dict(reversed(pizzas.fields.items())))
    first, second = (scores_of(*untrained, business).routes.logsumexp(-1) for business in (pizzas, backwards))
    torch.testing.assert_close(first, second.flip(2), atol=1e-3, rtol=1e-4)


def test_a_turn_depends_on_no_later_turn_and_no_other_dialogue(untrained, pizzas):
    opening = attrs.evolve(pizzas, conversations=(pizzas.conversations[1][:2],))
    together, alone = (scores_of(*untrained, business).routes.logsumexp(-1) for business in (pizzas, opening))
    torch.testing.assert_close(together[1, :2], alone[0], atol=1e-3, rtol=1e-4)


def test_a_value_never_starts_or_ends_within_a_word_or_a_number(untrained):
    turn = untrained[1].turn(["Is 15 too many?"], "5kg of HAM for Graham")
    said = [turn.characters(*mention) for words in ("5", "ham") for mention in turn.find(words)]
    assert said == [(1, 0, 1), (1, 7, 10)]


def test_varied_conversations_still_say_what_their_labels_copy():
    businesses = [read_business(path) for path in sorted((WRITTEN / "train").glob("*.conv"))[:40]]
    pool, chance = text_variation.ValuePool(businesses), random.Random(0)
    copied = lost = swapped = 0
    for business in businesses:
        conversations = [
            text_variation.as_typed(
                text_variation.with_other_values(each, business.fields, pool, chance), business.fields, chance
            )
            for each in business.conversations
        ]
        varied = attrs.evolve(business, conversations=tuple(conversations))
        pairs = zip(schema_variation.changes_of(business), schema_variation.changes_of(varied), strict=True)
        swapped += sum(old != new for old, new in pairs)
        varied = schema_variation.terser(schema_variation.with_other_kinds(varied, chance), chance)
        for conversation in varied.conversations:
            for change in (change for line in conversation for change in line.changes if change.words):
                field = varied.fields[change.slot]
                copied += 1
                lost += not (change.words in field.values or any(mentions(change.words, x.text) for x in conversation))
    assert swapped > copied / 20
    assert lost < copied / 500


def test_an_open_slot_that_is_given_a_list_lists_every_labelled_value():
    chance, closed = random.Random(0), 0
    for business in map(read_business, sorted((WRITTEN / "train").glob("*.conv"))[:40]):
        varied = schema_variation.with_other_kinds(business, chance)
        for change in schema_variation.changes_of(varied):
            field = varied.fields[change.slot]
            if change.words and field.kind == "category":
                assert change.words in field.values
                closed += business.fields[change.slot].kind != "category"
    assert closed


def test_a_word_that_several_of_a_slots_texts_share_weighs_less(untrained):
    slot = SlotOutline(name="x", kind="category", values=("a x", "b x"))
    matcher = untrained[0].read_schema(untrained[1], Outline((slot,))).matcher
    assert matcher.entry_piece_weights[0].tolist() == pytest.approx([1, 1 / 3])


def test_the_backbone_computes_what_the_pretrained_encoder_does(tiny_encoder):
    network, tokenizer = from_pretrained(str(tiny_encoder), query_layers=1)
    texts = [tokenizer.turn(["where to?"], "the north").text, tokenizer.schema_text("a cheap hotel")]
    encoded, places = network.backbone.encode(texts)
    bert = BertModel.from_pretrained(tiny_encoder)
    for text, tokens in zip(texts, places, strict=True):
        expected = bert(torch.tensor([text.ids]), token_type_ids=torch.tensor([text.types])).last_hidden_state[0]
        torch.testing.assert_close(encoded.final[tokens], expected, atol=1e-5, rtol=1e-4)
