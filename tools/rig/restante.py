"""A mail server for load: it has the users of rig.users, and its configuration and log in one directory."""

import os
import re
from collections.abc import Sequence
from pathlib import Path

from rig.admin import AdminClient
from rig.imap import Imap
from rig.lmtp import Lmtp
from rig.program import Program
from rig.server import Server
from rig.users import write_users


def embedded(directory: Path) -> str:
    return f'embedded.directory = "{directory}"'


class Restante(Server):
    """`settings` are lines of TOML, and name the store."""

    def __init__(self, top: Path, *settings: str, wrapper: Sequence[str] = ()) -> None:
        top.mkdir(exist_ok=True)
        write_users(top / "users")
        self.token = os.urandom(16).hex()
        (top / "token").write_text(self.token)
        own = ['auth.passwd_file = "users"', 'admin.socket = "admin"', 'admin.token_file = "token"']
        (top / "restante.toml").write_text("\n".join([*own, *settings, ""]))
        self.program = Program(f"--config={top}/restante.toml")
        serve = self.program.command_line("serve", "--imap=0", "--lmtp=0", "--admin=0")
        super().__init__([*wrapper, *serve], top / "log")

    def imap(self, user: str) -> Imap:
        return Imap(self.addresses["imap"], user)

    def put_script(self, user: str, script: str) -> None:
        self.program.ok("sieve", "put", user, "main", "--activate", stdin=script.encode())

    def lmtp(self) -> Lmtp:
        return Lmtp(self.addresses["lmtp"])

    def metric(self, name: str) -> float:
        """The sum over all its labels."""
        lines = AdminClient(self.addresses["admin"], self.token).send("GET", "/metrics")[1].decode().splitlines()
        return sum(float(it.split()[-1]) for it in lines if re.match(rf"restante_{name}[ {{]", it))
