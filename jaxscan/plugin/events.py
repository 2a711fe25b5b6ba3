"""Follows a thread for a moment, through `sys.setprofile`.

A wrapper would be simpler, but its frame would shift the `stacklevel` of warnings and show in
tracebacks. The profile function is set only while something waits, and coverage does not use it.
"""

import sys
from collections.abc import Callable
from types import FrameType
from typing import Any

Listener = Callable[[FrameType, str, Any], bool]
"""Takes each event as a profile function does, and says whether it wants the next."""
OnExit = Callable[[FrameType, Any], None]
"""Takes a frame that is ending, and what it returns."""


class Events:
    """What waits for the events of one thread."""

    def __init__(self, on_error: Callable[[Exception], None]) -> None:
        self.listeners: list[Listener] = []
        self.exits: dict[FrameType, OnExit] = {}
        self._on_error = on_error

    @classmethod
    def of_this_thread(cls, on_error: Callable[[Exception], None]) -> "Events | None":
        """None while another profiler runs."""
        profiler = sys.getprofile()
        if profiler is None:
            return cls(on_error)
        owner = getattr(profiler, "__self__", None)
        return owner if isinstance(owner, cls) else None

    def listen(self, listener: Listener) -> None:
        self.listeners.append(listener)
        sys.setprofile(self._on_event)

    def _on_event(self, frame: FrameType, event: str, value: Any) -> None:
        if self.listeners or (event == "return" and frame in self.exits):
            try:
                self._deliver(frame, event, value)
            except Exception as error:  # It would be raised in the user's code.
                self.listeners.clear()
                self.exits.clear()
                self._on_error(error)
            if not (self.listeners or self.exits):
                sys.setprofile(None)

    def _deliver(self, frame: FrameType, event: str, value: Any) -> None:
        # A listener that another adds gets this event too.
        self.listeners = [wants for wants in self.listeners if wants(frame, event, value)]
        if event == "return" and (on_exit := self.exits.pop(frame, None)):
            on_exit(frame, value)
