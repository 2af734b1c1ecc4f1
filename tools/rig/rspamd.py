"""Debian's rspamd and a Redis for it, as private instances that reach nothing but loopback. It needs root."""

import json
import shutil
import socket
import subprocess
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path

from rig.checks import TIMEOUT, require, wait_until
from rig.dovecot import free_ports

USER = "_rspamd"
# All other modules are off, since many ask DNS lists, fetch maps or call rspamd.com.
OFFLINE_MODULES = {"chartable", "force_actions", "forged_recipients", "greylist", "maillist", "milter_headers", "redis", "regexp"}


def listens(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


class Rspamd:
    def __init__(self, directory: Path) -> None:
        self.directory = directory
        self.milter_port, self.scanner_port, self.controller_port, self.redis_port, dns_port = free_ports(5)
        for name in "local.d", "override.d", "data":
            (directory / name).mkdir(parents=True)
        shutil.chown(directory / "data", USER)
        (directory / "domains").write_text("com\nexample\nnet\norg\n")
        overrides = {it.name: "enabled = false;" for it in Path("/etc/rspamd/modules.d").glob("*.conf")
                     if it.stem not in OFFLINE_MODULES}
        overrides |= {
            # No module should ask DNS; one that does gets no further than loopback.
            # The full list of top-level domains would take seconds to compile.
            "options.inc": f'filters = "chartable,regexp"; dns {{ nameserver = ["127.0.0.1:{dns_port}"]; }}\n'
                           f"disable_monitoring = true; url_tld = '{directory}/domains';\n"
                           f"task_timeout = {TIMEOUT}s;",
            "worker-normal.inc": f'bind_socket = "127.0.0.1:{self.scanner_port}"; count = 1;',
            "worker-controller.inc": f'bind_socket = "127.0.0.1:{self.controller_port}";',
            "worker-proxy.inc": f'bind_socket = "127.0.0.1:{self.milter_port}";\n'
                                f'upstream "local" {{ default = yes; hosts = "127.0.0.1:{self.scanner_port}"; }}',
            "worker-fuzzy.inc": "enabled = false;",
        }
        for name, text in overrides.items():
            (directory / "override.d" / name).write_text(text + "\n")

    def configure(self, name: str, settings: str) -> None:
        """Writes a file of local.d. Call it before the start."""
        (self.directory / "local.d" / name).write_text(settings)

    def __enter__(self) -> "Rspamd":
        data = self.directory / "data"
        variables = {"LOCAL_CONFDIR": self.directory, "DBDIR": data, "RUNDIR": data, "LOGDIR": data}
        with ExitStack() as running:
            self._start(running, ["redis-server", "--bind", "127.0.0.1", "--port", str(self.redis_port), "--dir", str(data), "--save", ""],
                        lambda: listens(self.redis_port))
            self._start(running, ["rspamd", "--no-fork", "--user", USER, "--group", USER,
                                  *(f"--var={name}={value}" for name, value in variables.items())],
                        lambda: all(map(listens, [self.milter_port, self.scanner_port, self.controller_port])))
            self._running = running.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()

    def _start(self, running: ExitStack, command: list[str], ready: Callable[[], bool]) -> None:
        with (self.directory / "data/output.log").open("ab") as output:
            process = subprocess.Popen(command, stdout=output, stderr=output)
        running.callback(process.wait, TIMEOUT)
        running.callback(process.terminate)
        wait_until(lambda: process.poll() is not None or ready(), self.log)
        require(process.returncode is None, f"{command[0]} has exited:\n{self.log()}")

    def stop(self) -> None:
        self._running.close()

    def lessons(self) -> int:
        """What `rspamc stat` shows as "Messages learned"."""
        output = subprocess.check_output(["rspamc", f"--connect=127.0.0.1:{self.controller_port}", "--json", "stat"], timeout=TIMEOUT)
        return int(json.loads(output)["learned"])

    def learned(self, kind: str) -> int:
        """How many messages count as "spam" or as "ham". It asks Redis, since `rspamc stat` has these only after a delay."""
        output = subprocess.check_output(["redis-cli", "-p", str(self.redis_port), "HGET", "RS", f"learns_{kind}"], timeout=TIMEOUT)
        return int(output.strip() or 0)

    def log(self) -> str:
        return "".join(it.read_text(errors="replace")[-4000:] for it in sorted(self.directory.glob("data/*.log")))
