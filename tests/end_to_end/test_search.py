"""SEARCH, SORT and THREAD."""

import base64
import unittest

from rig.imap import literal
from support.store import SessionTest


class Search(SessionTest):
    def hits(self, keys, text=None):
        command = f"SEARCH CHARSET UTF-8 {keys}".encode() + (literal(text) if text else b"")
        return [int(word) for word in self.client.ok(command).split()[2:]]

    def test_any_part_of_a_word_matches(self):
        self.fill("To: kim@north.example\r\n\r\nrainfall\r\n", "To: lee@south.example\r\n\r\nrain fall\r\n")
        self.assertEqual((self.hits("TO orth.ex"), self.hits("BODY infal")), ([1], [1]))

    def test_text_is_found_however_it_was_encoded(self):
        word = "Grüße"
        self.fill(
            "Subject: =?iso-8859-1?Q?Gr=FC?= =?utf-8?B?w59l?=\r\n\r\n",
            b"Content-Type: text/plain; charset=iso-8859-1\r\nContent-Transfer-Encoding: quoted-printable\r\n\r\nGr=FC=\r\n=DFe",
            b"Content-Type: text/plain; charset=utf-16\r\nContent-Transfer-Encoding: base64\r\n\r\n" + base64.b64encode(word.encode("utf-16")),
            "Content-Type: text/html\r\n\r\n<p class=hidden>G<i>r</i>&uuml;&#223;e</p><script>hidden</script>",
            "Content-Type: image/png\r\nContent-Disposition: attachment; filename*=utf-8''Gr%C3%BC%C3%9Fe.png\r\n\r\nhidden",
            f"Content-Type: message/rfc822\r\n\r\nSubject: {word}\r\n\r\n",
            "A: b\r\n\r\n" + "x" * ((4 << 20) - 11) + word,
            "A: b\r\n\r\nGrusse",
            "Content-Type: text/html\r\n\r\nGr<!-- hidden -->üße",
        )
        self.assertEqual(self.hits("TEXT", "GRÜßE"), [1, 2, 3, 4, 5, 6, 7, 9])
        self.assertEqual(self.hits("BODY", "gru\u0308ße"), [2, 3, 4, 5, 6, 7, 9])
        self.assertEqual(self.hits("SUBJECT", word), [1])
        self.assertEqual(self.hits("BODY hidden"), [])
        self.assertEqual(self.client.ok(b"SEARCH CHARSET ISO-8859-1 SUBJECT" + literal(b"\xfc")), "* SEARCH 1")
        self.assert_refusals(("SEARCH CHARSET nonesuch ALL", "NO BADCHARSET"))

    def test_a_folded_subject_matches_as_it_reads_and_half_a_character_matches_nothing(self):
        self.fill("Subject: heavy\r\n\train\r\n\r\n")
        self.assertEqual((self.hits("SUBJECT", "heavy rain"), self.hits("SUBJECT", b"\xe4")), ([1], []))

    def test_extended_results(self):
        self.fill(*(f"Subject: {subject}\r\n\r\n" for subject in ["d", "Re: a", "c", "b"]))
        for command, answer in [("SEARCH RETURN (MIN MAX COUNT) 2:*", "MIN 2 MAX 4 COUNT 3"),
                                ("UID SEARCH RETURN (PARTIAL -1:-2) ALL", "UID PARTIAL (-1:-2 3:4)"),
                                ("SORT RETURN (ALL) (SUBJECT) UTF-8 YOUNGER 600", "ALL 2,4,3,1"),
                                ("SEARCH RETURN (COUNT) OR OLDER 600 SAVEDBEFORE 1-Jan-2020", "COUNT 0")]:
            self.assert_answers((command, f'* ESEARCH (TAG "t") {answer}'))
        self.assert_answers(("SEARCH RETURN (SAVE) SUBJECT c", ""), ("FETCH $ UID", "* 3 FETCH (UID 3)"),
                            ("UID FETCH 1:* UID (PARTIAL -1:-1)", "* 4 FETCH (UID 4)"))

    def test_the_reply_says_when_a_message_was_left_out_as_expunged(self):
        self.fill("A: b\r\n", "A: c\r\n")
        other = self.server.imap("kim")
        for command in ["SELECT INBOX", r"STORE 1 +FLAGS \Deleted", "EXPUNGE"]:
            other.ok(command)
        self.assertEqual(self.client.ask("SEARCH TEXT a"), ["* SEARCH 2", "OK [EXPUNGEISSUED] Some messages are gone"])
        self.client.ok("NOOP")
        self.assertEqual(self.client.ask("SEARCH TEXT a"), ["* SEARCH 1", "OK Done"])

    def test_a_long_chain_of_ors_is_no_nesting(self):
        self.fill("A: b\r\n", "A: c\r\n")
        self.assertEqual(self.hits("OR UID 9 " * 5000 + "UID 2"), [2])
        self.assert_refusals(("SEARCH " + "NOT " * 5000 + "ALL", "BAD"), ("SEARCH " + "OR " * 90_000 + "ALL", "BAD"))

    def test_threads(self):
        self.fill("Message-ID: <1@a>\r\nSubject: kiwi\r\n\r\n", "References: <1@a>\r\nFrom: kiwi@a\r\n\r\n",
                  "In-Reply-To: <1@a>\r\nSubject: Re: kiwi\r\n\r\n", "Subject: fig\r\n\r\n")
        self.assert_answers(
            ("UID THREAD REFERENCES US-ASCII ALL OR HEADER SUBJECT kiwi HEADER FROM kiwi", "* THREAD (1 (2)(3))"),
            ("THREAD ORDEREDSUBJECT UTF-8 ALL", "* THREAD (1 3)(2)(4)"))


if __name__ == "__main__":
    unittest.main()
