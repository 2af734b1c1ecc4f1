"""What other programs keep beside their mail, and how they lay it out: all is imported, or named."""

import datetime
import os
import unittest
from unittest import mock

from support.imports import FEBRUARY, FileTest, mbox_of, with_lf
from support.messages import letter

SEEN = "\\Seen"
WHOLE = b"From: lee@example.org\r\nTo: kim@example.org\r\nSubject: whole\r\n\r\nx\r\n"


class ProgramTest(FileTest):
    def left_behind(self):
        """An import and its check name the same. Returns that, by place."""
        found = [{it["place"].removeprefix(f"{self.source}").lstrip("/"): it["text"] for it in report["remarks"] if it["failure"]}
                 for report in (self.run_import(self.source, *flags, status=os.EX_DATAERR) for flags in ([], ["--verify"]))]
        self.assertEqual(found[0], found[1])
        return found[0]

    def import_whole(self):
        report = self.run_import(self.source)
        self.run_import(self.source, "--verify")
        return report


class Takeouts(ProgramTest):
    def write_labels(self, **folders):
        self.write({name: mbox_of(*(f"X-Gmail-Labels: {it}\n".encode() + letter(number) for number, it in enumerate(labels)))
                    for name, labels in folders.items()})

    def test_labels_count_in_the_language_of_their_file(self):
        self.write_labels(de=["Posteingang,Ungelesen", "=?UTF-8?Q?Ge=C3=B6ffnet,Markiert?=", "Geöffnet,Ungelesen", "Privat"],
                          fr=["Non lus", "Ouvert,Favoris"], es=["No leídos", "Abierto"], en=["Inbox,Ungelesen,Favoris", "Unread"])
        self.import_whole()
        self.assertEqual({name: list(self.flags(name).values()) for name in ("de", "fr", "es", "en")}, {
            "de": [{"Posteingang"}, {SEEN, "\\Flagged"}, set(), {SEEN, "Privat"}], "fr": [set(), {SEEN, "\\Flagged"}],
            "es": [set(), {SEEN}], "en": [{SEEN, "Inbox", "Ungelesen", "Favoris"}, set()]})

    def test_nothing_is_read_in_an_unknown_language(self):
        self.write_labels(fi=["Postilaatikko,Lukematon", "Postilaatikko", "Opened"])
        self.assertIn("3 messages stay unread", self.left_behind()["fi"])
        self.assertEqual(self.flags("fi"), {1: {"Postilaatikko", "Lukematon"}, 2: {"Postilaatikko"}, 3: {"Opened"}})

    def test_a_quoted_label_is_one_also_after_an_export(self):
        self.write_labels(all=['Unread,"Doe, Jo",\n "a ""b"", c",d'])
        self.import_whole()
        self.assertEqual(self.flags("all"), {1: {"Doe,_Jo", "a__b_,_c", "d"}})
        self.assertEqual(self.command("export", "kim", self.directory / "out", "--format", "mbox")[0], 0)
        self.run_import(self.directory / "out", "--verify")

    def test_labels_that_are_too_many_are_named(self):
        self.write_labels(all=["Inbox," + ",".join(f"l{it}" for it in range(70))])
        self.assertIn("1 message has keywords that are too many", self.left_behind()["all"])


