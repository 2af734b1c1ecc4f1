"""Nodes of `chunks serve` keep each other's chunks, and a full one sheds only what others have proved."""

import os
import re
import secrets
import socket
import unittest

from rig.checks import wait_until
from support.chunks import ChunkTest, Store, addressed, random_chunks, write_environment

KEY = secrets.token_hex(32)
RESERVE = 1 << 50
FULL = f"embedded.reserve_bytes = {RESERVE}"  # No disk has that much, so no copy fits.
NO_DELAYS = "chunks.migration = {hold_seconds = 0, wave_seconds = 0, retention_seconds = 0, retry_seconds = 1}"


class Peers(ChunkTest):
    def reserve_port(self):
        """Bound but not listening: only a node can take it, and until then it refuses connections."""
        held = self.enterContext(socket.socket())
        held.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        held.bind(("127.0.0.1", 0))
        return f"127.0.0.1:{held.getsockname()[1]}"

    def make_nodes(self, count, group_size):
        self.group_size = group_size
        self.names = {Store(self, self.directory / f"node{it}"): self.reserve_port() for it in range(count)}
        self.ids = dict(zip(self.names, addressed(map(str.encode, self.names.values()))))
        return list(self.names)

    def group_of(self, address):
        return sorted(self.ids, key=lambda node: int(self.ids[node], 16) ^ int(address, 16))[: self.group_size]

    def chunks_for(self, node, count, in_group):
        chunks = random_chunks(400).items()
        return dict([it for it in chunks if (node in self.group_of(it[0])) == in_group][:count])

    def start(self, node, *settings, key=KEY):
        node.configure("chunks.peers.round_seconds = 1", NO_DELAYS, *settings)
        key_file = node.root.with_suffix(".key")
        key_file.write_bytes(key.encode())
        group = ("--node", ",".join(self.names.values()), "--group-size", str(self.group_size))
        return node.serve(*group, "--name", self.names[node], "--key-file", key_file)

    def wait_for_chunks(self, node, chunks):
        wait_until(lambda: set(node.json("ls")) >= set(chunks), lambda: node.json("status"))
        node.assert_holds(chunks)

    def wait_for_obstacle(self, node, cause):
        wait_until(lambda: re.search(cause, node.status("obstacle")), lambda: node.json("status"))

    def test_each_node_fetches_the_chunks_of_its_groups_and_no_others(self):
        first, *others = self.make_nodes(4, group_size=2)
        for node in (first, *others):
            self.start(node)
        chunks = random_chunks(24)
        first.put(chunks)
        for node in others:
            self.wait_for_chunks(node, {it: chunks[it] for it in chunks if node in self.group_of(it)})
        first.assert_holds(chunks)
        wait_until(lambda: [peer["witness"] for peer in first.status("peers")] == [True] * 3)

    def test_nodes_meet_over_unix_sockets(self):
        first, second = self.make_nodes(2, group_size=2)
        self.names = {node: f"{node.root}.sock" for node in self.names}
        chunks = random_chunks(2)
        first.put(chunks)
        self.start(first)
        self.start(second)
        self.wait_for_chunks(second, chunks)

    def test_a_rotten_chunk_is_repaired_from_a_neighbour(self):
        nodes = self.make_nodes(2, group_size=2)
        chunks = random_chunks(2)
        for node in nodes:
            node.put(chunks)
            self.start(node)
        read, verified = chunks
        nodes[0].rot(read)
        self.assertEqual(nodes[0].ok("get", read), chunks[read])
        nodes[0].rot(verified)
        self.assertEqual(nodes[0].json("verify")["damaged"]["count"], 0)
        self.assertEqual({it: nodes[0].path_of(it).read_bytes() for it in chunks}, chunks)

    def test_only_the_same_key_admits_a_node_however_its_file_was_saved(self):
        holder, friend, stranger = self.make_nodes(3, group_size=3)
        chunks = random_chunks(4)
        holder.put(chunks)
        stranger.put(random_chunks(1))
        own = stranger.json("ls")
        self.start(holder)
        self.start(stranger, key=secrets.token_hex(32))
        self.start(friend, key=f"\ufeff{KEY}\r\n")

        def shut_out_by(node):
            return {it["name"] for it in node.status("peers") if "another shared key" in it["trouble"] and not it["witness"]}

        wait_until(lambda: len(shut_out_by(stranger)) == 2, lambda: stranger.status("peers"))
        wait_until(lambda: shut_out_by(holder) == {self.names[stranger]}, lambda: holder.status("peers"))
        self.assertRegex(stranger.ok("status").decode(), f"peer: {self.names[holder]} is no witness.*another shared key")
        self.wait_for_chunks(friend, chunks)
        self.assertEqual((holder.json("ls"), stranger.json("ls")), (sorted(chunks), own))

    def test_a_full_node_sheds_once_its_peers_prove_that_they_hold_all(self):
        full, *others = self.make_nodes(4, group_size=3)
        chunks = self.chunks_for(full, 10, in_group=False)
        write_environment(full.environment, chunks)
        server = self.start(full, FULL)
        self.wait_for_obstacle(full, "has not confirmed")
        full.assert_holds(chunks)
        for node in others:
            self.start(node)
        wait_until(lambda: full.status("migration") == "finished", server.log)
        full.assert_migrated({})
        self.assertIn(f'shed="{len(chunks)}"', server.log())
        for node in others:
            self.wait_for_chunks(node, chunks)

    def test_a_full_node_keeps_what_its_peers_have_no_room_for(self):
        full, other = self.make_nodes(2, group_size=1)
        chunks = self.chunks_for(full, 5, in_group=False)
        write_environment(full.environment, chunks)
        self.start(other, FULL)
        self.start(full, FULL)
        self.wait_for_obstacle(full, "5 of them are proved by fewer than 1 witnesses")
        full.assert_holds(chunks)

    def test_a_full_node_never_sheds_a_chunk_of_its_own_group(self):
        full, *others = self.make_nodes(3, group_size=2)
        chunks = self.chunks_for(full, 3, in_group=False) | self.chunks_for(full, 1, in_group=True)
        write_environment(full.environment, chunks)
        for node in others:
            node.put(chunks)
            self.start(node)
        self.start(full, FULL)
        self.wait_for_obstacle(full, "is in the close group of 1 of them")
        full.refuses(os.EX_TEMPFAIL, "both stores are kept", "migrate")
        full.assert_holds(chunks)

    def test_a_full_node_without_peers_keeps_both_stores_and_says_what_to_add(self):
        store, old, new = self.chunks, random_chunks(5), random_chunks(1)
        write_environment(store.environment, old)
        store.put(new)
        before = (store.environment / "data.mdb").read_bytes()
        store.configure(FULL, NO_DELAYS)
        complaint = store.refuses(os.EX_TEMPFAIL, "both stores are kept, since 5 chunks do not fit", "migrate")
        disk = os.statvfs(self.data)
        for lacking in (int(re.search(r"add (\d+) bytes", complaint)[1]), store.status("space_to_add")):
            self.assertAlmostEqual(lacking, RESERVE, delta=disk.f_blocks * disk.f_frsize)
        self.assertTrue((store.environment / "data.mdb").read_bytes() == before)
        store.assert_holds(old | new)


if __name__ == "__main__":
    unittest.main()
