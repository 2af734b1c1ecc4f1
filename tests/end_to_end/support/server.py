"""A server that lasts for one test."""

import secrets

from rig.checks import TIMEOUT
from rig.imap import Imap
from rig.lmtp import Lmtp
from rig.server import Server
from rig.users import PASSWORD
from support.accounts import log_in


class ServerUnderTest(Server):
    """It starts at once. At the end of the test its clients are closed, and it must stop cleanly."""

    def __init__(self, test, command):
        # A killed server on Ceph leaves its admin socket in TMPDIR.
        super().__init__(command, test.directory / f"log-{secrets.token_hex(4)}", {"TMPDIR": str(test.directory)})
        self.test = test
        self.start()
        test.addCleanup(self.stop)

    def stop(self):
        if self.process.returncode is None:
            super().stop()

    def lmtp(self):
        client = Lmtp(self.addresses["lmtp"], TIMEOUT)
        self.test.addCleanup(client.close)
        return client

    def imap(self, user=None, listener="imap", **options):
        client = Imap(self.addresses[listener], timeout=TIMEOUT, **options)
        self.test.addCleanup(client.close)
        if user:
            self.test.assertEqual(client.ask(f"LOGIN {user} {PASSWORD}"), ["OK Logged in"])
        return client

    def messages(self, user):
        """The user's INBOX, as Python's imaplib reads it."""
        with log_in(self.addresses["imap"], user) as client:
            client.select("INBOX")
            status, parts = client.uid("FETCH", "1:*", "(RFC822.SIZE BODY.PEEK[])")
        self.test.assertEqual(status, "OK", parts[-1])
        fetched = [part for part in parts if isinstance(part, tuple)]
        for head, body in fetched:
            self.test.assertIn(b"RFC822.SIZE %d " % len(body), head)
        return [body for _, body in fetched]
