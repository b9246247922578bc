"""Which conversations each training step sees."""

import math
import random
from collections.abc import Sequence
from pathlib import Path

import attrs

import turnstate_augment.written
from anyschema import guided, multiwoz, schema_variation, text_variation, utterances
from anyschema.settings import Settings
from turnstate_augment.written.business import Business, Conversation
from turnstate_augment.written.checks import problems
from turnstate_augment.written.notation import read_business

WRITTEN = Path(turnstate_augment.written.__file__).parent

_CONVERSATIONS_IN_EPISODE = {"guided": 2, "multiwoz": 5, "written_multiwoz": 8}
_REQUESTS_IN_EPISODE = 10
_MOST_WRITTEN_MESSAGES = 80
"""Written conversations have from one message to twenty, so an episode of them is measured in messages."""

_OWN_SCHEMA_KEPT = 0.75
"""The share of episodes on MultiWOZ's slots that are not varied, since the model is scored on that very schema."""


def written(split: str) -> list[Business]:
    """The businesses of a split of the written corpus whose labels pass every check."""
    businesses = map(read_business, sorted((WRITTEN / split).glob("*.conv")))
    return [business for business in businesses if not any(problems(business))]


def _size(conversation: Conversation) -> int:
    return sum(len(line.text) + 20 for line in conversation)


@attrs.frozen
class _Corpus:
    businesses: Sequence[Business]
    """Each has its conversations from the shortest to the longest."""
    weights: Sequence[int]
    """A business is drawn by its number of messages."""
    pool: text_variation.ValuePool

    @classmethod
    def of(cls, businesses: Sequence[Business]) -> "_Corpus":
        in_order = [attrs.evolve(b, conversations=tuple(sorted(b.conversations, key=_size))) for b in businesses]
        return cls(in_order, list(map(_messages, in_order)), text_variation.ValuePool(businesses))


def _messages(business: Business) -> int:
    return sum(map(len, business.conversations))


def _some(conversations: tuple[Conversation, ...], count: int, chance: random.Random) -> tuple[Conversation, ...]:
    """At most this many of conversations that are in order of length. They are alike, so that little is padding."""
    total = len(conversations)
    if total > 100 * count:
        middle = chance.randrange(total)
        return tuple(chance.sample(conversations[max(0, middle - total // 10) : middle + total // 10], count))
    parts = math.ceil(total / count)
    part = chance.randrange(parts)
    return conversations[total * part // parts : total * (part + 1) // parts]


@attrs.frozen
class Episode:
    """A schema with a few of its conversations."""

    corpus: str
    business: Business

    @property
    def size(self) -> int:
        """Roughly what it costs to learn from."""
        return sum(map(_size, self.business.conversations)) + 80 * len(self.business.fields)


class Mixture:
    """Draws episodes from the corpora, and varies them."""

    def __init__(self, data: Path, settings: Settings) -> None:
        self.settings = settings
        own = _limited(written("train"), settings)
        corpora = {
            "written": own,
            "guided": guided.businesses(guided.services(data, "train"), guided.dialogues(data, "train")),
            "restaurants8k": utterances.restaurants(data),
            "multidogo": utterances.multidogo(data),
            "snips": utterances.snips(data),
            "seal_tools": utterances.seal_tools(data),
        }
        if settings.has_multiwoz:
            corpora["multiwoz"] = [multiwoz.training_business()]
            corpora["written_multiwoz"] = [attrs.evolve(business, intents={}) for business in written("multiwoz")]
        self._corpora = {name: _Corpus.of(businesses) for name, businesses in corpora.items()}
        self._wordings = guided.wordings(data, "train")
        self._strangers = [field for business in own for field in business.fields.values() if len(field.values) > 2]

    def counts(self) -> dict[str, dict[str, int]]:
        return {
            name: {
                "businesses": len(corpus.businesses),
                "conversations": sum(len(business.conversations) for business in corpus.businesses),
            }
            for name, corpus in self._corpora.items()
            if self.settings.shares.get(name)
        }

    def draw(self, chance: random.Random) -> Episode:
        (name,) = chance.choices(list(self.settings.shares), list(self.settings.shares.values()))
        corpus = self._corpora[name]
        (business,) = chance.choices(corpus.businesses, corpus.weights)
        if name == "written":
            count = math.ceil(len(business.conversations) / math.ceil(_messages(business) / _MOST_WRITTEN_MESSAGES))
        else:
            count = _CONVERSATIONS_IN_EPISODE.get(name, _REQUESTS_IN_EPISODE)
        return Episode(name, attrs.evolve(business, conversations=_some(business.conversations, count, chance)))

    def varied(self, episode: Episode, chance: random.Random) -> Business:
        """The episode with other values, slots and wordings."""
        remedies, corpus, business = self.settings.variation, self._corpora[episode.corpus], episode.business
        if episode.corpus.endswith("multiwoz") and chance.random() < _OWN_SCHEMA_KEPT:
            remedies = ()
        conversations = business.conversations
        if "values" in remedies:
            swap = text_variation.with_other_values
            conversations = tuple(swap(each, business.fields, corpus.pool, chance) for each in conversations)
        conversations = tuple(text_variation.as_typed(each, business.fields, chance) for each in conversations)
        business = attrs.evolve(business, conversations=conversations)
        if "slots" in remedies:
            business = schema_variation.with_other_slots(business, self._strangers, chance)
            business = schema_variation.with_other_kinds(business, chance)
        if "wording" in remedies:
            if episode.corpus == "guided" and chance.random() < 0.7:
                wording = chance.choice(self._wordings)
                business = schema_variation.reworded(business, wording.names, wording.descriptions)
            business = schema_variation.terser(business, chance)
        return business


def _limited(businesses: list[Business], settings: Settings) -> list[Business]:
    """For trials of how much variety matters: fewer businesses, or fewer conversations of each."""
    random.Random(0).shuffle(businesses)
    return [
        attrs.evolve(business, conversations=business.conversations[: settings.most_conversations])
        for business in businesses[: settings.most_businesses]
    ]
