"""Random harms. Each kind of record is about as likely as any other, however many of it there are."""

import random
import re
from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from enum import Enum
from pathlib import Path
from typing import NamedTuple, TypeVar

import rados  # type: ignore[import]

from real_faults.damage.letters import numbers_in
from rig.harms import CephStore, Changes, EmbeddedStore, ObjectId, Store, flipped, object_of, omap_prefix

T = TypeVar("T")
MAIL = ("blob/", "pack/")


class Action(Enum):
    FLIP_VALUE = "flip a value"
    FLIP_KEY = "flip a key"
    DROP_KEY = "drop a key"
    DROP_OBJECT = "drop an object"
    FLIP_FILE = "flip a chunk file"
    DROP_FILE = "drop a chunk file"
    DROP_POOL = "empty a pool"
    PUT_BACK = "put an object back"


class Harm(NamedTuple):
    action: Action
    kind: str  # Of record.
    detail: str = ""
    letters: frozenset[int] = frozenset()  # That the record belongs to.

    def __str__(self) -> str:
        return f"{self.action.value}: {self.kind} {self.detail}" + "".join(f", of letter {it}" for it in self.letters)


def kind_of(name: str) -> str:
    """Such as "mailbox/#/#" for any shard."""
    return re.sub(r"[0-9a-f]{8,}|\d+", "#", name)


def kind_of_key(it: ObjectId, key: bytes, omap_size: int) -> str:
    """Most shards of the directory have only their revision, and would crowd out the others."""
    name = kind_of(key.decode(errors="replace")).strip()
    return f"{kind_of(it.name)} {name}{' alone' if omap_size == 1 else ''}"


class Harms(ABC):
    """It knows which letters have lost their own bytes."""

    WEIGHTS = {Action.FLIP_VALUE: 12, Action.FLIP_KEY: 5, Action.DROP_KEY: 6, Action.DROP_OBJECT: 6,
               Action.DROP_POOL: 1.5}
    store: Store

    def __init__(self, rng: random.Random) -> None:
        self.rng = rng
        self.spoiled: set[int] = set()
        self.has_taken_data_pool = False

    def has_spoiled(self, letter: int) -> bool:
        return letter in self.spoiled or self.has_taken_data_pool

    def strike(self) -> Harm:
        while True:
            [action] = self.rng.choices(list(self.WEIGHTS), list(self.WEIGHTS.values()))
            if action == Action.DROP_POOL:
                pool = self.rng.choice(["index", "data"])
                self.has_taken_data_pool |= pool == "data"
                self.store.empty_pool(pool)
                return Harm(action, pool)
            with suppress(FileNotFoundError, rados.ObjectNotFound, rados.NoData):  # The server was quicker.
                if harm := self._try(action):
                    return harm

    @abstractmethod
    def _try(self, action: Action) -> Harm | None: ...

    @abstractmethod
    def payloads(self) -> Iterator[bytes]:
        """The bytes of all messages, whether or not anything names them."""

    def _pick(self, candidates: Iterable[tuple[str, T]]) -> tuple[str, T]:
        """A seed picks the same kind again, even if the timing has changed which others there are."""
        by_kind = defaultdict(list)
        for kind, candidate in candidates:
            by_kind[kind].append(candidate)
        salt = self.rng.random()
        kind = min(by_kind, key=lambda it: random.Random(f"{salt} {it}").random())
        return kind, by_kind[kind][int(self.rng.random() * len(by_kind[kind]))]

    def _flip(self, data: bytes, bits: int = 8) -> tuple[bytes, str]:
        """One of the lowest `bits` of a byte."""
        byte, bit = int(self.rng.random() * len(data)), self.rng.randrange(bits)
        return flipped(data, 8 * byte + bit) if data else b"?", f"bit {bit} of byte {byte} of {len(data)}"

    def _harm_entry(self, action: Action, entries: Mapping[bytes, bytes], key: bytes,
                    change: Callable[[Changes], None], key_is_text: bool = False) -> str | None:
        """Returns what it has done, if anything."""
        if action == Action.DROP_KEY:
            change({key: None})
            return repr(key)
        if action == Action.FLIP_VALUE:
            value, where = self._flip(entries[key])
            change({key: value})
            return f"{key!r}, {where}"
        new_key, _ = self._flip(key, 7 if key_is_text else 8)
        if new_key in entries or key_is_text and b"\0" in new_key:  # To replace another key would be two harms.
            return None
        change({key: None, new_key: entries[key]})
        return f"{key!r} to {new_key!r}"


