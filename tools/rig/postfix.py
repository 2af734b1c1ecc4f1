"""Debian's Postfix as a private instance on loopback, with Debian's master.cf and so with its chroots. It needs root."""

import re
import shutil
import subprocess
from pathlib import Path

from rig.checks import TIMEOUT, wait_until
from rig.dovecot import free_ports

MAIN = """
compatibility_level = 3.6
queue_directory = {top}/queue
data_directory = {top}/data
maillog_file = {top}/log
maillog_file_prefixes = {top}
inet_interfaces = 127.0.0.1
inet_protocols = ipv4
myhostname = mx.invalid
mydestination =
mynetworks =
alias_maps =
default_transport = error
relay_transport = error
smtp_dns_support_level = disabled
smtpd_peername_lookup = no
smtpd_error_sleep_time = 0
in_flow_delay = 0
"""


class Postfix:
    def __init__(self, directory: Path) -> None:
        self.directory = directory
        [self.port] = free_ports(1)
        for name in "etc", "queue", "data":
            (directory / name).mkdir(parents=True)
        shutil.chown(directory / "data", "postfix")
        master = Path("/usr/share/postfix/master.cf.dist").read_text()
        (directory / "etc/master.cf").write_text(re.sub(r"^smtp(?= +inet)", str(self.port), master, flags=re.M))
        self.configure("")
        self.control("check")  # It makes the folders of the queue.

    def configure(self, settings: str) -> None:
        """The last entry for a key counts. Only that is written, since warnings of the others can block Postfix's logger for good."""
        text = re.sub(r"^[ \t]*(#.*)?\n", "", f"{MAIN.format(top=self.directory)}{settings}\n", flags=re.M)
        entries = {it.partition("=")[0].strip(): it for it in re.findall(r"^\S.*\n(?:[ \t].*\n)*", text, flags=re.M)}
        (self.directory / "etc/main.cf").write_text("".join(entries.values()))

    def __enter__(self) -> "Postfix":
        self.control("start")
        return self

    def __exit__(self, *_: object) -> None:
        self.control("stop")

    def control(self, verb: str) -> None:
        if subprocess.run(["/usr/sbin/postfix", "-c", self.directory / "etc", verb], capture_output=True,
                          timeout=TIMEOUT).returncode != 0:
            raise RuntimeError(f"postfix {verb} has failed:\n{self.log()}")

    def log(self) -> str:
        file = self.directory / "log"
        return file.read_text(errors="replace") if file.exists() else ""

    def wait_for_log(self, pattern: str) -> None:
        wait_until(lambda: re.search(pattern, self.log()))
