"""Reads whole accounts from any IMAP server to compare them, with imaplib: a client that is not ours."""

import dataclasses
import datetime
import imaplib
import re

from rig.checks import TIMEOUT
from rig.users import PASSWORD

LISTED = re.compile(r'\((.*?)\) "(.)" "?(.*?)"?')
USES = {"\\Archive", "\\Drafts", "\\Junk", "\\Sent", "\\Trash"}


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


def succeeding(answer):
    assert answer[0] == "OK", answer
    return [it for it in answer[1] if it is not None]


def log_in(port, user):
    client = imaplib.IMAP4("127.0.0.1", port, TIMEOUT)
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
