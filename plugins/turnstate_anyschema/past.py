"""What the turns so far have settled."""

from collections.abc import Iterable, Mapping, Sequence

import attrs

from turnstate.kit import DONTCARE, Operation, Wish

_EMPTY = Wish()


@attrs.frozen
class Step:
    """One operation on one slot. The value is in the words of the conversation, or is a listed one."""

    slot: int
    operation: Operation
    value: str = ""


@attrs.frozen(kw_only=True)
class Past:
    """The state before a turn, with what the network is told of how it came about. Slots go by their numbers."""

    turn: int = 0
    wishes: Mapping[int, Wish] = attrs.field(factory=dict)
    """Empty slots are left out."""
    former: Mapping[int, tuple[str, ...]] = attrs.field(factory=dict)
    """What each slot held before its present values."""
    changed: Mapping[int, int] = attrs.field(factory=dict)
    """The turn in which each slot last changed."""
    intent: int | None = None
    elsewhere: Sequence[str] = ()
    """What is wanted by slots that a `Selection` left out."""

    def after(self, steps: Iterable[Step], intent: int | None) -> "Past":
        wishes = dict(self.wishes)
        for step in steps:
            wishes[step.slot] = wishes.get(step.slot, _EMPTY).after(step.operation, step.value)
        return self.followed_by({slot: wish for slot, wish in wishes.items() if wish != _EMPTY}, intent)

    def followed_by(self, wishes: Mapping[int, Wish], intent: int | None) -> "Past":
        """The past of the next turn, if this one leaves these wishes."""
        former, changed = dict(self.former), dict(self.changed)
        for slot in self.wishes.keys() | wishes.keys():
            before, wish = self.wishes.get(slot, _EMPTY), wishes.get(slot, _EMPTY)
            if wish != before:
                changed[slot] = self.turn
                if lost := tuple(value for value in wanted(before) if value not in wanted(wish)):
                    former[slot] = lost
        return Past(turn=self.turn + 1, wishes=wishes, former=former, changed=changed, intent=intent)

    def single_values(self) -> dict[int, str]:
        """The slots that hold exactly one value, which other slots can take over."""
        return {
            slot: wish.values[0]
            for slot, wish in self.wishes.items()
            if len(wish.values) == 1 and wish.values[0] != DONTCARE
        }


def wanted(wish: Wish) -> list[str]:
    """A wish's values and the ends of its range."""
    return [value for value in wish.wanted if value != DONTCARE]
