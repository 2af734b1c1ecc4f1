"""Undo, erase and legal holds, as an operator uses them."""

import json
import os
import re
import unittest

from rig.checks import TIMEOUT, wait_until
from rig.imap import literal
from rig.pop3 import Pop3
from support.ceph import OwnPoolsTest
from support.filtering import KIM, FilterTest, letter
from support.store import StoreTest

DATE = "01-Feb-2003 04:05:06 +0100"


def mail(name):
    return f"Message-ID: <{name}@far.example>\r\nSubject: {name}\r\n\r\nAbout the {name}zebra.\r\n".encode()


class UndoTest(StoreTest):
    def begin(self, settings=None):
        if settings is not None:
            self.configure_embedded(settings)
        self.add_user("kim")
        self.server = self.serve("--imap", "0", "--lmtp", "0", "--pop3", "0")
        self.client = self.server.imap("kim")

    def put(self, mailbox, *names, flags=""):
        for name in names:
            self.client.ok(f'APPEND {mailbox} ({flags}) "{DATE}"'.encode() + literal(mail(name)))

    def expunge(self, mailbox, numbers="1:*", client=None):
        (client or self.client).run(f"SELECT {mailbox}", rf"STORE {numbers} +FLAGS (\Deleted)", "CLOSE")

    def subjects(self, mailbox):
        self.client.ok(f"EXAMINE {mailbox}")
        found = re.findall(rb"Subject: (\w+)", self.client.ask_raw("UID FETCH 1:* BODY.PEEK[HEADER]"))
        self.client.ok("UNSELECT")
        return sorted(it.decode() for it in found)

    def undo(self, *arguments, status=0):
        """For each mailbox: brought back, moved back, still there."""
        outcome = self.command_json("undo", "kim", *(arguments if "--session" in arguments else ("--since", "1h", *arguments)), status=status)
        return {it["mailbox"]: (it["restored"], it["moved_back"], it["still_there"]) for it in outcome["mailboxes"]}

    def assert_sound(self):
        self.assertEqual(self.command("scrub", "--sweep")[:2], (0, "0 found, 0 left wrong\n"))


