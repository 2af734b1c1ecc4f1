"""The operator's commands: scrub, passwd, quota and purge."""

import json
import unittest

from support.ceph import OwnPoolsTest
from support.store import NO_QUOTA_WARNINGS, StoreTest

LETTER = b"Message-ID: <1@example.org>\r\n\r\nHello.\r\n"


class Repair(StoreTest):
    def setUp(self):
        super().setUp()
        self.configure_embedded(NO_QUOTA_WARNINGS)
        self.add_user("kim")
        self.server = self.serve()
        self.client = self.server.imap("kim")

    def append(self, mailbox, message):
        self.client.ask(f"CREATE {mailbox}")
        self.assertRegex(self.client.ask(f"APPEND {mailbox} {{{len(message)}+}}\r\n{message.decode()}")[-1], "^OK")

    def count(self, mailbox):
        return int(self.client.ask(f"STATUS {mailbox} (MESSAGES)")[0].split()[-1].rstrip(")"))

    def test_repair_leaves_a_moved_message_where_it_is(self):
        self.append("Drafts", LETTER)
        self.client.ask("SELECT Drafts")
        self.client.ask("MOVE 1 INBOX")
        self.assertEqual(self.command("scrub", "--repair", "--sweep", "--grace", "0")[0], 0)
        self.assertEqual(self.command("scrub", "--sweep"), (0, "0 found, 0 left wrong\n", ""))
        self.client.ask("SELECT INBOX")
        self.assertEqual((self.client.ask("UID SEARCH ALL")[0], self.count("Drafts")), ("* SEARCH 1", 0))
        self.assertEqual(self.server.messages("kim"), [LETTER])

    def test_the_same_message_id_is_no_duplicate(self):
        self.append("Sent", LETTER)
        self.server.lmtp().deliver(LETTER + b"And more.\r\n", "kim")
        self.assertEqual((self.count("Sent"), self.count("INBOX")), (1, 1))

    def test_a_scrub_names_a_lost_message_and_removes_a_stray_file(self):
        self.append("INBOX", LETTER)
        self.server.stop()
        [chunk] = self.data.glob("chunks/*/*")
        stray = chunk.rename(chunk.with_name("0" * 62 + chunk.parent.name))
        status, output, _ = self.command("scrub", "--json")
        kinds = sorted(finding["kind"] for finding in json.loads(output)["findings"])
        self.assertEqual((status, kinds, stray.exists()), (65, ["damaged_message", "missing_chunk", "stray_chunk"], True))
        status, output, _ = self.command("scrub", "--repair")
        self.assertEqual((status, stray.exists()), (65, False))
        self.assertIn('wrong damaged_message account="kim" "UID 1 of INBOX', output)

    def test_a_delivery_into_several_mailboxes_counts_where_it_should(self):
        self.client.ask("CREATE Trash")
        self.command("user", "quota", "kim", "--messages", "1", "--bytes", "2K")
        into_both = ("deliver", "--mailbox", "Trash", "--mailbox", "Nowhere", "kim")
        self.assertEqual(self.command(*into_both, stdin=LETTER)[0], 73)
        self.command("user", "quota", "kim", "--exempt", "Trash")
        status, _, complaint = self.command(*into_both, stdin=LETTER)
        self.assertEqual((status, self.count("Trash"), self.count("INBOX")), (0, 1, 1))
        self.assertIn("using INBOX", complaint)
        usage = {"bytes": {"used": len(LETTER), "limit": 2048}, "messages": {"used": 1, "limit": 1}, "exempt": ["Trash"]}
        self.assertEqual(json.loads(self.command("user", "quota", "kim", "--json")[1]), usage)

    def test_a_new_password_replaces_the_old(self):
        self.assertEqual(self.command("user", "passwd", "kim", stdin=b"other\n"), (0, "", ""))
        client = self.server.imap()
        self.assertEqual([client.ask(f"LOGIN kim {word}")[0][:2] for word in ("secret", "other")], ["NO", "OK"])

    def test_a_purge_gives_back_the_disk_and_the_name(self):
        self.append("Kept", LETTER)
        before = self.client.ask("STATUS INBOX (UIDVALIDITY)")
        # What an indexer writes during a purge stays until a sweep.
        self.assertEqual(self.command("index", "update", "kim")[0], 0)
        self.assertEqual(self.command("user", "purge", "kim"), (0, "", ""))
        self.assertEqual(self.server.lmtp().deliver(LETTER, "kim"), ["550 5.1.1"])
        self.assertEqual(self.command("user", "purge", "kim")[0], 67)
        self.add_user("kim")
        client = self.server.imap("kim")
        self.assertEqual(len(client.ask('LIST "" *')), 2)
        self.assertNotEqual(client.ask("STATUS INBOX (UIDVALIDITY)"), before)
        self.server.stop()
        self.assertEqual(list(self.data.glob("chunks/*/*")), [])


class OnePoolForBoth(OwnPoolsTest):
    def test_a_sweep_takes_no_object_for_one_of_the_other_pool(self):
        self.configure_own_pool()
        for name in ["kim", "lee"]:
            self.add_user(name)
            self.assertEqual(self.command("deliver", name, stdin=b"Subject: x\r\n\r\nYo\r\n")[0], 0)
        self.assertEqual(self.command("index", "update", "kim")[0], 0)
        self.assertEqual(self.command("user", "purge", "lee")[0], 0)
        self.assertEqual(self.command("scrub", "--repair", "--sweep"), (0, "0 found, 0 left wrong\n", ""))


if __name__ == "__main__":
    unittest.main()
