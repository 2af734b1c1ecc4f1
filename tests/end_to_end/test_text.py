"""A message's text is the same for searches, with and without the index, for previews, sorting and threads."""

import base64
import unittest
from email.header import Header

from rig.checks import wait_until
from rig.imap import literal
from support.fixtures import FIXTURES, SETTINGS, FixtureTest
from support.store import SessionTest

ATTACHED = "Subject: Grüße\r\n\r\nZitrone\r\n"
GLOBAL = ("Content-Type: multipart/mixed; boundary=x\r\n\r\n--x\r\n\r\nsee\r\n--x\r\nContent-Type: message/global\r\n"
          f"Content-Transfer-Encoding: base64\r\n\r\n{base64.b64encode(ATTACHED.encode()).decode()}\r\n--x--\r\n")
CASES = [
    ("SUBJECT", "Räumung", "Subject: =?utf-8?B?UsOkdQ==?= =?utf-8?B?bXVuZw==?=\r\n\r\n"),
    ("SUBJECT", "5€", "Subject: =?iso-8859-1?Q?5=80?=\r\n\r\n"),
    ("BODY", "Științe", b"Content-Type: text/plain; charset='iso-8859-16'\r\n\r\n\xaatiin\xfee\r\n"),
    ("BODY", "Zitrone", GLOBAL),
    ("BODY", "XY789", "Content-Type: text/plain; format=flowed; delsp=yes\r\n\r\nXY7 \r\n89\r\n"),
    ("BODY", "mortgage", "Content-Type: text/html\r\n\r\nmort<!-- x -->gage"),
]


class Text(SessionTest):
    def test_each_is_found_with_and_without_the_index(self):
        self.fill(*(message for _, _, message in CASES))
        for _ in range(2):
            for number, (key, text, _) in enumerate(CASES, 1):
                self.assertEqual(self.client.ok(f"SEARCH CHARSET UTF-8 {key}".encode() + literal(text)), f"* SEARCH {number}")
            self.program().ok("index", "update", "kim")

    def test_long_subjects_sort_and_thread_by_their_whole_text(self):
        subjects = [f"Räumung der Wohnung in der Müllerstraße, {'ä' * it} Teil {3 - it % 2}" for it in [7, 7, 7]]
        subjects[1] = subjects[1][:-1] + "1"
        self.fill(*(f"Subject: {Header(it, 'utf-8').encode(linesep=chr(13) + chr(10))}\r\n\r\n" for it in subjects))
        self.assert_answers(("SORT (SUBJECT) UTF-8 ALL", "* SORT 2 1 3"),
                            ("THREAD ORDEREDSUBJECT UTF-8 ALL", "* THREAD (1 3)(2)"))

    def test_encoded_attached_mail_is_decoded_by_binary(self):
        self.fill(GLOBAL)
        self.assertIn(ATTACHED.encode(), self.client.ask_raw("FETCH 1 BINARY.PEEK[2]"))

    def test_a_leap_second_is_a_date(self):
        self.fill("Date: 30 Jun 2015 23:59:60 +0000\r\n\r\n")
        self.assert_answers(("SEARCH SENTON 30-Jun-2015", "* SEARCH 1"))

    def test_a_name_may_hold_the_wildcards(self):
        for name in ["50% off", "*new*"]:
            self.client.ok(f'CREATE "{name}"')
            self.client.append(f'"{name}"', "A: b\r\n\r\n")
            self.assertEqual(self.client.select(f'"{name}"'), 1)
            self.assertIn(f'"{name}"', self.client.ok('LIST "" *'))


class OfTheLastRelease(FixtureTest):
    def test_a_search_has_its_index_renewed(self):
        self.configure_embedded(SETTINGS)
        self.tar("--no-same-owner", "-xf", FIXTURES / "0.1.0/embedded.tar.xz")
        self.start()
        self.client.ok("SELECT INBOX")
        commands = ["SEARCH TEXT e", "FETCH 1:* PREVIEW"]
        before = self.ask_all(*commands)
        self.assertEqual(before["SEARCH TEXT e"], self.client.ok("SEARCH ALL"))
        wait_until(lambda: "index_started_anew" in self.server.log(), self.server.log)
        self.server.stop()
        self.start()
        self.client.ok("SELECT INBOX")
        self.assertEqual(self.ask_all(*commands), before)
        self.assertNotIn("index_unusable", self.server.log())
        self.assertEqual(self.succeed("scrub"), "0 found, 0 left wrong\n")


if __name__ == "__main__":
    unittest.main()
