"""The search index: its commands, FUZZY, and that it changes no answer."""

import json
import random
import re
import threading
import time
import unittest

from rig.checks import wait_until
from rig.imap import literal
from support.store import SessionTest

KIWI = "UID THREAD REFERENCES US-ASCII ALL OR HEADER SUBJECT kiwi HEADER FROM kiwi"


def letter(subject, body="", sender="lee@south.example"):
    return f"From: {sender}\r\nTo: kim@north.example\r\nSubject: {subject}\r\n\r\n{body}\r\n"


def crc32c(data):
    crc = 0xFFFFFFFF
    for byte in data:
        crc ^= byte
        for _ in range(8):
            crc = crc >> 1 ^ 0x82F63B78 * (crc & 1)
    return (crc ^ 0xFFFFFFFF).to_bytes(4, "little")


class IndexTest(SessionTest):
    def succeed(self, *arguments):
        status, output, errors = self.command(*arguments)
        self.assertEqual((status, errors), (0, ""), arguments)
        return output

    def export(self):
        directory = self.directory / f"export-{time.monotonic_ns()}"
        self.succeed("index", "export", "kim", directory)
        return directory

    def documents(self):
        return json.loads(self.succeed("index", "verify", self.export(), "--json"))["documents"]

    def restart_with(self, settings):
        self.server.stop()
        self.configure_embedded(settings)
        self.server = self.serve()
        self.client = self.server.imap("kim")
        self.client.ok("SELECT INBOX")

    def hits(self, keys):
        return [int(word) for word in self.client.ok(f"SEARCH {keys}").split()[2:]]


class Answers(IndexTest):
    def test_inner_parts_match_before_and_after_indexing(self):
        self.fill(letter("", "rainfall"), "To: lee@south.example\r\n\r\nrain fall\r\n")
        for _ in range(2):
            self.assertEqual((self.hits("TO orth.ex"), self.hits("BODY infal")), ([1], [1]))
            self.succeed("index", "update", "kim")

    def test_threads_are_the_same_before_during_and_after_a_rebuild(self):
        self.fill(*(letter("kiwi" if n % 50 == 0 else "fig", f"text {n} " * 50, f"{'kiwi' if n % 70 == 0 else 'lee'}@a") for n in range(2000)))
        before = self.client.ok(KIWI)
        self.assertEqual(len(re.findall(r"\d+", before)), 63)
        self.succeed("index", "update", "kim")
        rebuild = threading.Thread(target=lambda: self.command("index", "rebuild", "kim"))
        rebuild.start()
        while rebuild.is_alive():
            self.assertEqual(self.client.ok(KIWI), before)
        self.assertEqual(self.client.ok(KIWI), before)
        commit, = self.export().glob("*.oic")
        self.assertEqual(json.loads(self.succeed("index", "inspect", commit, "--json"))["epoch"], 1)

    def test_random_searches_agree_with_a_server_that_has_no_index(self):
        rng = random.Random(1)
        text = lambda length: "".join(rng.choices("aabbc .", k=length))

        def key(depth):
            if depth and rng.random() < 0.6:
                return rng.choice(["NOT {}", "OR {} {}", "({} {})"]).format(key(depth - 1), key(depth - 1))
            name = rng.choice(["BODY", "TEXT", "SUBJECT", "FROM", "HEADER Subject", "FUZZY TEXT"])
            return rng.choice([f'{name} "{text(rng.randint(1, 4))}"'] * 4 + ["SEEN", "3:20", "LARGER 120"])

        self.fill(*(letter(text(8), text(rng.randint(0, 60)), text(6)) for _ in range(60)))
        self.succeed("index", "update", "kim")
        self.client.append("INBOX", letter(text(8), text(40)))
        self.client.ok(r"STORE 10:30 +FLAGS \Seen")
        searches = [key(3) for _ in range(300)]
        with_index = [self.hits(it) for it in searches]
        self.restart_with("[search]\nindex = false")
        self.assertEqual([self.hits(it) for it in searches], with_index)
        self.assertGreater(len(set(map(tuple, with_index))), 100)