class Trees(ProgramTest):
    def test_mail_in_hidden_directories(self):
        self.write({"inbox/cur/1:2,": letter(1), ".inbox.directory/Bills/cur/2:2,": letter(2), ".inbox.index": b"# KMail",
                    ".inbox.directory/.Bills.directory/2024": mbox_of(letter(3)), ".old/Sent": mbox_of(letter(4)),
                    ".git/HEAD": b"ref: main\n", ".git/description": b""})
        self.assertEqual(self.import_whole()["remarks"], [])
        self.assertEqual(self.bodies(), {"INBOX": [letter(1)], "INBOX/Bills": [letter(2)],
                                         "INBOX/Bills/2024": [letter(3)], "old/Sent": [letter(4)]})
        self.assertEqual(len(self.ours().folders), 4)

    def test_mail_that_cannot_be_imported_is_named_and_other_files_are_no_failure(self):
        self.write({"Saved/letter.txt": WHOLE, "Saved/notes.txt": b"Buy milk.\n", "1.emlx": b"70\n" + WHOLE, "old.pst": b"!BDN\0"})
        (self.source / "Archive").symlink_to(self.directory)
        self.assertEqual(set(self.left_behind()), {"1.emlx", "old.pst", "Archive"})
        self.assertEqual(self.bodies(), {"Saved": [WHOLE]})

    def test_an_export_of_apple_mail_by_any_of_its_paths(self):
        self.write({f"{name}.mbox/mbox": mbox_of(letter(number)) for number, name in enumerate(["Bills", "Tax", "Bills/Old"])}
                   | {"Bills.mbox/table_of_contents": b"\0"})
        for path in ("Bills.mbox", "Tax.mbox/mbox", ""):
            self.assert_counts(self.run_import(self.source / path), copied=1)
        self.assertEqual(self.bodies(), {"Bills": [letter(0)], "Tax": [letter(1)], "Bills/Old": [letter(2)]})

    def test_a_name_that_ends_like_an_export(self):
        names = ["old", "old.mbox", "Thunderbird.mbox", "Dovecot.mbox", "Subscribed.mbox"]
        self.write({name: mbox_of(letter(number)) for number, name in enumerate(names)}
                   | {"Thunderbird.mbox.msf": b"//", ".imap/Dovecot.mbox/dovecot.index.log": b"", ".subscriptions": b"Subscribed.mbox\n",
                      "Maildir.mbox/cur/1:2,": letter(5)})
        self.import_whole()
        self.assertEqual(self.bodies(), {name: [letter(number)] for number, name in enumerate([*names, "Maildir.mbox"])})
        self.server.imap("kim").ok("SUBSCRIBE old.mbox")
        self.assertEqual(self.command("export", "kim", self.directory / "out", "--format", "mbox")[0], 0)
        self.run_import(self.directory / "out", "--verify")

    def test_a_last_level_that_folders_share_by_chance_stays(self):
        self.write({"2023/Sent/cur/1:2,": letter(1), "2024/Sent/cur/2:2,": letter(2), "dovecot-uidvalidity": b"1"})
        self.import_whole()
        self.assertEqual(set(self.bodies()), {"2023/Sent", "2024/Sent"})

    def test_the_separator_is_named_first_unless_it_is_set(self):
        self.write({".Work.Sub/cur/1:2,": letter(1), ".Work.Sub/cur/2:2,": b"", ".Work.Sub/dovecot-uidlist": b"3 V77\n"})
        self.assertRegex(self.try_import(self.source)[2].splitlines()[0], r'Work\.Sub will find Work/Sub.*imap\.separator = "\."')
        self.configure_embedded('[auth]\npasswd_file = "users"\n[imap]\nseparator = "."')
        self.assertNotIn("separator", self.try_import(self.source)[2])

    def test_one_of_each_is_counted_in_the_singular(self):
        self.write({"1.eml": letter(1), "2.eml": b""})
        self.assertEqual(self.try_import(self.source)[1], f"1 folder, 1 message copied ({len(letter(1))} bytes), 0 unchanged, 1 failure\n")


