"""ACLs, shared mailboxes and public folders."""

import random
import re
import secrets
import unittest

from rig.users import write_users
from support.store import SessionTest, StoreTest

LETTER = "Subject: rain\r\n\r\nsnow\r\n"
NAMES = ["INBOX", "a", "a/b", "c", "d"]
SHOWING = set("lrikxa")  # With none of these, a mailbox must pass for missing.
SEEDS = 20
PROBES = [
    'LIST "" *', 'LIST "" #shared/% RETURN (CHILDREN)', 'LIST "" * RETURN (STATUS (MESSAGES SIZE UNSEEN) MYRIGHTS)',
    "SUBSCRIBE @", 'LIST (SUBSCRIBED) "" * RETURN (STATUS (UIDNEXT))', "STATUS @ (MESSAGES UIDNEXT HIGHESTMODSEQ)",
    "MYRIGHTS @", "GETACL @", "LISTRIGHTS @ anyone", "GETQUOTAROOT @", "GETMETADATA @ /private/comment",
    "NOTIFY SET STATUS (SUBTREE #shared (MessageNew MessageExpunge FlagChange))", "NOTIFY NONE",
    "EXAMINE @", "UID FETCH 1:* (FLAGS BODY.PEEK[])", "SEARCH TEXT secret", "APPEND @ {1+}\r\nx",
    'APPEND INBOX CATENATE (URL "/@/;UID=1")', "SELECT INBOX", "COPY 1 @", "UNSELECT",
]


class Sharing(SessionTest):
    def test_each_right_allows_its_own(self):
        self.fill(LETTER)
        guest = self.server.imap(self.add_user("lee"))
        box = "#shared/kim/INBOX"
        for right, command in [("r", f"SELECT {box}"), ("s", r"STORE 1 +FLAGS \Seen"), ("w", "STORE 1 +FLAGS k"),
                               ("t", r"STORE 1 +FLAGS \Deleted"), ("i", f"COPY 1 {box}"), ("e", "EXPUNGE"),
                               ("k", f"CREATE {box}/new"), ("a", f"GETACL {box}")]:
            if right == "s":
                self.client.ok("SETACL INBOX lee +w")
                guest.ok(f"SELECT {box}")  # For writing.
                self.client.ok("SETACL INBOX lee -w")
            self.assertEqual(guest.refusal(command), "NO NONEXISTENT" if right == "r" else "NO NOPERM", right)
            self.client.ok(f"SETACL INBOX lee +{right}")
            guest.ok(command)
        self.client.ok("DELETEACL INBOX lee")
        self.assertEqual(guest.refusal("FETCH 1 BODY[]"), "NO NONEXISTENT")
        self.assertRegex(guest.read(), r"^\* BYE")

    def test_a_guest_renames_no_hidden_child(self):
        guest = self.server.imap(self.add_user("lee"))
        for command in ["CREATE a", "CREATE a/secret", "CREATE a/open", "CREATE b", "SETACL a lee lx", "SETACL a/open lee lx", "SETACL b lee lk"]:
            self.client.ok(command)
        guest.ok("RENAME #shared/kim/a #shared/kim/b/new")
        self.assertEqual(re.findall(r'"/" (.*/.*)', self.client.ok('LIST "" *')), ["a/secret", "b/new", "b/new/open"])

    def test_each_reader_of_a_public_folder_has_seen_marks_of_their_own(self):
        self.add_user("boss")
        self.server.stop()
        self.configure_embedded('[auth]\nmaster_users = ["boss"]')
        server = self.serve()
        boss, kim = server.imap("boss"), server.imap("kim")
        self.assertEqual(kim.refusal("CREATE #public/news"), "NO NOPERM")
        for command in ["CREATE #public/news", "SETACL #public/news anyone lrs", "APPEND #public/news {1+}\r\nx"]:
            boss.ok(command)
        kim.ok("SELECT #public/news")
        kim.ok("FETCH 1 BODY[]")
        for client, unseen in [(kim, 0), (boss, 1)]:
            self.assertIn(f"UNSEEN {unseen}", client.ok("STATUS #public/news (UNSEEN)"))

        # The marks come after the message, so they need a MODSEQ of their own.
        modseq = lambda: int(re.search(r"(\d+)\)", boss.ok("STATUS #public/news (HIGHESTMODSEQ)"))[1])
        before = modseq()
        boss.ok("APPEND #public/news (\\Seen) {1+}\r\nx")
        self.assertEqual(modseq(), before + 2)


class Leaks(StoreTest):
    def setUp(self):
        super().setUp()
        # Hashing a password for each of these would take most of the time.
        self.unused_names = ["user-" + secrets.token_hex(6) for _ in range(4 * SEEDS)]
        write_users(self.directory / "users", self.unused_names)
        self.configure_embedded('[auth]\npasswd_file = "users"')
        self.server = self.serve()

    def transcript(self, grants, secret):
        """What a new guest is told about a new owner, whose mail and mailboxes beyond `grants` come from `secret`."""
        names = [self.unused_names.pop(), self.unused_names.pop()]
        owner, guest = map(self.server.imap, names)
        for name, rights in grants.items():
            if name != "INBOX" and not SHOWING & set(rights) and secret.random() < 0.5:
                continue
            owner.ask(f"CREATE {name}")
            owner.ok(f'SETACL {name} {names[1]} "{rights}"')
            owner.ok(f'SETMETADATA {name} (/private/comment "{secret.random()}")')
            for _ in range(1 if "r" in rights else secret.randrange(4)):
                owner.append(name, LETTER if "r" in rights else f"Subject: secret {secret.random()}\r\n")
        guest.append("INBOX", LETTER)
        probes = [probe.replace("@", f"#shared/{names[0]}/{name}") for name in NAMES for probe in PROBES]
        lines = [f"{place} {line}" for place, probe in enumerate(probes) for line in guest.ask(probe)]
        text = "\n".join(lines).replace(names[0], "OWNER").replace(names[1], "GUEST")
        # Ids are random, a UIDVALIDITY is a time, and neither an ACL nor an answer has an order.
        return sorted(sorted(line.split()) for line in re.sub(r"F[0-9a-f]{32}|\b\d{10}\b", "ID", text).split("\n"))

    def test_nothing_that_a_guest_is_told_depends_on_what_they_may_not_read(self):
        for seed in range(SEEDS):
            rng = random.Random(seed)
            grants = {name: "".join(rng.sample("lrswipkxtea", rng.choice([0, 1, 1, 2, 4, 8]))) for name in NAMES}
            first, second = (self.transcript(grants, random.Random(f"{seed} {it}")) for it in "12")
            self.assertEqual(first, second, grants)
            self.assertEqual("snow" in str(first), any("r" in rights for rights in grants.values()), grants)


if __name__ == "__main__":
    unittest.main()
