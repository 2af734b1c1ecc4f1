"""Maildirs, mboxes and single messages, as other programs leave them."""

import gzip
import os
import re
import unittest
from unittest import mock

from support.imports import FEBRUARY, FROM, FileTest, mbox_of, with_lf
from support.messages import letter, write_files


class Maildirs(FileTest):
    def test_line_ends_and_nul_bytes(self):
        with_nul = b"Subject: nul\r\n\r\na\0b\r\n"
        self.write({"cur/1.x:2,": with_lf(letter(1)), "cur/2.x:2,": with_nul, "cur/3.x:2,": b"A: b\r\n\r\nYo"})
        self.assert_counts(self.run_import(self.source), copied=3)
        served = self.ours().folders["INBOX"].messages
        self.assertEqual([it.size for it in served.values()], [len(it.body) for it in served.values()])
        self.assertEqual((served[1].body, served[3].body), (letter(1), b"A: b\r\n\r\nYo"))
        self.assertNotIn(b"\0", served[2].body)
        client = self.server.imap("kim")
        client.ok("EXAMINE INBOX")
        self.assertIn("a\0b", client.ok("FETCH 2 BINARY.PEEK[1]"))
        self.assert_counts(self.run_import(self.source, "--verify"), unchanged=3)

    def test_a_multipart_comes_back_byte_for_byte(self):
        message = (b'Content-Type: multipart/mixed; boundary="b"\r\n\r\nA preamble.\r\n--b\r\n'
                   b"Content-Transfer-Encoding: base64\r\n\r\n" + (b"QUJD" * 15 + b"\r\n") * 90_000 +
                   b"--b\r\n\r\n" + b"x" * 20_000 + b"\r\n--b--\r\nAn epilogue.\r\n")
        self.write({"maildir/cur/1.x:2,": message, "mbox": mbox_of(message), "eml/1.eml": with_lf(message)})
        self.assert_counts(self.run_import(self.source), copied=3, bytes=3 * len(message))
        self.assertTrue(self.bodies() == {name: [message] for name in ("maildir", "mbox", "eml")})

    def test_folders_without_parents_and_under_inbox(self):
        self.write({"new/1.x:2,F": letter(1), ".INBOX.Tax/cur/2.x:2,S": letter(2), ".A.B/cur/3.x:2,": letter(3),
                    ".Entw&APw-rfe/cur/.keep": b"", "tmp/4.x": letter(4), "subscriptions": b"INBOX.Tax\nA.B\nGone\n"})
        self.assert_counts(self.run_import(self.source), copied=3, folders=4)
        account = self.ours()
        self.assertEqual(self.bodies(), {"INBOX": [letter(1)], "INBOX/Tax": [letter(2)], "A/B": [letter(3)]})
        self.assertIn("Entw&APw-rfe", account.folders)
        self.assertEqual(account.subscriptions, {"INBOX/Tax", "A/B", "Gone"})
        listed = re.findall(r'"/" "?([^"\n]*)', self.server.imap("kim").ok('LIST "" %'))
        self.assertEqual(sorted(listed), ["A", "Entw&APw-rfe", "INBOX"])
        message = account.folders["INBOX"].messages[1]
        self.assertEqual((message.flags, message.received), ({"\\Flagged"}, FEBRUARY))

    def test_uids_and_keywords_however_their_files_were_saved(self):
        saves = {"Plain": lambda it: it, "Crlf": lambda it: it.replace(b"\n", b"\r\n"),
                 "Bom": lambda it: b"\xef\xbb\xbf" + it, "Unended": lambda it: it[:-1],
                 "Padded": lambda it: it.replace(b"\n", b"  \n")}
        for name, save in saves.items():
            self.write({f".{name}/cur/a.x:2,Sb": letter(1), f".{name}/cur/b.x:2,a": letter(2),
                        f".{name}/new/c.x": letter(3), f".{name}/dovecot-keywords": save(b"0 $Label1\n1 later\n"),
                        f".{name}/dovecot-uidlist": save(b"3 V77 N20\n3 :gone.x\n5 W20 :b.x\n9 :a.x:2,\n")})
        self.assert_counts(self.run_import(self.source), copied=15)
        for name in saves:
            self.assertEqual(self.ours().folders[name].uid_validity, 77, name)
            self.assertEqual(self.flags(name), {5: {"$Label1"}, 9: {"\\Seen", "later"}, 20: set()}, name)

    def test_spaces_around_a_subscription_count_only_if_a_folder_has_them(self):
        self.write({".Work/cur/a:2,": letter(1), ".Wide /cur/a:2,": letter(2), "subscriptions": b" Work  \nWide \n"})
        self.run_import(self.source)
        self.assertEqual(self.ours().subscriptions, {"Work", "Wide "})

    def test_lines_that_end_with_cr_give_no_uid_a_new_meaning(self):
        self.write({"cur/a.x:2,": letter(1), "dovecot-uidlist": b"3 V77 N9\r5 :a.x\r", "subscriptions": b"V\t2\r \rINBOX\r"})
        self.assertIn("CR alone", self.failures(self.run_import(self.source, status=os.EX_DATAERR))["dovecot-uidlist"])
        self.assertNotEqual(self.ours().folders["INBOX"].uid_validity, 77)
        self.assertEqual(self.ours().subscriptions, {"INBOX"})

    def test_what_cannot_be_read_is_named_and_stops_nothing_else(self):
        self.write({"cur/1.x:2,": letter(1), "cur/2.x:2,": b"", "cur/3.x:2,": gzip.compress(letter(3)),
                    "cur/4.x:2,": letter(4).decode().encode("utf-16"), "cur/6.x:2,": letter(6)})
        (self.source / "cur/5.x:2,").symlink_to("nowhere")
        failures = self.failures(self.run_import(self.source, status=os.EX_DATAERR))
        self.assertEqual(len(failures), 4, failures)
        for number, cause in {2: "empty", 3: "compressed", 4: "UTF-16", 5: "link"}.items():
            self.assertIn(cause, failures[f"cur/{number}.x:2,"])
        self.assertEqual(self.bodies(), {"INBOX": [letter(1), letter(6)]})

    def test_a_message_past_the_limit_is_named(self):
        self.configure_embedded('[auth]\npasswd_file = "users"\n[limits]\nmessage_bytes = 2000')
        self.write({"cur/1.x:2,": letter(1) + b"x" * 2000, "cur/2.x:2,": letter(2)})
        self.assertEqual(self.failures(self.run_import(self.source, status=os.EX_DATAERR)),
                         {"cur/1.x:2,": "a message has at most 2000 bytes"})
        self.assertEqual(self.bodies(), {"INBOX": [letter(2)]})

    def test_a_second_run_brings_the_changes_and_keeps_those_made_here(self):
        self.write({f"cur/{number}.x:2,": letter(number) for number in range(1, 5)})
        self.run_import(self.source)
        client = self.server.imap("kim")
        for command in ["SELECT INBOX", "STORE 1 +FLAGS (mine)", "STORE 2 +FLAGS (\\Deleted)", "EXPUNGE"]:
            client.ok(command)
        (self.source / "cur/1.x:2,").rename(self.source / "cur/1.x:2,S")
        (self.source / "cur/3.x:2,").unlink()
        self.write({"new/5.x": letter(5)})
        self.assert_counts(self.run_import(self.source), copied=1, reflagged=1, unchanged=1)
        self.assertEqual(self.flags(), {1: {"\\Seen", "mine"}, 3: set(), 4: set(), 5: set()})
        self.assert_counts(self.run_import(self.source, "--expunge", "--bring-back"), copied=1, expunged=1)
        self.assertEqual(self.bodies(), {"INBOX": [letter(number) for number in (1, 4, 5, 2)]})

    def test_a_plain_copy_of_the_maildir_is_the_same_mail(self):
        files = {"cur/a.x:2,": with_lf(letter(1)), "new/1700000000.M1P2.host": letter(2),
                 "dovecot-uidlist": b"3 V77 N6\n5 :a.x\n"}
        self.write(files)
        self.run_import(self.source)
        before = self.ours()
        write_files(self.source, files, FEBRUARY.timestamp() + 60)
        self.assert_counts(self.run_import(self.source, "--expunge"), unchanged=2)
        self.assertEqual(self.ours(), before)

    def test_what_can_no_longer_be_read_has_not_departed(self):
        for folder, uids in [("", b"3 V77 N6\n5 :a.x\n"), (".Plain/", b"")]:
            self.write({f"{folder}cur/a.x:2,": letter(1), f"{folder}dovecot-uidlist": uids})
        self.run_import(self.source)
        before = self.ours()
        self.write({f"{folder}cur/a.x:2,": gzip.compress(letter(1)) for folder in ("", ".Plain/")})
        report = self.run_import(self.source, "--expunge", status=os.EX_DATAERR)
        # In INBOX its UID still stands for it.
        self.assertEqual([it["place"] for it in report["remarks"] if "stay here" in it["text"]], ["Plain"])
        self.assert_counts(report, failures=3)
        self.assertEqual(self.ours(), before)

    def test_a_directory_that_a_link_no_longer_reaches_is_not_empty(self):
        write_files(self.directory, {"elsewhere/a.x:2,": letter(1)}, FEBRUARY.timestamp())
        self.write({"new/b.x": letter(2)})
        (self.source / "cur").symlink_to("../elsewhere")
        self.assert_counts(self.run_import(self.source), copied=2)
        (self.directory / "elsewhere").rename(self.directory / "unmounted")
        report = self.run_import(self.source, "--expunge", status=os.EX_DATAERR)
        self.assertIn("cur has gone", self.failures(report)["."])
        (self.source / "cur").unlink()
        self.assert_counts(self.run_import(self.source, "--expunge", status=os.EX_DATAERR), unchanged=1, failures=1)
        self.assertEqual(self.ours().count(), 2)

    def test_a_copy_that_then_loses_its_uids_is_still_the_same_mail(self):
        files = {"cur/a.x:2,": letter(1), "cur/b.x:2,": letter(2), "dovecot-uidlist": b"3 V77\n5 :a.x\n6 :b.x\n"}
        for seconds in (0, 60):
            write_files(self.source, files, FEBRUARY.timestamp() + seconds)
            self.run_import(self.source)
        (self.source / "dovecot-uidlist").unlink()
        (self.source / "cur/a.x:2,").rename(self.source / "cur/a.x:2,S")
        (self.source / "cur/b.x:2,").unlink()
        self.assert_counts(self.run_import(self.source, "--expunge", "--bring-back"), reflagged=1, expunged=1)
        self.assertEqual(self.flags(), {5: {"\\Seen"}})
        self.assertEqual(self.failures(self.run_import(self.source, "--verify", status=os.EX_DATAERR)),
                         {"cur/a.x:2,S": "its date differs"})

    def test_a_folder_that_has_been_renamed_here_gets_the_changes(self):
        self.write({".Work/cur/1.x:2,": letter(1)})
        self.run_import(self.source)
        self.server.imap("kim").ok("RENAME Work Old")
        self.write({".Work/cur/2.x:2,": letter(2)})
        self.assertEqual(self.command("scrub", "--repair")[0], 0)
        self.assert_counts(self.run_import(self.source), copied=1, unchanged=1)
        self.assertEqual(self.bodies(), {"Old": [letter(1), letter(2)]})
        self.run_import(self.source, "--verify")

    def test_two_copies_of_one_folder_neither_bring_back_nor_take_away(self):
        def copy(name, count):
            uids = b"".join(b"%d :%s%d\n" % (uid, name.encode(), uid) for uid in range(1, count + 1))
            self.write({f"{name}/cur/{name}{uid}:2,": letter(uid) for uid in range(1, count + 1)}
                       | {f"{name}/dovecot-uidlist": b"3 V77 N%d\n%s" % (count + 1, uids)})
            return self.source / name
        monday, friday = copy("monday", 2), copy("friday", 3)
        self.run_import(monday)
        client = self.server.imap("kim")
        for command in ["SELECT INBOX", "STORE 2 +FLAGS (\\Deleted)", "EXPUNGE"]:
            client.ok(command)
        self.assert_counts(self.run_import(friday), copied=1)
        self.assert_counts(self.run_import(monday, "--expunge"))
        self.assertEqual(self.bodies(), {"INBOX": [letter(1), letter(3)]})

    def test_a_third_copy_of_a_folder_brings_its_flags_whichever_copy_came_last(self):
        for folder, letters in [("One", ["", "S", ""]), ("Other", ["S", "", ""])]:
            for name, flags in zip("abc", letters):
                self.write({f"{name}/.{folder}/cur/{name}:2,{flags}": letter(1),
                            f"{name}/.{folder}/dovecot-uidlist": f"3 V77\n1 :{name}\n".encode()})
        for order in ["abc", "bac"]:
            self.store = ["--data", self.directory / order]
            self.add_user("kim")
            for name in order:
                self.run_import(self.source / name)
            self.run_import(self.source / "c", "--verify")

    def test_a_departed_message_is_still_known_after_it_has_had_to_give_up_its_uid(self):
        self.write({"cur/a:2,": letter(1), "new/b": letter(2), "dovecot-uidlist": b"3 V77\n1 :a\n"})
        self.run_import(self.source)
        (self.source / "new/b").unlink()
        self.write({"cur/c:2,": letter(30), "dovecot-uidlist": b"3 V77\n1 :a\n2 :c\n"})
        # The new message cannot have its UID either, which each run says.
        self.assert_counts(self.run_import(self.source, status=os.EX_DATAERR), copied=1, failures=1)
        self.assert_counts(self.run_import(self.source, "--expunge", status=os.EX_DATAERR), expunged=1, failures=1)
        self.assertEqual(self.bodies(), {"INBOX": [letter(1), letter(30)]})

    def test_verify_names_each_difference_and_changes_nothing(self):
        self.write({f"cur/{number}.x:2,": letter(number) for number in range(1, 4)})
        self.run_import(self.source)
        before = self.ours()
        (self.source / "cur/1.x:2,").rename(self.source / "cur/1.x:2,S")
        self.write({"cur/2.x:2,": letter(7), "cur/4.x:2,": letter(4), ".New/cur/5.x:2,": letter(5)})
        self.assertEqual(self.failures(self.run_import(self.source, "--verify", status=os.EX_DATAERR)), {
            "cur/1.x:2,S": "its flags differ", "cur/2.x:2,": "its bytes differ", "cur/4.x:2,": "it is missing here",
            ".New": "the folder is missing here"})
        self.assertEqual(self.ours(), before)

    def test_a_mailbox_that_has_had_mail_keeps_its_own_uids(self):
        self.server.imap("kim").append("INBOX", letter(0))
        before = self.ours().folders["INBOX"]
        self.write({"cur/a.x:2,": letter(1), "dovecot-uidlist": b"3 V77 N2\n1 :a.x\n"})
        self.assertIn("1 message has a new UID", self.run_import(self.source, status=os.EX_DATAERR)["remarks"][0]["text"])
        self.assertEqual(self.ours().folders["INBOX"].uid_validity, before.uid_validity)
        self.assertEqual(self.bodies(), {"INBOX": [letter(0), letter(1)]})

    def test_a_source_that_is_none(self):
        self.write({"notes.txt": b"Buy milk.\n"})
        for source, status, cause in [(self.source, os.EX_DATAERR, "holds no Maildir"),
                                      (self.source / "notes.txt", os.EX_DATAERR, "it is no mbox"),
                                      (self.source / "typo", os.EX_NOINPUT, "typo")]:
            exited, _, errors = self.try_import(source)
            self.assertEqual(exited, status, errors)
            self.assertIn(cause, errors)
        self.assertEqual(list(self.ours().folders), ["INBOX"])
        self.assertEqual(self.command("import", "nobody", self.source)[0], os.EX_NOUSER)


