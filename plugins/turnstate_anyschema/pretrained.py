"""Starting the network from an encoder on the Hugging Face hub."""

import attrs
import torch

from turnstate import TurnstateError
from turnstate_anyschema.backbone import Sizes
from turnstate_anyschema.network import Network
from turnstate_anyschema.tokens import Tokenizer

_OUR_NAMES = {
    "embeddings.word_embeddings": "words",
    "embeddings.position_embeddings": "positions",
    "embeddings.token_type_embeddings": "types",
    "embeddings.LayerNorm": "norm",
    "encoder.layer": "layers",
    "attention.self.": "",
    "attention.output.LayerNorm": "attention_norm",
    "intermediate.dense": "expand",
    "output.LayerNorm": "norm",
    "output.dense": "contract",
    "attention.contract": "output",
}
"""Replacements that turn a `BertModel`'s names into the backbone's, in the order in which they are made."""


def from_pretrained(name: str, query_layers: int) -> tuple[Network, Tokenizer]:
    """An untrained network on an uncased BERT, given by its name on the hub or its folder."""
    from transformers import AutoModel, AutoTokenizer

    try:
        bert, tokenizer = AutoModel.from_pretrained(name, dtype=torch.float32), AutoTokenizer.from_pretrained(name)
    except (OSError, ValueError, KeyError) as error:
        raise TurnstateError(f"{name}: the encoder cannot be loaded: {str(error).strip().splitlines()[0]}") from None
    if (bert.config.model_type, getattr(bert.config, "hidden_act", "")) != ("bert", "gelu"):
        raise TurnstateError(f"{name}: the any-schema extractor needs an encoder of BERT's architecture")
    network = Network(Sizes(**{key: getattr(bert.config, key) for key in attrs.fields_dict(Sizes)}), query_layers)
    weights = {_our_name(key): weight for key, weight in bert.state_dict().items() if not key.startswith("pooler")}
    network.backbone.load_state_dict({"shapes.weight": network.backbone.shapes.weight, **weights})
    for projection, layer in zip(network.queries.projections, network.query_layers, strict=True):
        projection.load_state_dict(layer.query.state_dict())
    return network.eval(), Tokenizer(tokenizer.backend_tokenizer)


def _our_name(name: str) -> str:
    for theirs, ours in _OUR_NAMES.items():
        name = name.replace(theirs, ours)
    return name
