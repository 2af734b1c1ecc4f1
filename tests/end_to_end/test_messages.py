"""What FETCH says of a message's structure and parts, broken ones too."""

import base64
import unittest

from rig.imap import literal
from support.store import SessionTest

PLAIN = '"text" "plain" ("charset" "us-ascii") NIL NIL "7bit"'
BYTES = bytes(range(90))
MIXED = (
    "Subject: outer\r\nContent-Type: multipart/mixed; boundary=b\r\n\r\npreamble\r\n"
    "--b\r\n\r\nfirst\r\n"
    "--b\r\nContent-Type: image/png\r\nContent-Transfer-Encoding: base64\r\n"
    "Content-Disposition: attachment; filename*0=a; filename*1=.png\r\n\r\n"
    f"{base64.b64encode(BYTES[:45]).decode()}\r\n{base64.b64encode(BYTES[45:]).decode()}\r\n"
    "--b\r\nContent-Type: message/rfc822\r\n\r\nSubject: inner\r\n\r\nthird\r\n"
    "--b--\r\nepilogue\r\n"
)


class Messages(SessionTest):
    def test_structure_and_parts(self):
        self.fill(MIXED, "Subject: x\r\n\r\nYo")
        self.assert_answers(
            ("FETCH 1 BODY", f'* 1 FETCH (BODY (({PLAIN} 5 0)("image" "png" NIL NIL NIL "base64" 122)'
             f'("message" "rfc822" NIL NIL NIL "7bit" 23 (NIL "inner"{" NIL" * 8}) ({PLAIN} 5 0) 2) "mixed"))'),
            ("FETCH 1 BODY.PEEK[1]", "* 1 FETCH (BODY[1] {5}\nfirst)"),
            ("FETCH 1 BODY.PEEK[3.1]", "* 1 FETCH (BODY[3.1] {5}\nthird)"),
            ("FETCH 1 BODY.PEEK[3.HEADER]", "* 1 FETCH (BODY[3.HEADER] {18}\nSubject: inner\n\n)"),
            ("FETCH 1 BODY.PEEK[4]", "* 1 FETCH (BODY[4] {0}\n)"),
            ("FETCH 1 BINARY.SIZE[2]", "* 1 FETCH (BINARY.SIZE[2] 90)"),
            ("FETCH 1 BINARY.PEEK[2]<0.2>", "* 1 FETCH (BINARY[2]<0> ~{2}\n\0\1)"),
            ("FETCH 1 BINARY.PEEK[2]<65.3>", "* 1 FETCH (BINARY[2]<65> {3}\nABC)"),
        )
        self.assertIn('("attachment" ("filename" "a.png"))', self.client.ok("FETCH 1 BODYSTRUCTURE"))
        self.assertEqual(self.server.messages("kim"), [MIXED.encode(), b"Subject: x\r\n\r\nYo"])

    def test_broken_messages_are_kept_and_described(self):
        broken = [b"Subject: x\r\n<p>bill</p>\r\n", b"Content-Type: pdf\r\n\r\nx", b"A: b\n\nc\n"]
        self.fill(*broken)
        self.assertEqual(self.server.messages("kim"), broken)
        for number, sizes in [(1, "0 0"), (2, "1 0"), (3, "2 1")]:
            self.assert_answers((f"FETCH {number} BODY", f"* {number} FETCH (BODY ({PLAIN} {sizes}))"))

    def test_groups_begin_and_end_in_the_envelope(self):
        self.fill("To: none:;, team: a@example.org;\r\n\r\n")
        groups = '(NIL NIL "none" NIL)(NIL NIL NIL NIL)(NIL NIL "team" NIL)(NIL NIL "a" "example.org")(NIL NIL NIL NIL)'
        self.assert_answers(("FETCH 1 ENVELOPE", f"* 1 FETCH (ENVELOPE ({'NIL ' * 5}({groups}){' NIL' * 4}))"))

    def test_header_text_stays_text(self):
        self.fill('Subject: a") \\ b\r\n\r\n', "Subject: Grüße\r\n\r\n")
        self.assertIn(r'NIL "a\") \\ b" NIL', self.client.ok("FETCH 1 ENVELOPE"))
        self.assertIn("NIL {7}\nGrüße NIL", self.client.ok("FETCH 2 ENVELOPE"))

    def test_a_kept_description_serves_only_the_same_items_in_the_same_dialect(self):
        self.fill("Subject: Grüße\r\n\r\n", "Subject: other\r\n\r\n")
        rest = " NIL" * 8
        for _ in range(2):
            self.assert_answers(
                ("FETCH 2 (ENVELOPE UID)", f'* 2 FETCH (UID 2 ENVELOPE (NIL "other"{rest}))'),
                ("FETCH 1 ENVELOPE", f"* 1 FETCH (ENVELOPE (NIL {{7}}\nGrüße{rest}))"),
                ("FETCH 1 BODY", f"* 1 FETCH (BODY ({PLAIN} 0 0))"),
                ("FETCH 1 (BODY BODY.PEEK[1])", f"* 1 FETCH (BODY ({PLAIN} 0 0) BODY[1] {{0}}\n)"),
            )
        for _ in range(4):  # Each loop has its own.
            for enables, subject in [(False, "{7}\nGrüße"), (True, '"Grüße"')]:
                client = self.server.imap("kim")
                if enables:
                    client.ok("ENABLE UTF8=ACCEPT")
                client.ok("EXAMINE INBOX")
                self.assertIn(f"(NIL {subject} NIL", client.ok("FETCH 1 ENVELOPE"))

    def test_select_names_the_first_unseen_however_far_it_is(self):
        self.fill(*["Subject: x\r\n\r\n"] * 600)
        for command in ["STORE 1:520 +FLAGS.SILENT (\\Seen)", "STORE 200:300 +FLAGS.SILENT (\\Deleted)", "EXPUNGE"]:
            self.client.ok(command)
        self.assertIn("[UNSEEN 420]", self.client.ok("SELECT INBOX"))

    def test_the_preview_is_what_a_reader_sees_first(self):
        self.fill("Content-Type: text/html\r\n\r\n<style>p{}</style><p>Rain &amp;</p>sn<b>ow</b>",
                  "A: b\r\n\r\n> quoted\r\n" + "x" * 300)
        self.assert_answers(("FETCH 1 PREVIEW", '* 1 FETCH (PREVIEW "Rain & snow")'),
                            ("FETCH 2 (PREVIEW (LAZY))", f'* 2 FETCH (PREVIEW "{"x" * 200}")'))

    def test_a_listing_reads_no_payload(self):
        self.fill(MIXED)
        commands = ["FETCH 1 (ENVELOPE BODYSTRUCTURE PREVIEW)", "SORT (SUBJECT) UTF-8 FROM a", "THREAD REFERENCES UTF-8 ALL"]
        answers = [(command, self.client.ok(command)) for command in commands]
        self.server.stop()
        [file] = self.data.glob("chunks/*/*")
        file.unlink()
        self.client = self.serve().imap("kim")
        self.client.ok("SELECT INBOX")
        self.assert_answers(*answers)
        self.assert_refusals(("FETCH 1 BODY[1]", "NO CORRUPTION"))

    def test_parts_past_the_limits_stay_whole_in_the_last_one(self):
        nested = b"Content-Type: message/rfc822\r\n\r\n" * 5000
        many = b"Content-Type: multipart/mixed; boundary=b\r\n\r\n" + b"--b\r\n\r\n" * 20_000
        self.fill(nested, many)
        self.assertEqual(self.client.ok("FETCH 1 BODY").count('"rfc822"'), 99)
        self.assertEqual(self.client.ok("FETCH 2 BODY").count('"plain"'), 9999)
        self.assertEqual(self.server.messages("kim"), [nested, many])

    def test_a_binary_append_comes_back_as_binary_and_as_text(self):
        self.client.ok(b"APPEND INBOX ~" + literal("Content-Transfer-Encoding: binary\r\n\r\na\0b")[1:])
        self.client.ok("APPEND INBOX UTF8 (~{11+}\r\nA: ü\r\n\r\nxy)")
        self.client.ok("SELECT INBOX")
        self.assert_answers(("FETCH 1 BINARY.PEEK[1]", "* 1 FETCH (BINARY[1] ~{3}\na\0b)"))
        self.assertEqual(self.server.messages("kim"),
                         [b"Content-Transfer-Encoding: base64\r\n\r\nYQBi\r\n", "A: ü\r\n\r\nxy".encode()])


if __name__ == "__main__":
    unittest.main()
