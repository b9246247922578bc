"""Exporting hot methods, on small networks."""

import copy
from typing import NamedTuple

import attrs
import pytest
import torch
from torch import Tensor, nn

from anyschema import episodes
from turnstate.runtime import GraphStore, accelerate, graphs_in_use, hot, is_accelerated
from turnstate.runtime.nesting import flatten
from turnstate_anyschema import inputs
from turnstate_anyschema.network import Network, Opening
from turnstate_anyschema.pretrained import from_pretrained
from turnstate_anyschema.queries import Awake
from turnstate_anyschema.selection import Selection
from turnstate_augment.written.notation import read_business

SHOP = """business: a sandwich shop
intent order(fillings!, pickup)
slot fillings category* [ham, egg, corn]
slot pickup time: when
slot customer text: who
---
U: ham and egg, no corn => @order; fillings += ham; fillings += egg; fillings != corn
A: when?
U: at 7 => pickup = 7 {07:00}
---
U: a sandwich for Ada Li => @order; customer = Ada Li
U: egg => fillings += egg
U: and corn, to be picked up at 9 if you can => fillings += corn; pickup = 9 {09:00}
"""


class Pair(NamedTuple):
    vectors: Tensor
    weights: Tensor


class Scaler(nn.Module):
    """Its first layer has one activation scale for a call, and its second one for each row."""

    def __init__(self, factor=1.0):
        super().__init__()
        self.factor = factor
        self.narrow, self.wide = nn.Linear(65, 65), nn.Linear(65, 1024)
        self.gain = nn.Parameter(torch.rand(1024))

    @hot
    def forward(self, pair: Pair) -> tuple[Tensor, Pair]:
        wide = self.wide(pair.vectors) * (self.factor * self.gain)
        return self.narrow(pair.vectors), Pair(wide, pair.weights.cumsum(0))


def pair(rows):
    return Pair(torch.randn(rows, 65), torch.rand(rows))


def on_fast_path(module, store):
    fast = copy.deepcopy(module)
    accelerate(fast, store)
    return fast


def assert_close(found, expected, share=0.03):
    assert type(found) is type(expected)
    for ours, theirs in zip(flatten(found), flatten(expected), strict=True):
        assert ours.shape == theirs.shape
        assert (ours - theirs).norm() <= share * theirs.norm()


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    """It holds the graph of `Scaler()`."""
    torch.manual_seed(0)
    store = GraphStore(tmp_path_factory.mktemp("graphs"))
    on_fast_path(Scaler(), store)(pair(3))
    return store


@pytest.mark.parametrize("rows", [1, 2, 40])
def test_a_stored_graph_serves_other_weights_and_sizes(store, no_export, rows):
    module, given = Scaler(), pair(rows)
    fast = on_fast_path(module, store)
    assert_close(fast(pair=given), module(given))
    assert is_accelerated(fast) and isinstance(fast(given)[1], Pair)


def test_int8_products_do_not_overflow(store, no_export):
    module, given = Scaler(), Pair(torch.ones(2, 65), torch.ones(2))
    nn.init.ones_(module.narrow.weight), nn.init.ones_(module.wide.weight)
    assert_close(on_fast_path(module, store)(given), module(given))


def test_a_large_token_does_not_drown_a_small_one_in_a_wide_layer(store, no_export):
    module, given = Scaler(), pair(2)
    given.vectors[0] *= 1000
    assert_close((on_fast_path(module, store)(given)[1].vectors[1],), (module(given)[1].vectors[1],))


def test_other_settings_get_a_graph_of_their_own(store):
    module, given = Scaler(factor=3.0), pair(3)
    assert_close(on_fast_path(module, store)(given), module(given))


def test_a_damaged_graph_is_replaced(store, tmp_path):
    for path in store.cache.iterdir():
        (tmp_path / path.name).write_bytes(path.read_bytes()[:-200])
    module, given = Scaler(), pair(3)
    fast = on_fast_path(module, GraphStore(tmp_path))
    assert_close(fast(given), module(given))
    ((name, graph),) = graphs_in_use(fast).items()
    assert (tmp_path / name).read_bytes() == graph.to_bytes() == (store.cache / name).read_bytes()


def test_a_graph_serves_only_sizes_that_are_related_as_it_assumed(tmp_path):
    class Tail(nn.Module):
        @hot
        def forward(self, whole: Tensor, head: Tensor) -> Tensor:
            return whole[head.shape[0] :][:, None].expand(-1, 2).contiguous().softmax(0)

    fast = on_fast_path(Tail(), GraphStore(tmp_path))
    for whole, head in [(4, 3), (7, 3), (6, 5)]:
        given = torch.randn(whole), torch.randn(head)
        assert_close((fast(*given),), (Tail()(*given),))
    assert is_accelerated(fast)


def test_what_cannot_be_exported_runs_on_torch(tmp_path):
    class Branching(nn.Module):
        @hot
        def forward(self, numbers: Tensor) -> Tensor:
            return numbers if numbers.sum() > 0 else -numbers

    fast = on_fast_path(Branching(), GraphStore(tmp_path))
    with pytest.warns(UserWarning, match="Branching.forward cannot be exported, and runs on torch"):
        assert fast(-torch.ones(2)).tolist() == [1, 1]
    assert not is_accelerated(fast)


def test_the_any_schema_network_needs_only_its_marks(tiny_encoder, tmp_path):
    pretrained, tokenizer = from_pretrained(str(tiny_encoder), query_layers=1)
    torch.manual_seed(0)
    network = Network(attrs.evolve(pretrained.sizes, hidden_size=64), query_layers=1).eval().requires_grad_(False)
    for weight in network.parameters():
        weight += 0.02 * torch.randn_like(weight)  # many start at zero, and would hide a fault
    (tmp_path / "shop.conv").write_text(SHOP)
    shop = read_business(tmp_path / "shop.conv")
    outline = episodes.outline_of(shop)

    def scores_of(network, conversation):
        histories = [episodes.history_of(conversation, tokenizer)]
        pasts = [[turn.past for turn in episodes.gold_of(conversation, outline)]]
        schema, history = network.read_both(tokenizer, outline, histories)
        state = inputs.state_input(network.backbone, tokenizer, outline, histories, pasts)
        awake = Awake.of(torch.ones(state.flags.shape[:3], dtype=torch.bool))
        selected = Selection.of_all(outline).as_input()
        scores = network.score_selected(selected, schema.queries, schema.heads, history, state, awake)
        first_look = network.first_look(schema, history, state.buckets, state.flags)
        lengths = network.lengths(scores, histories, [Opening(0, 0, 1, 2), Opening(0, 1, 2, 3)])
        logits = first_look, scores.routes.clamp_min(-30), scores.intents, lengths.clamp_min(-30)
        return *logits, scores.slots, scores.tokens

    fast = on_fast_path(network, GraphStore(tmp_path))
    for conversation in shop.conversations:
        assert_close(scores_of(fast, conversation), scores_of(network, conversation), share=0.05)
    graphs = graphs_in_use(fast)
    assert sorted(name.partition("-")[0] for name in graphs) == [
        "Backbone.forward",
        "Ends.forward",
        "Network.match",
        "Network.score_selected",
        "Screen.forward",
    ]
    assert all(graph.int8_weights for name, graph in graphs.items() if not name.startswith("Screen"))
