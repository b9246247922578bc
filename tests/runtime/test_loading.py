"""Weights that stay in int8 on the fast path."""

import pytest
import torch
from torch import Tensor, nn

from turnstate.assembly.weights import read_weights, write_weights
from turnstate.runtime import GraphStore, NoInitialisation, accelerate, graphs_in_use, hot, load_for_fast_path


class Reader(nn.Module):
    def __init__(self):
        super().__init__()
        self.words, self.positions = nn.Embedding(100, 64), nn.Embedding(70, 64)
        self.in_graph, self.on_torch, self.small = nn.Linear(64, 64), nn.Linear(64, 64, bias=False), nn.Linear(64, 2)

    @hot
    def forward(self, words: Tensor, positions: Tensor) -> Tensor:
        return self.small(self.in_graph(words + self.positions(positions)))


@pytest.fixture
def models(tmp_path):
    """One with all its weights expanded, and one that is loaded from the same file for the fast path."""
    torch.manual_seed(0)
    plain = nn.ModuleDict({"reader": Reader(), "other": nn.Linear(64, 64)})
    write_weights(plain.state_dict(), tmp_path / "weights", int8=True)
    weights = read_weights(tmp_path / "weights")
    plain.load_state_dict(dict(weights))
    with NoInitialisation():
        lean = nn.ModuleDict({"reader": Reader(), "other": nn.Linear(64, 64)})
    load_for_fast_path(lean, weights)
    return plain, lean


def test_layers_in_int8_compute_on_torch_what_expanded_ones_do(models):
    plain, lean = models
    ids, vectors = torch.tensor([[3, 69], [0, 3]]), torch.randn(2, 64)
    for layer, given in [("reader.words", ids), ("reader.on_torch", vectors), ("other", vectors)]:
        assert torch.equal(lean.get_submodule(layer)(given), plain.get_submodule(layer)(given))
    assert torch.equal(lean.reader.positions.weight, plain.reader.positions.weight)
    assert lean.other.weight.dtype == lean.other.state_dict()["weight"].dtype == torch.float32


def test_a_graph_is_exported_and_run_without_keeping_a_float32_matrix(models, tmp_path):
    plain, lean = models
    ids, results = torch.tensor([3, 69, 0]), []
    for model in (lean, plain):
        accelerate(model, GraphStore(tmp_path / "graphs"))
        results.append(model.reader(model.reader.words(ids), ids))
    assert torch.equal(*results)
    assert graphs_in_use(lean).keys() == graphs_in_use(plain).keys() != set()
    for layer in (lean.reader.words, lean.reader.positions, lean.reader.in_graph):
        assert "weight" not in vars(layer) and layer.state_dict()["weight"].dtype == torch.int8


def test_only_the_random_values_of_parameters_are_left_out():
    before = torch.get_rng_state()
    with NoInitialisation():
        Reader()
        assert torch.equal(torch.get_rng_state(), before)
        assert nn.LayerNorm(3).weight.tolist() == [1, 1, 1]
        assert nn.init.uniform_(torch.zeros(3), 1, 2).min() >= 1
