"""The two accounts of a round, with one of each setting that a store keeps."""

import json
import re
from contextlib import suppress

import rados  # type: ignore[import]

from real_faults.damage.witness import Witness
from rig.harms import ObjectId, Store
from rig.program import Program

USERS = ["kim", "lee"]
NEWS = '"#public/News"'


def create(program: Program) -> None:
    for user in USERS:
        program.add_user(user)
        program.ok("api", "set_quota", f"name={user}", "messages=10000")
    news = ["name=#public", "mailbox=News"]
    program.ok("api", "create_mailbox", *news)
    program.ok("api", "set_rights", *news, "grantee=anyone", "rights=lrs")
    program.ok("api", "add_message", *news, stdin=b"Subject: news\r\n\r\nFor all.\r\n")


def id_of(program: Program, user: str) -> str:
    return str(json.loads(program.ok("api", "get_account", f"name={user}"))["id"])


def make_settings(witness: Witness) -> None:
    with witness.session() as client:
        client.run("CREATE Old (USE (\\Archive))", "CREATE Work", "SUBSCRIBE Work",
                   'SETMETADATA Work (/private/comment "mine")', f"SELECT {NEWS}", r"STORE 1 +FLAGS (\Seen)")
        if witness.user == "lee":
            client.run("SETACL Work kim lr")


def read_settings(witness: Witness) -> set[str]:
    """The lines in which the server tells them. Those of the public folder too, but not who has read it."""
    with witness.session() as client:
        commands = ['LIST "" *', 'LSUB "" *', "GETMETADATA Work /private/comment", "GETACL Work", "GETQUOTAROOT INBOX",
                    f"STATUS {NEWS} (MESSAGES)"]
        lines = [line for it in commands for line in client.ok(it).splitlines()]
    return {re.sub(r"MESSAGE \d+", "MESSAGE", it) for it in lines}  # Without the usage.


def has_recorded_loss(store: Store, account: str) -> bool:
    """Whether a repair has set `losses` in the account's header, or that header is itself gone."""
    with suppress(KeyError, rados.ObjectNotFound):
        header = store.omap(ObjectId("index", account, "account"))[b"h"]
        varints = re.findall(rb"[\x80-\xff]*[\x00-\x7f]", header[1:-4])  # Within the seal.
        return header.startswith(b"~") and varints[-3] != b"\0"
    return True