class Words(IndexTest):
    def setUp(self):
        super().setUp()
        self.fill(letter("notes", "The invoices are late"), letter("Invoice", "in New York"), letter("Häuser", "Telefonrechnungen"), letter("cats"))

    def test_fuzzy_forgives_and_ranks(self):
        for _ in range(2):
            self.assertEqual([self.hits(f"FUZZY {it}") for it in ["TEXT invioce", 'BODY "late invoice"', "SUBJECT haus", "BODY rechnung", "(TEXT invoice NOT 1)"]], [[2], [1], [3], [3], [2]])
            self.assertRegex(self.client.ok("SEARCH RETURN (RELEVANCY ALL) FUZZY TEXT invoice"), r"ALL 1:2 RELEVANCY \(\d\d 100\)$")
            self.assert_answers(("SORT (RELEVANCY) UTF-8 FUZZY TEXT invoice", "* SORT 2 1"))
            self.succeed("index", "update", "kim")
        self.assertIn("SEARCH=FUZZY", self.client.ok("CAPABILITY"))
        self.assert_refusals(("SEARCH RETURN (RELEVANCY) ALL", "BAD"), ("SORT (RELEVANCY) UTF-8 ALL", "BAD"),
                             ("SEARCH FUZZY BODY " + ".".join(map(str, range(65))), "NO LIMIT"))

    def test_text_settings_count_at_once(self):
        self.succeed("index", "update", "kim")
        queries = ['"the york"', "bill", "nyc", "pet", "invo", "invioce"]
        self.assertEqual([self.hits(f"FUZZY TEXT {it}") for it in queries], [[], [], [], [], [1, 2], [2]])
        self.restart_with("""[search]
            prefixes = false
            stop_words = ["The"]
            synonyms = [["bill", "invoice"], ["new york", "NYC"], {from = "pet", to = ["cat", "dog"]}]
            typos.enabled = false""")
        self.assertEqual([self.hits(f"FUZZY TEXT {it}") for it in queries], [[2], [1, 2], [2], [4], [], []])
        self.assertEqual(self.hits("FUZZY TEXT the"), [1])

    def test_the_public_folders_can_be_searched_before_there_is_one(self):
        self.assertEqual(self.command("search", "#public", "rain")[:2], (0, ""))

    def test_the_command_searches_all_mailboxes(self):
        self.client.ok("CREATE Old")
        self.client.append("Old", letter("=?utf-8?q?invoice=1B[2J=C2=9B?= invoice"))
        found = json.loads(self.succeed("search", "kim", "invoice", "--json"))
        self.assertEqual([(it["mailbox"], it["uid"]) for it in found], [("Old", 1), ("INBOX", 2), ("INBOX", 1)])
        self.assertRegex(self.succeed("search", "kim", "invoice", "--limit", "1"), r"^Old\t1\t.*\tinvoice \[2J  invoice\n$")
        self.assertEqual(self.succeed("search", "kim", "invoice", "zebra"), "")
        self.assertEqual([self.command("search", *it)[0] for it in [("kim", "..."), ("nobody", "x"), ("kim", b"\xff")]], [64, 67, 65])


class Upkeep(IndexTest):
    def test_the_server_indexes_by_itself_and_forgets_deleted_mail(self):
        def is_indexed():
            return self.command("index", "export", "kim", self.directory / str(time.monotonic_ns()))[0] == 0

        self.client.ok("CREATE Old")
        for expected, command in [(100, b"APPEND Old" + literal(letter("x")) * 100), (0, "DELETE Old")]:
            self.client.ok(command)
            wait_until(lambda: is_indexed() and self.documents() == expected, lambda: command[:20], pause=0.2)

    def test_scrub_finds_and_mends_a_damaged_index(self):
        self.fill(letter("x", "rainfall"))
        self.succeed("index", "update", "kim")
        self.server.stop()
        self.succeed("scrub", "--sweep")
        pack, = (it for it in self.data.rglob("*") if it.is_file() and it.read_bytes()[:4] == b"OIXK")
        pack.unlink()
        self.assertIn("INBOX\t1", self.command("search", "kim", "rainfall")[1])
        self.assertRegex(self.command("scrub")[1], r"wrong damaged_index .*s0.pack is corrupt")
        self.command("scrub", "--repair")
        self.succeed("scrub", "--sweep")
        self.assertEqual(self.documents(), 1)

    def test_inspect_and_verify_say_what_is_wrong_and_need_no_store(self):
        self.assertEqual(self.command("index", "export", "kim", self.directory / "early")[0], 66)
        self.fill(letter("x"))
        self.succeed("index", "update", "kim")
        directory = self.export()
        self.assertEqual(self.command("index", "export", "kim", directory)[0], 73)
        self.store = []
        for file in directory.iterdir():
            sound = file.read_bytes()
            self.assertIn(sound[:4].decode(), self.succeed("index", "inspect", file))
            newer = sound[:4] + b"\x09" + sound[5:-4]
            for changed, word in [(newer + sound[-4:], "corrupt"), (b"", "corrupt"), (newer + crc32c(newer), "unsupported")]:
                file.write_bytes(changed)
                for arguments in [("inspect", file), ("verify", directory)]:
                    status, _, errors = self.command("index", *arguments)
                    self.assertEqual(status, 65)
                    self.assertIn(f"{file.name} is {word}", errors)
            file.write_bytes(sound)
        self.succeed("index", "verify", directory)

    def test_nosig_hides_the_signatures_of_attached_headers(self):
        header = "DKIM-Signature: sealed\r\nSubject: plain\r\n"
        self.fill(*(f"Content-Type: {kind}\r\n\r\n{header}" for kind in ["message/rfc822", "text/rfc822-headers", "text/plain"]))
        self.succeed("index", "update", "kim")
        self.assertEqual(self.hits("BODY sealed"), [1, 2, 3])
        self.restart_with('[search]\nattached_headers = "nosig"\nidentifier_filter = true')
        for _ in range(2):
            self.assertEqual((self.hits("BODY sealed"), self.hits("BODY plain")), ([3], [1, 2, 3]))
            self.succeed("index", "rebuild", "kim")


class OnCeph(IndexTest):
    def setUp(self):
        super().setUp()
        self.use_ceph()

    def test_rival_rebuilds_and_a_purge(self):
        user = self.add_user()
        self.client = self.serve().imap(user)
        self.fill(*(letter(f"n{n}x", "rainfall") for n in range(200)))
        statuses = []
        rivals = [threading.Thread(target=lambda: statuses.append(self.command("index", "rebuild", user)[0])) for _ in range(3)]
        for step in [threading.Thread.start, threading.Thread.join]:
            list(map(step, rivals))
        self.assertEqual(statuses, [0, 0, 0])
        self.assertEqual(self.hits("BODY infal SUBJECT 77x"), [78, 178])
        self.succeed("scrub", "--user", user)
        self.succeed("user", "purge", user)


if __name__ == "__main__":
    unittest.main()
