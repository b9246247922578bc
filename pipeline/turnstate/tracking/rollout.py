"""The one turn loop: corrections, the five stages, then the schema's constraints."""

import functools
import itertools
from collections.abc import Iterator, Sequence

import attrs
import torch

from turnstate.assembly.model import Model
from turnstate.data.database import Database
from turnstate.data.dialogue import Dialogue, State, Turn, split_turns
from turnstate.data.edits import Edit, Rejection
from turnstate.data.intent import IntentChoice
from turnstate.data.language_model import Answer
from turnstate.data.message import Message
from turnstate.data.state import DialogueState, SchemaSummary
from turnstate.tracking.constraints import Constraints
from turnstate.tracking.corrections import Corrected, Corrector
from turnstate.tracking.evidence import with_evidence
from turnstate.tracking.handover import Handover, slot_confidences
from turnstate.tracking.intents import derive_intent
from turnstate.tracking.lookup import Lookup
from turnstate.tracking.memory import Memories
from turnstate.tracking.session import TrackedTurn


@attrs.define
class Conversation:
    """One dialogue on its way through the model."""

    messages: tuple[Message, ...]
    turns: list[TrackedTurn] = attrs.field(factory=list)
    """Those that have been tracked."""
    unread: int = 0
    """The index of the first message that none of those turns covers."""
    memories: Memories | None = None
    """None until a turn needs them: they are then rebuilt from the last turns."""
    invalid: tuple[Rejection, ...] = ()
    """Values of the last turn's state that the schema forbids. They are cleared along with the next corrections."""
    given_states: Sequence[DialogueState | None] | None = None
    """For scoring and training on gold states: the state before each turn. None is the one that the last turn left."""
    gold_turn_beliefs: Sequence[State] | None = None
    """For scoring an oracle: the slots that each turn's label fills or changes. Tracking never sets it."""

    @property
    def state(self) -> DialogueState:
        """What the next turn starts from."""
        if self.given_states is not None and (given := self.given_states[len(self.turns)]) is not None:
            return given
        return self.turns[-1].whole if self.turns else DialogueState()


@attrs.frozen
class _StageInput:
    """What the stages are given for one turn of one dialogue."""

    turn: Turn
    previous: DialogueState
    memories: Memories
    gold_turn_belief: State | None = None


@attrs.frozen
class _StageOutput:
    """What the stages give for it."""

    edits: Sequence[Edit]
    rejections: Sequence[Rejection]
    intent: IntentChoice | None
    memories: Memories
    confidence: float = 1.0
    """That of the model's least sure decision. It is worked out only where a language model may take the turn."""
    llm: str | None = None
    warnings: tuple[str, ...] = ()
    """As in `TrackedTurn`."""


