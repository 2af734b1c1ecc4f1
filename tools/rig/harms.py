"""Reads and changes what a store holds, behind Restante's back and without sealing anything.

EmbeddedStore and CephStore have the same methods for objects and their omaps. Each has more for its own layout.
"""

import struct
import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, NamedTuple

import lmdb  # type: ignore[import]
import rados  # type: ignore[import]

PAGE_KEYS = 1000  # An OSD gives at most 1,024 at a time.
LOG_BLOCK = 4096
Changes = Mapping[bytes, bytes | None]  # None removes the key.


class ObjectId(NamedTuple):
    pool: str  # "index" or "data"; on Ceph also "system".
    space: str  # An account's id in hex, or the like.
    name: str


def flipped(data: bytes, bit: int) -> bytes:
    """Bit 0 is the lowest of the first byte. A negative number counts from the end."""
    changed = bytearray(data)
    changed[bit // 8] ^= 1 << bit % 8
    return bytes(changed)


def record_key(it: ObjectId) -> bytes:
    """The key of an object's record in the embedded store. core/embedded/records.h has the layout."""
    return f"O{it.pool[0]}{it.space}\0{it.name}".encode()


def object_of(key: bytes) -> ObjectId:
    space, _, name = key[2:].decode(errors="replace").partition("\0")
    return ObjectId("index" if key.startswith(b"Oi") else "data", space, name)


def omap_prefix(record: bytes) -> bytes:
    """What the keys of an object's omap begin with. Its number is a varint after the seal's mark and the format."""
    return b"K%016x" % varint_at(record.removeprefix(b"~") + b"\0\0", 1)[0]


def varint_at(data: bytes, at: int) -> tuple[int, int]:
    """The number, and where it ends."""
    end = next(it for it in range(at, len(data)) if data[it] < 0x80) + 1
    return sum((byte & 0x7F) << 7 * place for place, byte in enumerate(data[at:end])), end


def changes_in(entry: bytes) -> Iterator[tuple[bytes, bytes | None]]:
    """core/embedded/log_entries.h has the layout."""
    count, at = varint_at(entry, 32)
    for _ in range(count):
        size, at = varint_at(entry, at)
        key, has_value, at = entry[at : at + size], entry[at + size], at + size + 1
        size, at = varint_at(entry, at) if has_value else (0, at)
        yield key, entry[at : at + size] if has_value else None
        at += size


class EmbeddedStore:
    """`directory` is that of `embedded.directory`. A server may be running, as LMDB takes several writers."""

    def __init__(self, directory: Path) -> None:
        self.directory = directory
        self.lock = threading.Lock()  # A process must not have LMDB open twice.

    @contextmanager
    def _transaction(self, write: bool = False) -> Iterator[Any]:
        with self.lock, lmdb.open(str(self.directory / "objects"), map_size=1 << 30, create=False) as environment:
            with environment.begin(write=write) as transaction:
                yield transaction

    def log_entries(self) -> dict[int, bytes]:
        """By their numbers."""
        try:
            log = (self.directory / "log").read_bytes()
        except FileNotFoundError:
            return {}
        starts = (it for it in range(0, len(log), LOG_BLOCK) if log[it : it + 8] == log[:8])
        return {number: log[it : it + 16 + size] for it in starts
                for size, number in [struct.unpack_from("<IQ", log, it + 12)]}

    def records(self, prefix: bytes = b"") -> dict[bytes, bytes]:
        """The keys and values of LMDB, with what the log has for them. A change of those has no effect."""
        entries = self.log_entries()
        with self._transaction() as transaction:
            records: dict[bytes, bytes | None] = dict(transaction.cursor())
        with suppress(StopIteration, RuntimeError, IndexError, OverflowError):  # A damaged anchor, or an entry under way.
            anchor = records.get(b"log") or b""
            salt, at = varint_at(anchor, 2)
            number, at = varint_at(anchor, at)
            while anchor[at] and entries.get(number, b"").startswith(salt.to_bytes(8, "little")):
                records.update(list(changes_in(entries[number])))
                number += 1
        return {key: value for key, value in sorted(records.items()) if value is not None and key.startswith(prefix)}

    def change_records(self, changes: Changes) -> None:
        with self._transaction(write=True) as transaction:
            for key, value in changes.items():
                if value is None:
                    transaction.delete(key)
                else:
                    transaction.put(key, value)

    def chunk_files(self) -> list[Path]:
        return sorted(self.directory.glob("chunks/??/" + "?" * 64))

    def objects(self, pool: str) -> list[ObjectId]:
        return list(map(object_of, self.records(b"O" + pool[0].encode())))

    def _omap_prefix(self, it: ObjectId) -> bytes:
        return omap_prefix(self.records(record_key(it))[record_key(it)])

    def omap(self, it: ObjectId) -> dict[bytes, bytes]:
        prefix = self._omap_prefix(it)
        return {key.removeprefix(prefix): value for key, value in self.records(prefix).items()}

    def change_omap(self, it: ObjectId, changes: Changes) -> None:
        prefix = self._omap_prefix(it)
        self.change_records({prefix + key: value for key, value in changes.items()})

    def remove(self, it: ObjectId) -> None:
        self.change_records(dict.fromkeys([record_key(it), *self.records(self._omap_prefix(it))]))

    def empty_pool(self, pool: str) -> None:
        omaps = self.records(b"K") if pool == "index" else {}
        self.change_records(dict.fromkeys([*self.records(b"O" + pool[0].encode()), *omaps]))


class CephStore:
    """The pools mail-index, mail-data and mail-system, or those with another prefix. Omap keys must be UTF-8."""

    def __init__(self, conf: Path, prefix: str = "mail") -> None:
        self.prefix = prefix
        self.cluster = rados.Rados(conffile=str(conf))
        self.cluster.connect()

    def close(self) -> None:
        self.cluster.shutdown()

    @contextmanager
    def _open(self, pool: str, space: str) -> Iterator[Any]:
        with self.cluster.open_ioctx(f"{self.prefix}-{pool}") as context:
            context.set_namespace(space)
            yield context

    def objects(self, pool: str) -> list[ObjectId]:
        with self._open(pool, rados.LIBRADOS_ALL_NSPACES) as context:
            return sorted(ObjectId(pool, it.nspace or "", it.key) for it in context.list_objects())

    def omap(self, it: ObjectId) -> dict[bytes, bytes]:
        entries: dict[str, bytes] = {}
        with self._open(it.pool, it.space) as context:
            while it.pool != "data":  # An erasure-coded pool has no omaps.
                with rados.ReadOpCtx() as read:
                    found, _ = context.get_omap_vals(read, max(entries, default=""), "", PAGE_KEYS)
                    context.operate_read_op(read, it.name)
                    page = {key: value or b"" for key, value in found}
                entries |= page
                if len(page) < PAGE_KEYS:
                    break
        return {key.encode(): value for key, value in entries.items()}

    def change_omap(self, it: ObjectId, changes: Changes) -> None:
        kept = {key.decode(): value for key, value in changes.items() if value is not None}
        with self._open(it.pool, it.space) as context, rados.WriteOpCtx() as write:
            context.remove_omap_keys(write, tuple(key.decode() for key in changes))
            context.set_omap(write, tuple(kept), tuple(kept.values()))
            context.operate_write_op(write, it.name)

    def xattrs(self, it: ObjectId) -> dict[bytes, bytes]:
        with self._open(it.pool, it.space) as context:
            return {key.encode(): value for key, value in context.get_xattrs(it.name)}

    def change_xattrs(self, it: ObjectId, changes: Changes) -> None:
        with self._open(it.pool, it.space) as context, rados.WriteOpCtx() as write:
            for key, value in changes.items():
                if value is None:
                    write.rm_xattr(key.decode())
                else:
                    write.set_xattr(key.decode(), value)
            context.operate_write_op(write, it.name)

    def data(self, it: ObjectId) -> bytes:
        with self._open(it.pool, it.space) as context:
            size = context.stat(it.name)[0]
            return bytes(context.read(it.name, size)) if size else b""

    def write_data(self, it: ObjectId, data: bytes) -> None:
        """The object keeps its xattrs and its omap."""
        with self._open(it.pool, it.space) as context:
            context.write_full(it.name, data)

    def remove(self, it: ObjectId) -> None:
        with self._open(it.pool, it.space) as context:
            context.remove_object(it.name)

    def empty_pool(self, pool: str) -> None:
        for it in self.objects(pool):
            try:
                self.remove(it)
            except rados.ObjectNotFound:
                pass  # A server has removed it since the listing.


Store = EmbeddedStore | CephStore


def replace_omap(store: Store, it: ObjectId, entries: Mapping[bytes, bytes]) -> None:
    """Puts an object back to what store.omap() once gave."""
    store.change_omap(it, {**dict.fromkeys(store.omap(it)), **entries})
