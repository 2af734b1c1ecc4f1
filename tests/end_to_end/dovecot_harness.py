"""A real Dovecot that lives in one directory and listens on loopback, and mbsync as its client."""

import grp
import os
import pwd
import signal
import socket
import subprocess

from harness import PASSWORD, PATIENCE, Lmtp
from import_harness import FAR_HOST, make_certificate

MASTER_PASSWORD = "skeleton key"
CONFIGURATION = """
base_dir = {top}/run
state_dir = {top}/state
mail_temp_dir = {top}
log_path = {top}/log
protocols = imap lmtp
listen = 127.0.0.1
ssl_cert = <{top}/dovecot.pem
ssl_key = <{top}/dovecot.key
default_internal_user = {user}
default_internal_group = {group}
default_login_user = {user}
first_valid_uid = 1
mail_fsync = never
auth_failure_delay = 0
passdb {{
  driver = passwd-file
  args = {top}/masters
  master = yes
}}
passdb {{
  driver = passwd-file
  args = {top}/users
}}
userdb {{
  driver = passwd-file
  args = {top}/users
}}
namespace inbox {{
  inbox = yes
  mailbox Outgoing {{
    special_use = \\Sent
  }}
}}
service imap-login {{
  chroot =
  service_count = 0
  inet_listener imap {{
    port = {imap}
  }}
  inet_listener imaps {{
    port = {imaps}
  }}
}}
service anvil {{
  chroot =
}}
"""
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


def free_ports(count):
    sockets = [socket.create_server(("127.0.0.1", 0)) for _ in range(count)]
    ports = [it.getsockname()[1] for it in sockets]
    for it in sockets:
        it.close()
    return ports


def kill_with_children(leader):
    """An orderly stop takes Dovecot a second."""
    if leader.poll() is None:
        os.killpg(leader.pid, signal.SIGKILL)
        leader.wait()


class Dovecot:
    """`users` gives each name its mail location, where "~" stands for `top`."""

    def __init__(self, test, users):
        self.test, self.top = test, test.directory / "dovecot"
        # Dovecot refuses to keep mail as root.
        self.owner = pwd.getpwnam("nobody") if os.geteuid() == 0 else pwd.getpwuid(os.geteuid())
        test.directory.chmod(0o711)
        self.top.mkdir()
        self.certificate = make_certificate(self.top, "dovecot", "DNS:localhost", f"DNS:{FAR_HOST}")
        (self.top / "masters").write_text(f"admin:{{PLAIN}}{MASTER_PASSWORD}\n")
        (self.top / "users").write_text("".join(
            f"{name}:{{PLAIN}}{PASSWORD}:{self.owner.pw_uid}:{self.owner.pw_gid}::{self.top}::"
            f"userdb_mail={location}\n" for name, location in users.items()))
        self.hand_over(self.top)
        # Another test can take a port between our look and Dovecot's bind.
        test.assertTrue(any(self.start() for _ in range(3)), self.log())

    def hand_over(self, directory):
        subprocess.run(["chown", "-R", f"{self.owner.pw_uid}:{self.owner.pw_gid}", directory], check=True)

    def start(self):
        self.imap, self.imaps = free_ports(2)
        file = self.top / "dovecot.conf"
        file.write_text(CONFIGURATION.format(top=self.top, imap=self.imap, imaps=self.imaps,
                                             user=self.owner.pw_name,
                                             group=grp.getgrgid(self.owner.pw_gid).gr_name))
        (self.top / "log").touch()
        self.hand_over(self.top)
        identity = {"user": self.owner.pw_uid, "group": self.owner.pw_gid, "extra_groups": []}
        with (self.top / "log").open("ab") as log:
            process = subprocess.Popen(["/usr/sbin/dovecot", "-F", "-c", file], stderr=log, cwd=self.top,
                                       start_new_session=True,
                                       env={"DOVECOT_HOSTDOMAIN": "localhost", "PATH": os.defpath},
                                       **(identity if os.geteuid() == 0 else {}))
        self.test.addCleanup(kill_with_children, process)
        self.test.wait_until(lambda: process.poll() is not None or "starting up" in self.log(), self.log)
        return process.poll() is None

    def log(self):
        return (self.top / "log").read_text(errors="replace")

    def deliver(self, user, messages):
        client = Lmtp(str(self.top / "run/lmtp"))
        try:
            for message in messages:
                self.test.assertEqual(client.deliver(message, user), ["250 2.0.0"])
        finally:
            client.close()


class Mbsync:
    """A client that keeps a copy of the mail, and knows its server only by UIDVALIDITY and UIDs."""

    def __init__(self, test):
        self.test, self.top = test, test.directory / "mbsync"
        self.top.mkdir()

    def sync(self, port, user, folders="all"):
        """Returns how many messages it downloaded."""
        file = self.top.with_suffix(".conf")
        file.write_text("FSync no\n\n" + MBSYNC.format(port=port, user=user, password=PASSWORD, top=self.top))
        done = subprocess.run(["mbsync", "-Dn", "-c", file, folders], capture_output=True, timeout=PATIENCE)
        self.test.assertEqual(done.returncode, 0, done.stderr)
        self.test.assertNotIn(b"UIDVALIDITY", done.stderr)
        return done.stdout.count(b"BODY.PEEK[]")

    def files(self):
        """Their names hold the flags."""
        return sorted(it for it in self.top.rglob("*") if it.parent.name in ("cur", "new"))
