"""Measures deliveries on three Bluestore OSDs that it starts: their operations, latency, rates and bytes."""

import argparse
import json
import math
import statistics
import time
from collections import Counter
from contextlib import closing
from pathlib import Path
from typing import Any

import rados  # type: ignore[import]

from deliveries import deliver_all
from measuring import milliseconds, require
from rig import mail, scratch
from rig.ceph import Ceph, bluestore_cluster
from rig.process_usage import cpu_seconds
from rig.restante import Restante
from rig.users import USERS

WRITERS = 16


def count_messages(server: Restante, user: str) -> int:
    with closing(server.imap(user)) as client:
        return client.select("INBOX")


def wait_for_index(server: Restante) -> None:
    """Indexing begins a second after a change, so a server that is quiet for longer has done it."""
    before = -math.inf
    while (now := server.metric("object_operations_total")) > before + 5:
        before = now
        time.sleep(2.5)


def stored_in(cluster: Any) -> Counter[str]:
    """Before replication and erasure coding."""
    stored: Counter[str] = Counter()
    for name in ["mail-index", "mail-data"]:
        with cluster.open_ioctx(name) as listed, cluster.open_ioctx(name) as pool:
            listed.set_namespace(rados.LIBRADOS_ALL_NSPACES)
            for it in listed.list_objects():
                pool.set_namespace(it.nspace)
                stored[f"objects in {name}"] += 1
                stored[f"bytes of data in {name}"] += pool.stat(it.key)[0]
                stored[f"bytes of attributes in {name}"] += sum(len(k) + len(v) for k, v in pool.get_xattrs(it.key))
                if name == "mail-index":
                    stored[f"bytes of omap in {name}"] += omap_bytes(pool, it.key)
    return stored


def omap_bytes(pool: Any, name: str) -> int:
    total, after = 0, ""
    while True:
        with rados.ReadOpCtx() as read:
            found, _ = pool.get_omap_vals(read, after, "", 1000)
            pool.operate_read_op(read, name)
            page = list(found)
        if not page:
            return total
        total, after = total + sum(len(key) + len(value) for key, value in page), page[-1][0]


def raw_space(ceph: Ceph) -> Counter[str]:
    """What BlueStore has allocated for the data of all copies."""
    time.sleep(3)
    pools = [json.loads(ceph.ceph("tell", f"osd.{it}", "perf", "dump", "bluestore")) for it in range(3)]
    return Counter({"raw bytes on the OSDs": sum(it["bluestore"]["bluestore_allocated"] for it in pools)})


def print_growth(what: str, growth: Counter[str], count: int) -> None:
    print(f"{what}: " + ", ".join(f"{amount / count:,.3f} {name}" for name, amount in growth.items()))


def one_by_one(server: Restante, ceph: Ceph, cluster: Any, messages: list[bytes]) -> None:
    """Deliveries and raw writes take turns, so that both meet the same machine."""
    empty = stored_in(cluster)
    require(not any(count_messages(server, it) for it in USERS), "a new INBOX is not empty")
    with_accounts = stored_in(cluster)
    space = raw_space(ceph)
    operations = server.metric("object_operations_total")
    ours, raw = [], []
    with closing(server.lmtp()) as client, cluster.open_ioctx("mail-data") as pool:
        for at in range(0, len(messages), 100):
            ours += [milliseconds(lambda: client.deliver_pipelined(it, USERS[0])) for it in messages[at : at + 100]]
            time.sleep(0.2)  # The raw writes are not to share the OSDs with our bookkeeping.
            raw += [milliseconds(lambda: pool.write_full(f"raw{number}", it))
                    for number, it in enumerate(messages[at : at + 100], at)]
        wait_for_index(server)
        with_raw = raw_space(ceph)
        for number in range(len(messages)):
            pool.remove_object(f"raw{number}")
    print_growth("an object for each message", with_raw - raw_space(ceph), len(messages))
    operations = server.metric("object_operations_total") - operations
    require(count_messages(server, USERS[0]) == len(messages), "count")
    our, their = statistics.median(ours), statistics.median(raw)
    print(f"object operations a delivery, with indexing and packing: {operations / len(messages):.2f}")
    print(f"median latency: {our:.2f} ms; of a raw write: {their:.2f} ms; ratio: {our / their:.1f}")
    print_growth("an empty account", with_accounts - empty, len(USERS))
    what = f"a message of {statistics.mean(map(len, messages)):,.0f} bytes"
    print_growth(what, stored_in(cluster) - with_accounts + (raw_space(ceph) - space), len(messages))
    server.program.ok("compact", USERS[0])
    print_growth("after compact", stored_in(cluster) - with_accounts + (raw_space(ceph) - space), len(messages))


def in_parallel(name: str, ceph: Ceph, servers: list[Restante], users: list[str], messages: list[bytes]) -> float:
    def used() -> tuple[float, float]:
        return (sum(cpu_seconds(it.process.pid) for it in servers),
                sum(cpu_seconds(ceph.pid_of(it)) for it in range(3)))

    had = sum(count_messages(servers[0], it) for it in set(users))
    before = used()
    routes = [(servers[place % len(servers)].addresses["lmtp"], it) for place, it in enumerate(users)]
    done = deliver_all(routes, messages)
    ours, osds = (1000 * (now - then) / len(messages) for now, then in zip(used(), before))
    require(sum(count_messages(servers[-1], it) for it in set(users)) == had + len(messages), f"{name}: count")
    print(f"{name}: {done.rate():.0f} a second, p99 {done.milliseconds(99):.0f} ms; "
          f"processor time for each: {ours:.2f} ms in the servers, {osds:.2f} ms in the OSDs", flush=True)
    for server in servers:
        wait_for_index(server)
    return done.rate()


def measure(top: Path, ceph: Ceph, messages: list[bytes]) -> None:
    with Restante(top / "a", ceph.setting) as first, rados.Rados(conffile=str(ceph.conf)) as cluster:
        one_by_one(first, ceph, cluster, messages)
        with Restante(top / "b", ceph.setting) as second:
            apart = in_parallel("two servers, 16 accounts", ceph, [first, second], USERS[1 : 1 + WRITERS], messages)
            shared = in_parallel("two servers, 1 mailbox", ceph, [first, second], [USERS[20]] * WRITERS, messages)
    print(f"one mailbox has {shared / apart:.2f} of the rate of 16 accounts")
    for threads in [1, 2]:
        with Restante(top / "a", ceph.setting, f"threads = {threads}") as server:
            in_parallel(f"threads = {threads}, 16 accounts", ceph, [server], USERS[WRITERS * (1 + threads) :][:WRITERS],
                        messages)


def main() -> None:
    parser = argparse.ArgumentParser("tools/bench on_ceph", description=__doc__)
    mail.add_options(parser, 2000)
    scratch.add_option(parser)
    options = parser.parse_args()
    messages = mail.chosen(options)
    with scratch.directory(options) as top, bluestore_cluster(top / "ceph") as ceph:
        measure(top, ceph, messages)


if __name__ == "__main__":
    main()
