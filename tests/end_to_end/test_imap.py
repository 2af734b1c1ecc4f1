"""IMAP as a client sees it."""

import re
import unittest

from rig.users import PASSWORD
from support.store import SessionTest

LETTER = "To: a,\r\n b\r\nSubject: rain\r\n\r\nsnow\r\n"
DONE = "OK Done"


class Imap(SessionTest):
    def fill(self, *messages):
        self.client.append("INBOX", *messages)
        self.client.ok("SELECT INBOX")
        self.assertIn("* 0 RECENT", self.client.ask("SELECT INBOX"))

    def test_a_wrong_name_and_a_wrong_password_look_alike_and_stay_text_in_the_log(self):
        stranger = self.server.imap()
        refusal = ["NO [AUTHENTICATIONFAILED] Wrong name or password"]
        self.assertEqual(stranger.ask("LOGIN kim wrong"), refusal)
        self.assertEqual(stranger.ask("LOGIN {9+}\r\na\r\nforged wrong"), refusal)
        self.assertEqual(stranger.ask("SELECT INBOX"), ["BAD Log in first"])
        self.assertIn(r'user="a\r\nforged"', self.server.log())
        stranger.send("t LOGIN KIM {6}\r\n")
        self.assertRegex(stranger.read(), r"^\+ ")
        stranger.send(f"{PASSWORD}\r\n")
        self.assertEqual(stranger.answer(), ["OK Logged in"])

    def test_append_keeps_flags_and_the_date_however_it_is_spelt(self):
        self.client.ok("EXAMINE INBOX")
        for day in [" 4", "04", "4"]:
            self.client.append(rf'inbox (\Seen $Work) "{day}-Feb-2024 08:00:00 +0100"', LETTER)
            fetched = r'FETCH (FLAGS (\Seen $Work \Recent) INTERNALDATE "04-Feb-2024 08:00:00 +0100" RFC822.SIZE 35)'
            self.assertIn(fetched, self.client.ok("FETCH * FAST"))

    def test_a_new_keyword_is_offered_before_it_is_shown(self):
        self.fill(LETTER)
        self.assertRegex(self.client.ok("STORE 1 +FLAGS Work"), r"(?s)^\* FLAGS \([^)]* Work\).*FETCH")

    def test_a_message_is_recent_for_one_session(self):
        self.client.append("INBOX", LETTER)
        for command, count in [("EXAMINE", 1), ("SELECT", 1), ("SELECT", 0)]:
            self.assertIn(f"* {count} RECENT", self.server.imap("kim").ask(f"{command} INBOX"))

    def test_a_refused_literal_is_neither_invited_nor_executed(self):
        self.assertRegex(self.client.ask("APPEND INBOX {999999999999}")[0], r"^NO \[TOOBIG\]")
        self.assertRegex(self.client.ask("APPEND Nowhere {10+}\r\nt LOGOUT\r\n")[0], r"^NO \[TRYCREATE\]")
        self.assertEqual(self.client.ask("STATUS INBOX (MESSAGES)"), ["* STATUS INBOX (MESSAGES 0)", DONE])

    def test_sections(self):
        self.fill(LETTER)
        for item, label, content in [
            ("BODY.PEEK[TEXT]", "BODY[TEXT]", "snow\r\n"),
            ("RFC822.HEADER", "RFC822.HEADER", LETTER[:-6]),
            ("BODY.PEEK[HEADER.FIELDS (to)]", "BODY[HEADER.FIELDS (to)]", "To: a,\r\n b\r\n\r\n"),
            ("BODY.PEEK[]<4.2>", "BODY[]<4>", "a,"),
            ("BODY.PEEK[]<99.2>", "BODY[]<99>", ""),
        ]:
            answer = "\r\n".join(self.client.ask(f"FETCH 1 {item}"))
            self.assertEqual(answer, f"* 1 FETCH ({label} {{{len(content)}}}\r\n{content})\r\n{DONE}")

    def test_only_a_read_in_a_writable_mailbox_marks_a_message_seen(self):
        self.fill(LETTER)
        self.client.ask("FETCH 1 BODY.PEEK[]")
        self.client.ask("EXAMINE INBOX")
        self.client.ask("FETCH 1 BODY[]")
        self.assertRegex(self.client.ask(r"STORE 1 +FLAGS \Seen")[0], "^NO ")
        self.client.ask("SELECT INBOX")
        self.assertEqual(self.client.ask("SEARCH UNSEEN"), ["* SEARCH 1", DONE])
        self.assertIn(r"FLAGS (\Seen)", self.client.ask("FETCH 1 BODY[]")[0])

    def test_a_literal_holds_no_nul_and_keeps_its_size(self):
        self.fill("A: b\r\n\r\n\0")
        self.assertEqual(self.server.messages("kim"), [b"A: b\r\n\r\n\x80"])

    def test_rare_but_legal_syntax(self):
        self.fill(*[LETTER] * 4)
        self.assertEqual(self.client.ask("fetch 2,* uid"), ["* 2 FETCH (UID 2)", "* 4 FETCH (UID 4)", DONE])
        self.assertEqual(self.client.ask("search *:3"), ["* SEARCH 3 4", DONE])
        self.assertEqual(self.client.ask("uid fetch 9:* uid"), ["* 4 FETCH (UID 4)", DONE])
        self.assertEqual(self.client.ask(r"STORE 1 +FLAGS \Seen \Draft"), [r"* 1 FETCH (FLAGS (\Seen \Draft))", DONE])
        self.assertEqual(self.client.ask("STORE 1 FLAGS ()"), ["* 1 FETCH (FLAGS ())", DONE])
        self.assertEqual(self.client.ask('list "" inb%'), [r'* LIST (\HasNoChildren) "/" INBOX', DONE])

    def test_search_tells_body_from_header(self):
        self.fill(LETTER, "Subject: snow\r\n\r\nRAIN\r\n", "Subject: sun\r\n\r\n")
        for query, hits in [("BODY rain", " 2"), ("TEXT rain", " 1 2"), ("OR BODY snow NOT TEXT rain", " 1 3"),
                            ("CHARSET UTF-8 (BODY hail)", "")]:
            self.assertEqual(self.client.ask(f"SEARCH {query}"), [f"* SEARCH{hits}", DONE], query)

    def test_a_session_hears_of_the_changes_of_others(self):
        self.fill(LETTER)
        other = self.server.imap("kim")
        other.ask("SELECT INBOX")
        other.ask(r"STORE 1 +FLAGS.SILENT (\Flagged)")
        self.server.lmtp().deliver(LETTER.encode(), "kim")
        self.assertEqual(self.client.ask("NOOP"), [r"* 1 FETCH (UID 1 FLAGS (\Flagged))", "* 2 EXISTS", "* 1 RECENT", DONE])

    def test_bad_commands_leave_the_session_usable(self):
        self.fill(LETTER)
        for command in ["FETCH 2 UID", "FETCH 0 UID", "FETCH 1 (UID", "FROBNICATE", "UID NOOP", 'SELECT "open',
                        "SEARCH " + "(" * 5000, r"STORE 1 +FLAGS (\Unknown)"]:
            self.assertRegex(self.client.ask(command)[0], "^BAD ", command)
        self.assertEqual(self.client.ask("FETCH 1 UID"), ["* 1 FETCH (UID 1)", DONE])

    def names(self, command='LIST "" *'):
        return [re.sub(r' "/"| ?\\Has\w+', "", line.split(" ", 2)[2]) for line in self.client.ask(command)[:-1]]

    def test_mailboxes_are_created_renamed_with_their_children_and_deleted(self):
        for command in ["CREATE Work/", "CREATE Work/a/b", "SUBSCRIBE Work/a/b", "RENAME Work Past"]:
            self.assertEqual(self.client.ok(command), "", command)
        self.assertEqual(self.names(), ["() INBOX", "() Past", r"(\Noselect) Past/a", "() Past/a/b"])
        self.assertEqual(self.names('list "" Past/%'), [r"(\Noselect) Past/a"])
        self.assertEqual(self.names('LSUB "" *'), ["() Work/a/b"])
        for command, code in [("CREATE inbox", "ALREADYEXISTS"), ("CREATE a//b", "CANNOT"), ("DELETE INBOX", "CANNOT"),
                              ("RENAME Past Past/c", "CANNOT"), ("DELETE Work", "NONEXISTENT"),
                              ("CREATE " + "x" * 2000, "LIMIT")]:
            self.assertRegex(self.client.ask(command)[0], rf"^NO \[{code}\]", command)
        other = self.server.imap("kim")
        other.ask("SELECT Past")
        self.client.ask("DELETE Past")
        other.ask("NOOP")
        self.assertRegex(other.read(), r"^\* BYE")

    def test_copy_move_and_expunge_keep_the_numbers_of_every_session_straight(self):
        self.fill(*[LETTER] * 4)
        other = self.server.imap("kim")
        other.ask("SELECT INBOX")
        self.assertRegex(self.client.ask("COPY 1 Kept")[0], r"^NO \[TRYCREATE\]")
        self.client.ask("CREATE Kept")
        self.assertRegex(self.client.ask("COPY 1,3:4 Kept")[0], r"^OK \[COPYUID \d+ 1,3:4 1:3\]")
        self.assertEqual(self.client.ask("MOVE 2 Kept")[1:], ["* 2 EXPUNGE", DONE])
        self.client.ask(r"STORE 1,3 +FLAGS.SILENT (\Deleted)")
        self.assertEqual(self.client.ask("UID EXPUNGE 3:4"), ["* 3 EXPUNGE", DONE])
        self.assertEqual(other.ask("FETCH 2:3 UID")[-2:], ["* 3 FETCH (UID 3)", "OK [EXPUNGEISSUED] Some messages are gone"])
        self.assertEqual(other.ask("NOOP"), ["* 4 EXPUNGE", "* 2 EXPUNGE", DONE])
        self.assertEqual(self.client.ask("CLOSE"), [DONE])
        self.assertEqual(self.client.ask("RENAME INBOX Old"), [DONE])
        for name, count in [("INBOX", 0), ("Old", 1), ("Kept", 4)]:
            self.assertEqual(self.client.ask(f"STATUS {name} (MESSAGES)")[0], f"* STATUS {name} (MESSAGES {count})")

    def test_pipelined_stores_are_answered_each_on_its_own(self):
        self.fill(LETTER, LETTER)
        for middle, reply in [("STORE 2 +FLAGS.SILENT b", "OK"), ("STORE 9 +FLAGS b", "BAD"), ("STORE 2 FLOGS", "BAD")]:
            self.client.send(f"a STORE 1 FLAGS a\r\nb {middle}\r\nt UID STORE 1 -FLAGS a\r\n")
            lines = [line for line in self.client.answer() if not line.startswith(("* FLAGS", "* OK"))]
            self.assertRegex("|".join(lines), rf"^\* 1 FETCH \(FLAGS \(a\)\)\|a OK Done\|b {reply} [^|]*\|\* 1 FETCH \(UID 1 FLAGS \(\)\)\|OK")

    def test_a_damaged_message_is_named_and_the_others_are_served(self):
        self.fill(LETTER, "Subject: intact\r\n")
        self.server.stop()
        [file] = [file for file in self.data.glob("chunks/*/*") if file.read_bytes() == LETTER.encode()]
        file.write_bytes(LETTER.upper().encode())
        server = self.serve()
        client = server.imap("kim")
        client.ask("SELECT INBOX")
        *lines, reply = client.ask("FETCH 1:2 BODY.PEEK[]")
        self.assertEqual(lines, ["* 2 FETCH (BODY[] {17}", "Subject: intact", ")"])
        self.assertRegex(reply, r"^NO \[CORRUPTION\]")
        self.assertIn(file.name, server.log())


if __name__ == "__main__":
    unittest.main()