class Undo(UndoTest):
    def setUp(self):
        super().setUp()
        self.begin()

    def test_messages_come_back_once_with_flags_and_dates_under_new_uids(self):
        self.put("INBOX", "one", "two", flags=r"\Seen $Label")
        self.expunge("INBOX", "1")
        self.assertEqual(self.command_json("user", "quota", "kim")["messages"]["used"], 1)
        self.assertEqual(self.undo("--dry-run"), {"INBOX": (1, 0, 0)})
        self.assertEqual(self.subjects("INBOX"), ["two"])
        self.assertEqual(self.ok("undo", "kim", "--since", "1h"), '"INBOX": 1 message brought back\n')
        self.assertEqual(self.undo(), {"INBOX": (0, 0, 1)})
        self.client.ok("EXAMINE INBOX")
        self.assertRegex(self.client.ok("FETCH 2 (UID FLAGS INTERNALDATE)").replace(r" \Recent", ""),
                         rf'UID 3 FLAGS \(\\Seen \$Label\) INTERNALDATE "\s?0?{re.escape(DATE[1:])}"')
        self.assert_sound()

    def test_a_tree_of_folders_comes_back_with_its_settings(self):
        self.add_user("lee")
        self.client.run(r"CREATE Work (USE (\Archive))", "CREATE Work/2026", "CREATE Work/Empty", "CREATE Other", "SETACL Work lee lr",
                        "SUBSCRIBE Work", "SUBSCRIBE Work/2026", 'SETMETADATA Work (/private/comment "mine")')
        self.put("Work/2026", "one")
        self.put("Other", "two")
        look = lambda: [self.client.ok(it) for it in ('LIST "" Work*', 'LSUB "" *', "GETACL Work", "GETMETADATA Work /private/comment")]
        before, validity = look(), self.client.ok("STATUS Work/2026 (UIDVALIDITY)")
        self.client.run("UNSUBSCRIBE Work/2026", "DELETE Work/2026", "DELETE Work/Empty", "DELETE Work", "UNSUBSCRIBE Work", "DELETE Other")
        self.assertEqual(self.undo("--mailbox", "Work"), {"Work": (0, 0, 0), "Work/2026": (1, 0, 0), "Work/Empty": (0, 0, 0)})
        self.assertEqual(look(), before)
        self.assertNotEqual(self.client.ok("STATUS Work/2026 (UIDVALIDITY)"), validity)
        self.assertIn("#shared/kim/Work", self.server.imap("lee").ok('LIST "" *'))
        self.assertNotIn("Other", self.client.ok('LIST "" *'))

        self.client.ok("RENAME Work Job")
        self.assertEqual(self.undo("--mailbox", "Work"), {"Job": (0, 0, 0), "Job/2026": (0, 0, 1), "Job/Empty": (0, 0, 0)})
        self.assert_sound()

    def test_private_mail_does_not_come_back_into_a_shared_folder_of_its_name(self):
        self.add_user("lee")
        for name in ("Private", "Plain"):
            self.client.ok(f"CREATE {name}")
            self.put(name, name)
            self.client.run(f"DELETE {name}", f"CREATE {name}")
        self.client.ok("SETACL Private lee lr")
        self.assertEqual(self.undo(), {"Private 2": (1, 0, 0), "Plain": (1, 0, 0)})
        self.assertEqual(self.subjects("Private"), [])

    def test_nor_does_mail_that_was_removed_before_its_folder_was_shared(self):
        self.add_user("lee")
        self.client.ok("CREATE Work")
        self.put("Work", "private", "shared")
        self.expunge("Work", "1")
        self.undo("--dry-run")  # Until then, the removal may still be on its way.
        self.client.ok("SETACL Work lee lr")
        self.expunge("Work")
        self.assertEqual([self.undo() for _ in range(2)], [{"Work": (1, 0, 0), "Work (private)": (1, 0, 0)}, {"Work": (0, 0, 1), "Work (private)": (0, 0, 1)}])
        self.assertEqual(self.subjects("Work"), ["shared"])

    def test_what_a_client_has_only_moved_is_not_copied(self):
        self.client.ok("CREATE Trash")
        self.put("INBOX", "moved", "copied", "uploaded")
        self.put("Trash", "uploaded")
        self.client.run("SELECT INBOX", "COPY 2 Trash", "MOVE 1 Trash")
        self.expunge("INBOX")
        self.assertEqual(self.undo(), {"INBOX": (0, 0, 2)})
        for _ in range(2):
            self.undo("--moves")
            self.assertEqual((self.subjects("INBOX"), self.subjects("Trash")), (["copied", "moved", "uploaded"], []))
        self.assert_sound()

    def test_copies_come_back_on_request(self):
        self.client.ok("CREATE Label")
        self.put("INBOX", "one")
        self.client.run("SELECT INBOX", "COPY 1 Label", "DELETE Label")
        self.assertEqual(self.undo(), {"Label": (0, 0, 1)})
        self.assertEqual([self.undo("--copies") for _ in range(2)], [{"Label": (1, 0, 0)}, {"Label": (0, 0, 1)}])

    def test_the_work_of_one_session_is_reversed(self):
        self.client.run("CREATE Trash", "CREATE Work", "SUBSCRIBE Work", "CREATE Hidden")
        self.put("INBOX", "own", "stolen", "hidden")
        self.put("Work", "work")
        self.expunge("INBOX", "1")
        thief = self.server.imap("kim")
        thief.run("SELECT INBOX", "MOVE 2 Trash", "SELECT Trash", "MOVE 1 Hidden", "RENAME Work Trash/Work", "DELETE Trash/Work")
        self.expunge("INBOX", client=thief)
        (session,) = {it["session"] for it in self.command_json("history", "kim", "--kind", "rename")["events"]}
        for _ in range(2):
            self.undo("--session", session, "--moves")
            self.assertEqual([self.subjects(it) for it in ("INBOX", "Work", "Trash", "Hidden")], [["hidden", "stolen"], ["work"], [], []])
            self.assertEqual(re.findall(r'"/" "?([\w/]*Work)', self.client.ok('LIST "" *') + self.client.ok('LSUB "" *')), ["Work", "Work"])
        self.assertEqual(self.command("undo", "kim", "--session", "nosuch")[0], os.EX_NOINPUT)

    def test_a_copy_that_nobody_has_moved_stays_where_it_is(self):
        self.put("INBOX", "labelled", "original")
        self.client.run("CREATE Keep", "CREATE Label", "SELECT INBOX", "COPY 1 Label", "COPY 2 Keep")
        thief = self.server.imap("kim")
        self.expunge("INBOX", "1", client=thief)
        thief.ok("DELETE Keep")
        (session,) = {it["session"] for it in self.command_json("history", "kim", "--kind", "delete")["events"]}
        self.assertEqual(self.undo("--session", session, "--moves"), {"INBOX": (0, 0, 1), "Keep": (0, 0, 1)})
        self.assertEqual(self.undo("--mailbox", "Keep", "--moves"), {"Keep": (0, 0, 1)})

    def test_a_folder_that_went_through_the_trash_is_found_by_its_old_name(self):
        self.client.run("CREATE Work", "CREATE Work/Tax", "CREATE Trash")
        self.put("Work/Tax", "tax")
        self.client.run("RENAME Work Trash/Work", "DELETE Trash/Work/Tax", "DELETE Trash/Work")
        self.assertEqual(self.undo("--mailbox", "Work/Tax", "--dry-run"), {"Trash/Work/Tax": (1, 0, 0)})
        self.undo("--mailbox", "Work", "--moves")
        self.assertEqual(self.subjects("Work/Tax"), ["tax"])
        self.assertEqual(self.command("undo", "kim", "--since", "1h", "--mailbox", "Wrok")[0], os.EX_NOINPUT)

    def test_mailboxes_that_have_swapped_names_swap_back_once(self):
        self.client.run("CREATE A", "CREATE B")
        self.put("A", "first")
        self.client.run("RENAME A Spare", "RENAME B A", "RENAME Spare B")
        for _ in range(2):
            self.undo("--moves")
            self.assertEqual(self.subjects("A"), ["first"])

    def test_it_is_narrowed_by_search_and_time(self):
        self.put("INBOX", "one", "two", "three")
        self.expunge("INBOX")
        self.assertEqual(self.undo("--before", "30m"), {})
        self.undo("--search", "ONEZEBRA")
        self.undo("--message-id", "<two@far.example>")
        self.assertEqual(self.subjects("INBOX"), ["one", "two"])

    def test_pop3_jobs_imports_and_the_api_can_be_undone(self):
        source = self.directory / "maildir"
        for part in ("cur", "new", "tmp"):
            (source / part).mkdir(parents=True)
        self.put("INBOX", "fetched", "job", "api")
        for name in ("imported", "staying"):
            (source / f"cur/{name}:2,").write_bytes(mail(name))
        self.ok("import", "kim", source)
        (source / "cur/imported:2,").unlink()
        self.ok("import", "kim", source, "--expunge")
        pop3 = Pop3(self.server.addresses["pop3"], TIMEOUT)
        self.addCleanup(pop3.close)
        pop3.log_in("kim")
        pop3.ask("DELE 1", "QUIT")
        self.ok("job", "run", "expunge", "kim", "--text", "jobzebra")
        self.ok("api", "expunge_message", "name=kim", "mailbox=INBOX", "uid=3")
        self.assertEqual(self.subjects("INBOX"), ["staying"])
        self.assertEqual([it["protocol"] for it in self.command_json("history", "kim", "--kind", "expunge")["events"]], ["command", "pop3", "job", "command"])
        self.assertEqual(self.undo(), {"INBOX": (4, 0, 0)})

    def test_it_does_not_take_an_account_over_its_quota(self):
        self.put("INBOX", "one", "two")
        self.expunge("INBOX")
        self.ok("user", "quota", "kim", "--messages", "1")
        status, _, errors = self.command("undo", "kim", "--since", "1h")
        self.assertEqual((status, "no room for 2 messages" in errors, self.subjects("INBOX")), (os.EX_CANTCREAT, True, []))

    def test_a_time_is_taken_as_the_console_shows_it(self):
        self.put("INBOX", "one")
        self.expunge("INBOX")
        for year, mailboxes in (2003, 1), (2103, 0):
            outcome = self.command_json("undo", "kim", "--since", f"{year}-02-01 04:05:06", "--dry-run")
            self.assertEqual(len(outcome["mailboxes"]), mailboxes)

    def test_slips_are_refused(self):
        for arguments, words in [(["undo", "kim"], "since when"), (["undo", "kim", "--since", "yesterday"], "an age such as"),
                                 (["undo", "kim", "--since", "1h", "--mailbox", ""], "empty"), (["erase", "kim"], "say what"),
                                 (["erase", "kim", "--search", ""], "empty"), (["undo", "kim", "--since", "1h", "--before", "2h"], "earlier")]:
            status, _, errors = self.command(*arguments)
            self.assertEqual((status, words in errors), (os.EX_USAGE, True), errors)
        self.assertEqual(self.command("undo", "nobody", "--since", "1h")[0], os.EX_NOUSER)
        self.assertEqual(self.command("erase", "kim", "--mailbox", "Nowhere")[0], os.EX_NOINPUT)


