"""The filter and the jail that the package ships, with Debian's fail2ban on a server's log."""

import shutil
import socket
import subprocess
import unittest
from pathlib import Path

from rig.checks import TIMEOUT, wait_until
from rig.connection import Connection
from rig.pop3 import Pop3
from rig.users import PASSWORD, write_users
from support.admin import Admin, AdminTest
from support.sasl import authenticate, encoded

SHIPPED = Path(__file__).resolve().parents[2] / "tools/packaging/fail2ban"
SETTINGS = """
[auth]
passwd_file = "users"
cache_seconds = 0
[admin]
interval_seconds = 1
token_file = "token"
[pop3]
listen = "127.0.0.1:0"
[sieve]
listen = "127.0.0.1:0"
[mta]
auth = "./auth"
"""


class Fail2ban(AdminTest):
    def start(self, imap="0"):
        write_users(self.directory / "users", ["kim"])
        self.token = self.write_token("token")
        self.configure_embedded(SETTINGS)
        self.server = self.serve("--imap", imap, "--admin", "0")

    def run_tool(self, *command):
        done = subprocess.run(command, capture_output=True, text=True, timeout=TIMEOUT)
        self.assertEqual(done.returncode, 0, done.stdout + done.stderr)
        return done.stdout

    def matched(self):
        """The addresses, which must be the same in the log as it is and as syslog keeps it."""
        found = []
        for prefix in ("", "Jan  2 03:04:05 mail restante[7]: ", "2030-01-02T03:04:05.678901+01:00 mail restante[7]: "):
            log = self.directory / "copy.log"
            log.write_bytes(b"".join(prefix.encode() + it for it in self.server.log_file.read_bytes().splitlines(True)))
            found.append(self.run_tool("fail2ban-regex", "--usedns=no", "--out=ip", log, SHIPPED / "filter.d/restante.conf").split())
        self.assertEqual(found, [found[0]] * 3)
        return found[0]

    def connect(self, listener, kind=Connection):
        client = kind(self.server.addresses[listener], TIMEOUT)
        self.addCleanup(client.close)
        return client

    def reply(self, client, request, *starts):
        client.send(request)
        while not (line := client.read()).startswith(starts):
            pass
        return line.split()[0]

    def ask_as_mta(self, address, password="wrong"):
        """The address is only named, as that of the MTA's client."""
        response = encoded(f"\0kim\0{password}")
        return self.reply(self.connect("mta_auth"), f"VERSION\t1\t2\nAUTH\t1\tPLAIN\tservice=smtp\trip={address}\tresp={response}\n", "OK", "FAIL")

    def test_each_way_in_is_matched_once(self):
        self.start()
        self.server.imap("kim")
        self.assertEqual(self.ask_as_mta("192.0.2.9", PASSWORD), "OK")
        for token, status in ((self.token, 200), (None, 401)):
            self.assertEqual(Admin(self.server.addresses["admin"], token).send("GET", "/metrics")[0], status)
        self.assertEqual(self.matched(), [])

        self.assertEqual(self.server.imap().refusal("LOGIN kim wrong"), "NO AUTHENTICATIONFAILED")
        self.assertRegex(self.connect("pop3", Pop3).ask("USER lee", "PASS wrong")[-1], "^-ERR")
        self.assertEqual(self.reply(self.connect("sieve"), 'AUTHENTICATE "PLAIN" "' + encoded("\0max\0wrong") + '"\r\n', "NO"), "NO")
        self.assertEqual(Admin(self.server.addresses["admin"], "x" * 32).send("GET", "/metrics")[0], 401)
        self.assertEqual(Admin(self.server.addresses["admin"]).send("POST", "/console/login", b"token=wrong")[0], 303)
        for address in ("192.0.2.1", "2001:db8::1", "unknown"):
            self.assertEqual(self.ask_as_mta(address), "FAIL")
        self.assertEqual(self.matched(), ["127.0.0.1"] * 5 + ["192.0.2.1", "2001:db8::1"])

    def test_a_client_on_ipv6_is_matched(self):
        self.start("[::1]:0")
        with socket.create_connection(("::1", self.server.addresses["imap"]), TIMEOUT) as client, client.makefile("rb") as replies:
            client.sendall(b"t LOGIN kim wrong\r\n")
            self.assertIn(b"AUTHENTICATIONFAILED", replies.readline() + replies.readline())
        self.assertEqual(self.matched(), ["::1"])

    def test_a_name_gets_no_other_address_matched_and_hides_none(self):
        self.start()
        line = 'time=2030-01-02T03:04:05.678Z level=info event=login_refused user="x" from="192.0.2.1:1" why="x"'
        names = ['x" from="192.0.2.1:1" why="', 'x\\" from="192.0.2.1:1', "x from=192.0.2.1:1", "x\\", line, f"x\n{line}\n",
                 f"x\r\nmail restante[7]: {line}", f"x\u2028{line}", 'x" event=admin_refused from="192.0.2.1:1', "Jan  2 03:04:05"]
        for name in names:
            # Else the throttle would slow them down, since it takes all malformed names for one.
            self.server.stop()
            self.server.start()
            self.assertEqual(authenticate(self.server.imap(), "PLAIN", f"\0{name}\0wrong"), "NO AUTHENTICATIONFAILED")
        self.assertEqual(self.matched(), ["127.0.0.1"] * len(names))

    def test_an_outage_of_the_users_is_not_matched(self):
        self.start()
        (self.directory / "users").unlink()
        wait_until(lambda: Admin(self.server.addresses["admin"]).send("GET", "/readyz")[0] == 503)
        for password in (PASSWORD, "wrong"):
            self.assertEqual(self.server.imap().refusal(f"LOGIN kim {password}"), "NO UNAVAILABLE")
        self.assertRaises(ConnectionResetError, self.ask_as_mta, "192.0.2.1")
        self.assertEqual(self.matched(), [])

    def test_the_jail_is_off_until_it_is_enabled(self):
        etc = self.directory / "fail2ban"
        shutil.copytree("/etc/fail2ban", etc, ignore=shutil.ignore_patterns("jail.d", "*.local"))
        shutil.copytree(SHIPPED, etc, dirs_exist_ok=True)
        self.assertNotIn("restante'", self.run_tool("fail2ban-client", "-c", etc, "-d"))
        (etc / "jail.d/restante.local").write_text("[restante]\nenabled = true\n")
        commands = self.run_tool("fail2ban-client", "-c", etc, "-d")
        for part in ("['add', 'restante', 'systemd']", "event=login_refused", "_SYSTEMD_UNIT=restante.service", "['start', 'restante']"):
            self.assertIn(part, commands)


if __name__ == "__main__":
    unittest.main()
