"""A site on Dovecot, as operators have them, and the commands that move it."""

import os
import pwd
import subprocess
import unittest

from rig.checks import TIMEOUT
from rig.dovecot import FILE_USERS, OWNER, Dovecot
from rig.imap import Imap
from rig.users import PASSWORD
from support.store import StoreTest

STORE_OWNER = pwd.getpwnam("daemon")  # Who cannot read Dovecot's mail.
AS_STORE_OWNER = ["setpriv", f"--reuid={STORE_OWNER.pw_uid}", f"--regid={STORE_OWNER.pw_gid}", "--clear-groups"]
BASE = """
ssl = no
mail_fsync = never
auth_failure_delay = 0
mail_uid = {uid}
mail_gid = {gid}
mail_home = {top}/home/%d/%n
mail_location = maildir:~/Maildir
namespace inbox {{
  inbox = yes
  separator = /
}}
"""
FEATURES = """
mail_plugins = acl quota zlib
mail_attribute_dict = file:%h/attributes
namespace inbox {{
  mailbox Sent {{
    special_use = \\Sent
    auto = subscribe
  }}
}}
namespace {{
  type = shared
  separator = /
  prefix = Shared/%%u/
  location = maildir:%%h/Maildir
  subscriptions = no
  list = children
}}
namespace {{
  type = public
  separator = /
  prefix = Public/
  location = maildir:{top}/public:INDEXPVT=~/public
  subscriptions = no
}}
protocol imap {{
  mail_plugins = $mail_plugins imap_acl imap_quota
  imap_metadata = yes
}}
protocol lmtp {{
  mail_plugins = $mail_plugins sieve
}}
plugin {{
  acl = vfile
  acl_anyone = allow
  acl_shared_dict = file:{top}/shares
  quota = count:User
  quota_vsizes = yes
  quota_rule = *:storage=1G
  sieve = file:~/sieve;active=~/.dovecot.sieve
}}
"""
NAMING = '[imap]\nshared_prefix = "Shared"\npublic_prefix = "Public"\n'


def hashed(scheme="SSHA256"):
    command = ["doveadm", "-O", "pw", "-s", scheme, "-p", PASSWORD]
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout.strip()


def letter(subject, size=0):
    return f"From: ann@far.example\r\nSubject: {subject}\r\n\r\n{'x' * 70}\r\n".encode() + b"filling\r\n" * (size // 9)


@unittest.skipUnless(os.geteuid() == 0, "migrate is for root")
class SiteTest(StoreTest):
    def setUp(self):
        super().setUp()
        self.directory.chmod(0o711)
        self.top = self.directory / "dovecot"
        (self.top / "public").mkdir(parents=True)
        self.data.mkdir()
        os.chown(self.data, STORE_OWNER.pw_uid, STORE_OWNER.pw_gid)
        self.configure_embedded(NAMING)

    def serve(self, *flags):
        return super().serve(*flags, wrapper=AS_STORE_OWNER)

    def write_users(self, users):
        """`users` gives each name its extra fields."""
        password = hashed()
        (self.top / "users").write_text("".join(f"{name}:{password}::::::{fields}\n" for name, fields in users.items()))

    def start_dovecot(self, *settings, listeners=("imap", "pop3", "lmtp")):
        text = "".join([BASE, *settings]).format(top=self.top, uid=OWNER.pw_uid, gid=OWNER.pw_gid)
        self.dovecot = self.enterContext(Dovecot(self.top, text, listeners, as_root=True))

    def start_site(self, users, *settings):
        self.write_users(users)
        self.start_dovecot(FILE_USERS, FEATURES, *settings)

    def old_imap(self, user, server=None):
        client = Imap((server or self.dovecot).addresses["imap"], user, TIMEOUT)
        self.addCleanup(client.close)
        return client

    def on_dovecot(self, user, *commands):
        """One at a time, since Dovecot lets pipelined ones overtake each other."""
        client = self.old_imap(user)
        for command in [*commands, "LOGOUT"]:
            client.ok(command)
        client.close()

    def save(self, user, mailbox, *messages):
        for message in messages:
            self.dovecot.doveadm("save", "-u", user, "-m", mailbox, stdin=message)

    def put_old_script(self, user, name, text):
        self.dovecot.doveadm("sieve", "put", "-u", user, "-a", name, stdin=text.encode())

    def migrate(self, *flags, status=0):
        """Returns the output and the error output."""
        exited, output, errors = self.command("migrate", "--dovecot", self.dovecot.file, *flags)
        self.assertEqual(exited, status, output + errors)
        return output, errors

    def accounts(self):
        return [it["name"] for it in self.command_json("user", "list")]
