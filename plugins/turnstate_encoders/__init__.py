"""Encoders from Hugging Face transformers and from sentence-transformers."""

from turnstate.kit import hookimpl


@hookimpl
def turnstate_components() -> list[type]:
    from turnstate_encoders.huggingface import TransformersEncoder
    from turnstate_encoders.sentence import SentenceTransformersEncoder

    return [TransformersEncoder, SentenceTransformersEncoder]