class Mboxes(FileTest):
    def test_every_way_to_save_one_gives_the_same_mail(self):
        prose = b"Subject: prose\r\n\r\nDear Kim,\r\n\r\nFrom here on it is easy.\r\n"
        mail = [letter(1), prose, letter(3)]
        clean = mbox_of(*mail).replace(b"\nFrom here", b"\n>From here")
        saves = {"Clean": clean, "Crlf": clean.replace(b"\n", b"\r\n"), "Bom": b"\xef\xbb\xbf" + clean,
                 "Unquoted": mbox_of(*mail), "Padded": b"\n\n" + clean, "Unended": clean[:-1],
                 "Tight": clean.replace(b"\n\n" + FROM, b"\n" + FROM)}
        for number, line in enumerate([b"From - Sun Feb 04 09:05:00 2024", b"From 17@xxx Sun Feb 04 10:05:00 +0100 2024",
                                       b'From "a b"@example.org  Sun Feb 4 9:05 24 remote from uucp',
                                       b"From MAILER-DAEMON Sun, 4 Feb 2024 09:05:00 GMT", b"From kim@example.org", b"From ",
                                       b"From root 2024-02-04 09:05:00", "From bob So Mär  4 09:05:00 2024".encode(),
                                       FROM + b">" + FROM[:-1]]):
            saves[f"Odd{number}"] = clean.replace(FROM, line + b"\n")
        self.write(saves)
        self.run_import(self.source)
        self.assertEqual(self.bodies(), {name: mail for name in saves})
        self.assertEqual({it.received for folder in self.ours().folders.values() for it in folder.messages.values()},
                         {FEBRUARY})

    def test_one_file_goes_to_the_folder_of_its_name_and_twins_stay_two(self):
        self.write({"Old mail.mbox": mbox_of(letter(1), letter(1), b"A: b\n\n>>From afar\n")})
        self.assert_counts(self.run_import(self.source / "Old mail.mbox"), copied=3)
        self.assertEqual(self.bodies(), {"Old mail": [letter(1), letter(1), b"A: b\r\n\r\n>From afar\r\n"]})
        self.write({"Old mail.mbox": mbox_of(letter(2), letter(1), letter(1), letter(1))})
        self.assert_counts(self.run_import(self.source / "Old mail.mbox"), copied=2, unchanged=2)

    def test_twins_are_told_apart_by_their_uids_when_an_earlier_one_leaves(self):
        def write(statuses):
            messages = [b"X-UID: %d\r\nStatus: %s\r\n" % it + letter(1) for it in statuses.items()]
            self.write({"Inbox": mbox_of(b"X-IMAPbase: 77 %d\r\n" % max(statuses) + messages[0], *messages[1:])})

        write({1: b"RO", 2: b"O", 3: b"O"})
        self.assert_counts(self.run_import(self.source), copied=3)
        write({2: b"RO", 3: b"O"})
        self.assert_counts(self.run_import(self.source), reflagged=1)
        write({2: b"RO", 3: b"O", 4: b"O"})
        self.assert_counts(self.run_import(self.source, "--expunge"), copied=1, expunged=1)
        self.assertEqual(self.flags(), {2: {"\\Seen"}, 3: set(), 4: set()})

    def test_a_file_that_cannot_be_read_is_not_taken_for_bookkeeping(self):
        self.write({"cur/a.x:2,": letter(1), "new/b.x": letter(2), "dovecot.index": gzip.compress(b"")})
        for name in ("Old", "dovecot"):
            (self.source / name).symlink_to(name)
        report = self.run_import(self.source, status=os.EX_DATAERR)
        self.assertEqual((set(self.failures(report)), len(report["remarks"])), ({"Old"}, 2))
        (self.source / "Old").unlink()
        self.assertIn("dovecot", self.run_import(self.source)["remarks"][0]["place"])

    def test_a_content_length_counts_only_where_it_fits(self):
        body = b"An mbox:\n\n" + mbox_of(letter(9))[:-1]
        self.write({"Sun": mbox_of(b"Content-Length: %d\n\n%s" % (len(body), body), b"Content-Length: 40\n\nx\n", letter(3))})
        self.assert_counts(self.run_import(self.source), copied=3)
        self.assertTrue(self.bodies()["Sun"][0].endswith(letter(9)))

    def test_folders_that_are_named_like_bookkeeping_or_like_the_parts_of_a_maildir(self):
        self.write({"dovecot": mbox_of(letter(1)), "dovecot.sbd/package.json": mbox_of(letter(2)),
                    "new/Ideas": mbox_of(letter(3)), "Notes/.NET question.eml": letter(4), "Notes/._a.eml": b"\0",
                    "dovecot.index": b"", ".imap/dovecot/dovecot.index.log": b"\1"})
        self.assertEqual(self.run_import(self.source)["remarks"], [])
        self.assertEqual(self.bodies(), {"dovecot": [letter(1)], "dovecot/package.json": [letter(2)],
                                         "new/Ideas": [letter(3)], "Notes": [letter(4)]})

    def test_a_field_of_the_sender_sets_no_flag(self):
        self.write({"Inbox": mbox_of(b"X-Status: APPROVED\nStatus: REJECTED\n" + letter(1),
                                     b"X-Mozilla-Status: 0000\nStatus: RO\n" + letter(2),
                                     b"Status: RO\nX-Status: AF\n" + letter(3))})
        self.run_import(self.source)
        self.assertEqual(self.flags(), {1: set(), 2: set(), 3: {"\\Seen", "\\Answered", "\\Flagged"}})

    def test_a_thunderbird_profile(self):
        def saved(*statuses):
            return mbox_of(*(b"X-Mozilla-Status: %s\nX-Mozilla-Keys: $label1   \n%s" % (status, letter(number))
                             for number, status in enumerate(statuses)), separator=b"From - Sun Feb 04 09:05:00 2024\n")
        self.write({f"Local Folders/{name}": text for name, text in {
            "Inbox": saved(b"0000", b"0009", b"0007"), "Inbox.msf": b"// <!-- <mdb:mork:z", "Work": b"",
            "Work.sbd/Straße": saved(b"0001"), "msgFilterRules.dat": b'version="9"\n'}.items()})
        self.assert_counts(self.run_import(self.source), copied=3, folders=3)
        self.assertEqual(self.flags(), {1: {"$label1"}, 2: {"$label1", "\\Seen", "\\Answered", "\\Flagged"}})
        self.assertEqual(self.flags("Work/Stra&AN8-e"), {1: {"$label1", "\\Seen"}})

    def test_a_google_takeout(self):
        self.write({"Takeout/archive_browser.html": b"<html>", "Takeout/Mail/All mail.mbox": mbox_of(
            b"X-Gmail-Labels: Inbox,Unread,Tax returns\n" + letter(1), b"X-Gmail-Labels: Starred,Opened\n" + letter(2))})
        self.assert_counts(self.run_import(self.source), copied=2)
        self.assertEqual(self.flags("All mail"), {1: {"Inbox", "Tax_returns"}, 2: {"\\Flagged", "\\Seen"}})


