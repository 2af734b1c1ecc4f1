"""The users of a passwd-file, which Restante and Dovecot both read."""

from collections.abc import Iterable
from pathlib import Path

PASSWORD = "secret"
USERS = [f"user{number}" for number in range(64)]


def write_users(file: Path, users: Iterable[str] = USERS) -> None:
    file.write_text("".join(f"{name}:{{PLAIN}}{PASSWORD}\n" for name in users))
