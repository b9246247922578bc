"""A tracker in the shape of ConvLab-3's `DST` module. It needs no ConvLab installed."""

import copy
from collections.abc import Sequence
from typing import Any

import turnstate
from turnstate import Session, Slot
from turnstate_formats.multiwoz import slots

__all__ = ["DST"]

_SPACED = ("price range", "book day", "book people", "book stay", "book time", "leave at", "arrive by")
_NAMES = {name.replace(" ", ""): name for name in _SPACED}
_SYSTEM = ("sys", "system")

Action = str | Sequence[Sequence[str]]
"""Text, or acts as [intent, domain, slot, value]."""


class DST:
    """A word-level tracker. All that it knows is in `state`, which ConvLab's agents append to, copy and replace."""

    def __init__(self, tracker: "turnstate.Tracker | None" = None) -> None:
        self.tracker = tracker or turnstate.load()
        self.info_dict: dict[str, Any] = {}
        self._session = Session()
        self.init_session()

    def init_session(self) -> None:
        belief: dict[str, dict[str, str]] = {}
        for slot in self.tracker.schema:
            belief.setdefault(slot.domain, {})[_name(slot)] = ""
        if all(slot.id in self.tracker.schema for slot in slots.schema()):
            belief.setdefault("hospital", {"department": ""})  # never tracked, but MultiWOZ's policies look it up
        self.state: dict[str, Any] = {
            "user_action": [],
            "system_action": [],
            "belief_state": belief,
            "booked": {},
            "request_state": {},
            "terminated": False,
            "history": [],
        }

    def update(self, action: Action) -> dict[str, Any]:
        """Read what is new in the history, and `action` unless the history already ends with it."""
        history = self.state["history"]
        own = self.state.get("turnstate") or {"read": 0, "session": Session().to_dict()}
        said = history[own["read"] :]
        # Behind an NLU, `action` holds the acts of the text that the agent has just put in the history.
        if not said or said[-1][0] in _SYSTEM or (isinstance(action, str) and said[-1][1] != action):
            history.append(["user", action])
        session = self._session if self._session.to_dict() == own["session"] else Session.from_dict(own["session"])

        belief, before = self.state["belief_state"], session.state
        held = {slot.id: belief.get(slot.domain, {}).get(_name(slot)) or None for slot in self.tracker.schema}
        try:
            self._session = self.tracker.step(
                session,
                correction={slot: value for slot, value in held.items() if value != before.get(slot)},
                messages=[message for entry in history[own["read"] :] if (message := self._message(*entry))],
            )
        finally:  # a refused message is not read again
            self.state["turnstate"] = {**own, "read": len(history)}
        self.state["turnstate"]["session"] = self._session.to_dict()
        state = self._session.state
        for slot in self.tracker.schema:
            belief.setdefault(slot.domain, {})[_name(slot)] = state.get(slot.id, "")
        return self.state

    def update_turn(self, sys_utt: str | None, user_utt: str) -> dict[str, Any]:
        self.state["history"] += [["sys", sys_utt]] if sys_utt else []
        self.state["history"].append(["user", user_utt])
        return self.update(user_utt)

    def to_cache(self) -> dict[str, Any]:
        return copy.deepcopy(self.state)

    def from_cache(self, state: dict[str, Any]) -> None:
        self.state = copy.deepcopy(state)

    def _message(self, speaker: str, said: Action) -> dict[str, Any] | None:
        if speaker in _SYSTEM:
            # An agent opens the history with the word null.
            return {"role": "assistant", "content": said} if isinstance(said, str) and said != "null" else None
        if isinstance(said, str):
            return {"role": "user", "content": said}
        told = {f"{domain}-{slot}": value for intent, domain, slot, value in said if intent.lower() == "inform"}
        return {"role": "system", "correction": {k: v for k, v in told.items() if v and k in self.tracker.schema}}


def _name(slot: Slot) -> str:
    return _NAMES.get(slot.name, slot.name) if slot.id in slots.schema() else slot.name
