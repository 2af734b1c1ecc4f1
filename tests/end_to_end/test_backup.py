"""Backup and restore as an operator uses them, and as the way between the embedded store and Ceph."""

import os
import re
import shutil
import unittest
from pathlib import Path

from rig.imap import literal
from support.accounts import read_account
from support.ceph import OwnPoolsTest
from support.messages import letter, write_files

LARGE = letter(9) + bytes(range(32, 127)) * 100_000 + b"\r\n"  # Of three chunks.


class BackupTest(OwnPoolsTest):
    maxDiff = 4000

    def setUp(self):
        super().setUp()
        self.repository = self.directory / "backups"
        self.add_user("kim")
        self.start()
        self.client.append("INBOX", letter(1), letter(2), letter(3))

    def start(self):
        self.server = self.serve()
        self.client = self.server.imap("kim")

    def use_new_store(self):
        self.server.stop()
        self.store = ["--data", self.directory / "other"]

    def do(self, *commands):
        for command in commands:
            self.client.ok(command)

    def report(self, verb, *flags, status=os.EX_OK):
        return self.command_json(verb, self.repository, *flags, status=status)

    def refusal(self, status, verb, *flags):
        exited, _, errors = self.command(verb, self.repository, *flags)
        self.assertEqual(exited, status, errors)
        return errors

    def account(self, user="kim"):
        return read_account(self.server.addresses["imap"], user)

    def bodies(self, folder="INBOX"):
        return {uid: it.body for uid, it in self.account().folders[folder].messages.items()}

    def chunk_with(self, top, content):
        [file] = (it for it in top.glob("chunks/*/*") if it.read_bytes() == content)
        return file

    def packs(self):
        return set(self.repository.glob("packs/*"))

    def back_up_into_own_pack(self, number):
        before = self.packs()
        self.client.append("INBOX", letter(number))
        self.report("backup")
        [pack] = self.packs() - before
        return pack


