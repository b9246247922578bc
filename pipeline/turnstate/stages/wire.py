"""The few ONNX messages that a `Graph` needs, as protocol buffers. The field numbers are those of `onnx.proto`.

The `onnx` package could write them, but importing it takes half as long as importing torch, at every launch.
"""

import struct
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

Field = int | float | str | bytes
Attribute = int | float | list[int]

_TYPES = {"float32": 1, "uint8": 2, "int8": 3, "int64": 7, "bool": 9}
_VERSIONS = {"": 18, "com.microsoft": 1}


def _varint(number: int) -> bytes:
    number %= 1 << 64
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + _varint(number >> 7)


def _field(number: int, value: Field) -> bytes:
    if isinstance(value, int):
        return _varint(number << 3) + _varint(value)
    if isinstance(value, float):
        return _varint(number << 3 | 5) + struct.pack("<f", value)
    data = value.encode() if isinstance(value, str) else value
    return _varint(number << 3 | 2) + _varint(len(data)) + data


def _message(fields: Mapping[int, Any]) -> bytes:
    """A list is a repeated field."""
    return b"".join(
        _field(n, v) for n, value in fields.items() for v in (value if isinstance(value, list) else [value])
    )


def constant(name: str, array: NDArray[Any]) -> bytes:
    return _message({1: list(array.shape), 2: _TYPES[array.dtype.name], 8: name, 9: array.tobytes()})


def variable(name: str, shape: Sequence[int | str], dtype: type) -> bytes:
    sizes = [_message({2 if isinstance(size, str) else 1: size}) for size in shape]
    return _message({1: name, 2: _message({1: _message({1: _TYPES[np.dtype(dtype).name], 2: _message({1: sizes})})})})


def node(operator: str, inputs: list[str], outputs: list[str], attributes: Mapping[str, Attribute]) -> bytes:
    def attribute(name: str, value: Attribute) -> bytes:
        field, kind = {float: (2, 1), int: (3, 2), list: (8, 7)}[type(value)]
        return _message({1: name, field: value, 20: kind})

    domain, _, name = operator.rpartition(".")
    return _message({1: inputs, 2: outputs, 4: name, 5: [attribute(*item) for item in attributes.items()], 7: domain})


def model(nodes: list[bytes], constants: list[bytes], inputs: list[bytes], outputs: Sequence[str]) -> bytes:
    graph = _message(
        {1: nodes, 2: "turnstate", 5: constants, 11: inputs, 12: [_message({1: name}) for name in outputs]}
    )
    return _message({1: 9, 7: graph, 8: [_message({1: domain, 2: version}) for domain, version in _VERSIONS.items()]})
