"""The commands beyond IMAP4rev1, on one account."""

import re
import unittest
import zlib

from rig.imap import literal
from rig.users import PASSWORD
from support.store import NO_QUOTA_WARNINGS, SessionTest

LETTER = "Subject: rain\r\n\r\nsnow\r\n"


class Extensions(SessionTest):
    def test_multiappend_stores_all_or_none(self):
        self.command("user", "quota", "kim", "--messages", "2")
        self.assert_refusals((b"APPEND INBOX" + literal(LETTER) * 3, "NO OVERQUOTA"),
                             (b"APPEND INBOX" + literal(LETTER) + literal(""), "NO CANNOT"))
        self.assertEqual(self.server.messages("kim"), [])
        self.assertRegex(self.client.ask(b"APPEND INBOX" + literal(LETTER) * 2)[-1], r"^OK \[APPENDUID \d+ 1:2\]")

    def test_catenate_joins_text_and_stored_parts(self):
        self.fill(LETTER)
        self.client.ok('APPEND INBOX CATENATE (TEXT {8+}\r\nA: b\r\n\r\n URL "/INBOX/;UID=1/;SECTION=TEXT")')
        self.assertEqual(self.server.messages("kim")[1], b"A: b\r\n\r\nsnow\r\n")
        self.assert_refusals(('APPEND INBOX CATENATE (URL "/INBOX/;UID=9")', "NO BADURL"))

    def test_a_relative_url_stays_with_the_selected_mailbox(self):
        self.client.ok("CREATE Drafts")
        self.client.append("Drafts", LETTER)
        for command in ["SELECT Drafts", "RENAME Drafts Old", "CREATE Drafts", "APPEND Drafts {1+}\r\nx",
                        'APPEND INBOX CATENATE (URL ";UID=1")']:
            self.client.ok(command)
        self.assertEqual(self.server.messages("kim"), [LETTER.encode()])

    def test_a_message_that_grows_past_the_limit_is_too_big(self):
        self.server.stop()
        self.configure_embedded("[limits]\nmessage_bytes = 1000")
        self.client = self.serve().imap("kim")
        self.fill("A: b\r\n\r\n" + "x" * 600)
        binary = b"Content-Transfer-Encoding: binary\r\n\r\n" + bytes(900)
        self.assert_refusals(('APPEND INBOX CATENATE (URL ";UID=1" URL ";UID=1")', "NO TOOBIG"),
                             (b"APPEND INBOX ~" + literal(binary)[1:], "NO TOOBIG"))

    def test_a_refused_setmetadata_changes_no_special_use(self):
        self.assert_refusals((r'SETMETADATA INBOX (/private/specialuse "\\Sent" "/private/a*" "x")', "BAD"))
        self.assert_answers(('LIST (SPECIAL-USE) "" *', ""))

    def test_short_commands_that_would_cost_much_are_refused(self):
        self.fill("A: b\r\n" * 200_000)
        self.client.ok("CREATE " + "/".join("a" * 32))
        self.assert_refusals(
            *((f"{verb} " + "/".join("a" * 33), "NO LIMIT") for verb in ["CREATE", "SUBSCRIBE"]),
            ("FETCH 1 (" + " ".join(f"BODY.PEEK[HEADER.FIELDS.NOT (x{n})]" for n in range(1000)) + ")", "NO LIMIT"),
            (f'LIST "{"*" * 2000}" (' + " ".join("b" * 1000) + ")", "NO LIMIT"),
            ("SEARCH " + "OR TO zz " * 2000 + "ALL", "BAD"))

    def test_replace_works_in_a_full_account_and_keeps_the_old_draft_on_failure(self):
        self.server.stop()
        self.configure_embedded(NO_QUOTA_WARNINGS)
        self.server = self.serve()
        self.client = self.server.imap("kim")
        self.command("user", "quota", "kim", "--messages", "1", "--bytes", "2048")
        self.fill(LETTER)
        self.assert_refusals((b"REPLACE 1 INBOX" + literal("x" * 3000), "NO OVERQUOTA"))
        self.assertEqual(self.server.messages("kim"), [LETTER.encode()])
        self.assertRegex(self.client.ok(b"UID REPLACE 1 INBOX" + literal("A: b\r\n")), r"(?s)APPENDUID \d+ 2.*1 EXPUNGE")
        self.assertEqual(self.server.messages("kim"), [b"A: b\r\n"])
        self.assert_answers(("GETQUOTAROOT INBOX", '* QUOTAROOT INBOX ""\n* QUOTA "" (STORAGE 1 2 MESSAGE 1 1)'))
        self.assert_refusals(('SETQUOTA "" ()', "NO NOPERM"))

    def test_conditional_store_and_resynchronisation(self):
        self.fill(LETTER, LETTER, LETTER)
        validity, modseq = re.findall(r"\d+", self.client.ok("STATUS INBOX (UIDVALIDITY HIGHESTMODSEQ)"))[-2:]
        self.client.ok(rf"STORE 1 (UNCHANGEDSINCE {modseq}) +FLAGS \Seen")
        self.assertIn("[MODIFIED 1]", self.client.ask(rf"STORE 1:2 (UNCHANGEDSINCE {modseq}) +FLAGS \Deleted")[-1])
        self.client.ok("CLOSE")
        self.assert_answers(("ENABLE QRESYNC nonesuch", "* ENABLED QRESYNC"))
        news = self.client.ask(f"SELECT INBOX (QRESYNC ({validity} {modseq}))")[-3:-1]
        self.assertEqual(news, ["* VANISHED (EARLIER) 2", rf"* 1 FETCH (UID 1 FLAGS (\Seen) MODSEQ ({int(modseq) + 1}))"])

    def test_object_ids_outlast_moves_and_renames(self):
        self.fill(LETTER)
        email_id = self.client.ok("FETCH 1 EMAILID")
        mailbox_id = re.search(r"MAILBOXID \(\w+\)", self.client.ask("CREATE A")[-1])[0]
        for command in ["MOVE 1 A", "RENAME A B"]:
            self.client.ok(command)
        self.assertIn(mailbox_id, self.client.ok("SELECT B"))
        self.assert_answers(("FETCH 1 EMAILID", email_id), (f"SEARCH EMAILID {email_id.split('(')[2][:-2]}", "* SEARCH 1"))

    def test_extended_list_and_special_uses(self):
        for command in ["CREATE Sent", r"CREATE a/Bin (USE (\Trash))", "SUBSCRIBE a/Bin"]:
            self.client.ok(command)
        self.assert_answers(
            ('LIST (SPECIAL-USE) "" *', '* LIST (\\HasNoChildren \\Sent) "/" Sent\n* LIST (\\HasNoChildren \\Trash) "/" a/Bin'),
            ('LIST (SUBSCRIBED RECURSIVEMATCH) "" %', r'* LIST (\NonExistent \HasChildren) "/" a ("CHILDINFO" ("SUBSCRIBED"))'),
            ('LIST "" INBOX RETURN (STATUS (SIZE) MYRIGHTS)',
             '* LIST (\\HasNoChildren) "/" INBOX\n* STATUS INBOX (SIZE 0)\n* MYRIGHTS INBOX lrswipkxteacd'))
        self.assert_refusals((r"CREATE b (USE (\All))", "NO USEATTR"))

    def test_metadata(self):
        self.client.ok('SETMETADATA INBOX (/private/a "1" /private/a/b "22" /shared/c "3")')
        self.client.ok("SETMETADATA INBOX (/shared/c NIL)")
        self.assert_answers(("GETMETADATA (DEPTH 1) INBOX /private/a", '* METADATA INBOX (/private/a "1" /private/a/b "22")'),
                            ("GETMETADATA INBOX (/shared/c)", "* METADATA INBOX (/shared/c NIL)"))
        self.assertIn("LONGENTRIES 2", self.client.ask("GETMETADATA (MAXSIZE 1) INBOX /private/a/b")[-1])
        self.assert_refusals(('SETMETADATA "" (/shared/a "1")', "NO NOPERM"),
                             (b"SETMETADATA INBOX (/private/a" + literal("x" * 40_000) + b")", "NO METADATA"))

    def test_names_are_utf7_or_utf8_as_the_client_has_asked(self):
        self.client.ok("CREATE Entw&APw-rfe&-")
        self.assert_refusals(("CREATE a&b", "NO CANNOT"))
        for enabled in ["UTF8=ACCEPT", "IMAP4rev2"]:
            client = self.server.imap("kim")
            client.ok(f"ENABLE {enabled}")
            self.assertEqual(client.ok('LIST "" E*'), r'* LIST (\HasNoChildren) "/" "Entwürfe&"')
        self.assertNotIn("RECENT", client.ok('SELECT "Entwürfe&"'))
        self.assertEqual(client.ok("SEARCH ALL"), '* ESEARCH (TAG "t")')

    def test_another_separator_and_the_inbox_prefix_hide_no_mailbox(self):
        self.client.ok("CREATE a/b.c")
        self.server.stop()
        self.configure_embedded('[imap]\nseparator = "."\ninbox_prefix = true')
        self.client = self.serve().imap("kim")
        self.assert_answers(("NAMESPACE", '* NAMESPACE (("INBOX." ".")) (("#shared." ".")) (("#public." "."))'),
                            ("LIST INBOX.a. %", r'* LIST (\HasNoChildren) "." INBOX.a.b/c'),
                            ("STATUS inbox.a.b/c (MESSAGES)", "* STATUS INBOX.a.b/c (MESSAGES 0)"))
        self.assert_refusals(("CREATE outside", "NO NONEXISTENT"))

    def test_compression_lasts_until_unauthenticate(self):
        self.fill("A: b\r\n\r\n" + "x" * 200_000)
        self.client.ok("COMPRESS DEFLATE")
        deflater, inflater = zlib.compressobj(wbits=-15), zlib.decompressobj(-15)
        commands = b"a FETCH 1 BODY.PEEK[]\r\nb UNAUTHENTICATE\r\n"
        self.client.send(deflater.compress(commands) + deflater.flush(zlib.Z_SYNC_FLUSH))
        sent, text = b"", b""
        while not (text.endswith(b"b OK Done\r\n") and sent.endswith(b"\0\0\xff\xff")):
            sent += self.client.file.read(1)
            text += inflater.decompress(sent[-1:])
        self.assertIn(b"x" * 200_000, text)
        self.assertLess(len(sent), 2000)
        self.assert_refusals(("SELECT INBOX", "BAD"), (f"LOGIN kim {PASSWORD}", "OK"))


if __name__ == "__main__":
    unittest.main()
