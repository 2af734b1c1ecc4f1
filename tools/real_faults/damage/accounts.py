"""The two accounts of a round, with one of each setting that a store keeps."""

import json
import re
from contextlib import suppress
from typing import Any

import rados  # type: ignore[import]

from real_faults.damage.witness import Witness
from rig.admin import AdminClient
from rig.connection import Refused
from rig.harms import ObjectId, Store
from rig.restante import Restante
from rig.users import PASSWORD

USERS = ["kim", "lee"]
FIELDS_BEFORE_HOLDER_PAGES = 24
NEWS = '"#public/News"'


def call(server: Restante, method: str, path: str, mail: bytes | None = None, **arguments: object) -> Any:
    client = AdminClient(server.addresses["admin"], server.token)
    status, answer, _ = client.send(method, f"/v1/accounts{path}", arguments or mail)
    if status != 200:
        raise Refused(f"{status} {answer.decode()} (to {method} {path})")
    return json.loads(answer)


def create(server: Restante) -> None:
    for user in USERS:
        call(server, "POST", "", name=user, password=PASSWORD)
        call(server, "PATCH", f"/{user}/quota", messages=10_000)
    call(server, "POST", "/%23public/mailboxes", mailbox="News")
    call(server, "PUT", "/%23public/mailboxes/News/acl/anyone", rights="lrs")
    call(server, "POST", "/%23public/mailboxes/News/messages", b"Subject: news\r\n\r\nFor all.\r\n")


def id_of(server: Restante, user: str) -> str:
    return str(call(server, "GET", f"/{user}")["id"])


def make_settings(witness: Witness) -> None:
    with witness.session() as client:
        client.run("CREATE Old (USE (\\Archive))", "CREATE Work", "SUBSCRIBE Work",
                   'SETMETADATA Work (/private/comment "mine")', f"SELECT {NEWS}", r"STORE 1 +FLAGS (\Seen)")
        if witness.user == "lee":
            client.run("SETACL Work kim lr")


def read_settings(witness: Witness) -> set[str]:
    """As the server tells them, line by line."""
    with witness.session() as client:
        commands = ['LIST "" *', 'LSUB "" *', "GETMETADATA Work /private/comment", "GETACL Work", "GETQUOTAROOT INBOX",
                    f"STATUS {NEWS} (MESSAGES UNSEEN)"]
        lines = [line for it in commands for line in client.ok(it).splitlines()]
    return {re.sub(r"MESSAGE \d+", "MESSAGE", it) for it in lines}  # Without the usage.


def safeguards_in(store: Store) -> set[ObjectId]:
    """The objects that no client misses, but that the repair of a later harm needs."""
    return {it for it in store.objects("index") + store.objects("data") if it.name in ["format", "identity"]}


def losses_in(header: bytes) -> int:
    """Counts from the front of the sealed record, since later formats add their fields at its end."""
    numbers: list[int] = [sum((byte & 0x7f) << 7 * place for place, byte in enumerate(it))
               for it in re.findall(rb"[\x80-\xff]*[\x00-\x7f]", header[1:-4])]
    holder_pages = 2 + numbers[1] + FIELDS_BEFORE_HOLDER_PAGES  # Behind the format, and the name in ASCII.
    return numbers[holder_pages + 1 + 2 * numbers[holder_pages]]


def has_recorded_loss(store: Store, account: str) -> bool:
    """Whether a repair has set `losses` in the account's header, or that header is itself gone."""
    with suppress(KeyError, rados.ObjectNotFound):
        header = store.omap(ObjectId("index", account, "account"))[b"h"]
        with suppress(IndexError):
            return header.startswith(b"~") and losses_in(header) != 0
        return False
    return True
