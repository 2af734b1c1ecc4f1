"""Debian's Dovecot on loopback, tuned as an operator would for speed without giving up its syncs."""

import grp
import os
import pwd
import signal
import socket
import subprocess
import time
from pathlib import Path

from rig.restante import write_users

# Its processes are started beforehand and reused, and a delivery fills the cache that FETCH reads.
CONFIGURATION = """
base_dir = {top}/run
state_dir = {top}/state
mail_temp_dir = {top}
log_path = {top}/log
protocols = imap lmtp
listen = 127.0.0.1
ssl = no
first_valid_uid = 1
default_internal_user = {user}
default_internal_group = {group}
default_login_user = {user}
default_vsz_limit = 0
auth_cache_size = 1M
mail_location = mdbox:{top}/mail/%u
mail_fsync = optimized
mail_save_crlf = yes
mail_never_cache_fields =
mail_always_cache_fields = imap.envelope imap.bodystructure mime.parts {fields}
mail_max_userip_connections = 100
mail_plugins = quota {plugins}
plugin {{
  quota = count:all
  quota_vsizes = yes
  quota_rule = *:storage=1T
  fts = xapian
  fts_xapian = partial=3 full=20
  fts_enforced = body
}}
passdb {{
  driver = passwd-file
  args = {top}/users
}}
userdb {{
  driver = static
  args = uid={user} gid={group} home={top}/mail/%u
}}
service auth {{
  client_limit = 2000
}}
service anvil {{
  chroot =
}}
service imap-login {{
  chroot =
  service_count = 0
  process_min_avail = {cores}
  inet_listener imap {{
    port = {imap}
  }}
}}
service imap {{
  service_count = 0
  process_min_avail = 4
}}
service lmtp {{
  process_min_avail = 16
  inet_listener lmtp {{
    port = {lmtp}
  }}
}}
"""
ENVELOPE = "date subject from sender reply-to to cc bcc in-reply-to message-id".split()
OWNER = pwd.getpwnam("nobody") if os.geteuid() == 0 else pwd.getpwuid(os.geteuid())


def hand_over(top: Path) -> list[str]:
    """Dovecot refuses to keep mail as root. Returns what to put before its commands."""
    if os.geteuid() != 0:
        return []
    subprocess.run(["chown", "-R", f"{OWNER.pw_uid}:{OWNER.pw_gid}", top], check=True)
    return ["setpriv", f"--reuid={OWNER.pw_uid}", f"--regid={OWNER.pw_gid}", "--clear-groups"]


class Dovecot:
    def __init__(self, top: Path, has_xapian: bool = False) -> None:
        top.mkdir()
        self.top = top
        with socket.create_server(("127.0.0.1", 0)) as imap, socket.create_server(("127.0.0.1", 0)) as lmtp:
            self.imap: int = imap.getsockname()[1]
            self.lmtp: int = lmtp.getsockname()[1]
        write_users(top / "users")
        (top / "log").touch()
        (top / "dovecot.conf").write_text(CONFIGURATION.format(
            top=top, imap=self.imap, lmtp=self.lmtp, user=OWNER.pw_name, group=grp.getgrgid(OWNER.pw_gid).gr_name,
            cores=os.cpu_count(), fields=" ".join(f"hdr.{it}" for it in ENVELOPE),
            plugins="fts fts_xapian" if has_xapian else ""))

    def __enter__(self) -> "Dovecot":
        command = [*hand_over(self.top), "/usr/sbin/dovecot", "-F", "-c", f"{self.top}/dovecot.conf"]
        self.process = subprocess.Popen(command, start_new_session=True,
                                        env={"DOVECOT_HOSTDOMAIN": "localhost", "PATH": os.defpath})
        while "starting up" not in (log := (self.top / "log").read_text()):
            if self.process.poll() is not None:
                raise RuntimeError(f"Dovecot did not start:\n{log}")
            time.sleep(0.05)
        time.sleep(1)  # For its spare processes.
        return self

    def __exit__(self, *_: object) -> None:
        os.killpg(self.process.pid, signal.SIGKILL)
        self.process.wait()
