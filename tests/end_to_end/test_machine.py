"""What the program takes from its machine: the umask, users and groups, host names and addresses."""

import os
import pwd
import socket
import stat
import subprocess
import unittest
from pathlib import Path

from rig.checks import TIMEOUT, wait_until
from support.store import StoreTest

LETTER = b"Subject: hello\r\n\r\n" + b"Hello.\r\n" * 50_000
ABSENT = "192.0.2.1"  # Only for network namespaces of the tests' own, which have no such address.


class Permissions(StoreTest):
    def test_no_umask_lets_others_in(self):
        self.addCleanup(os.umask, os.umask(0))
        made = self.directory / "made"
        made.mkdir()
        self.store = ["--data", made / "data"]
        self.add_user("kim")
        self.serve("--imap", made / "imap", "--lmtp", made / "lmtp", "--admin", made / "health")
        self.assertEqual(self.command("deliver", "kim", stdin=LETTER)[0], 0)
        for arguments in [("backup", made / "backups"), ("export", "kim", made / "maildir"), ("index", "update", "kim"),
                          ("export", "kim", made / "mbox", "--format", "mbox"), ("index", "export", "kim", made / "index")]:
            self.assertEqual(self.command(*arguments)[0], 0, arguments)
        modes = {str(it.relative_to(made)): stat.S_IMODE(it.stat().st_mode) for it in made.rglob("*")}
        self.assertEqual([modes[f"data/{it}"] for it in ("socket", "admin.socket", "chunks.socket")], [0o600] * 3)
        self.assertEqual({name: mode for name, mode in modes.items() if mode & 0o077}, dict.fromkeys(["imap", "lmtp", "health"], 0o660))

    @unittest.skipUnless(os.geteuid() == 0, "needs root")
    def test_root_takes_the_groups_of_the_stores_owner(self):
        self.directory.chmod(0o711)
        named = pwd.getpwnam("daemon")
        for uid, group, expected, groups in [(named.pw_uid, 0, named.pw_gid, os.getgrouplist("daemon", named.pw_gid)),
                                             (54321, 54322, 54322, []), (54323, 0, 65534, [])]:
            data = self.directory / str(uid)
            data.mkdir()
            os.chown(data, uid, group)
            self.store = ["--data", data]
            self.add_user("kim")
            # It waits for the rest of the message with the store open.
            with subprocess.Popen(self.program().command_line("deliver", "kim"), stdin=subprocess.PIPE, extra_groups=[0, 54320]) as command:
                command.stdin.write(LETTER * 3)
                command.stdin.flush()

                def ids(name, pid=command.pid):
                    lines = Path(f"/proc/{pid}/status").read_text().splitlines()
                    return {int(it) for line in lines if line.startswith(name) for it in line.split()[1:]}

                wait_until(lambda: ids("Uid:") == {uid})
                self.assertEqual((ids("Gid:"), ids("Groups:")), ({expected}, set(groups)))
            self.assertEqual(command.returncode, 0)


class Addresses(StoreTest):
    def with_hosts(self, *addresses, namespaces=(), setup="true"):
        """A wrapper under which these are the addresses of mail.test."""
        hosts = self.directory / "hosts"
        hosts.write_text("".join(f"{it} mail.test\n" for it in addresses))
        (self.directory / "host.conf").write_text("multi on\n")
        return ["env", f"RESOLV_HOST_CONF={self.directory}/host.conf", "unshare", "--map-root-user", "--mount", *namespaces,
                "sh", "-c", f'mount --bind "$0" /etc/hosts && {setup} && exec "$@"', hosts]

    def test_every_address_of_a_name_is_bound(self):
        addresses = ["127.0.0.2", "127.0.0.3", "127.0.0.2", "127.0.0.4"]
        port = self.serve("--imap", "mail.test:0", "--threads", "2", wrapper=self.with_hosts(*addresses)).addresses["imap"]
        for address in addresses * 5:
            with socket.create_connection((address, port), TIMEOUT) as client:
                self.assertEqual(client.recv(4), b"* OK")

    def test_every_address_of_a_name_is_tried(self):
        token = self.directory / "token"
        token.write_text("x" * 20)
        self.configure_embedded('[admin]\ntoken_file = "token"\n')
        self.add_user("kim")
        for address in ("127.0.0.2", "127.0.0.3"):
            server = self.serve("--lmtp", "0", "--admin", f"{address}:0")
            command = [self.program().path, "--server", f"mail.test:{server.addresses['admin']}", "--token-file", token, "user", "list"]
            listed = subprocess.run([*self.with_hosts("127.0.0.2", "127.0.0.3"), *command], capture_output=True, timeout=TIMEOUT)
            self.assertEqual(listed.stdout, b"kim\n", listed.stderr)
            server.stop()

    def test_an_address_that_is_not_up_yet_is_worth_a_restart(self):
        wrapper = self.with_hosts(ABSENT, namespaces=["--net"], setup="ip link set lo up")
        for host in (ABSENT, "mail.test", "other.test"):
            command = self.program().command_line("serve", "--imap", f"{host}:1143")
            ended = subprocess.run([*wrapper, *command], capture_output=True, timeout=TIMEOUT)
            self.assertEqual(ended.returncode, os.EX_UNAVAILABLE, ended.stderr)

    def test_an_address_that_comes_up_later_is_served_then(self):
        wrapper = self.with_hosts(ABSENT, "127.0.0.1", namespaces=["--net"], setup="ip link set lo up")
        server = self.serve("--imap", "mail.test:1143", wrapper=wrapper)
        inside = ["nsenter", "--target", str(server.process.pid), "--user", "--net", "--preserve-credentials"]
        greet = f"ip address add {ABSENT} dev lo && head -c 4 < /dev/tcp/{ABSENT}/1143"
        self.assertEqual(subprocess.run([*inside, "bash", "-c", greet], capture_output=True, timeout=TIMEOUT).stdout, b"* OK")


if __name__ == "__main__":
    unittest.main()
