"""mbsync, to show that a client does not notice a move to another server."""

import subprocess

from rig.checks import TIMEOUT
from rig.users import PASSWORD

MBSYNC = """IMAPStore far
Host 127.0.0.1
Port {port}
User {user}
Pass {password}
SSLType None
AuthMechs LOGIN

MaildirStore near
Path {top}/
Inbox {top}/INBOX
SubFolders Verbatim

Channel all
Far :far:
Near :near:
Patterns *
Create Near
Expunge Near
SyncState *
"""


class Mbsync:
    """A client that keeps a copy of the mail, and knows its server only by UIDVALIDITY and UIDs."""

    def __init__(self, test, name="mbsync"):
        self.test, self.top = test, test.directory / name
        self.top.mkdir()

    def sync(self, port, user, folders="all"):
        """Returns how many messages it downloaded."""
        file = self.top.with_name(self.top.name + ".conf")
        file.write_text("FSync no\n\n" + MBSYNC.format(port=port, user=user, password=PASSWORD, top=self.top))
        done = subprocess.run(["mbsync", "-Dn", "-c", file, folders], capture_output=True, timeout=TIMEOUT)
        self.test.assertEqual(done.returncode, 0, done.stderr)
        self.test.assertNotIn(b"UIDVALIDITY", done.stderr)
        return done.stdout.count(b"BODY.PEEK[]")

    def files(self):
        """Their names hold the flags."""
        return sorted(it for it in self.top.rglob("*") if it.parent.name in ("cur", "new"))
