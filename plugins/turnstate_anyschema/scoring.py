"""Running the network on a batch of turns: all at once, or on the fast path each alone and on a few slots."""

from collections.abc import Iterator, Sequence

import attrs
import torch
from torch import Tensor

from turnstate import IntentChoice
from turnstate.kit import Turn
from turnstate.stages import Cell, Context, Memory, pause
from turnstate_anyschema import decoding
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
        found = decoding.find(network, self.scores, self.selection.outline, self.histories, self.pasts)
        for (place, turn, slot), edits in found.items():
            cell = self.rows[place], self.first_turn + turn, slots[slot]
            yield cell, self.windows[place], [edit.renumbered(slots) for edit in edits]

    def intents(self) -> Iterator[tuple[tuple[int, int], IntentChoice]]:
        """The intent after each turn of each row. A schema's only intent holds throughout, and needs no choosing."""
        if len(self.selection.whole.intents) < 2:
            return
        names = [*(intent.name for intent in self.selection.outline.intents), None]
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
        new_turns = self._read_together()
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
        """In int8, turns that shared a call would share a scale, and the result of each would depend on the others.

        All rows take one step before any takes the next, which keeps its code and weights in the processor's caches.
        """
        passes: list[Pass] = []
        remembered = [each or () for each in memory]
        for number in range(self.context.shape[1]):
            rows = [row for row, turns in enumerate(self.context.turns) if number < len(turns)]
            new_turns = self._read_apart(rows, number)
            windows = [Window(remembered[row], [new]) for row, new in zip(rows, new_turns, strict=True)]
            pasts = [self._past(window, window.new[0]) for window in windows]
            for row, window, past in zip(rows, windows, pasts, strict=True):
                passes.append(self._one_turn(row, number, window, past))
                remembered[row] = window.remembered()
        return passes

    def _one_turn(self, row: int, number: int, window: Window, past: Past) -> Pass:
        pause()
        history = history_input([window])
        buckets, flags = window.history.buckets(past.turn), state_flags(self.outline, past)
        first_look = self.network.first_look(
            self.schema, history, *(torch.from_numpy(each[None, None]) for each in (buckets, flags))
        )
        is_awake = self.shortlist.awake(first_look, len(self.outline.slots))
        selection = Selection.of_awake(self.outline, is_awake[0, 0], past)

        selected, pasts = selection.as_input(), [[selection.past(past)]]
        state = state_input(self.network.backbone, self.tokenizer, selection.outline, [window.history], pasts)
        awake = Awake.of(is_awake.index_select(2, selected.queries))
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

    def _read_together(self) -> Iterator[list[ReadTurn]]:
        """Encode all turns of all rows in one pass."""
        histories = [History([self._tokens(turn) for turn in turns]) for turns in self.context.turns]
        encoded = self.network.read_turns(self.schema, histories)
        for row, history in enumerate(histories):
            read = []
            for number, tokens in enumerate(history.turns):
                own = encoded.part(slice(row, row + 1), slice(history.starts[number], history.starts[number + 1]))
                # A view would keep all the other turns in memory.
                read.append(self._with_state(row, number, tokens, HistoryInput.end_to_end([own])))
            yield read

    def _read_apart(self, rows: Sequence[int], number: int) -> list[ReadTurn]:
        """Encode one turn of these rows, each in a pass of its own. After a correction, several rows share a turn."""
        turns = [self.context.turns[row][number] for row in rows]
        tokens = {turn: self._tokens(turn) for turn in dict.fromkeys(turns)}
        encoded = {}
        for turn in tokens:
            pause()
            encoded[turn] = self.network.read_turns(self.schema, [History([tokens[turn]])])
        return [
            self._with_state(row, number, tokens[turn], encoded[turn]) for row, turn in zip(rows, turns, strict=True)
        ]

    def _with_state(self, row: int, number: int, tokens: TurnTokens, encoded: HistoryInput) -> ReadTurn:
        state_before = self.context.wishes(row, number), self.context.intent(row, number)
        return ReadTurn(self.context.turns[row][number], tokens, encoded, *state_before)

    def _tokens(self, turn: Turn) -> TurnTokens:
        return self.tokenizer.turn([said.text for said in turn.utterances[:-1]], turn.user.text)

    def _past(self, window: Window, number: int) -> Past:
        pause()
        return window.past(number, self.outline, self.context.schema, self.context.known)
