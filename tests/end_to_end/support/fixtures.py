"""What the maker of the fixtures and their test share: the settings, and what is read of a store."""

import hashlib
import json
import subprocess
from pathlib import Path

from support.accounts import read_account
from support.admin import AdminTest
from support.ceph import OwnPoolsTest

FIXTURES = Path(__file__).resolve().parents[2] / "fixtures"
CENTURY = 100 * 365 * 86400
# Nothing in a fixture may expire, be sent or be learnt, however late it is opened.
SETTINGS = f"""
[jobs]
scrub_interval_seconds = 0
retention_interval_seconds = 0
retention_seconds = {CENTURY}
[uploads]
lifetime_seconds = {CENTURY}
[learning]
spam_program = ["false"]
attempts = 1
"""
KIM = "/v1/accounts/kim"


def described(account):
    def message(it):
        return {"flags": sorted(it.flags), "received": it.received.isoformat(), "size": it.size,
                "sha256": hashlib.sha256(it.body).hexdigest()}

    return {"subscriptions": sorted(account.subscriptions),
            "uses": {name: sorted(uses) for name, uses in account.uses.items()},
            "folders": {name: {"uid_validity": it.uid_validity, "uid_next": it.uid_next,
                               "messages": {str(uid): message(one) for uid, one in it.messages.items()}}
                        for name, it in account.folders.items()}}


class FixtureTest(OwnPoolsTest, AdminTest):
    maxDiff = None

    def use_pool(self):
        self.pool = self.create_pool("fixture")
        self.configure(f'[ceph]\nconf = "{self.cluster.conf}"\nindex_pool = "{self.pool}"\ndata_pool = "{self.pool}"\n'
                       f'[admin]\nsocket = "admin"\n{SETTINGS}')

    def start(self):
        self.server = self.serve()
        self.client = self.server.imap("kim")
        self.api = self.admin_of(self.server)

    def succeed(self, *arguments, stdin=b""):
        return self.program().ok(*arguments, stdin=stdin)

    def tar(self, *arguments):
        subprocess.run(["tar", "-C", self.directory, *arguments], check=True)

    def ask_all(self, *commands):
        return {it: self.client.ok(it) for it in commands}

    def read_what_backups_hold(self):
        self.client.ok("EXAMINE Work/2024")
        seen = {name: described(read_account(self.server.addresses["imap"], name)) for name in ["kim", "lee"]}
        acl = self.client.ok("GETACL Work/2024").split()[3:]
        seen["acl"] = dict(sorted(zip(acl[::2], acl[1::2])))
        return seen | self.ask_all("GETQUOTAROOT INBOX", 'GETMETADATA "" /private/comment',
                                   "GETMETADATA Work/2024 (/shared/comment /private/comment)",
                                   "UID SEARCH BODY kiwi", "UID SEARCH FUZZY SUBJECT leter",
                                   "UID FETCH 1:* (ENVELOPE BODYSTRUCTURE PREVIEW)")

    def read_the_rest(self):
        self.client.ok("EXAMINE INBOX")
        seen = self.ask_all("UID FETCH 1:* (MODSEQ EMAILID)", "STATUS INBOX (HIGHESTMODSEQ MAILBOXID)")
        return seen | {it: self.api.ok("GET", it) for it in
                       [KIM + "/uploads", "/v1/jobs", "/v1/submissions", "/v1/learning"]}

    def read_index(self):
        return json.loads(self.succeed("index", "verify", self.directory / "index", "--json"))
