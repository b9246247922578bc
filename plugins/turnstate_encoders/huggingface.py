"""Any Hugging Face encoder with a fast tokenizer."""

import copy
import itertools
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import attrs
import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from turnstate import TurnstateError
from turnstate.kit import Turn
from turnstate.stages import Setup, Tokens
from turnstate_encoders.base import EncoderOptions, PieceEncoder, as_indices
from turnstate_encoders.layout import Piece, pack
from turnstate_encoders.stored import StoredVectors

_PACKABLE = {"bert", "electra"}
"""Model types whose positions count from zero, so that several pieces can share a row and none is padding."""

_ROW_TOKENS = 128
_ROWS_PER_PASS = 16
_MOST_FIXED_VECTORS = 50_000


@attrs.frozen(kw_only=True)
class TransformersOptions(EncoderOptions):
    frozen_layers: int = attrs.field(default=0, validator=attrs.validators.ge(0))
    """The first layers, which never learn. They give the fixed vectors, so that no second network has to be saved."""


class TransformersEncoder(PieceEncoder):
    """A Hugging Face encoder that reads each turn once. Its word embeddings stay frozen."""

    name = "transformers"
    Options = TransformersOptions
    provides = frozenset({"tokens", "queries", "labels"})

    def __init__(self, options: TransformersOptions, setup: Setup) -> None:
        super().__init__(options, setup)
        from transformers.utils import logging

        logging.disable_progress_bar()
        try:
            self.network, self.tokenizer = self._reopen(setup.assets) if setup.assets else self._fetch()
        except (OSError, ValueError, KeyError) as error:
            cause = str(error).strip().splitlines()[0]
            raise TurnstateError(f"{setup.assets or options.model}: the encoder cannot be loaded: {cause}") from None
        if getattr(self.network, "pooler", None) is not None:
            self.network.pooler = None
        self.network.get_input_embeddings().requires_grad_(False)
        for module in self.network.modules():
            if isinstance(module, torch.nn.Dropout):
                module.p = options.dropout
        # Eager attention is the faster on a CPU for rows this short.
        self.network.set_attn_implementation("eager")
        self.width = self.network.config.hidden_size
        self.frozen = copy.deepcopy(self.network).requires_grad_(False) if "labels" in setup.needed else None
        if options.frozen_layers:
            self._freeze_first(options.frozen_layers)
        self._fixed: dict[tuple[str, ...], Tensor] = {}
        self.register_load_state_dict_pre_hook(_before_loading)

        marks = [self.tokenizer.cls_token_id, self.tokenizer.sep_token_id]
        if None in marks:
            raise TurnstateError(f"{options.model}: not an encoder with marks for a text's start and end")
        self._take_tokenizer(self.tokenizer.backend_tokenizer, marks, self.network.config.max_position_embeddings)

    def _freeze_first(self, count: int) -> None:
        """Keep the embeddings and the first layers as they are, and cut the frozen copy down to those."""
        layers = getattr(getattr(self.network, "encoder", None), "layer", torch.nn.ModuleList())
        if count > len(layers):
            raise TurnstateError(f"options.{self.name}.frozen_layers: at most {len(layers)} for {self.options.model}")
        self.network.requires_grad_(False)
        layers[count:].requires_grad_(True)
        if self.frozen is not None:
            del self.frozen.encoder.layer[count:]
            self.register_state_dict_post_hook(_without_frozen_copy)

    def _fetch(self) -> tuple[Any, Any]:
        from transformers import AutoModel, AutoTokenizer

        name = self.options.model
        return AutoModel.from_pretrained(name, dtype=torch.float32), AutoTokenizer.from_pretrained(name)

    def _reopen(self, folder: Path) -> tuple[Any, Any]:
        from transformers import AutoConfig, AutoModel, AutoTokenizer

        offline = {"local_files_only": True, "trust_remote_code": False}
        network = AutoModel.from_config(AutoConfig.from_pretrained(folder, **offline), trust_remote_code=False)
        return network, AutoTokenizer.from_pretrained(folder, **offline)

    def save_assets(self, folder: Path) -> None:
        self.network.config.save_pretrained(folder)
        try:
            self.tokenizer.save_pretrained(folder)
        except Exception as error:
            if type(error) is Exception:  # how `tokenizers` reports a failed write
                raise OSError(str(error)) from None
            raise

    def word_vectors(self, texts: Sequence[str]) -> Tensor:
        table = self.network.get_input_embeddings().weight
        ids = [self._ids(text) for text in texts]
        flat = as_indices(itertools.chain(*ids)).to(table.device)
        starts = as_indices(itertools.accumulate(map(len, ids), initial=0)).to(table.device)
        vectors = torch.nn.functional.embedding_bag(flat, table, starts, include_last_offset=True)
        missing_width = self.width - table.shape[1]  # ELECTRA's and ALBERT's embeddings are narrower than their layers
        return torch.nn.functional.pad(vectors, (0, missing_width)) if missing_width else vectors

    def _encode_turns(self, turns: Sequence[Turn]) -> Sequence[tuple[Tokens, Tensor]]:
        if not self.options.disk_cache or self.cache is None:
            return super()._encode_turns(turns)
        return self._by_turn(turns, self._encode_through_disk)

    def _encode_queried(self, pieces: Sequence[Piece]) -> Tensor:
        is_stored = self.options.disk_cache and self.cache is not None
        return self._encode_through_disk(pieces) if is_stored else self._encode(pieces)

    def _encode_through_disk(self, pieces: Sequence[Piece]) -> Tensor:
        (store,) = self.cached(["store"], lambda _: [StoredVectors(self.network, self.options.last_layers)])
        return store.encode(pieces, self._encode).to(self.network.device)

    def _encode(self, pieces: Sequence[Piece], network: Any = None) -> Tensor:
        lengths = [len(piece.ids) for piece in pieces]
        packed = self.network.config.model_type in _PACKABLE
        by_length = sorted(range(len(pieces)), key=lengths.__getitem__)
        rows = pack(lengths, _ROW_TOKENS) if packed else [[index] for index in by_length]
        outputs, starts, passed = [], dict[int, int](), 0
        for first in range(0, len(rows), _ROWS_PER_PASS):
            group = rows[first : first + _ROWS_PER_PASS]
            pieces_by_row = [[pieces[index] for index in row] for row in group]
            hidden = self._pass(network or self.network, pieces_by_row, packed=packed)
            for row in group:
                start = passed
                for index in row:
                    starts[index] = start
                    start += lengths[index]
                passed += hidden.shape[1]
            outputs.append(hidden.flatten(0, 1))
        kept = [starts[index] + position for index, piece in enumerate(pieces) for position in piece.keep]
        return torch.cat(outputs).index_select(0, torch.tensor(kept, device=self.network.device))

    def _pass(self, network: Any, rows: Sequence[Sequence[Piece]], *, packed: bool) -> Tensor:
        """(rows, tokens, width)"""
        columns = [_token_table(row) for row in rows]
        ids, segments, positions, owners = pad_sequence(columns, batch_first=True).to(self.network.device).unbind(-1)
        inputs = {"input_ids": ids.masked_fill(owners == 0, self.tokenizer.pad_token_id or 0)}
        if getattr(self.network.config, "type_vocab_size", 0) > 1:
            inputs["token_type_ids"] = segments
        if packed:
            apart = owners[:, None, :, None] != owners[:, None, None, :]
            inputs |= {"position_ids": positions, "attention_mask": (apart * -1e9).to(_compute_type(ids))}
        else:
            inputs["attention_mask"] = (owners > 0).long()
        if self.options.last_layers == 1:
            return network(**inputs).last_hidden_state
        layers = network(**inputs, output_hidden_states=True).hidden_states[1:]
        return torch.stack(layers[-self.options.last_layers :]).mean(0)

    def fixed_vectors(self, labels: Sequence[tuple[str, ...]]) -> Tensor:
        assert self.frozen is not None, "a component that calls this must list `labels` in its needs"
        known = self._fixed = self._fixed if len(self._fixed) < _MOST_FIXED_VECTORS else {}
        if new := [label for label in dict.fromkeys(labels) if label not in known]:
            with torch.no_grad(), torch.autocast(self.network.device.type, enabled=False):
                pieces = [self._read.label(texts) for texts in new]
                vectors = self._sentences(pieces, self._encode(pieces, self.frozen.eval()))
            known.update(zip(new, vectors, strict=True))
        return torch.stack([known[label] for label in labels])


