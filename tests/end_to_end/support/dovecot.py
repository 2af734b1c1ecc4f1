"""A Dovecot to import from and to export to, with TLS and a master user."""

from contextlib import closing

from rig.checks import TIMEOUT
from rig.dovecot import FILE_USERS, OWNER, Dovecot
from rig.lmtp import Lmtp
from rig.users import PASSWORD
from support.certificates import FAR_HOST, make_certificate

MASTER_PASSWORD = "skeleton key"
SETTINGS = """
ssl_cert = <{top}/dovecot.pem
ssl_key = <{top}/dovecot.key
mail_fsync = never
auth_failure_delay = 0
passdb {{
  driver = passwd-file
  args = {top}/masters
  master = yes
}}
namespace inbox {{
  inbox = yes
  mailbox Outgoing {{
    special_use = \\Sent
  }}
}}
""" + FILE_USERS


class DovecotPeer(Dovecot):
    """It lasts for one test. `users` gives each name its mail location, where "~" stands for `top`."""

    def __init__(self, test, users):
        top = test.directory / "dovecot"
        super().__init__(top, SETTINGS.format(top=top), ["imap", "imaps", "lmtp"])
        self.test = test
        test.directory.chmod(0o711)
        top.mkdir()
        self.certificate = make_certificate(top, "dovecot", "DNS:localhost", f"DNS:{FAR_HOST}")
        (top / "masters").write_text(f"admin:{{PLAIN}}{MASTER_PASSWORD}\n")
        (top / "users").write_text("".join(
            f"{name}:{{PLAIN}}{PASSWORD}:{OWNER.pw_uid}:{OWNER.pw_gid}::{top}::userdb_mail={location}\n"
            for name, location in users.items()))
        test.enterContext(self)
        self.imap_port, self.imaps_port = self.addresses["imap"], self.addresses["imaps"]

    def deliver(self, user, messages):
        with closing(Lmtp(self.addresses["lmtp"], TIMEOUT)) as client:
            for message in messages:
                self.test.assertEqual(client.deliver(message, user), ["250 2.0.0"])
