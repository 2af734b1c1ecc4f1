"""Debian's PostgreSQL, MariaDB and slapd on loopback, each with all of its files in one directory."""

import signal
import subprocess
from pathlib import Path
from typing import TypeVar

from rig.checks import TIMEOUT, wait_until
from rig.dovecot import AS_OWNER, chown_for_dovecot, free_ports

Self = TypeVar("Self", bound="Daemon")
SECRET = "for restante"


class Daemon:
    """It can be stopped and started again, on the same port."""

    stop_signal = signal.SIGTERM

    def __init__(self, directory: Path) -> None:
        self.directory = directory
        [self.port] = free_ports(1)
        self.certificate: Path | None = None  # With one, the next start offers TLS. Its key ends in .key.
        directory.mkdir()
        chown_for_dovecot(directory)

    def __enter__(self: Self) -> Self:
        self.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()

    def command(self) -> list[str | Path]:
        raise NotImplementedError

    def client(self) -> list[str | Path]:
        """It takes its requests from standard input."""
        raise NotImplementedError

    def run(self, requests: str) -> None:
        done = subprocess.run(self.client(), input=requests, capture_output=True, text=True, timeout=TIMEOUT)
        if done.returncode != 0:
            raise RuntimeError(f"{requests[:200]}: {done.stderr}")

    def start(self) -> None:
        with (self.directory / "log").open("ab") as log:
            self.process = subprocess.Popen([*AS_OWNER, *self.command()], stdout=log, stderr=log, cwd="/")
        wait_until(self.is_ready)

    def is_ready(self) -> bool:
        if self.process.poll() is not None:
            raise RuntimeError((self.directory / "log").read_text())
        return subprocess.run(self.client(), input=b"", capture_output=True).returncode == 0

    def stop(self) -> None:
        self.send(signal.SIGCONT)
        self.process.send_signal(self.stop_signal)
        self.process.wait(TIMEOUT)

    def send(self, number: int) -> None:
        """To its children too."""
        if self.process.poll() is None:
            self.process.send_signal(number)
            subprocess.run(["pkill", f"-{int(number)}", "--parent", str(self.process.pid)])

    def tls_options(self, *patterns: str) -> list[str]:
        if not self.certificate:
            return []
        return [it.format(certificate=self.certificate, key=self.certificate.with_suffix(".key")) for it in patterns]

    def set_up(self, *command: str | Path) -> None:
        subprocess.run([*AS_OWNER, *command], check=True, stdout=subprocess.DEVNULL, cwd="/")


class Postgresql(Daemon):
    stop_signal = signal.SIGINT

    def __init__(self, directory: Path) -> None:
        super().__init__(directory)
        self.programs = max(Path("/usr/lib/postgresql").iterdir()) / "bin"
        self.url = f"postgresql://restante@127.0.0.1:{self.port}/postgres"
        (directory / "secret").write_text(SECRET)
        self.set_up(self.programs / "initdb", "--pgdata", directory / "data", "--username", "restante", "--no-sync",
                    "--encoding", "UTF8", "--locale", "C", "--auth-local", "trust", "--auth-host", "scram-sha-256",
                    "--pwfile", directory / "secret")

    def command(self) -> list[str | Path]:
        tls = self.tls_options("--ssl=on", "--ssl_cert_file={certificate}", "--ssl_key_file={key}")
        return [self.programs / "postgres", *tls, "-D", self.directory / "data", "-h", "127.0.0.1", "-p", str(self.port),
                "-k", self.directory, "-F"]

    def client(self) -> list[str | Path]:
        return [self.programs / "psql", "-X", "-v", "ON_ERROR_STOP=1", "-h", self.directory, "-p", str(self.port),
                "-U", "restante", "postgres"]


class Mariadb(Daemon):
    def __init__(self, directory: Path) -> None:
        super().__init__(directory)
        self.url = f"mysql://restante@127.0.0.1:{self.port}/mail"
        self.options = ["--no-defaults", f"--datadir={directory}/data", "--innodb-log-file-size=4M",
                        "--innodb-buffer-pool-size=16M", "--skip-name-resolve", "--character-set-server=utf8mb4"]
        self.set_up("mariadb-install-db", *self.options, "--skip-test-db", "--auth-root-authentication-method=normal")
        (directory / "init.sql").write_text(
            "DROP USER IF EXISTS root@'127.0.0.1', root@'::1';\nCREATE DATABASE IF NOT EXISTS mail;\n"
            f"GRANT SELECT ON mail.* TO restante@'127.0.0.1' IDENTIFIED BY '{SECRET}';\n")

    def command(self) -> list[str | Path]:
        return ["/usr/sbin/mariadbd", *self.options, "--bind-address=127.0.0.1", f"--port={self.port}",
                f"--socket={self.directory}/socket", f"--init-file={self.directory}/init.sql",
                *self.tls_options("--ssl-cert={certificate}", "--ssl-key={key}")]

    def client(self) -> list[str | Path]:
        return ["mariadb", "--no-defaults", "--default-character-set=utf8mb4", f"--socket={self.directory}/socket",
                "--user=root", "mail"]


class Slapd(Daemon):
    BASE = "dc=example,dc=org"
    READER = f"cn=restante,{BASE}"

    def __init__(self, directory: Path) -> None:
        super().__init__(directory)
        self.url = f"ldap://127.0.0.1:{self.port}"
        schemas = "".join(f"include /etc/ldap/schema/{it}.schema\n" for it in ("core", "cosine", "inetorgperson"))
        (directory / "slapd.conf").write_text(
            f"{schemas}include {directory}/tls.conf\nmodulepath /usr/lib/ldap\nmoduleload back_mdb\nallow bind_anon_dn\n"
            f'database mdb\ndbnosync\nsuffix "{self.BASE}"\ndirectory {directory}\nrootdn "{self.READER}"\n'
            f'rootpw "{SECRET}"\naccess to * by anonymous auth\n')

    def command(self) -> list[str | Path]:
        tls = self.tls_options("TLSCertificateFile {certificate}\n", "TLSCertificateKeyFile {key}\n")
        (self.directory / "tls.conf").write_text("".join(tls))
        return ["/usr/sbin/slapd", "-d", "0", "-f", self.directory / "slapd.conf", "-h", self.url]

    def client(self) -> list[str | Path]:
        return ["ldapmodify", "-a", "-x", "-H", self.url, "-D", self.READER, "-w", SECRET]