class Discards(FilterTest):
    def test_a_discarded_mail_is_out_of_sight_until_an_undo(self):
        self.start()
        self.put('if header :is "subject" "spam" { discard; }')
        self.ok("user", "quota", KIM, "--bytes", "1")
        self.assertEqual(self.send(letter("spam"))[-1][:3], "250")
        self.assertIn("(MESSAGES 0 UIDNEXT 1)", self.client.ok("STATUS INBOX (MESSAGES UIDNEXT)"))
        self.ok("user", "quota", KIM, "--bytes", "0")
        self.ok("undo", KIM, "--since", "5m")
        self.assertTrue(self.server.messages(KIM)[0].endswith(letter("spam")))

    def test_an_undo_tells_of_one_that_was_not_kept(self):
        self.start("[undo]\ndays = 0\n")
        self.put("discard;")
        self.send(letter("spam"))
        status, _, errors = self.command("undo", KIM, "--since", "5m")
        self.assertEqual((status, "1 message was removed while undo was off" in errors), (os.EX_DATAERR, True))


class Erase(UndoTest):
    def files_with(self, word):
        return [it for it in (self.data / "chunks").rglob("*") if it.is_file() and word in it.read_bytes()]

    def test_it_takes_every_copy_and_every_trace(self):
        self.begin()
        self.client.run("CREATE Work", "CREATE Gone")
        for name in ("secret", "other"):
            self.server.lmtp().deliver(mail(name), "kim")
        self.client.run("SELECT INBOX", "COPY 1:2 Work", "COPY 1:2 Gone", "DELETE Gone")
        self.ok("index", "update", "kim")
        wait_until(lambda: self.files_with(b"About the secretzebra"))
        self.assertEqual(self.ok("erase", "kim", "--message-id", "secret@far.example", "--dry-run"), 'would erase 1 message, with 2 copies in "INBOX", "Work"\n')
        self.assertEqual(self.command_json("erase", "kim", "--mailbox", "Work", "--uid", "1"), {"messages": 1, "copies": 2, "mailboxes": ["INBOX", "Work"], "unreadable": 0})
        self.assertEqual(self.command("erase", "kim", "--message-id", "secret@far.example")[0], os.EX_NOINPUT)

        self.undo("--copies")
        self.assertEqual([self.subjects(it) for it in ("INBOX", "Work", "Gone")], [["other"]] * 3)
        history = self.ok("history", "kim")
        self.assertEqual(("secret" in history, "other@far.example" in history, "\terase\t" in history), (False, True, True))
        self.assertEqual(self.command("trace", "kim", "secret@far.example")[0], os.EX_NOINPUT)
        self.ok("index", "export", "kim", self.directory / "index")
        (commit,) = (self.directory / "index").glob("commit-*")
        self.assertEqual({it["deleted"] for it in self.command_json("index", "inspect", commit)["segments"]}, {0})
        wait_until(lambda: not self.files_with(b"About the secretzebra"))
        self.assert_sound()

    def test_a_mailbox_does_not_take_along_what_was_rescued_from_it(self):
        self.begin()
        self.client.ok("CREATE Junk")
        self.put("Junk", "mistaken", "moved", "copied", "expunged", "junk")
        self.client.run("SELECT Junk", "COPY 3 INBOX", "MOVE 1:2 INBOX")
        self.expunge("INBOX", "2")
        self.expunge("Junk", "1:2")
        self.assertEqual(self.command_json("erase", "kim", "--mailbox", "Junk")["messages"], 2)
        self.undo()
        self.assertEqual(self.subjects("INBOX"), ["copied", "mistaken", "moved"])

    def test_removed_takes_only_what_no_mailbox_has(self):
        self.begin()
        self.client.ok("CREATE Work")
        self.put("INBOX", "gone", "moved")
        self.client.run("SELECT INBOX", "COPY 2 Work")
        self.expunge("INBOX")
        self.assertEqual(self.command_json("erase", "kim", "--removed")["messages"], 1)
        self.assertEqual((self.undo(), self.subjects("Work")), ({"INBOX": (0, 0, 1)}, ["moved"]))

    def test_with_undo_turned_off_nothing_stays_unless_it_is_held(self):
        self.begin("[undo]\ndays = 0\npoll_seconds = 1\n")
        self.put("INBOX", "early", "late")
        wait_until(lambda: self.files_with(b"About the earlyzebra"))
        self.expunge("INBOX", "1")
        wait_until(lambda: not self.files_with(b"About the earlyzebra"))
        self.assertEqual(self.undo(status=os.EX_DATAERR), {})

        self.ok("user", "hold", "kim")
        self.expunge("INBOX")
        self.assertEqual(self.undo("--dry-run", status=os.EX_DATAERR), {"INBOX": (1, 0, 0)})
        self.assertIn("on legal hold\nrecovery area: ", self.ok("user", "show", "kim"))
        for command in (["erase", "kim", "--removed"], ["user", "purge", "kim"]):
            self.assertEqual(self.command(*command), (os.EX_NOPERM, "", "restante: the account is on legal hold\n"))
        self.assertEqual(self.command_json("job", "run", "purge", "kim", status=os.EX_DATAERR)["state"], "failed")
        self.ok("user", "release", "kim")
        wait_until(lambda: not self.files_with(b"About the latezebra"))

    def test_with_undo_turned_off_an_undo_tells_what_it_cannot_reverse(self):
        self.begin("[undo]\ndays = 0\n")
        self.put("INBOX", "moved", "draft")
        self.client.run("CREATE Work", "SELECT INBOX", "MOVE 1 Work")
        self.assertEqual((self.undo(), self.undo("--moves", status=os.EX_DATAERR)), ({}, {}))
        self.client.ok(b"REPLACE 1 INBOX" + literal(mail("final")))
        self.undo(status=os.EX_DATAERR)

    def test_the_area_gives_way_before_the_disk_is_full(self):
        self.begin('[undo]\nmin_free_bytes = "1000T"\npoll_seconds = 1\n')
        self.put("INBOX", "one")
        self.expunge("INBOX")
        wait_until(lambda: "recovery_area_gave_way" in self.server.log())
        status, _, errors = self.command("undo", "kim", "--since", "1h")
        self.assertEqual((status, "has left the recovery area" in errors), (os.EX_DATAERR, True))

    def test_a_backup_keeps_the_hold_with_its_mail_and_the_history(self):
        self.begin()
        self.put("INBOX", "evidence", flags=r"\Flagged")
        self.ok("user", "hold", "kim")
        self.expunge("INBOX")
        events = self.command_json("history", "kim")["events"]
        repository = self.directory / "backup"
        for command in ([], ["--prune"], ["--verify"]):
            self.ok("backup", repository, *command)
        self.server.stop()

        self.store = ["--data", self.directory / "new"]
        self.ok("restore", repository)
        self.client = self.serve().imap("kim")
        self.assertEqual(self.command_json("history", "kim")["events"][:len(events)], events)
        self.assertEqual((self.command_json("user", "show", "kim")["held"], self.subjects("INBOX")), (True, []))
        self.undo()
        self.assertEqual(self.subjects("INBOX"), ["evidence"])


class OnCeph(OwnPoolsTest, UndoTest):
    def test_an_undo_and_a_purge(self):
        self.configure_own_pool()
        self.begin()
        self.client.ok("CREATE Work")
        self.put("Work", "one", "two")
        self.expunge("Work", "1")
        self.client.ok("DELETE Work")
        self.assertEqual(self.undo(), {"Work": (2, 0, 0)})
        self.expunge("Work")
        self.assertEqual(json.loads(self.ok("api", "preview_undo", "name=kim", "since=1h"))["mailboxes"][0]["restored"], 2)
        self.ok("user", "purge", "kim")
        self.assert_sound()


if __name__ == "__main__":
    unittest.main()
