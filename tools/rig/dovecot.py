"""Debian's Dovecot on loopback, with all of its files in one directory."""

import grp
import os
import pwd
import signal
import socket
import subprocess
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from rig.checks import TIMEOUT, wait_until
from rig.connection import Address

# Dovecot refuses to keep mail as root.
OWNER = pwd.getpwnam("nobody") if os.geteuid() == 0 else pwd.getpwuid(os.geteuid())
AS_OWNER = ["setpriv", f"--reuid={OWNER.pw_uid}", f"--regid={OWNER.pw_gid}", "--clear-groups"] if os.geteuid() == 0 else []
SERVICES = {"imap": "imap-login", "imaps": "imap-login", "pop3": "pop3-login", "lmtp": "lmtp",
            "sieve": "managesieve-login"}  # By listener.
CONFIGURATION = """
base_dir = {top}/run
state_dir = {top}/state
mail_temp_dir = {top}
log_path = {top}/log
protocols = {protocols}
listen = 127.0.0.1
first_valid_uid = 1
default_internal_user = {user}
default_internal_group = {group}
default_login_user = {user}
service anvil {{
  chroot =
}}
service imap-login {{
  chroot =
  service_count = 0
}}
service pop3-login {{
  chroot =
}}
service managesieve-login {{
  chroot =
}}
"""
LISTENER = """
service {service} {{
  inet_listener {name} {{
    port = {port}
  }}
}}
"""
# Users and their passwords from the passwd-file "users". Like the above, it is for str.format().
FILE_USERS = """
passdb {{
  driver = passwd-file
  args = {top}/users
}}
userdb {{
  driver = passwd-file
  args = {top}/users
}}
"""


def chown_for_dovecot(directory: Path) -> None:
    if os.geteuid() == 0:
        subprocess.run(["chown", "-R", f"{OWNER.pw_uid}:{OWNER.pw_gid}", directory], check=True)


def free_ports(count: int) -> list[int]:
    sockets = [socket.create_server(("127.0.0.1", 0)) for _ in range(count)]
    ports = [it.getsockname()[1] for it in sockets]
    for it in sockets:
        it.close()
    return ports


class Dovecot:
    """`settings` add to its configuration, and must name its users and their mail. `top` must exist."""

    def __init__(self, top: Path, settings: str, listeners: Sequence[str], as_root: bool = False) -> None:
        self.top, self.settings, self.listeners = top, settings, listeners
        self.wrapper = [] if as_root else AS_OWNER
        self.file = top / "dovecot.conf"
        self.addresses: dict[str, Address] = {}

    def __enter__(self) -> "Dovecot":
        # Another program can take a port between our look and Dovecot's bind.
        if not any(self._try_to_start() for _ in range(3)):
            raise RuntimeError(f"Dovecot did not start:\n{self.log()}")
        return self

    def __exit__(self, *_: object) -> None:
        # An orderly stop takes Dovecot a second.
        with suppress(ProcessLookupError):
            os.killpg(self.process.pid, signal.SIGKILL)
        self.process.wait()

    def doveadm(self, *arguments: str | Path, stdin: bytes = b"") -> str:
        done = subprocess.run(["doveadm", "-c", self.file, *arguments], input=stdin, capture_output=True, timeout=TIMEOUT)
        if done.returncode != 0:
            raise RuntimeError(f"doveadm {arguments} exited with {done.returncode}: {done.stderr.decode()}")
        return done.stdout.decode()

    def log(self) -> str:
        return (self.top / "log").read_text(errors="replace")

    def _try_to_start(self) -> bool:
        self.addresses = dict(zip(self.listeners, free_ports(len(self.listeners))))
        protocols = " ".join({SERVICES[it].removeprefix("manage").removesuffix("-login") for it in self.listeners})
        common = CONFIGURATION.format(top=self.top, user=OWNER.pw_name, group=grp.getgrgid(OWNER.pw_gid).gr_name,
                                      protocols=protocols)
        ports = (LISTENER.format(service=SERVICES[name], name=name, port=port) for name, port in self.addresses.items())
        self.file.write_text("".join([common, *ports, self.settings]))
        with (self.top / "log").open("ab") as log:
            chown_for_dovecot(self.top)
            self.process = subprocess.Popen([*self.wrapper, "/usr/sbin/dovecot", "-F", "-c", self.file], stderr=log,
                                            cwd=self.top, start_new_session=True,
                                            env={"DOVECOT_HOSTDOMAIN": "localhost", "PATH": os.defpath})
        try:
            wait_until(lambda: self.process.poll() is not None or "starting up" in self.log(), self.log)
        except BaseException:
            self.__exit__()
            raise
        return self.process.poll() is None
