"""Starts the real program on loopback, and speaks to it as its clients do."""

import imaplib
import os
import re
import secrets
import socket
import subprocess
import tempfile
import time
import unittest
from pathlib import Path

PROGRAM = os.environ["RESTANTE"]
PASSWORD = "secret"
PATIENCE = 120
TRACE_FIELDS = re.compile(rb"\AReturn-Path: <.*>\r\n(Delivered-To: .*\r\n)?Received: .*\r\n(\t.*\r\n)+")


def without_trace(message):
    return message[TRACE_FIELDS.match(message).end() :]


def as_bytes(data):
    return data.encode() if isinstance(data, str) else data


def literal(data):
    """With the space before it."""
    return b" {%d+}\r\n%s" % (len(as_bytes(data)), as_bytes(data))


class Line:
    """A connection for exact bytes."""

    def __init__(self, address, prepare=lambda connected: connected):
        if isinstance(address, int):
            self.socket = prepare(socket.create_connection(("127.0.0.1", address), PATIENCE))
        else:
            self.socket = socket.socket(socket.AF_UNIX)
            self.socket.connect(address)
        self.file = self.socket.makefile("rb")
        try:
            self.greeting = self.read()
        except ConnectionResetError:
            self.close()
            raise

    def close(self):
        self.file.close()
        self.socket.close()

    def send(self, data):
        self.socket.sendall(as_bytes(data))

    def read(self):
        line = self.file.readline()
        if not line:
            raise ConnectionResetError("the server has closed the connection")
        return line.decode(errors="replace").removesuffix("\r\n")


class Lmtp(Line):
    def __init__(self, address):
        super().__init__(address)
        self.send("LHLO mta.example\r\n")
        self.features = [self.read()]
        while self.features[-1][3] == "-":
            self.features.append(self.read())

    def ask(self, *commands):
        """Sends all commands at once, and returns the two codes of each reply."""
        self.send("".join(command + "\r\n" for command in commands))
        return [self.read()[:9] for _ in commands]

    def deliver(self, message, *recipients):
        """The last reply for each recipient."""
        replies = self.ask("RSET", "MAIL FROM:<sender@example.org>", *(f"RCPT TO:<{it}>" for it in recipients))[2:]
        if "250 2.1.5" in replies:
            assert self.ask("DATA")[0].startswith("354")
            self.send(re.sub(rb"(\A|\r\n)\.", rb"\1..", message) + b".\r\n")
        return [self.read()[:9] if reply == "250 2.1.5" else reply for reply in replies]


class Imap(Line):
    def ask(self, command):
        """All lines of the answer; the last without its tag."""
        self.send(b"t " + as_bytes(command) + b"\r\n")
        return self.answer()

    def ok(self, command):
        """The untagged answer to a command that must succeed, as one text."""
        *lines, reply = self.ask(command)
        assert reply.startswith("OK "), (command[:200], reply)
        return "\n".join(lines)

    def refusal(self, command):
        """The status and the response code, such as "NO LIMIT"."""
        return re.match(r"\w+( \[[\w-]+)?", self.ask(command)[-1])[0].replace("[", "")

    def append(self, mailbox, *messages):
        self.ok(b"APPEND " + as_bytes(mailbox) + b"".join(map(literal, messages)))

    def wait_for(self, pattern):
        """The next line that matches, of those that the server sends unasked."""
        while not re.search(pattern, line := self.read()):
            pass
        return line

    def answer(self):
        lines = [self.read()]
        while not lines[-1].startswith("t "):
            lines.append(self.read())
        return [*lines[:-1], lines[-1][2:]]


