"""A frozen encoder's token vectors on disk, shared by every run with the same weights."""

import hashlib
import json
import sqlite3
from collections.abc import Callable, Sequence
from contextlib import closing

import torch
from torch import Tensor, nn

from turnstate.kit import cache_folder
from turnstate_encoders.layout import Piece


class StoredVectors:
    def __init__(self, network: nn.Module, settings: object) -> None:
        digest = hashlib.sha256(repr(settings).encode())
        for tensor in network.state_dict().values():
            digest.update(tensor.cpu().numpy().tobytes())
        self.path = cache_folder() / "encodings" / f"{digest.hexdigest()[:16]}.sqlite"
        self.path.parent.mkdir(parents=True, exist_ok=True)

    def encode(self, pieces: Sequence[Piece], compute: Callable[[Sequence[Piece]], Tensor]) -> Tensor:
        """What `compute` gives, rounded to half precision whether it was stored before or not."""
        keys = [hashlib.sha256(json.dumps([p.ids, p.segments, list(p.keep)]).encode()).digest() for p in pieces]
        with closing(sqlite3.connect(self.path, timeout=60)) as store, store:
            store.execute("CREATE TABLE IF NOT EXISTS pieces (key BLOB PRIMARY KEY, vectors BLOB)")
            found = dict(row for key in keys for row in store.execute("SELECT * FROM pieces WHERE key = ?", [key]))
            if new := {key: piece for key, piece in zip(keys, pieces, strict=True) if key not in found}:
                vectors = compute(list(new.values())).half().cpu().split([len(p.keep) for p in new.values()])
                found |= {key: part.numpy().tobytes() for key, part in zip(new, vectors, strict=True)}
                store.executemany("INSERT OR IGNORE INTO pieces VALUES (?, ?)", [(key, found[key]) for key in new])
        flat = torch.frombuffer(bytearray(b"".join(found[key] for key in keys)), dtype=torch.half)
        return flat.view(sum(len(piece.keep) for piece in pieces), -1).float()