@attrs.frozen(slots=False)
class Rollout:
    """Runs a model over turns. Live tracking, bulk tracking, scoring and training's rollouts all go through it."""

    model: Model
    model_id: str
    database: Database | None
    lookup: Lookup
    handover: Handover | None = None

    @property
    def constraints(self) -> Constraints:
        return Constraints(self.model.schema, self.model.known, self.lookup)

    @property
    def corrector(self) -> Corrector:
        return Corrector(self.model.schema, self.model.known, self.lookup)

    @functools.cached_property
    def summary(self) -> SchemaSummary:
        return SchemaSummary.of(self.model.schema)

    @torch.no_grad()
    def advance(self, conversations: Sequence[Conversation]) -> None:
        """Track every unread turn, one turn of all conversations at a time."""
        unread = [split_turns(conversation.messages, conversation.unread) for conversation in conversations]
        for turns in itertools.zip_longest(*unread):
            paired = zip(conversations, turns, strict=True)
            self._track([(conversation, turn) for conversation, turn in paired if turn is not None])

    def states_after(
        self,
        dialogue: Dialogue,
        previous: Sequence[DialogueState] | None,
        gold_turn_beliefs: Sequence[State] | None = None,
    ) -> list[State]:
        """The state after each turn, for scoring. Each turn is read on its state in `previous`, if that is given."""
        conversation = Conversation(dialogue.messages, given_states=previous, gold_turn_beliefs=gold_turn_beliefs)
        self.advance([conversation])
        return [turn.state for turn in conversation.turns]

    def corrections(self, conversation: Conversation, stop: int) -> Corrected:
        """What the corrections of the unread messages before `stop` do, after invalid values have been cleared."""
        before = attrs.evolve(conversation.state, summary=self.summary)
        removals = [_removal(rejection, before) for rejection in conversation.invalid]
        made = self.corrector.apply(before.after(removals), conversation.messages, range(conversation.unread, stop))
        replaced = {edit.slot for edit in made.edits if edit.op == "set" and not before.wish(edit.slot).excluded}
        edits = (*(edit for edit in removals if edit.slot not in replaced), *made.edits)
        return Corrected(edits, (*conversation.invalid, *made.rejections), made.intent)

    def corrected_state(self, conversation: Conversation, corrected: Corrected) -> DialogueState:
        """The conversation's state under this model's schema, once the corrections are made."""
        return attrs.evolve(conversation.state, summary=self.summary).after(corrected.edits, corrected.intent)

    def _track(self, batch: Sequence[tuple[Conversation, Turn]]) -> None:
        """Track the next turn of each conversation."""
        corrections = [self.corrections(conversation, turn.user.message + 1) for conversation, turn in batch]
        inputs = []
        for (conversation, turn), corrected in zip(batch, corrections, strict=True):
            memories = conversation.memories or self._recall(conversation)
            memories = self._cut(memories, conversation.messages, conversation.unread, turn)
            previous = self.corrected_state(conversation, corrected)
            gold = conversation.gold_turn_beliefs[len(conversation.turns)] if conversation.gold_turn_beliefs else None
            inputs.append(_StageInput(turn, previous, memories, gold))
        results = self._run_stages(inputs)
        if self.handover:
            results = _hand_over(self.handover, [conversation for conversation, _ in batch], inputs, results)
        for (conversation, turn), corrected, result in zip(batch, corrections, results, strict=True):
            conversation.turns.append(self._constrain(conversation, turn, corrected, result))
            conversation.unread, conversation.memories = turn.user.message + 1, result.memories
            conversation.invalid = ()

    def _cut(self, memories: Memories, messages: Sequence[Message], start: int, turn: Turn) -> Memories:
        """The memories with a cut for each slot that is corrected in a turn, whose messages begin at `start`."""
        return memories.cut_at(turn, self.corrector.last_corrected(messages, range(start, turn.user.message + 1)))

    def _recall(self, conversation: Conversation) -> Memories:
        """Rebuild the memories of a stored conversation, from only those turns that the model looks back on."""
        turns = split_turns(conversation.messages[: conversation.unread])
        starts = [0, *(turn.user.message + 1 for turn in turns)]
        states = list(_corrections_before(conversation.turns))
        lookback = self.model.lookback
        memories = Memories()
        for n in range(0 if lookback is None else max(0, len(turns) - lookback), len(turns)):
            memories = self._cut(memories, conversation.messages, starts[n], turns[n])
            before, corrections = states[n]
            before = attrs.evolve(before, summary=self.summary)
            intent = self.corrector.apply(before, conversation.messages, range(starts[n], starts[n + 1])).intent
            (result,) = self._run_stages([_StageInput(turns[n], before.after(corrections, intent), memories)])
            memories = result.memories
        return memories

    def _run_stages(self, inputs: Sequence[_StageInput]) -> list[_StageOutput]:
        """One pass of the model. Its batch has a row for each input, and after those a row for each cut."""
        rows = [(item, item.turn, item.memories.whole) for item in inputs]
        for item in inputs:
            rows += [(item, cut.visible(item.turn), cut.memory) for cut in item.memories.cuts]
        turns = [[turn] for _, turn, _ in rows]
        previous = [[item.previous.texts] for item, _, _ in rows]
        whole_previous = [[item.previous] for item, _, _ in rows]
        before = [memory for _, _, memory in rows]
        gold = [[item.gold_turn_belief] for item, _, _ in rows if item.gold_turn_belief is not None]

        context = self.model.context(turns, previous, self.database)
        context = attrs.evolve(context, whole_previous=whole_previous, gold_turn_beliefs=gold or None)
        context = attrs.evolve(context, trace={})  # a report reads the trace
        outputs, after = self.model(context, before)
        update = outputs[self.model.recipe.stages.updater[0]]
        edits = [by_turn[0] for by_turn in update.edits]
        rejections: list[list[Rejection]] = [[] for _ in turns]
        extracted = outputs[self.model.recipe.stages.extractor[0]].candidates
        for (row, _, _), rejection in extracted.rejections.items() if extracted else ():
            rejections[row].append(rejection)

        confidences = slot_confidences(outputs, self.model.schema) if self.handover else [{} for _ in turns]

        results, first_cut = [], len(inputs)
        for row, item in enumerate(inputs):
            own_cuts = slice(first_cut, first_cut + len(item.memories.cuts))
            own_edits = item.memories.respect_cuts(edits[row], edits[own_cuts])
            memories = item.memories.after_turn(after[row], after[own_cuts], self.model.lookback)
            confidence = item.memories.least_confidence(confidences[row], confidences[own_cuts])
            intent = update.intents.get((row, 0))
            if intent and intent.confidence is not None:
                confidence = min(confidence, intent.confidence)
            results.append(_StageOutput(own_edits, rejections[row], intent, memories, confidence))
            first_cut = own_cuts.stop
        return results

    def _constrain(
        self, conversation: Conversation, turn: Turn, corrected: Corrected, result: _StageOutput
    ) -> TrackedTurn:
        """The finished turn: its corrections, and those of the model's edits that the schema allows."""
        schema, state = self.model.schema, self.corrected_state(conversation, corrected)
        if conversation.gold_turn_beliefs is None:
            edits, refused = self.constraints.apply(result.edits, conversation.messages, turn.user.message, state)
            edits = [with_evidence(edit, schema[edit.slot], turn) for edit in edits]
        else:  # an oracle's values are labels, which stay as they are written
            edits, refused = list(result.edits), []
        reported = _worth_reporting([*refused, *result.rejections], edits, conversation)
        if result.intent and result.intent.name is not None:
            schema.intent(result.intent.name)  # an extractor's unknown intent is an error, as its unknown slot is
        after = state.after(edits, result.intent or derive_intent(schema, state, edits))
        return TrackedTurn(
            (*corrected.edits, *edits),
            self.model_id,
            after,
            rejections=(*corrected.rejections, *reported),
            llm=result.llm,
            warnings=result.warnings,
        )