class Maildirs(ProgramTest):
    def test_couriers(self):
        self.write({f"cur/{name}.x:2,{flags}": letter(number) for number, (name, flags) in enumerate(zip("abc", ["PS", "", ""]))} | {
            "courierimapuiddb": b"1 77 9\n4 a.x\n5 b.x\n6 c.x\n", ".Work/cur/d.x:2,": letter(4),
            "courierimapsubscribed": b"INBOX\r\nINBOX.Work\r\n#shared.lee\r\n", "courierimapacl": b"owner aceilrstwx\nadministrators a\n",
            "courierimapkeywords/:list": b"Work\n$Label1\n\na.x:0 1\nb.x:0\nc.x:1\n", "courierimapkeywords/b.x": b"",
            "courierimapkeywords/.9.c.x": b"older\n", "courierimapkeywords/.10.c.x": b"newer\n"})
        [remark] = self.import_whole()["remarks"]
        self.assertIn("imap.inbox_prefix", remark["text"])
        self.assertEqual(self.flags(), {4: {SEEN, "$Forwarded", "Work", "$Label1"}, 5: set(), 6: {"newer"}})
        self.assertEqual((self.ours().subscriptions, set(self.ours().folders)), ({"INBOX", "Work"},) * 2)

    def test_thunderbirds_has_its_flags_in_the_files_and_a_sender_does_not(self):
        saved = b"From - Sun Feb 04 09:05:00 2024\nX-Mozilla-Status: 1005\nX-Mozilla-Keys: $label1  \n" + with_lf(letter(1))
        self.write({"Inbox/cur/1707037500000.eml": saved, "Inbox/tmp/.keep": b"", "Inbox.msf": b"//",
                    "Other/new/1.x": saved, "Other/cur/2.x:2,": saved})
        self.import_whole()
        self.assertEqual(self.flags(), {1: {SEEN, "\\Flagged", "$Forwarded", "$label1"}})
        self.assertEqual(self.flags("Other"), {1: set(), 2: set()})

    def test_a_letter_that_stands_for_no_keyword(self):
        self.write({"cur/1.x:2,ab": letter(1), "dovecot-keywords": b"0 known\n"})
        self.assertIn("dovecot-keywords does not name", self.left_behind()[""])

    def test_rights_are_named_until_they_are_given(self):
        self.write({".Work/cur/1.x:2,": letter(1), ".Work/dovecot-acl": b"\xef\xbb\xbfowner lrwstipekxa\r\nuser=lee lrs\r\n"})
        self.assertEqual(self.left_behind(), {"Work": '"lee" has the rights lrs there and not here; give them with SETACL'})
        self.add_user("lee")
        self.server.imap("kim").ok("SETACL Work lee lrs")
        self.import_whole()
        self.write({"Old": mbox_of(letter(2)), ".imap/Old/dovecot-acl": b"group=staff lr\n", ".Work/dovecot-acl": b"-user=lee s"})
        self.assertEqual([it.split('"')[1] for _, it in sorted(self.left_behind().items())], ["$staff", "-lee"])


class Mboxes(ProgramTest):
    def test_separators_with_no_date_and_no_empty_line(self):
        prose = b"Subject: prose\r\n\r\nIt says:\r\nFrom - and this is odd - here\r\nNote: on\r\n"
        lines = [b"From - ", b"From -", b"From MAILER-DAEMON", b"From kim@example.org", "From - So Mär  4 09:05:00 2024".encode()]
        self.write({f"Odd{number}": b"".join(line + b"\n" + with_lf(it) for it in (letter(1), prose)) for number, line in enumerate(lines)})
        self.import_whole()
        self.assertEqual(self.bodies(), {f"Odd{number}": [letter(1), prose] for number in range(len(lines))})

    def test_a_date_without_a_zone_is_local_and_an_export_has_a_zone(self):
        dates = [b"Sun Feb  4 04:05:00 2024", b"Thu Jul  4 05:05:00 2024", b"Sun Feb  4 09:05:00 +0000 2024", b"Sun, 4 Feb 2024 09:05:00 GMT"]
        self.write({"Inbox": b"".join(mbox_of(letter(number), separator=b"From kim  %s\n" % it) for number, it in enumerate(dates))})
        with mock.patch.dict(os.environ, TZ="EST5EDT"):
            self.import_whole()
            self.assertEqual(self.command("export", "kim", self.directory / "out", "--format", "mbox")[0], 0)
            self.run_import(self.directory / "out", "--verify")
        self.assertEqual([it.received for it in self.ours().folders["INBOX"].messages.values()],
                         [FEBRUARY, datetime.datetime(2024, 7, 4, 9, 5, tzinfo=datetime.UTC), FEBRUARY, FEBRUARY])
        self.assertTrue((self.directory / "out/INBOX.mbox").read_bytes().startswith(b"From MAILER-DAEMON Sun Feb  4 09:05:00 2024 +0000\n"))

    def test_a_locked_one_loses_no_message(self):
        self.write({"Inbox": mbox_of(letter(1), letter(2))})
        self.run_import(self.source)
        self.write({"Inbox": mbox_of(letter(1)), "Inbox.lock": b"4711:host"})
        self.assertIn("Inbox.lock", self.failures(self.run_import(self.source, "--expunge", status=os.EX_DATAERR))["Inbox"])
        self.assertEqual(self.ours().count(), 2)
        (self.source / "Inbox.lock").unlink()
        self.assert_counts(self.run_import(self.source, "--expunge"), expunged=1)


if __name__ == "__main__":
    unittest.main()
