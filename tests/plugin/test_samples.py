"""Snapshots, and the choice of what to keep."""

import collections
import dataclasses
import functools
import threading
from unittest import mock

import jax
import jax.numpy as jnp
import numpy as np
import pytest

from jaxscan.runtime.probe.samples import keeper
from jaxscan.runtime.probe.samples.sample import Origin
from jaxscan.runtime.probe.samples.snapshot import NotKept, Snapshot

Pair = collections.namedtuple("Pair", "first second")


@dataclasses.dataclass
class Record:
    value: object = None

    def get(self):
        return self.value


@dataclasses.dataclass(frozen=True, slots=True)
class Slotted:
    value: object


def anew(value):
    return Snapshot(value).restore(reuse=lambda original: False)


def offer(store, value, name="Record"):
    record = Record(value)
    origin = Origin("test", None, is_suspect=False, is_under_jax=False)
    if keep := store.offer(name, Record, Record.__init__, (record, value), {}, origin):
        keep(record)


@pytest.mark.parametrize(
    "value",
    [
        Pair([1], {"a": {2}}),
        Slotted(Record((frozenset("a"), None))),
        collections.OrderedDict(b=1, a=2),
        collections.defaultdict(list, a=[1]),
    ],
    ids=lambda value: type(value).__name__,
)
def test_a_copy_is_equal(value):
    copy = anew(value)
    assert copy == value and copy is not value and repr(copy) == repr(value)


@pytest.mark.parametrize(
    "make", [lambda: jnp.asarray(2.0), lambda: np.eye(2), lambda: jax.random.key(3)]
)
def test_an_array_keeps_its_value_and_type(make):
    copy = anew(make())
    assert type(copy) is type(make()) and jax.typeof(copy) == jax.typeof(make())
    assert (copy == make()).all()


def test_functions_lead_back_to_the_copy():
    def make():
        record = Record(1)
        record.ways = record.get, lambda: record.value, functools.partial(Record.get, record)
        return record

    copy = anew(make())
    copy.value = 2
    assert [way() for way in copy.ways] == [2, 2, 2]


def test_an_original_is_used_only_while_it_is_unchanged():
    shared = Record(np.zeros(2))
    snapshot = Snapshot([shared])
    assert snapshot.restore()[0] is shared
    shared.value[0] = 1
    assert snapshot.restore()[0].value.tolist() == [0, 0]


def test_what_cannot_be_copied_is_lost_with_its_original():
    lock = threading.Lock()
    snapshot = Snapshot([lock])
    assert snapshot.restore() == [lock]
    del lock
    with pytest.raises(NotKept, match="uncopyable"):
        snapshot.restore()


@pytest.mark.parametrize(
    ("make", "obstacle"), [(mock.Mock, "mock"), (lambda: [[] for _ in range(10_000)], "size")]
)
def test_obstacles(make, obstacle):
    with pytest.raises(NotKept, match=obstacle):
        Snapshot(Record(make()))


def test_a_tracer_behind_a_closure_is_refused():
    with pytest.raises(NotKept, match="tracer"):
        jax.eval_shape(lambda x: Snapshot(Record(lambda: x)), 1.0)


def test_few_instances_are_kept_however_many_differ():
    store = keeper.Keeper()
    for number in range(500):
        offer(store, f"option {number}")
    assert 1 < len(store.shelves["Record"].samples) <= keeper._MOST


def test_memory_is_bounded_over_all_classes(monkeypatch):
    monkeypatch.setattr(keeper, "_MAX_BYTES", 1 << 20)
    store = keeper.Keeper()
    for name in range(100):
        offer(store, np.zeros(10_000), name)
    sizes = [sample.size for shelf in store.shelves.values() for sample in shelf.samples.values()]
    assert 160_000 * len(sizes) < sum(sizes) <= 1 << 20
    assert store.shelves[99].miss == "size"
