"""What SIGHUP makes of a changed configuration file."""

import re
import signal
import unittest

from rig.checks import wait_until
from rig.users import PASSWORD
from support.store import StoreTest

SETTINGS = 'threads = 4\nhostname = "{}"\nembedded.directory = "data"\nauth.passwd_file = "{}"\n'


class Reload(StoreTest):
    def reload_with(self, text):
        """Returns what it has logged."""
        before = len(self.server.log())
        self.configure(text)
        self.server.process.send_signal(signal.SIGHUP)
        wait_until(lambda: "certificates_loaded" in self.server.log()[before:])
        return self.server.log()[before:]

    def logins(self, name):
        """Enough of them to reach every loop."""
        return {self.server.imap().refusal(f"LOGIN {name} {PASSWORD}") for _ in range(16)}

    def test_it_applies_what_it_can_names_the_rest_and_takes_nothing_from_a_bad_file(self):
        (self.directory / "one").write_text(f"kim:{{PLAIN}}{PASSWORD}\n")
        (self.directory / "two").write_text(f"kim:{{PLAIN}}{PASSWORD}\nlee:{{PLAIN}}{PASSWORD}\n")
        self.configure(SETTINGS.format("first", "one"))
        self.server = self.serve()
        session = self.server.imap("kim")

        logged = self.reload_with(SETTINGS.format("second", "two") + 'mailboxes = [{name = "Sent"}]')
        self.assertEqual(re.findall(r"restart_needed key=(\S+)", logged), ['"hostname"'])
        self.assertEqual(self.logins("lee"), {"OK"})
        self.server.imap("lee").select("Sent")
        self.assertRegex(self.server.lmtp().greeting, "^220 first ")
        for text, cause in [(SETTINGS.format("first", "missing"), "missing"), ("lisen = 1", "unknown key"),
                            (SETTINGS.format("first", "one") + '[auth.sql]\nurl = "sqlite:none"\nuser_query = "SELECT :user"', "SQL database")]:
            self.assertRegex(self.reload_with(text), "configuration_kept.*" + cause)
            self.assertEqual(self.logins("lee"), {"OK"})
        session.ok("NOOP")


if __name__ == "__main__":
    unittest.main()
