"""Any Hugging Face encoder with a fast tokenizer."""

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
from turnstate.stages import Context, Encoder, Encoding, Memory, Reading, Setup, Tokens
from turnstate_encoders.layout import Piece, TurnReader, pack

_PACKABLE = {"bert", "electra"}
"""Model types whose positions count from zero, so that several pieces can share a row and none is padding."""

_ROW_TOKENS = 128
_ROWS_PER_PASS = 16


@attrs.frozen(kw_only=True)
class EncoderOptions:
    model: str = "sentence-transformers/all-MiniLM-L6-v2"
    """A name on the Hugging Face hub, or a folder."""
    window: int = attrs.field(default=128, validator=attrs.validators.ge(16))
    """Tokens read together. A longer turn is read in overlapping pieces."""
    dropout: float = attrs.field(default=0.0, validator=[attrs.validators.ge(0), attrs.validators.lt(1)])
    last_layers: int = attrs.field(default=1, validator=attrs.validators.ge(1))
    """A token's vector is the mean of this many last layers."""


class TransformersEncoder(Encoder):
    """A Hugging Face encoder that reads each turn once. Its word embeddings stay frozen."""

    name = "transformers"
    Options = EncoderOptions
    provides = frozenset({"tokens", "queries"})

    def __init__(self, options: EncoderOptions, setup: Setup) -> None:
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

        backend = self.tokenizer.backend_tokenizer
        backend.no_truncation()
        backend.no_padding()
        backend.encode_special_tokens = True  # a "[SEP]" that someone types is text
        marks = [self.tokenizer.cls_token_id, self.tokenizer.sep_token_id]
        if None in marks:
            raise TurnstateError(f"{options.model}: not an encoder with marks for a text's start and end")
        window = min(options.window, self.network.config.max_position_embeddings - 2)
        self._read = TurnReader(backend, marks[0], marks[1], window)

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
        self.tokenizer.save_pretrained(folder)

    def forward(self, given: None, context: Context, memory: Memory) -> tuple[Encoding, Memory]:
        encoded = self.cached([turn for turns in context.turns for turn in turns], self._encode_turns)
        tokens = (tokens for tokens, _ in encoded)
        by_dialogue = [list(itertools.islice(tokens, len(turns))) for turns in context.turns]
        return Encoding(torch.cat([vectors for _, vectors in encoded]), by_dialogue), memory

    def _encode_turns(self, turns: Sequence[Turn]) -> list[tuple[Tokens, Tensor]]:
        laid_out = [self._read(turn) for turn in turns]
        vectors = self._encode([piece for _, pieces in laid_out for piece in pieces])
        parts = vectors.split([len(tokens) for tokens, _ in laid_out])
        return [(tokens, part) for (tokens, _), part in zip(laid_out, parts, strict=True)]

    def read(self, inputs: Sequence[tuple[str, Sequence[str]]]) -> list[Reading]:
        """The summary is the [CLS] vector; of texts read in several pieces, the maximum over their [CLS] vectors."""
        laid_out = [self._read.queried(query, texts) for query, texts in inputs]
        flat = [piece for _, _, pieces in laid_out for piece in pieces]
        parts = iter(self._encode(flat).split([size for piece in flat for size in (1, len(piece.keep) - 1)]))
        readings = []
        for owners, offsets, pieces in laid_out:
            own = list(itertools.islice(parts, 2 * len(pieces)))
            readings.append(Reading(torch.cat(own[::2]).amax(0), torch.cat(own[1::2]), owners, offsets))
        return readings

    def _encode(self, pieces: Sequence[Piece]) -> Tensor:
        """(tokens, width): the kept tokens of each piece, in order."""
        lengths = [len(piece.ids) for piece in pieces]
        packed = self.network.config.model_type in _PACKABLE
        by_length = sorted(range(len(pieces)), key=lengths.__getitem__)
        rows = pack(lengths, _ROW_TOKENS) if packed else [[index] for index in by_length]
        outputs, starts, passed = [], dict[int, int](), 0
        for first in range(0, len(rows), _ROWS_PER_PASS):
            group = rows[first : first + _ROWS_PER_PASS]
            hidden = self._pass([[pieces[index] for index in row] for row in group], packed=packed)
            for row in group:
                starts.update(
                    zip(row, itertools.accumulate(map(lengths.__getitem__, row), initial=passed), strict=False)
                )
                passed += hidden.shape[1]
            outputs.append(hidden.flatten(0, 1))
        kept = [starts[index] + position for index, piece in enumerate(pieces) for position in piece.keep]
        return torch.cat(outputs).index_select(0, torch.tensor(kept, device=self.network.device))

    def _pass(self, rows: Sequence[Sequence[Piece]], *, packed: bool) -> Tensor:
        """(rows, tokens, width)"""
        columns = [
            torch.tensor([(*token, n, owner) for owner, piece in enumerate(row, 1) for n, token in _numbered(piece)])
            for row in rows
        ]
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
            return self.network(**inputs).last_hidden_state
        layers = self.network(**inputs, output_hidden_states=True).hidden_states[1:]
        return torch.stack(layers[-self.options.last_layers :]).mean(0)

    def _ids(self, text: str) -> list[int]:
        return self._read.tokenizer.encode(text, add_special_tokens=False).ids

    def pieces(self, text: str) -> list[str]:
        return self._read.tokenizer.encode(text, add_special_tokens=False).tokens

    def word_vectors(self, texts: Sequence[str]) -> Tensor:
        table = self.network.get_input_embeddings().weight
        ids = [self._ids(text) for text in texts]
        flat, starts = (
            torch.tensor(list(numbers), dtype=torch.long, device=table.device)
            for numbers in (itertools.chain(*ids), itertools.accumulate(map(len, ids), initial=0))
        )
        vectors = torch.nn.functional.embedding_bag(flat, table, starts, include_last_offset=True)
        return torch.nn.functional.pad(vectors, (0, self.width - table.shape[1]))

    def _label_tokens(self, texts: Sequence[str]) -> list[Tensor]:
        marked = [
            [self._read.opener, *self._ids(text)[: self._read.window - 2], self._read.separator] for text in texts
        ]
        vectors = self._encode([Piece(ids, [0] * len(ids), range(len(ids))) for ids in marked])
        return list(vectors.split([len(ids) for ids in marked]))

    def label_vectors(self, texts: Sequence[str]) -> Tensor:
        """The last layer's vector for each text's opening mark."""
        return torch.stack([tokens[0] for tokens in self._label_tokens(texts)])


def _numbered(piece: Piece) -> "enumerate[tuple[int, int]]":
    return enumerate(zip(piece.ids, piece.segments, strict=True))


def _compute_type(like: Tensor) -> torch.dtype:
    device = like.device.type
    return torch.get_autocast_dtype(device) if torch.is_autocast_enabled(device) else torch.float32
