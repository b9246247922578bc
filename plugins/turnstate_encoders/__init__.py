"""Encoders from Hugging Face transformers and from sentence-transformers, and a faster stand-in for the first."""

from turnstate.kit import hookimpl


@hookimpl
def turnstate_components() -> list[type]:
    from turnstate_encoders.huggingface import TransformersEncoder
    from turnstate_encoders.int8 import Int8Encoder
    from turnstate_encoders.sentence import SentenceTransformersEncoder

    return [TransformersEncoder, SentenceTransformersEncoder, Int8Encoder]