class EmbeddedHarms(Harms):
    WEIGHTS = {**Harms.WEIGHTS, Action.FLIP_FILE: 1, Action.DROP_FILE: 1}
    store: EmbeddedStore

    def __init__(self, store: EmbeddedStore, rng: random.Random) -> None:
        super().__init__(rng)
        self.store = store

    def payloads(self) -> Iterator[bytes]:
        yield from self.store.records(b"P").values()
        yield from map(Path.read_bytes, self.store.chunk_files())

    def _try(self, action: Action) -> Harm | None:
        if action in [Action.FLIP_FILE, Action.DROP_FILE]:
            return self._harm_file(action)
        records = self.store.records()
        drops_object = action == Action.DROP_OBJECT
        candidates = [it for it in self._by_kind(records) if not drops_object or it[1].startswith(b"O")]
        if not candidates:
            return None
        kind, key = self._pick(candidates)
        letters = self._letters_under(key, records)
        detail: str | None = repr(key)
        if drops_object:
            omap = [it for it in records if it.startswith(omap_prefix(records[key]))]
            self.store.change_records(dict.fromkeys([key, *omap]))
        elif not (detail := self._harm_entry(action, records, key, self.store.change_records)):
            return None
        self.spoiled |= letters
        return Harm(action, kind, f"{detail}", letters)

    @staticmethod
    def _by_kind(records: Mapping[bytes, bytes]) -> Iterator[tuple[str, bytes]]:
        objects = {omap_prefix(value): object_of(key) for key, value in records.items() if key.startswith(b"O")}
        omaps = defaultdict(list)
        for key in records:
            if key[:17] in objects:
                omaps[key[:17]].append(key)
            else:
                yield f"O {kind_of(object_of(key).name)}" if key.startswith(b"O") else chr(key[0]), key
        for prefix, keys in omaps.items():
            yield from ((f"K {kind_of_key(objects[prefix], it[17:], len(keys))}", it) for it in keys)

    def _letters_under(self, key: bytes, records: Mapping[bytes, bytes]) -> frozenset[int]:
        """Whose bytes a record holds, or alone leads to."""
        if key.startswith(b"P"):
            return numbers_in(records[key])
        if not key.startswith(b"Od") or not object_of(key).name.startswith(MAIL):
            return frozenset()
        inline = [value for it, value in records.items() if it.startswith(b"P") and it[1:] in records[key]]
        files = [it.read_bytes() for it in self.store.chunk_files() if bytes.fromhex(it.name) in records[key]]
        return numbers_in(b"".join(inline + files))

    def _harm_file(self, action: Action) -> Harm | None:
        if not (contents := {it: it.read_bytes() for it in self.store.chunk_files()}):
            return None
        kind, file = self._pick(("letter" if numbers_in(data) else "other", it) for it, data in contents.items())
        data, where = self._flip(contents[file])
        if action == Action.DROP_FILE:
            file.unlink()
        else:
            with file.open("r+b") as opened:
                opened.write(data)
        self.spoiled |= (letters := numbers_in(contents[file]))
        return Harm(action, kind, f"{file.name}, {where}" if action == Action.FLIP_FILE else file.name, letters)


class CephHarms(Harms):
    store: CephStore

    def __init__(self, store: CephStore, rng: random.Random) -> None:
        super().__init__(rng)
        self.store = store

    def payloads(self) -> Iterator[bytes]:
        for it in self.store.objects("data"):
            with suppress(rados.ObjectNotFound):
                yield self.store.data(it)

    def _try(self, action: Action) -> Harm | None:
        objects = self.store.objects("index") + self.store.objects("data")
        parts = ["object"] if action == Action.DROP_OBJECT else ["omap", "xattr"]
        parts += ["data"] if action == Action.FLIP_VALUE else []
        if not (candidates := list(self._by_kind(objects, parts))):
            return None
        kind, (it, part, key) = self._pick(candidates)
        letters = numbers_in(self.store.data(it) if it.name.startswith(MAIL) else b"")
        if (detail := self._harm_part(action, it, part, key)) is None:
            return None
        if part != "xattr" or key == b"seal":  # Without its checksum, no one can vouch for a message.
            self.spoiled |= letters
        return Harm(action, kind, f"{it.space}/{it.name} {detail}", letters)

    def _by_kind(self, objects: list[ObjectId], parts: list[str]) -> Iterator[tuple[str, tuple[ObjectId, str, bytes]]]:
        for it in objects:
            with suppress(rados.ObjectNotFound):
                omap = self.store.omap(it)
                if "object" in parts:
                    yield f"{it.pool} {kind_of(it.name)}{' bare' if len(omap) == 1 else ''}", (it, "object", b"")
                    continue
                yield from ((kind_of_key(it, key, len(omap)), (it, "omap", key)) for key in omap)
                if not omap:
                    yield from ((f"{kind_of(it.name)} xattr {key.decode()}", (it, "xattr", key))
                                for key in self.store.xattrs(it))
                if "data" in parts and it.name.startswith((*MAIL, "index/")):
                    yield f"{kind_of(it.name)} data", (it, "data", b"")

    def _harm_part(self, action: Action, it: ObjectId, part: str, key: bytes) -> str | None:
        if part == "object":
            self.store.remove(it)
            return ""
        if part == "data":
            data, where = self._flip(self.store.data(it))
            self.store.write_data(it, data)
            return where
        read, change = ((self.store.omap, self.store.change_omap) if part == "omap"
                        else (self.store.xattrs, self.store.change_xattrs))
        if key not in (entries := read(it)):
            return None
        return self._harm_entry(action, entries, key, lambda changes: change(it, changes), key_is_text=True)
