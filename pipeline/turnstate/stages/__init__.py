"""What a component's author needs. Importing this package imports torch."""

from turnstate.runtime import Deferred, Weights, hot
from turnstate.stages.belief import CLEAR, DONT_CARE, FIRST_VALUE, KEEP, Belief, Candidates, Cell, Proposal
from turnstate.stages.component import Component, Gold, Memory, Setup
from turnstate.stages.context import Context
from turnstate.stages.encoder import Encoder
from turnstate.stages.encoding import Encoding, Reading, TextEncoder, Tokens
from turnstate.stages.extractor import Extractor
from turnstate.stages.fuser import Fuser
from turnstate.stages.offsets import Offsets
from turnstate.stages.reasoner import Reasoner
from turnstate.stages.updater import Update, Updater
from turnstate.support.pausing import pause

__all__ = [
    "CLEAR",
    "DONT_CARE",
    "FIRST_VALUE",
    "KEEP",
    "Belief",
    "Candidates",
    "Cell",
    "Component",
    "Context",
    "Deferred",
    "Encoder",
    "Encoding",
    "Extractor",
    "Fuser",
    "Gold",
    "Memory",
    "Offsets",
    "Proposal",
    "Reading",
    "Reasoner",
    "Setup",
    "TextEncoder",
    "Tokens",
    "Update",
    "Updater",
    "Weights",
    "hot",
    "pause",
]