class Snapshots(BackupTest):
    def test_a_second_backup_copies_only_what_is_new_and_each_byte_is_kept_once(self):
        self.assertEqual(self.report("backup")["copied"], 3)
        self.assertEqual(self.report("backup")["bytes"], 0)
        self.do("SELECT INBOX", "STORE 1 +FLAGS (\\Seen)")
        self.client.append("INBOX", letter(4))
        third = self.report("backup")
        self.assertEqual((third["snapshot"], third["copied"], third["bytes"]), (3, 1, len(letter(4))))
        packs = self.packs()
        self.do("CREATE Copies", "COPY 1:* Copies")
        self.ok("compact")
        self.report("backup")
        self.assertEqual((len(packs), self.packs()), (2, packs))
        self.assertEqual([it["messages"] for it in self.report("backup", "--list")], [3, 3, 4, 8])
        self.assertEqual(self.report("backup", "--verify")["bytes"], 4 * len(letter(1)))

    def test_a_store_that_was_rolled_back_has_its_new_mail_in_the_next_backup(self):
        self.server.stop()
        image = shutil.copytree(self.data, self.directory / "image")
        for first in (4, 7):  # Both times they get the same UIDs and MODSEQs.
            self.start()
            for number in range(first, first + 3):
                self.client.append("INBOX", letter(number))
            self.report("backup")
            self.server.stop()
            self.data.rename(self.directory / f"lost-{first}")
            shutil.copytree(image, self.data)
        self.use_new_store()
        self.report("restore")
        self.start()
        self.assertEqual(list(self.bodies().values()), list(map(letter, (1, 2, 3, 7, 8, 9))))

    def test_one_bad_apple(self):
        self.server.stop()
        lost = self.chunk_with(self.data, letter(2))
        aside = lost.rename(self.directory / "aside")
        report = self.report("backup", status=os.EX_DATAERR)
        self.assertEqual((report["copied"], [it["place"] for it in report["remarks"]]), (2, ["kim INBOX UID 2"]))
        self.report("backup", status=os.EX_DATAERR)
        aside.rename(lost)
        self.assertEqual(self.report("backup")["copied"], 1)

        self.use_new_store()
        self.assertIn("kim INBOX UID 2", self.refusal(os.EX_DATAERR, "restore", "--snapshot", "1"))
        self.start()
        self.assertEqual(self.bodies(), {1: letter(1), 3: letter(3)})

    def test_verify_names_a_rotten_chunk_and_a_full_backup_mends_it(self):
        self.report("backup")
        self.back_up_into_own_pack(4).write_bytes(letter(5))
        self.assertIn("snapshot 2: kim INBOX UID 4", self.refusal(os.EX_DATAERR, "backup", "--verify"))
        self.report("backup", "--full")
        self.report("backup", "--verify")

    def test_a_plain_backup_copies_again_what_a_lost_pack_had(self):
        for harm in (Path.unlink, lambda it: os.truncate(it, 20)):
            self.report("backup")
            harm(max(self.packs(), key=lambda it: it.stat().st_size))
            self.assertIn("kim INBOX: the repository has lost some of it", self.refusal(os.EX_OK, "backup"))
            self.assertEqual(self.report("backup", "--verify")["bytes"], 3 * len(letter(1)))

    def test_verify_names_a_pack_whose_table_is_damaged_and_a_prune_replaces_it(self):
        self.report("backup")
        [pack] = self.packs()
        os.truncate(pack, pack.stat().st_size - 3)
        self.assertIn(f"{pack}: its end is damaged", self.refusal(os.EX_OK, "backup", "--verify"))
        self.report("backup", "--prune")
        self.assertEqual(self.report("backup", "--verify")["remarks"], [])

    def test_prune_takes_only_what_no_snapshot_needs(self):
        self.report("backup")
        self.do("SELECT INBOX", "STORE 2 +FLAGS (\\Deleted)", "EXPUNGE")
        self.report("backup")
        self.assertEqual(self.report("backup", "--prune"), {"snapshots": [], "chunks": 0, "spared": []})
        [gone] = self.packs()
        self.assertEqual(self.report("backup", "--prune", "--keep", "1")["snapshots"], [1])
        self.assertFalse(gone.exists())
        self.assertEqual(self.report("backup", "--verify")["bytes"], 2 * len(letter(1)))
        self.assertIn("no snapshot 1", self.refusal(os.EX_NOINPUT, "restore", "--snapshot", "1"))

    def test_prune_spares_the_last_snapshot_of_a_lost_account_until_it_is_forgotten(self):
        self.report("backup")
        self.use_new_store()
        self.add_user("kim")
        self.report("backup")
        self.assertEqual(self.report("backup", "--prune", "--keep", "1")["spared"], [{"snapshot": 1, "user": "kim"}])
        self.assertIn("--snapshot 1", self.refusal(os.EX_OK, "restore"))
        self.assertEqual(self.report("backup", "--prune", "--keep", "1", "--forget", "1")["snapshots"], [1])

    def test_snapshots_with_failures_push_out_no_whole_one(self):
        self.report("backup")
        self.report("backup")
        whole = self.store
        self.use_new_store()
        self.add_user("lee")
        for _ in range(3):
            self.report("backup", status=os.EX_DATAERR)
        self.assertEqual(self.report("backup", "--prune", "--keep", "2")["snapshots"], [3])
        self.store = whole
        self.report("restore", "--user", "lee")
        self.report("backup")
        self.assertEqual(self.report("backup", "--prune", "--keep", "2")["snapshots"], [1, 4])

    def test_newest_verifies_only_the_last_snapshot_of_the_whole_store(self):
        self.add_user("lee")
        self.report("backup", "--user", "lee")
        self.assertIn("no snapshot of the whole store", self.refusal(os.EX_NOINPUT, "backup", "--verify", "--newest"))
        self.report("backup")
        [first] = self.packs()
        second = self.back_up_into_own_pack(4)
        self.do("SELECT INBOX", "STORE 1:3 +FLAGS (\\Deleted)", "EXPUNGE")
        self.report("backup")
        self.report("backup", "--user", "lee")
        first.unlink()
        self.assertEqual(self.report("backup", "--verify", "--newest")["bytes"], len(letter(4)))
        second.unlink()
        self.assertIn("snapshot 4: kim INBOX UID 4", self.refusal(os.EX_DATAERR, "backup", "--verify", "--newest"))

    def test_a_damaged_snapshot_stops_a_prune_until_it_is_forgotten(self):
        self.report("backup")
        self.report("backup")
        (self.repository / "restante-snapshots/1").write_bytes(b"x" * 50)
        self.assertIn("snapshot 1", self.refusal(os.EX_DATAERR, "backup", "--prune"))
        self.report("backup", "--prune", "--forget", "1")
        self.report("backup", "--verify")

    def test_another_store_does_not_push_the_accounts_out_of_a_repository(self):
        self.report("backup")
        before = self.account().folders["INBOX"]
        self.use_new_store()
        self.add_user("lee")
        self.assertIn("kim: the store has lost it", self.refusal(os.EX_DATAERR, "backup"))
        self.assertEqual(self.report("backup", "--prune", "--keep", "1", "--forget", "1")["snapshots"], [1])
        self.assertIn("kim: its backup had failed", self.refusal(os.EX_DATAERR, "restore"))
        self.start()
        self.assertEqual(self.account().folders["INBOX"].messages, before.messages)

    def test_a_directory_that_is_no_repository_is_left_alone(self):
        self.repository = self.data
        self.assertIn("holds no backups", self.refusal(os.EX_CANTCREAT, "backup"))
        self.assertIn("holds no backups", self.refusal(os.EX_NOINPUT, "backup", "--prune"))
        self.assertEqual(len(self.bodies()), 3)


