"""Running the network on a batch of turns: all at once, or on the fast path each alone and on a few slots."""

from collections.abc import Iterator, Sequence

import attrs
import torch
from torch import Tensor

from turnstate import IntentChoice
from turnstate.kit import Turn
from turnstate.stages import Context, Memory, pause
from turnstate_anyschema import decoding
from turnstate_anyschema.beliefs import Cell
from turnstate_anyschema.decoding import Found
from turnstate_anyschema.heads import Scores
from turnstate_anyschema.inputs import History, HistoryInput, state_flags, state_input
from turnstate_anyschema.network import Network, SchemaInput
from turnstate_anyschema.outline import Outline
from turnstate_anyschema.past import Past
from turnstate_anyschema.queries import Awake
from turnstate_anyschema.screen import Shortlist
from turnstate_anyschema.selection import Selection
from turnstate_anyschema.tokens import Tokenizer, TurnTokens
from turnstate_anyschema.window import ReadTurn, Window, history_input


@attrs.frozen(eq=False, kw_only=True)
class Pass:
    """One call of the network. Its scores and pasts are of the selected slots, from `first_turn` of each row on."""

    rows: Sequence[int]
    first_turn: int
    selection: Selection
    windows: Sequence[Window]
    pasts: Sequence[Sequence[Past]]
    first_look: Tensor
    scores: Scores

    @property
    def histories(self) -> list[History]:
        return [window.history for window in self.windows]

    @torch.no_grad()
    def possible_edits(self, network: Network) -> Iterator[tuple[Cell, Window, list[Found]]]:
        """Each cell that has any, with the window that their tokens are in. Slots have the whole schema's numbers."""
        slots = self.selection.slots
        found = decoding.find(network, self.scores, self.selection.outline(), self.histories, self.pasts)
        for (place, turn, slot), edits in found.items():
            cell = self.rows[place], self.first_turn + turn, slots[slot]
            yield cell, self.windows[place], [edit.renumbered(slots) for edit in edits]

    def intents(self) -> Iterator[tuple[tuple[int, int], IntentChoice]]:
        """The intent after each turn of each row. A schema's only intent holds throughout, and needs no choosing."""
        if len(self.selection.whole.intents) < 2:
            return
        names = [*(intent.name for intent in self.selection.outline().intents), None]
        confidences, best = (part.tolist() for part in self.scores.intents.softmax(-1).max(-1))
        for place, row in enumerate(self.rows):
            for turn in range(len(self.pasts[place])):
                choice = IntentChoice(names[best[place][turn]], round(confidences[place][turn], 4))
                yield (row, self.first_turn + turn), choice


@attrs.frozen(eq=False)
class Scorer:
    """The network, with a schema that it has read and the batch that it is to score."""

    network: Network
    tokenizer: Tokenizer
    outline: Outline
    schema: SchemaInput
    shortlist: Shortlist
    context: Context

    def all_at_once(self, memory: Memory) -> list[Pass]:
        pause()
        rows = range(len(self.context.turns))
        new_turns = self._read([(row, range(len(self.context.turns[row]))) for row in rows])
        windows = [Window(memory[row] or (), new) for row, new in zip(rows, new_turns, strict=True)]
        pasts = [[self._past(window, number) for number in window.new] for window in windows]
        histories, history = [window.history for window in windows], history_input(windows)
        state = state_input(self.network.backbone, self.tokenizer, self.outline, histories, pasts)
        first_look = self.network.first_look(self.schema, history, state.buckets, state.flags)
        awake = Awake.of(self.shortlist.awake(first_look, len(self.outline.slots)))
        pause()
        scores = self.network(self.schema.queries, self.schema.heads, history, state, awake)
        selection = Selection.of_all(self.outline)
        return [
            Pass(
                rows=rows,
                first_turn=0,
                selection=selection,
                windows=windows,
                pasts=pasts,
                first_look=first_look,
                scores=scores,
            )
        ]

    def turn_by_turn(self, memory: Memory) -> list[Pass]:
        """In int8, turns that shared a call would share a scale, and the result of each would depend on the others."""
        passes = []
        for row, turns in enumerate(self.context.turns):
            remembered = memory[row] or ()
            for number in range(len(turns)):
                passes.append(self._one_turn(row, number, remembered))
                remembered = passes[-1].windows[0].remembered()
        return passes

    def _one_turn(self, row: int, number: int, remembered: Sequence[ReadTurn]) -> Pass:
        pause()
        (new,) = self._read([(row, [number])])
        window = Window(remembered, new)
        past, history = self._past(window, len(remembered)), history_input([window])

        buckets, flags = window.history.buckets(past.turn), state_flags(self.outline, past)
        first_look = self.network.first_look(
            self.schema, history, *(torch.from_numpy(each[None, None]) for each in (buckets, flags))
        )
        is_awake = self.shortlist.awake(first_look, len(self.outline.slots))
        selection = Selection.of_awake(self.outline, is_awake[0, 0], past)

        selected, pasts = selection.as_input(), [[selection.past(past)]]
        state = state_input(self.network.backbone, self.tokenizer, selection.outline(), [window.history], pasts)
        awake = Awake.of(is_awake.index_select(2, selected.queries))
        pause()
        scores = self.network.score_selected(selected, self.schema.queries, self.schema.heads, history, state, awake)
        return Pass(
            rows=[row],
            first_turn=number,
            selection=selection,
            windows=[window],
            pasts=pasts,
            first_look=first_look,
            scores=scores,
        )

    def _read(self, turns: Sequence[tuple[int, Sequence[int]]]) -> Iterator[list[ReadTurn]]:
        """Encode these turns of these rows together."""
        context = self.context
        histories = [
            History([self._tokens(context.turns[row][number]) for number in numbers]) for row, numbers in turns
        ]
        encoded = self.network.read_turns(self.schema, histories)
        is_one_turn = sum(len(numbers) for _, numbers in turns) == 1
        for place, ((row, numbers), history) in enumerate(zip(turns, histories, strict=True)):
            read = []
            for position, (number, tokens) in enumerate(zip(numbers, history.turns, strict=True)):
                own = slice(history.starts[position], history.starts[position + 1])
                # A view would keep all the other turns in memory.
                parts = (
                    encoded if is_one_turn else HistoryInput.end_to_end([encoded.part(slice(place, place + 1), own)])
                )
                state_before = context.wishes(row, number), context.intent(row, number)
                read.append(ReadTurn(context.turns[row][number], tokens, parts, *state_before))
            yield read

    def _tokens(self, turn: Turn) -> TurnTokens:
        return self.tokenizer.turn([said.text for said in turn.utterances[:-1]], turn.user.text)

    def _past(self, window: Window, number: int) -> Past:
        return window.past(number, self.outline, self.context.schema, self.context.known)
