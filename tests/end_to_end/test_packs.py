"""Packs, the log and `compact`, as an operator meets them."""

import base64
import random
import shutil
import unittest

from rig.checks import wait_until
from rig.imap import literals_in
from support.ceph import OwnPoolsTest
from support.store import StoreTest


def letter(number):
    return f"Message-ID: <{number}@far.example>\r\nSubject: {number}\r\n\r\n".encode() + b"The same old words.\r\n" * 100


def bodies(server):
    client = server.imap("kim")
    client.ok("EXAMINE INBOX")
    return [body for _, body in literals_in(client.ask_raw("FETCH 1:* BODY.PEEK[]"))]


class OnBothStores:
    def fill(self, *letters):
        self.add_user("kim")
        server = self.serve()
        server.imap("kim").append("INBOX", *letters)
        return server

    def assert_sound(self):
        self.assertEqual(self.command("scrub", "--sweep")[:2], (0, "0 found, 0 left wrong\n"))

    def test_compact_packs_beside_a_server_and_has_nothing_to_do_the_second_time(self):
        letters = [*map(letter, range(20)), letter(20) + bytes(range(32, 127)) * 60_000 + b"\r\n"]
        server = self.fill(*letters)
        self.assertRegex(self.ok("compact"), r"1 account: \d+ messages? packed")
        self.assertEqual(self.ok("compact", "kim"), "1 account: 0 messages packed, 0 packs rewritten\n")
        self.assertEqual(bodies(server), letters)
        self.assert_sound()


class Embedded(OnBothStores, StoreTest):
    def chunks(self):
        return list(self.data.glob("chunks/*/*"))

    def test_a_server_packs_by_itself(self):
        letters = list(map(letter, range(200)))
        server = self.fill(*letters)
        server.stop()
        server = self.serve()
        server.imap("kim").append("INBOX", *letters)
        wait_until(lambda: len(self.chunks()) < 100, server.log)
        self.assertEqual(bodies(server), 2 * letters)

    def test_compact_names_a_user_that_it_does_not_know(self):
        self.add_user("kim")
        status, output, errors = self.command("compact", "lee")
        self.assertEqual((status != 0, output), (True, ""))
        self.assertIn("no such user", errors)

    def test_an_erase_rewrites_the_pack_at_once(self):
        self.fill(*map(letter, range(20))).stop()
        self.ok("compact")
        before = self.chunks()
        self.ok("erase", "kim", "--message-id", "7@far.example", "--yes")
        self.assertEqual([it for it in before if it.exists() and it.stat().st_size > 500], [])
        self.assertEqual(bodies(self.serve()), [letter(it) for it in range(20) if it != 7])

    def test_a_damaged_block_costs_only_its_own_messages_also_once_its_file_is_set_aside(self):
        self.configure_embedded("[search]\nindex = false\n")
        self.fill(*map(letter, range(300))).stop()
        self.ok("compact")
        [pack] = self.chunks_of_at_least(2000)
        pack.write_bytes(pack.read_bytes()[:-1] + b"?")
        damaged = self.command("scrub")[1].count("damaged_message")
        self.assertTrue(0 < damaged < 150, damaged)
        self.command("chunks", "verify")
        self.assertEqual(self.command("scrub")[1].count("damaged_message"), damaged)

    def test_unpack_gets_all_mail_out_of_the_chunk_files_and_tells_of_damage(self):
        large = letter(9) + base64.encodebytes(random.Random(1).randbytes(9 << 20)).replace(b"\n", b"\r\n")
        letters = {*map(letter, range(5)), large}
        self.fill(*letters).stop()
        self.ok("compact")
        shutil.rmtree(self.data / "objects")
        self.store, out = [], self.directory / "out"
        self.assertEqual(self.ok("unpack", self.data / "chunks", out), "6 messages written\n")
        self.assertEqual({it.read_bytes() for it in out.glob("*/*.eml")}, letters)
        self.assertEqual(self.command("unpack", out, self.directory / "other")[0], 66)
        for it in self.chunks_of_at_least(4 << 20):
            it.write_bytes(bytes(64) + it.read_bytes()[64:])
        status, output, errors = self.command("unpack", self.data / "chunks", out)
        self.assertEqual((status, output), (65, "5 messages written\n"))
        self.assertIn("damaged or missing", errors)

    def chunks_of_at_least(self, size):
        return [it for it in self.chunks() if it.stat().st_size >= size]

    def test_a_damaged_log_stops_the_store_until_an_operator_gives_its_loss_up(self):
        self.add_user("kim")
        server = self.serve()
        client = server.imap("kim")
        for number in range(3):
            client.append("INBOX", letter(number))
        server.kill()
        log = self.data / "log"
        log.write_bytes(log.read_bytes().replace(b"Subject: 1\r", b"Subject: 9\r"))
        status, _, errors = self.command("scrub", "--repair")
        self.assertNotEqual(status, 0)
        self.assertRegex(errors, r"log is damaged: entry \d+ cannot be read.*--skip-damaged-log")
        output = self.command("scrub", "--repair", "--skip-damaged-log", "--expunge-damaged", "--grace=0")[1]
        self.assertIn("repaired damaged_log", output)
        self.assertEqual(len(list(self.data.glob("lost+found/log.*"))), 1)
        self.assertEqual(bodies(self.serve()), [letter(0), letter(2)])


class OnCeph(OnBothStores, OwnPoolsTest):
    def setUp(self):
        super().setUp()
        self.configure_own_pool()


if __name__ == "__main__":
    unittest.main()