def _hand_over(
    handover: Handover,
    conversations: Sequence[Conversation],
    inputs: Sequence[_StageInput],
    results: Sequence[_StageOutput],
) -> list[_StageOutput]:
    """The results, with the language model's answer in place of each that is unsure. Without an answer, it stands."""
    results = list(results)
    unsure = [n for n, result in enumerate(results) if result.confidence < handover.llm.threshold]
    questions = [handover.question(conversations[n].messages, inputs[n].turn, inputs[n].previous) for n in unsure]
    for n, answer in zip(unsure, handover.ask(questions) if questions else (), strict=True):
        asked = attrs.evolve(results[n], llm=handover.llm.model)
        if isinstance(answer, Answer):
            results[n] = attrs.evolve(asked, edits=answer.edits, rejections=(), intent=answer.intent)
        else:
            results[n] = attrs.evolve(asked, warnings=(f"tracked without the language model: {answer}",))
    return results


def _removal(rejection: Rejection, state: DialogueState) -> Edit:
    """The edit that takes a forbidden value out of a stored state. The slot's other values and exclusions stay."""
    wish = state.wish(rejection.slot)
    if rejection.value in wish.values and len(wish.mentioned) > 1:
        return Edit(rejection.slot, "remove", rejection.value, source="correction")
    return Edit(rejection.slot, "clear", source="correction")


def _worth_reporting(
    rejections: Sequence[Rejection], edits: Sequence[Edit], conversation: Conversation
) -> Iterator[Rejection]:
    """Leave out the rejections of a slot that was set or cleared after all, and those already reported."""
    edited = {edit.slot for edit in edits if edit.op in ("set", "clear")}
    for rejection in rejections:
        evidence = rejection.evidence
        said_earlier = evidence is not None and (evidence.message is None or evidence.message < conversation.unread)
        reported = said_earlier and any(rejection in turn.rejections for turn in reversed(conversation.turns))
        if not reported and rejection.slot not in edited:
            yield rejection


def previous_states(turns: Sequence[TrackedTurn]) -> list[State]:
    """The state on which each turn was read, as one text a slot."""
    return [before.after(corrections).texts for before, corrections in _corrections_before(turns)]


def _corrections_before(turns: Sequence[TrackedTurn]) -> Iterator[tuple[DialogueState, list[Edit]]]:
    """For each turn, the state that the turn before it left, and the corrections made to that."""
    before = DialogueState()
    for turn in turns:
        yield before, [edit for edit in turn.edits if edit.source == "correction"]
        before = turn.whole