class Server:
    def __init__(self, test, command):
        self.test = test
        self.log_file = test.directory / f"log-{secrets.token_hex(4)}"
        # A killed server on Ceph leaves its admin socket in TMPDIR.
        environment = os.environ | {"TMPDIR": str(test.directory)}
        with self.log_file.open("wb") as log:
            self.process = subprocess.Popen(command, stdout=subprocess.PIPE, stderr=log, text=True, env=environment)
        test.addCleanup(self.stop)
        self.ready_line = self.process.stdout.readline()
        self.process.stdout.close()
        test.assertRegex(self.ready_line, "^ready ", self.log())
        pairs = (word.split("=") for word in self.ready_line.split()[1:])
        self.addresses = {name: int(value) if value.isdigit() else value for name, value in pairs}

    def log(self):
        return self.log_file.read_text(errors="replace")

    def stop(self):
        if self.process.returncode is None:
            self.process.terminate()
            self.test.assertEqual(self.process.wait(PATIENCE), 0, self.log()[-4000:])

    def kill(self):
        self.process.kill()
        self.process.wait()

    def lmtp(self):
        client = Lmtp(self.addresses["lmtp"])
        self.test.addCleanup(client.close)
        return client

    def imap(self, user=None, listener="imap", **options):
        client = Imap(self.addresses[listener], **options)
        self.test.addCleanup(client.close)
        if user:
            self.test.assertEqual(client.ask(f"LOGIN {user} {PASSWORD}"), ["OK Logged in"])
        return client

    def messages(self, user):
        """The user's INBOX, as Python's imaplib reads it."""
        with imaplib.IMAP4("127.0.0.1", self.addresses["imap"], PATIENCE) as client:
            client.login(user, PASSWORD)
            client.select("INBOX")
            status, parts = client.uid("FETCH", "1:*", "(RFC822.SIZE BODY.PEEK[])")
        self.test.assertEqual(status, "OK", parts[-1])
        fetched = [part for part in parts if isinstance(part, tuple)]
        for head, body in fetched:
            self.test.assertIn(b"RFC822.SIZE %d " % len(body), head)
        return [body for _, body in fetched]


class StoreTest(unittest.TestCase):
    """Each test has a new embedded store, unless it calls use_ceph()."""

    def setUp(self):
        self.directory = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.data = self.directory / "data"
        self.store = ["--data", self.data]

    def use_ceph(self):
        self.store = ["--ceph", os.environ["RESTANTE_CEPH_CONF"]]

    def configure(self, text):
        file = self.directory / "restante.toml"
        file.write_bytes(as_bytes(text))
        self.store = ["--config", file]

    def configure_embedded(self, text):
        self.configure(f'[embedded]\ndirectory = "data"\n{text}')

    def wait_until(self, condition, explain=lambda: "", pause=0.02):
        """Returns what the condition gave."""
        deadline = time.monotonic() + PATIENCE
        while not (result := condition()):
            if time.monotonic() > deadline:
                self.fail(f"it never happened: {explain()}")
            time.sleep(pause)
        return result

    def command(self, *arguments, given=b""):
        """Returns the exit status, the output and the error output."""
        done = subprocess.run([PROGRAM, *self.store, *arguments], input=given, capture_output=True, timeout=PATIENCE)
        return done.returncode, done.stdout.decode(), done.stderr.decode()

    def add_user(self, name=None):
        name = name or "user-" + secrets.token_hex(6)  # Tests share the Ceph cluster.
        self.assertEqual(self.command("user", "add", name, given=f"{PASSWORD}\n".encode()), (0, "", ""))
        return name

    def serve(self, *flags, wrapper=()):
        return Server(self, [*wrapper, PROGRAM, *self.store, "serve", *(flags or ("--imap", "0", "--lmtp", "0"))])


class SessionTest(StoreTest):
    """Each test begins with the user kim logged in."""

    def setUp(self):
        super().setUp()
        self.add_user("kim")
        self.server = self.serve()
        self.client = self.server.imap("kim")

    def fill(self, *messages):
        self.client.append("INBOX", *messages)
        self.assertIn(f"* {len(messages)} EXISTS", self.client.ask("SELECT INBOX"))

    def assert_answers(self, *pairs):
        for command, answer in pairs:
            self.assertEqual(self.client.ok(command), answer, command)

    def assert_refusals(self, *pairs):
        for command, refusal in pairs:
            self.assertEqual(self.client.refusal(command), refusal, command[:200])