def _before_loading(encoder: TransformersEncoder, weights: dict[str, Tensor], prefix: str, *_: object) -> None:
    """Weights that come without a frozen copy are their own."""
    encoder._fixed.clear()
    for name in encoder.frozen.state_dict() if encoder.frozen is not None else ():
        if f"{prefix}network.{name}" in weights:
            weights.setdefault(f"{prefix}frozen.{name}", weights[f"{prefix}network.{name}"])


def _without_frozen_copy(encoder: TransformersEncoder, weights: dict[str, Tensor], prefix: str, *_: object) -> None:
    """Leave out a copy that equals the network's first layers. `_before_loading` takes it from those again."""
    for name in [name for name in weights if name.startswith(f"{prefix}frozen.")]:
        del weights[name]


def _token_table(row: Sequence[Piece]) -> Tensor:
    """(tokens, 4): each token's id, its segment, its position in its piece, and that piece's number from 1."""
    table = []
    for owner, piece in enumerate(row, 1):
        for position, (token, segment) in enumerate(zip(piece.ids, piece.segments, strict=True)):
            table.append((token, segment, position, owner))
    return torch.tensor(table)


def _compute_type(like: Tensor) -> torch.dtype:
    device = like.device.type
    return torch.get_autocast_dtype(device) if torch.is_autocast_enabled(device) else torch.float32
