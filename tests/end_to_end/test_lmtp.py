"""LMTP as an MTA sees it."""

import unittest

from support.messages import without_trace
from support.store import StoreTest

LETTER = b"Subject: hello\r\n\r\nHello.\r\n"
OPENING = ("MAIL FROM:<>", "RCPT TO:<kim>")


class Lmtp(StoreTest):
    def setUp(self):
        super().setUp()
        self.configure('hostname = "mail.example"\nembedded.directory = "data"\nlimits.message_bytes = 1000')
        self.add_user("kim")
        self.server = self.serve("--imap", "0", "--lmtp", self.directory / "lmtp")
        self.client = self.server.lmtp()

    def inbox(self, user="kim"):
        return [without_trace(message) for message in self.server.messages(user)]

    def test_advertises_its_extensions(self):
        wanted = ["mail.example", "PIPELINING", "8BITMIME", "SMTPUTF8", "CHUNKING", "ENHANCEDSTATUSCODES", "SIZE 1000"]
        self.assertEqual([line[4:] for line in self.client.features], wanted)

    def test_each_recipient_gets_a_reply_and_each_account_one_copy(self):
        self.add_user("kim@north.example")
        replies = self.client.deliver(LETTER, "KIM+x@south.example", "lee@x", "Kim+y@North.example", "kim@x")
        self.assertEqual(replies, ["250 2.0.0", "550 5.1.1", "250 2.0.0", "250 2.0.0"])
        self.assertEqual((self.inbox(), self.inbox("kim@north.example")), ([LETTER], [LETTER]))
        self.assertNotIn(b"orth", self.server.messages("kim")[0])
        self.assertIn(b"Delivered-To: Kim+y@North.example\r\n", self.server.messages("kim@north.example")[0])

    def test_takes_utf8_addresses(self):
        self.add_user("jörg")
        replies = self.client.ask("MAIL FROM:<é@x> SMTPUTF8 BODY=8BITMIME", "RCPT TO:<JÖRG@bücher.example>", "BDAT 0 LAST")
        self.assertEqual(replies, ["250 2.1.0", "250 2.1.5", "250 2.0.0"])

    def test_chunks_are_taken_as_they_are(self):
        self.client.ask(*OPENING)
        self.client.send(b"BDAT 6\r\nA: b\r\nBDAT 10 LAST\r\n\r\n.\r\n..end")
        self.assertEqual([self.client.read()[:3] for _ in range(2)], ["250", "250"])
        self.assertEqual(self.inbox(), [b"A: b\r\n\r\n.\r\n..end"])

    def test_a_refused_chunk_is_not_taken_for_commands(self):
        self.assertEqual(self.client.ask("BDAT 6 LAST\r\nQUIT", "NOOP"), ["503 5.5.1", "250 2.0.0"])

    def test_commands_out_of_order_or_malformed_are_refused(self):
        for command, reply in [
            ("RCPT TO:<kim>", "503 5.5.1"),
            ("EHLO x", "500 5.5.1"),
            ("MAIL FROM:nobody", "501 5.1.7"),
            ("MAIL FROM:<a\rX-Forged: 1>", "501 5.1.7"),
            ("MAIL FROM:<> COLOUR=red", "555 5.5.4"),
            ("MAIL FROM:<>", "250 2.1.0"),
            ("MAIL FROM:<>", "503 5.5.1"),
            ("DATA", "503 5.5.1"),
            ("x" * 5000, "500 5.5.2"),
        ]:
            self.assertEqual(self.client.ask(command), [reply], command)

    def test_a_message_past_the_limit_is_refused_and_the_session_goes_on(self):
        self.assertEqual(self.client.ask("MAIL FROM:<> SIZE=1001"), ["552 5.3.4"])
        self.assertEqual(self.client.deliver(b"x" * 999 + b"\r\n", "kim", "kim@x"), ["552 5.3.4"] * 2)
        self.assertEqual(self.client.deliver(b"x" * 998 + b"\r\n", "kim"), ["250 2.0.0"])
        self.assertEqual(len(self.inbox()), 1)

    def test_a_message_that_is_cut_short_is_not_delivered(self):
        self.client.ask(*OPENING, "DATA")
        self.client.send(LETTER)
        self.server.stop()
        self.assertEqual(self.client.read()[:9], "421 4.3.2")
        self.server = self.serve()
        self.assertEqual(self.inbox(), [])


if __name__ == "__main__":
    unittest.main()
