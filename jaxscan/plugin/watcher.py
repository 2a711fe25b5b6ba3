"""Watches the constructors of the project's classes, and offers what they make to a keeper."""

import enum
import functools
import sys
from collections import Counter
from collections.abc import Hashable
from dataclasses import dataclass
from types import FrameType
from typing import TYPE_CHECKING, Any
from weakref import WeakKeyDictionary

from jaxscan.plugin import hooks
from jaxscan.plugin.callers import read_stack
from jaxscan.plugin.construction import Construction, Finish, metaclass_frame
from jaxscan.plugin.definitions import ClassStatement, all_classes, announce_class_statements
from jaxscan.plugin.events import Events
from jaxscan.plugin.project import Home, Project

if TYPE_CHECKING:
    from jaxscan.runtime.probe.samples.keeper import Keeper

_LOOKS = 8
"""At the instances that one line makes of one class in one test. A loop soon repeats itself."""


@dataclass
class _Watched:
    home: Home
    hook_id: int = 0
    """The hook itself would keep the class alive."""


class Watcher:
    def __init__(self, project: Project) -> None:
        self._project = project
        self._classes: WeakKeyDictionary[type, _Watched] = WeakKeyDictionary()
        self._hooked: WeakKeyDictionary[type, set[str]] = WeakKeyDictionary()
        self._looks: Counter[tuple[int, int, int]] = Counter()
        self._keeper: Keeper | None = None
        self._test, self._may_fail = "", False
        self.errors: list[Exception] = []
        self.met_profiler = False
        self._stop_announcing = announce_class_statements(self._on_class_statement)
        for cls in all_classes():
            module = sys.modules.get(str(getattr(cls, "__module__", "")))
            if filename := getattr(module, "__dict__", {}).get("__file__"):
                self._watch(filename, cls, cls.__qualname__)

    @property
    def keeper(self) -> "Keeper | None":
        """None until the project has imported JAX, which it may first want to configure."""
        jax = sys.modules.get("jax")
        if self._keeper is None and jax and not getattr(jax.__spec__, "_initializing", False):
            from jaxscan.runtime.probe.samples.keeper import Keeper

            self._keeper = Keeper()
        return self._keeper

    def classes(self) -> list[tuple[type, Home]]:
        return [(cls, watched.home) for cls, watched in self._classes.items()]

    def enter(self, test: str, *, may_fail: bool = False) -> None:
        """`test` is empty outside of any."""
        self._test, self._may_fail = test, may_fail
        self._looks.clear()

    def hook_again(self) -> None:
        """A later statement may have registered a class, or replaced its constructor."""
        for cls, watched in list(self._classes.items()):
            self._hook(cls, watched)

    def stop(self) -> None:
        self._stop_announcing()
        self._stop_announcing = lambda: None
        for watched in self._classes.values():
            watched.hook_id = 0
        for owner, names in self._hooked.items():
            for member in map(vars(owner).get, names):
                if isinstance(member, hooks.Hook):
                    member.remove_from(owner)

    def _events(self) -> Events | None:
        events = Events.of_this_thread(self._on_error)
        self.met_profiler |= events is None
        return events

    def _on_error(self, error: Exception) -> None:
        if not self.errors and not isinstance(error, RecursionError):
            self.errors.append(error.with_traceback(None))

    def _on_class_statement(self, frame: FrameType) -> None:
        filename = frame.f_code.co_filename
        if self._project.reported_source_of(filename) and (events := self._events()):
            on_defined = functools.partial(self._on_defined, events, frame)
            events.listen(ClassStatement(frame, on_defined))

    def _on_defined(self, events: Events, frame: FrameType, cls: type, qualname: str) -> None:
        hook = self._watch(frame.f_code.co_filename, cls, qualname)
        # The event that showed the statement's end may be the first call of the constructor.
        if hook and self.keeper and self.keeper.may_be_pytree(cls):
            begin = functools.partial(self._begin, cls, hook, frame)
            events.listeners.append(Construction(events, hook, cls, None, begin, patience=0))

    def _watch(self, filename: str, cls: type, qualname: str) -> hooks.Hook | None:
        path = self._project.reported_source_of(filename)
        is_usable = isinstance(cls, Hashable) and not issubclass(cls, type | enum.Enum)
        if path is None or not is_usable or cls in self._classes:
            return None
        watched = self._classes[cls] = _Watched(Home(path, qualname.replace("<locals>.", "")))
        return self._hook(cls, watched)

    def _hook(self, cls: type, watched: _Watched) -> hooks.Hook | None:
        found = hooks.hook_constructor(cls, self._on_lookup)
        if found is None and self.keeper and self.keeper.may_be_pytree(cls):
            found = hooks.add_hook(cls, self._on_lookup)
        if found is None:
            return None
        owner, hook = found
        watched.hook_id = id(hook)
        self._hooked.setdefault(owner, set()).add(hook.name)
        return hook

    def _on_lookup(self, hook: hooks.Hook, cls: type, caller: FrameType) -> None:
        """Runs for every instance of every class of the project, so it must mostly do little."""
        try:
            metaclass = metaclass_frame(cls, caller)
            site = (metaclass and metaclass.f_back) or caller
            key = id(cls), id(site.f_code), site.f_lasti
            if self._looks[key] < _LOOKS:
                self._looks[key] += 1
                self._look(hook, cls, metaclass, site)
        except Exception as error:
            self._on_error(error)

    def _look(
        self, hook: hooks.Hook, cls: type, metaclass: FrameType | None, site: FrameType
    ) -> None:
        watched = self._classes.get(cls) if isinstance(cls, Hashable) else None
        # `super().__init__` meets the hooks of the bases too.
        is_first = watched is not None and watched.hook_id == id(hook)
        if is_first and self.keeper and self.keeper.may_be_pytree(cls):
            begin = functools.partial(self._begin, cls, hook, site)
            if events := self._events():
                events.listen(Construction(events, hook, cls, metaclass, begin))

    def _begin(
        self,
        cls: type,
        hook: hooks.Hook,
        site: FrameType,
        args: tuple[Any, ...],
        kwargs: dict[str, Any],
    ) -> Finish | None:
        from jaxscan.runtime.probe.samples.sample import Origin

        assert self._keeper is not None
        home, callers = self._classes[cls].home, read_stack(site, self._project.source_of)
        if callers.is_unflatten:
            self._keeper.pass_over(home, "unflatten")
            return None
        is_suspect = self._may_fail or callers.expects_failure
        origin = Origin(self._test, callers.line, is_suspect, callers.is_under_jax)
        return self._keeper.offer(home, cls, hook.function, args, kwargs, origin)
