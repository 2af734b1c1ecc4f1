"""Runs imports, and reads whole accounts from any IMAP server to compare them."""

import dataclasses
import datetime
import imaplib
import json
import os
import re
import subprocess

from harness import PASSWORD, PATIENCE, StoreTest, as_bytes

LISTED = re.compile(r'\((.*?)\) "(.)" "?(.*?)"?')
USES = {"\\Archive", "\\Drafts", "\\Junk", "\\Sent", "\\Trash"}
# The resolver reads this as 127.0.0.1, while Restante takes it for the name of another machine.
FAR_HOST = "0x7f.0.0.1"


@dataclasses.dataclass
class Message:
    flags: set
    received: datetime.datetime
    size: int
    body: bytes = dataclasses.field(repr=False)


@dataclasses.dataclass
class Folder:
    uid_validity: int
    uid_next: int
    messages: dict  # By UID.


@dataclasses.dataclass
class Account:
    folders: dict  # By name, in modified UTF-7 and with "/" between its levels.
    subscriptions: set
    uses: dict

    def count(self):
        return sum(len(folder.messages) for folder in self.folders.values())


def letter(number):
    return b"From: kim@example.org\r\nSubject: letter %d\r\n\r\nHello.\r\n" % number


def write_files(top, files, modified):
    for name, content in files.items():
        (top / name).parent.mkdir(parents=True, exist_ok=True)
        (top / name).write_bytes(content)
        os.utime(top / name, (modified, modified))


def succeeding(answer):
    assert answer[0] == "OK", answer
    return [it for it in answer[1] if it is not None]


def log_in(port, user):
    client = imaplib.IMAP4("127.0.0.1", port, PATIENCE)
    client.login(user, PASSWORD)
    return client


def names_in(answer):
    """Our name, the server's, and the attributes."""
    for line in succeeding(answer):
        attributes, separator, name = LISTED.fullmatch(line.decode()).groups()
        yield name.replace(separator, "/"), name, set(attributes.split())


def read_folder(client, name):
    [count] = succeeding(client.select(f'"{name}"', readonly=True))
    folder = Folder(*(int(client.response(code)[1][-1]) for code in ["UIDVALIDITY", "UIDNEXT"]), {})
    items = "(FLAGS INTERNALDATE RFC822.SIZE BODY.PEEK[])"
    parts = succeeding(client.uid("FETCH", "1:*", items)) if int(count) else []
    for head, body in (part for part in parts if isinstance(part, tuple)):
        uid, flags, date, size = (re.search(it, head.decode())[1] for it in [
            r"UID (\d+)", r"FLAGS \((.*?)\)", r'INTERNALDATE " ?(.*?)"', r"RFC822.SIZE (\d+)"])
        received = datetime.datetime.strptime(date, "%d-%b-%Y %H:%M:%S %z")
        folder.messages[int(uid)] = Message(set(flags.split()) - {"\\Recent"}, received, int(size), body)
    assert len(folder.messages) == int(count), name
    return folder


def read_account(port, user):
    with log_in(port, user) as client:
        account = Account({}, {name for name, _, _ in names_in(client.lsub())}, {})
        for name, its_own, attributes in names_in(client.list()):
            if not attributes & {"\\Noselect", "\\NonExistent"}:
                account.folders[name] = read_folder(client, its_own)
            if attributes & USES:
                account.uses[name] = attributes & USES
    return account


def make_certificate(directory, name, *hosts):
    """Returns the file of the certificate. That of its key ends in .key."""
    subprocess.run(["openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256",
                    "-nodes", "-subj", f"/CN={name}", "-addext", "subjectAltName=" + ",".join(hosts),
                    "-keyout", f"{name}.key", "-out", f"{name}.pem"],
                   cwd=directory, check=True, capture_output=True)
    return directory / f"{name}.pem"


class ImportTest(StoreTest):
    """Each test begins with the empty account kim on a running server."""

    maxDiff = 4000

    def setUp(self):
        super().setUp()
        # Hashing a password for each login would take most of the time.
        (self.directory / "users").write_text(f"kim:{{PLAIN}}{PASSWORD}\n")
        self.configure_embedded('[auth]\npasswd_file = "users"')
        self.server = self.serve()
        self.port = self.server.addresses["imap"]

    def try_import(self, source, *flags, password=PASSWORD):
        return self.command("import", "kim", source, *flags, given=as_bytes(password) + b"\n")

    def run_import(self, source, *flags, status=os.EX_OK, **options):
        """Returns the report."""
        exited, output, errors = self.try_import(source, "--json", *flags, **options)
        self.assertTrue(output, errors)
        report = json.loads(output)
        self.assertEqual((exited, report["complete"]), (status, True), (report, errors))
        return report

    def assert_counts(self, report, **counts):
        expected = {"copied": 0, "reflagged": 0, "expunged": 0, "failures": 0} | counts
        self.assertEqual({name: report[name] for name in expected}, expected, report["remarks"])

    def ours(self):
        return read_account(self.port, "kim")
