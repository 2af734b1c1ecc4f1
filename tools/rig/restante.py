"""The real program on loopback, with its configuration and log in one directory."""

import http.client
import os
import re
import subprocess
from collections.abc import Iterable, Sequence
from contextlib import closing
from pathlib import Path

from rig.clients import PASSWORD

TOOLS = Path(__file__).resolve().parents[1]
PROGRAM = os.environ.get("RESTANTE") or str(TOOLS.parent / "build/bin/restante")
USERS = [f"user{number}" for number in range(64)]


def write_users(file: Path, users: Iterable[str] = USERS) -> None:
    file.write_text("".join(f"{name}:{{PLAIN}}{PASSWORD}\n" for name in users))


def embedded(directory: Path) -> str:
    return f'embedded.directory = "{directory}"'


class Restante:
    """`settings` are lines of TOML, and name the store. It can be started again and again."""

    def __init__(self, top: Path, *settings: str, wrapper: Sequence[str] = ()) -> None:
        top.mkdir(exist_ok=True)
        self.top, self.wrapper = top, wrapper
        self.imap = self.lmtp = self.admin = 0
        write_users(top / "users")
        (top / "token").write_text(os.urandom(16).hex())
        own = ['auth.passwd_file = "users"', 'admin.socket = "admin"', 'admin.token_file = "token"']
        (top / "restante.toml").write_text("\n".join([*own, *settings, ""]))
        self.program = [PROGRAM, f"--config={top}/restante.toml"]

    def __enter__(self) -> "Restante":
        self.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.kill()

    def start(self) -> None:
        command = [*self.wrapper, *self.program, "serve", "--imap=0", "--lmtp=0", "--admin=0"]
        with (self.top / "log").open("ab") as log:
            self.process = subprocess.Popen(command, stdout=subprocess.PIPE, stderr=log, text=True)
        assert self.process.stdout
        with self.process.stdout as output:
            ready = re.match(r"ready imap=(\d+) lmtp=(\d+) admin=(\d+)", output.readline())
        if not ready:
            raise RuntimeError(f"the server exited with {self.process.wait()}:\n{self.log()[-2000:]}")
        self.imap, self.lmtp, self.admin = map(int, ready.groups())

    def kill(self) -> None:
        self.process.kill()
        self.process.wait()

    def stop(self) -> None:
        self.process.terminate()
        if self.process.wait() != 0:
            raise RuntimeError(f"the server exited with {self.process.returncode}:\n{self.log()[-2000:]}")

    def log(self) -> str:
        return (self.top / "log").read_text(errors="replace")

    def command(self, *arguments: str | Path) -> str:
        done = subprocess.run([*self.program, *arguments], capture_output=True, text=True, check=False)
        if done.returncode != 0:
            raise RuntimeError(f"{arguments} exited with {done.returncode}:\n{done.stdout}{done.stderr}")
        return done.stdout

    def metric(self, name: str) -> float:
        """The sum over all its labels."""
        with closing(http.client.HTTPConnection("127.0.0.1", self.admin)) as admin:
            admin.request("GET", "/metrics", headers={"Authorization": f"Bearer {(self.top / 'token').read_text()}"})
            lines = admin.getresponse().read().decode().splitlines()
        return sum(float(it.split()[-1]) for it in lines if re.match(rf"restante_{name}[ {{]", it))


def processor_seconds(pid: int) -> float:
    user, system = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[11:13]
    return (int(user) + int(system)) / os.sysconf("SC_CLK_TCK")


def anonymous_kib(pid: int) -> int:
    """Without mapped files, such as LMDB's."""
    found = re.search(r"RssAnon:\s+(\d+)", Path(f"/proc/{pid}/status").read_text())
    return int(found[1]) if found else 0