class Messages(FileTest):
    def test_a_tree_of_eml_files(self):
        dated = b"Date: Tue, 3 Feb 2009 08:00:00 +0100\r\n" + letter(4)
        self.write({"9.eml": b"\xef\xbb\xbf" + letter(1), "10.EML": FROM + with_lf(letter(2)), "Bills/a.eml": dated,
                    "Bills/broken.eml": b"", "Bills/.DS_Store": b"\0"})
        report = self.run_import(self.source, status=os.EX_DATAERR)
        self.assertEqual(list(self.failures(report)), ["Bills/broken.eml"])
        self.assertEqual(self.bodies(), {"INBOX": [letter(1), letter(2)], "Bills": [dated]})
        self.assertEqual(self.ours().folders["Bills"].messages[1].received.isoformat(), "2009-02-03T08:00:00+01:00")

    def test_a_numbered_file_that_can_no_longer_be_read_has_not_departed(self):
        self.write({"1": letter(1), "2": letter(2)})
        self.assert_counts(self.run_import(self.source), copied=2)
        self.write({"2": gzip.compress(letter(2))})
        failures = self.failures(self.run_import(self.source, "--expunge", status=os.EX_DATAERR))
        self.assertIn("compressed", failures["2"])
        for damaged in (b"", bytes(100)):
            self.write({"2": damaged})
            self.run_import(self.source, "--expunge", status=os.EX_DATAERR)
        self.assertEqual(self.ours().count(), 2)

    def test_a_name_with_control_characters_stays_text(self):
        self.write({"a\x1b[2J\nb/1.eml": letter(1), "a\x1b[2J\nb/2.eml": b""})
        _, output, errors = self.try_import(self.source)
        self.assertEqual((len(errors.splitlines()), "\x1b" in output + errors), (2, False), errors)
        self.assertEqual(self.bodies(), {"a_[2J_b": [letter(1)]})


