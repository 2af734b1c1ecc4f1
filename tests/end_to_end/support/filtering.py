"""The base of tests with Sieve scripts."""

import email
import email.policy
import json
import subprocess
from pathlib import Path

from rig.checks import wait_until
from rig.imap import literals_in
from rig.lmtp import as_data
from support.certificates import make_certificate
from support.store import StoreTest

KIM = "kim@example.org"
EVERYTHING = 'require ["fileinto", "copy", "mailbox", "imap4flags", "vacation", "reject", "duplicate", "variables", "body",' \
             ' "include", "editheader", "special-use", "mailboxid", "fcc", "enotify", "environment", "imapsieve"];\n'


def letter(subject, fields=""):
    return f"From: Ann <ann@far.example>\r\nTo: {KIM}\r\nSubject: {subject}\r\n{fields}\r\nText\r\n".encode()


def parsed(message):
    return email.message_from_bytes(message, policy=email.policy.default)


class FilterTest(StoreTest):
    def start_relay(self):
        """Returns the settings for it."""
        make_certificate(self.directory, "relay", "IP:127.0.0.1")
        self.relay_log = self.directory / "relayed"
        with self.relay_log.open("wb") as log:
            relay = subprocess.Popen(["/usr/bin/python3", Path(__file__).parent / "smtp_relay.py", "--certificate=relay", "--tls=none"],
                                     cwd=self.directory, stdout=log, stderr=subprocess.DEVNULL)
        self.addCleanup(relay.wait)
        self.addCleanup(relay.kill)
        wait_until(lambda: self.relay_log.read_text().endswith("\n"))
        return f'[submission]\nrelay = "127.0.0.1:{int(self.relay_log.read_text())}"\ntls = "none"\n'

    def relayed(self, count):
        lines = wait_until(lambda: (found := self.relay_log.read_text().split("\n")[1:-1])[count - 1:] and found)
        return list(map(json.loads, lines))

    def start(self, settings="", *flags):
        self.configure_embedded(settings)
        self.add_user(KIM)
        self.server = self.serve("--imap", "0", "--lmtp", "0", *flags)
        self.client = self.server.imap(KIM)

    def put(self, script, name="main", user=KIM):
        flags = ["--activate"] if name == "main" else []
        self.assertEqual(self.command("sieve", "put", user, name, *flags, stdin=(EVERYTHING + script).encode()), (0, "", ""))

    def send(self, message, sender="ann@far.example", to=KIM):
        """Returns the lines of the last reply."""
        mta = self.server.lmtp()
        self.assertEqual(mta.ask(f"MAIL FROM:<{sender}>", f"RCPT TO:<{to}>", "DATA")[-1][:3], "354")
        mta.send(as_data(message))
        lines = [mta.read()]
        while lines[-1][3] == "-":
            lines.append(mta.read())
        return lines

    def deliver(self, message, **envelope):
        self.assertEqual(self.send(message, **envelope)[0][:3], "250")

    def stored(self, mailbox):
        if not self.client.select(mailbox):
            return []
        self.client.run("FETCH 1:* BODY.PEEK[]")
        return [parsed(body) for _, body in literals_in(self.client.raw_answer())]

    def subjects(self, mailbox):
        return [it["Subject"] for it in self.stored(mailbox)]

    def flags(self, mailbox):
        self.client.select(mailbox)
        return [set(it.partition("FLAGS (")[2].rstrip(")").split()) - {"\\Recent"} for it in self.client.ask("FETCH 1:* FLAGS")[:-1]]
