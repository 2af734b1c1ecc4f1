"""A harmed record costs no sound mail and bounces none, and a repair or a restore mends it."""

import os
import unittest

from rig.checks import wait_until
from rig.harms import flipped
from support.accounts import read_account
from support.damage import DEFERRED, SAVED, DamageTest, varint
from support.messages import letter

FOLDED = list(range(1, 71))  # Enough for a fold, which moves their records from the head to a shard.
SWEEP = ("--repair", "--sweep", "--grace", "0")


def message_key(uid):
    return b"m/%08x" % uid


class OnBothStores:
    def fill_a_shard(self):
        self.client.append("INBOX", *map(letter, FOLDED))
        wait_until(lambda: self.shard in self.raw.objects("index") and message_key(1) not in self.raw.omap(self.head))

    def restore_after(self, harm):
        """The letter 71 is newer than the snapshot, and 72 comes after the restore. Returns kim's mail."""
        repository = self.directory / "backups"
        self.fill_a_shard()
        self.do("CREATE Work")
        self.client.append("Work", letter(100))
        self.command_json("backup", repository)
        self.assertEqual(self.deliver(71), SAVED)
        before = read_account(self.server.addresses["imap"], "kim").folders["INBOX"]
        self.server.stop()
        harm()
        self.assertTrue(self.findings(status=os.EX_DATAERR))
        self.command_json("restore", repository, "--user", "kim")
        self.start()
        self.assertEqual(self.deliver(72), SAVED)
        after = read_account(self.server.addresses["imap"], "kim").folders["INBOX"]
        if after.uid_validity == before.uid_validity:
            for uid, message in after.messages.items():
                if uid < before.uid_next:
                    self.assertEqual(message, before.messages[uid])
        self.findings(*SWEEP)
        self.assert_sound()
        return self.mail()

    def test_a_restore_after_the_loss_of_a_messages_key(self):
        mail = self.restore_after(lambda: self.raw.change_omap(self.shard, {message_key(5): None}))
        self.assertEqual(mail, {"INBOX": [*FOLDED, 71, 72], "Work": [100]})

    def test_a_restore_after_the_loss_of_a_shard(self):
        mail = self.restore_after(lambda: self.raw.remove(self.shard))
        self.assertEqual(mail, {"INBOX": [*FOLDED, 71, 72], "Work": [100]})

    def test_a_restore_after_the_loss_of_a_head(self):
        mail = self.restore_after(lambda: self.raw.remove(self.head))
        self.assertEqual(mail, {"INBOX": [*FOLDED, 72], "Recovered": [71], "Work": [100]})  # Only the head named 71.

    def test_a_restore_after_the_loss_of_the_account_object(self):
        mail = self.restore_after(lambda: self.raw.remove(self.account))
        self.assertEqual(mail, {"INBOX": [*FOLDED, 71, 72], "Work": [100]})

    def test_a_message_whose_bytes_are_lost_is_given_up_only_on_request(self):
        self.client.append("INBOX", letter(1), letter(2), letter(3))
        self.server.stop()
        self.lose_bytes(letter(2))
        self.assertIn("damaged_message", self.findings(*SWEEP, status=os.EX_DATAERR))
        self.assertEqual(self.command("scrub", "--expunge-damaged")[0], os.EX_USAGE)
        self.start()
        self.assertEqual(self.client.select("INBOX"), 3)
        self.assertEqual(self.client.refusal("FETCH 2 BODY.PEEK[]"), "NO CORRUPTION")
        self.server.stop()
        self.assertIn("damaged_message", self.findings("--repair", "--expunge-damaged"))
        self.assert_sound()
        self.start()
        self.assertEqual(self.mail(), {"INBOX": [1, 3]})