class Growth(FileTest):
    def test_a_second_run_finds_each_kind_of_change_in_a_large_maildir(self):
        uids = range(2, 6002, 2)
        files = {uid: f"cur/{uid}.x:2," for uid in uids}
        self.write({file: letter(uid) for uid, file in files.items()}
                   | {"dovecot-uidlist": b"3 V77\n" + b"".join(b"%d :%d.x\n" % (uid, uid) for uid in uids)})
        self.assert_counts(self.run_import(self.source), copied=3000)
        read, departed, discarded = uids[0::7], uids[1::7], uids[2::7]
        for uid in read:
            (self.source / files[uid]).rename(self.source / f"{files[uid]}S")
        for uid in departed:
            (self.source / files[uid]).unlink()
        client = self.server.imap("kim")
        for command in ["SELECT INBOX", f"UID STORE {','.join(map(str, discarded))} +FLAGS (\\Deleted)", "EXPUNGE"]:
            client.ok(command)
        self.assert_counts(self.run_import(self.source, "--expunge"), reflagged=len(read), expunged=len(departed))
        self.assertTrue(self.flags() == {uid: {"\\Seen"} if uid in read else set()
                                         for uid in uids if uid not in departed and uid not in discarded})

    def test_temporary_files_leave_nothing_behind_and_need_no_directory(self):
        for name in ("Kept", "Missing"):
            self.write({name: mbox_of(*map(letter, range(1000)))})
            with mock.patch.dict(os.environ, TMPDIR=str(self.directory / "tmp" / name)):
                (self.directory / "tmp/Kept").mkdir(parents=True, exist_ok=True)
                self.assert_counts(self.run_import(self.source / name), copied=1000)
        self.assertEqual([it.name for it in (self.directory / "tmp").rglob("*")], ["Kept"])

    def test_one_reply_chain_of_40000_imports_in_two_halves_and_threads(self):
        def reply(number):
            return b"Message-ID: <%d@x>\nIn-Reply-To: <%d@x>\nSubject: Re: x\n\nYes.\n" % (number, number - 1)
        client = self.server.imap("kim")
        for count in (20_000, 40_000):
            self.write({"Chain": mbox_of(*map(reply, range(1, count + 1)))})
            self.assert_counts(self.run_import(self.source), copied=20_000, unchanged=count - 20_000)
            client.ok("EXAMINE Chain")
            chain = " ".join(map(str, range(1, count + 1)))
            self.assertTrue(client.ok("THREAD REFERENCES UTF-8 ALL") == f"* THREAD ({chain})")


if __name__ == "__main__":
    unittest.main()