class Restores(BackupTest):
    def test_one_message_is_found_in_the_list_and_comes_back_under_a_new_uid(self):
        self.do("SELECT INBOX", "STORE 2 +FLAGS (later)")
        self.report("backup")
        self.do("STORE 1:2 +FLAGS (\\Deleted)", "EXPUNGE")
        self.report("backup")
        inbox = ["--snapshot", "1", "--user", "Kim", "--mailbox", "inbox"]
        [uid] = (it["uid"] for it in self.report("backup", "--list", *inbox) if it["subject"] == "letter 2")
        for copied in (1, 0):
            self.assertEqual(self.report("restore", *inbox, "--uid", str(uid))["copied"], copied)
        self.assertEqual(self.bodies(), {3: letter(3), 4: letter(2)})
        self.assertEqual(self.account().folders["INBOX"].messages[4].flags, {"later"})
        self.assertIn("no such message", self.refusal(os.EX_NOINPUT, "restore", *inbox, "--uid", "7"))

    def test_a_folder_that_had_moved_on_comes_back_with_another_uidvalidity(self):
        self.do("CREATE Work", "SELECT INBOX", "MOVE 1 Work")
        self.report("backup")
        self.do("MOVE 1 Work")
        before = self.account()
        self.do("DELETE Work")
        self.report("restore", "--user", "kim", "--mailbox", "Work")
        self.assertEqual(self.bodies("Work"), {1: letter(1)})
        self.assertGreater(self.account().folders["Work"].uid_validity, before.folders["Work"].uid_validity)
        self.assertEqual(self.account().folders["INBOX"], before.folders["INBOX"])

    def test_a_new_uidvalidity_is_never_the_old_one_by_chance(self):
        ahead = 4_000_000_000  # Of the clock, so the next mailbox of the account gets one more.
        for name, validity in [("One", ahead), ("Two", ahead + 1)]:
            files = {"cur/a:2,": letter(1), "dovecot-uidlist": b"3 V%d\n1 :a\n" % validity}
            write_files(self.directory / "source" / f".{name}", files, 0)
        self.assertEqual(self.command("import", "kim", self.directory / "source")[0], 0)
        self.report("backup")
        self.use_new_store()
        self.report("restore", "--user", "kim", "--mailbox", "One")
        for copied in (1, 0):
            report = self.report("restore", "--user", "kim", "--mailbox", "Two", "--new-uidvalidity")
            self.assertEqual(report["copied"], copied)
        self.start()
        self.assertEqual([self.account().folders[it].uid_validity for it in ("One", "Two")], [ahead, ahead + 2])

    def test_a_client_of_a_lost_store_learns_what_is_gone_and_what_is_new(self):
        self.report("backup")
        self.client.append("INBOX", letter(4))
        validity, modseq = re.findall(r"\d+", self.client.ok("STATUS INBOX (UIDVALIDITY HIGHESTMODSEQ)"))[:2]
        self.use_new_store()
        self.report("restore")
        self.start()
        self.client.append("INBOX", letter(5))
        *kept, new = self.bodies()
        self.assertEqual(kept, [1, 2, 3])
        self.client.ok("ENABLE QRESYNC")
        answer = self.client.ok(f"SELECT INBOX (QRESYNC ({validity} {modseq}))")
        self.assertIn(f"VANISHED (EARLIER) 4:{new - 1}", answer)
        self.assertIn(f"4 FETCH (UID {new} ", answer)

    def test_mail_that_has_moved_is_restored_only_into_a_mailbox_that_is_named(self):
        self.client.append("INBOX", *map(letter, range(4, 11)))
        self.report("backup")
        self.do("CREATE Work", "SELECT INBOX", "MOVE 1:8 Work", "STORE 1 +FLAGS (\\Deleted)", "EXPUNGE")
        self.assertEqual([self.report("restore")["copied"] for _ in range(2)], [1, 0])
        self.assertEqual((sorted(self.bodies().values()), self.account().count()), (sorted(map(letter, (9, 10))), 10))
        self.assertEqual(self.report("restore", "--user", "kim", "--mailbox", "INBOX")["copied"], 8)

    def test_mail_that_came_after_a_failed_restore_leaves_the_uids_of_the_lost_store(self):
        self.client.append("INBOX", *map(letter, range(4, 258)))
        self.report("backup")
        self.use_new_store()
        self.add_user("kim")
        self.assertEqual(self.command("user", "quota", "kim", "--messages", "256")[0], 0)
        self.report("restore", status=os.EX_DATAERR)
        self.assertEqual(self.command("user", "quota", "kim", "--messages", "0")[0], 0)
        self.start()
        self.client.append("INBOX", letter(1001), letter(1002))
        self.assertEqual(max(self.bodies()), 258)
        self.report("restore")
        uids = list(self.bodies())
        self.assertEqual((len(uids), [it for it in uids if 256 < it < 2**20]), (259, []))

    def test_some_accounts_are_saved_and_one_is_restored(self):
        for name in ("lee", "max"):
            self.command("deliver", self.add_user(name), stdin=letter(5))
        self.assertEqual(self.report("backup", "--user", "kim", "--user", "lee")["copied"], 4)
        self.assertIn("nobody", self.refusal(os.EX_NOUSER, "backup", "--user", "nobody"))
        self.use_new_store()
        self.refusal(os.EX_NOINPUT, "restore", "--user", "max")
        self.report("restore", "--user", "kim")
        self.assertEqual(self.command("user", "list")[1].split(), ["kim"])

    def test_each_account_comes_from_its_newest_snapshot(self):
        self.report("backup")
        self.client.append("INBOX", letter(4))
        self.command("deliver", self.add_user("lee"), stdin=letter(5))
        for name in ("kim", "lee"):
            self.report("backup", "--user", name)
        self.use_new_store()
        self.assertEqual(self.report("restore")["copied"], 5)

    def test_a_message_that_the_store_has_lost_is_replaced(self):
        self.report("backup")
        self.do("SELECT INBOX", "STORE 2 +FLAGS (later)")
        self.server.stop()
        self.chunk_with(self.data, letter(2)).unlink()
        self.assertEqual([self.report("restore")["copied"] for _ in range(2)], [1, 0])
        self.start()
        self.assertEqual(self.bodies(), {1: letter(1), 3: letter(3), 4: letter(2)})
        self.assertEqual(self.account().folders["INBOX"].messages[4].flags, {"later"})
        self.assertEqual(self.command("scrub", "--repair")[0], 0)

    def test_held_mail_is_held_again_only_on_request(self):
        self.command("submission", "add", "kim", "--from", "kim@example.org", "--to", "ann@example.net",
                     "--hold-for", "3600", "--any-sender", stdin=letter(4))
        self.report("backup")
        self.server.stop()
        for flags, state in [([], "failed"), (["--send-held-mail"], "pending")]:
            self.store = ["--data", self.directory / state]
            self.report("restore", *flags)
            self.assertIn(state, self.command("submission", "list", "kim")[1])

    def test_a_name_that_is_in_use_again_inherits_nothing_unasked(self):
        self.do("CREATE Work", f"SETACL Work {self.add_user('lee')} lr")
        self.report("backup")
        self.do("DELETE Work", "CREATE Work")
        self.assertIn("no longer shared with lee", self.refusal(os.EX_OK, "restore"))
        self.assertNotIn("lee", self.client.ok("GETACL Work"))
        self.command("user", "purge", "kim")
        self.assertIn("kim: it has been purged since the snapshot", self.refusal(os.EX_OK, "restore"))
        self.assertEqual(self.command("user", "list")[1], "lee\n")
        self.add_user("kim")
        self.assertIn("given out again", self.refusal(os.EX_DATAERR, "restore"))
        self.assertEqual(self.bodies(), {})
        self.assertEqual(self.report("restore", "--user", "kim")["copied"], 3)
        self.command("user", "purge", "kim")
        self.assertIn("--user restores it", self.refusal(os.EX_DATAERR, "restore"))
        self.assertEqual(self.command("user", "list")[1], "lee\n")
        self.assertEqual(self.report("restore", "--user", "kim")["copied"], 3)

    def test_seen_marks_follow_public_messages_that_come_back_with_a_new_uidvalidity(self):
        self.add_user("boss")
        self.server.stop()
        self.configure_embedded('[auth]\nmaster_users = ["boss"]')
        self.start()
        boss, seen = self.server.imap("boss"), {"#public/news": [2, 299], "#public/talk": [3]}
        for folder, uids in seen.items():
            boss.ok(f"CREATE {folder}")
            boss.ok(f"SETACL {folder} anyone lrs")
            boss.append(folder, *map(letter, range(1, 301)))
            for command in [f"SELECT {folder}", "STORE 1 +FLAGS (\\Deleted)", "CLOSE"]:
                boss.ok(command)
            self.do(f"SELECT {folder}", f"UID STORE {','.join(map(str, uids))} +FLAGS (\\Seen)")
        self.report("backup")
        self.use_new_store()
        self.report("restore", "--new-uidvalidity")
        self.start()
        for folder, uids in seen.items():
            self.do(f"EXAMINE {folder}")
            self.assertEqual(self.client.ok("SEARCH SEEN").split()[2:], [str(uid - 1) for uid in uids])

    def populate(self):
        self.add_user("lee")
        self.command("user", "quota", "kim", "--messages", "50")
        self.do("CREATE Outgoing (USE (\\Sent))", "CREATE Work/2024", "SUBSCRIBE Work/2024", "SETACL Work/2024 lee lrs",
                "SETACL INBOX lee lr",
                'SETMETADATA Work/2024 (/shared/comment "ours" /private/comment "mine")',
                'SETMETADATA "" (/private/comment "everywhere")',
                b'APPEND Work/2024 (\\Seen tax) "04-Feb-2009 08:00:00 +0100"' + literal(LARGE),
                "SELECT INBOX", "STORE 1,3 +FLAGS (\\Deleted)", "EXPUNGE")
        self.server.imap("lee").ok('SETMETADATA #shared/kim/Work/2024 (/private/comment "hers")')

    def observe(self):
        asked = ["GETACL INBOX", "GETACL Work/2024",
                 "GETMETADATA Work/2024 (/shared/comment /private/comment)",
                 'GETMETADATA "" /private/comment', "GETQUOTAROOT INBOX", "SELECT Work/2024", "SEARCH SUBJECT letter"]
        answers = [re.sub(r".*(MAILBOXID|HIGHESTMODSEQ|UIDNEXT|CLOSED).*\n?", "", self.client.ok(it)) for it in asked]
        hers = self.server.imap("lee").ok("GETMETADATA #shared/kim/Work/2024 /private/comment")
        return self.account(), self.account("lee"), answers, hers

    def test_a_store_moves_to_ceph_and_back(self):
        self.populate()
        original = self.observe()
        self.assertIn("hers", original[-1])
        for name, move in [("to-ceph", self.configure_own_pool), ("back", self.use_new_store)]:
            self.repository = self.directory / name
            self.report("backup")
            self.server.stop()
            move()
            self.assertEqual([self.report("restore")["copied"] for _ in range(2)], [2, 0])
            self.start()
            moved = self.observe()
            for account, before in zip(moved[:2], original[:2]):
                for name, folder in account.folders.items():
                    self.assertGreaterEqual(folder.uid_next, before.folders[name].uid_next + 2**20)  # The gap.
                    folder.uid_next = before.folders[name].uid_next
            self.assertEqual(moved, original)
            self.assertEqual(self.command("scrub", "--sweep")[:2], (0, "0 found, 0 left wrong\n"))


if __name__ == "__main__":
    unittest.main()