class Embedded(OnBothStores, DamageTest):
    def use_store(self):
        self.use_raw_embedded()

    def lose_bytes(self, content):
        [file] = (it for it in self.raw.chunk_files() if it.read_bytes() == content)
        file.unlink()

    def test_a_flip_in_a_head_hides_no_mail_and_reuses_no_uid(self):
        self.fill_a_shard()
        before = read_account(self.server.addresses["imap"], "kim").folders["INBOX"]
        self.server.stop()
        header = self.raw.omap(self.head)[b"h"]
        place = header.index(varint(before.uid_validity) + varint(before.uid_next)) + len(varint(before.uid_validity))
        self.raw.change_omap(self.head, {b"h": flipped(header, 8 * place + 6)})  # The next UID: 7 for 71.
        self.assertIn("damaged_mailbox", self.findings(status=os.EX_DATAERR))
        self.findings(*SWEEP)
        self.start()
        self.assertEqual(self.deliver(71), SAVED)
        self.assertEqual(self.mail(), {"INBOX": [*FOLDED, 71]})
        after = read_account(self.server.addresses["imap"], "kim").folders["INBOX"]
        self.assertTrue(after.uid_validity != before.uid_validity or max(after.messages) >= before.uid_next)

    def test_a_page_that_lmdb_cannot_read_is_named(self):
        self.client.append("INBOX", *map(letter, range(200)))
        self.server.stop()
        file = self.data / "objects/data.mdb"
        sound = file.read_bytes()
        pages = [sound[at : at + 4096] for at in range(0, len(sound), 4096)]
        complaints = ""
        for number in [at for at, page in enumerate(pages) if b"blob/" in page][-12:]:
            file.write_bytes(b"".join([*pages[:number], bytes(4096), *pages[number + 1 :]]))
            status, _, complaint = self.command("scrub")
            self.assertIn(status, (os.EX_OK, os.EX_DATAERR, os.EX_IOERR), complaint)  # The page may be a free one.
            complaints += complaint
        self.assertIn("objects/data.mdb is damaged", complaints)

    def test_a_flipped_chunk_count_costs_no_recipient_its_mail(self):
        others = [self.add_user("lee"), self.add_user("max")]
        for user in "kim", *others:
            self.program().ok("deliver", user, stdin=letter(1))
        self.server.stop()
        [(key, count)] = self.raw.records(b"R").items()
        self.assertEqual(count[:3], b"~\x01\x03")  # The seal's mark, the format, and three references.
        self.raw.change_records({key: flipped(count, 2 * 8 + 1)})
        self.assertIn("miscounted_chunk", self.findings(status=os.EX_DATAERR))
        self.start()
        self.do("SELECT INBOX", "STORE 1 +FLAGS (\\Deleted)", "EXPUNGE")
        self.server.stop()
        self.program().ok("erase", "kim", "--removed")
        self.findings(*SWEEP)
        self.assertEqual(self.raw.records(b"R")[key][:3], b"~\x01\x02")
        self.assert_sound()
        self.start()
        for user in others:
            self.assertEqual(self.server.messages(user), [letter(1)])


class OnCeph(OnBothStores, DamageTest):
    def use_store(self):
        self.use_raw_ceph()

    def lose_bytes(self, content):
        [blob] = (it for it in self.raw.objects("data") if self.raw.data(it) == content)
        self.raw.remove(blob)

    def test_a_lost_directory_shard_defers_mail_until_it_is_mended(self):
        self.assertEqual(self.deliver(1), SAVED)
        self.server.stop()
        shards = (it for it in self.raw.objects("index") if it.name.startswith("ix.accounts/"))
        [shard] = (it for it in shards if b"kim" in self.raw.omap(it))
        self.raw.remove(shard)
        self.assertEqual(self.command("deliver", "kim", stdin=letter(2))[0], os.EX_TEMPFAIL)
        self.assertIn("damaged_directory", self.findings(status=os.EX_DATAERR))
        self.assertEqual(self.findings("--repair", status=os.EX_DATAERR),
                         {"damaged_directory", "missing_name", "lost_password"})
        self.assertEqual(self.findings(status=os.EX_DATAERR), {"lost_password"})

        # A server does the same by itself. The password was in the shard.
        self.raw.remove(shard)
        self.server = self.serve()
        self.assertEqual(self.deliver(2), DEFERRED)
        wait_until(lambda: 'kind="damaged_directory"' in self.server.log(), self.server.log)
        self.assertEqual(self.deliver(2), SAVED)
        self.assertEqual(self.server.imap().refusal("LOGIN kim secret"), "NO UNAVAILABLE")
        self.assertEqual(self.command("user", "passwd", "kim", stdin=b"secret\n")[0], os.EX_OK)
        self.assertEqual(self.mail(), {"INBOX": [1, 2]})
        self.assertEqual(self.server.lmtp().deliver(letter(3), "nobody"), ["550 5.1.1"])

    def test_a_sweep_keeps_the_mail_of_a_folder_whose_entry_is_lost(self):
        self.do("CREATE Work")
        self.client.append("Work", letter(1), letter(2))
        self.server.stop()
        [entry] = (key for key, value in self.raw.omap(self.account).items() if key[:2] == b"m/" and b"Work" in value)
        self.raw.change_omap(self.account, {entry: None})
        self.assertIn("damaged_account", self.findings(*SWEEP))
        self.start()
        self.assertEqual(self.mail(), {"Work": [1, 2]})

    def test_copies_outlive_their_originals_when_a_page_of_holders_is_lost(self):
        self.client.append("INBOX", letter(1), letter(2), letter(3))
        self.do("CREATE Copies", "SELECT INBOX", "COPY 1:* Copies")
        self.server.stop()
        self.raw.remove(self.part("holders/1"))
        self.start()
        self.do("SELECT INBOX", "STORE 1:2 +FLAGS (\\Deleted)", "EXPUNGE")
        self.server.stop()
        self.findings(*SWEEP)
        self.assert_sound()
        self.start()
        self.assertEqual(self.mail(), {"INBOX": [3], "Copies": [1, 2, 3]})


if __name__ == "__main__":
    unittest.main()
