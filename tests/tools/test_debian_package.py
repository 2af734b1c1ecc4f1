"""Makes the .deb, unpacks it, and serves and backs up mail from it as the units would."""

import imaplib
import json
import os
import re
import shlex
import shutil
import signal
import smtplib
import subprocess
import time
import unittest
from pathlib import Path

from installing import BUILD, ROOT, InstallingTest, run
from rig.units import commands_of, environment_in, values_of

NOBODY = 65534
UNPRIVILEGED = {"user": NOBODY, "group": NOBODY, "extra_groups": []} if os.geteuid() == 0 else {}
MESSAGE = b"Subject: packaged\r\n\r\nIt arrives.\r\n"


class NightlyBackup:
    """The backup's unit and its settings, for a store and a repository in `home`."""

    def __init__(self, prefix: Path, home: Path) -> None:
        home.mkdir()
        if UNPRIVILEGED:
            os.chown(home, NOBODY, NOBODY)
        self.prefix, self.unit = prefix, prefix / "usr/lib/systemd/system/restante-backup.service"
        self.store, self.repository, self.config = home / "store", home / "my backups", home / "restante.toml"
        self.config.write_text(
            (prefix / "etc/restante/restante.toml").read_text().replace("/var/lib/restante", str(self.store))
        )
        self.config.chmod(0o644)
        self.restante = [prefix / "usr/bin/restante", "--config", self.config]
        # LeakSanitizer needs ptrace, which the unit forbids.
        sanitized = os.environ.get("RESTANTE_SANITIZE") == "1"
        self.confined = [] if sanitized else [shutil.copy(ROOT / "tests/tools/confine.py", home), self.unit]
        (file,) = values_of(self.unit.read_text(), "EnvironmentFile")
        self.defaults = environment_in((prefix / file[1:]).read_text())

    def command(self, *arguments, stdin: str = "") -> str:
        return run(*self.restante, *arguments, input=stdin, **UNPRIVILEGED)

    def start(self, **settings: str) -> tuple[int, str]:
        """As systemd runs a oneshot. Returns the status and the errors of the last command that ran."""
        environment = self.defaults | {"REPOSITORY": str(self.repository), "KEEP_FREE": "1M"} | settings
        for program, *words in commands_of(self.unit.read_text(), environment):
            words = [self.config if it == "/etc/restante/restante.toml" else it for it in words]
            done = subprocess.run([*self.confined, self.prefix / program[1:], *words], text=True,
                                  capture_output=True, **UNPRIVILEGED)
            if done.returncode != 0:
                break
        return done.returncode, done.stderr

    def snapshots(self) -> list[int]:
        return [it["snapshot"] for it in json.loads(self.command("backup", self.repository, "--list", "--json"))]


class DebianPackage(InstallingTest):
    @classmethod
    def setUpClass(cls) -> None:
        super().setUpClass()
        cls.scratch.chmod(0o755)
        run("cpack", "--config", BUILD / "CPackConfig.cmake", "-B", cls.scratch, umask=0o022)
        (cls.package,) = cls.scratch.glob("restante_*.deb")
        run("dpkg-deb", "--raw-extract", cls.package, cls.prefix, umask=0o022)
        cls.unit = cls.prefix / "usr/lib/systemd/system/restante.service"

    def test_it_depends_on_the_libraries_of_both_programs(self) -> None:
        depends = run("dpkg-deb", "--field", self.package, "Depends")
        for package in "adduser", "libc6", "librados2", "liblmdb0", "libfiu0":
            self.assertRegex(depends, rf"\b{package}\b")
        self.assertNotIn("-dev", depends)

    def test_its_files_are_roots_and_in_their_places(self) -> None:
        listing = run("dpkg-deb", "--contents", self.package)
        for line in listing.splitlines():
            self.assertRegex(line, r"^.(rwxr-xr-x|rw-r--r--) root/root .* \./(etc|usr)/(?!local|etc|include)")
        for path in "bin/restante-sim", "share/man/man1/restante.1.gz", "share/man/man5/restante.toml.5.gz":
            self.assertIn(f" ./usr/{path}\n", listing)
        self.assertIn(" ./usr/lib/systemd/system/restante-backup.timer\n", listing)
        self.assertIn(" ./usr/share/restante/prometheus-alerts.yml\n", listing)
        conffiles = ["/etc/fail2ban/filter.d/restante.conf", "/etc/fail2ban/jail.d/restante.conf", "/etc/restante/restante.toml",
                     "/etc/restante/backup.conf"]
        self.assertCountEqual(re.findall(r" \.(/etc/.*[^/\n])\n", listing), conffiles)
        self.assertCountEqual((self.prefix / "DEBIAN/conffiles").read_text().splitlines(), conffiles)
        for script in "postinst", "prerm", "postrm":
            self.assertTrue(os.access(self.prefix / "DEBIAN" / script, os.X_OK), script)
        run("md5sum", "--check", "DEBIAN/md5sums", cwd=self.prefix)

    def wait_until(self, condition) -> None:
        deadline = time.monotonic() + 60
        while not condition():
            self.assertLess(time.monotonic(), deadline)
            time.sleep(0.05)

    def test_the_units_command_serves_mail_unprivileged_and_confined(self) -> None:
        start = shlex.split(re.search("^ExecStart=(.*)", self.unit.read_text(), re.MULTILINE)[1])
        self.assertEqual(start, ["/usr/bin/restante", "--config", "/etc/restante/restante.toml", "serve"])

        home = self.scratch / "home"
        home.mkdir()
        if UNPRIVILEGED:
            os.chown(home, NOBODY, NOBODY)
        config, lesson, log = home / "restante.toml", home / "lesson", self.scratch / "log"
        config.write_text(
            (self.prefix / start[2][1:]).read_text().replace("/var/lib/restante", f"{home}/store")
            + f'[learning]\nspam_program = ["tee", "{lesson}"]\n'
        )
        config.chmod(0o644)
        restante = [self.prefix / start[0][1:], "--config", config]
        run(*restante, "user", "add", "kim", input="secret\n", **UNPRIVILEGED)

        confine = shutil.copy(ROOT / "tests/tools/confine.py", home)
        # LeakSanitizer needs ptrace, which the unit forbids.
        confined = [] if os.environ.get("RESTANTE_SANITIZE") == "1" else [confine, self.unit]
        server = self.enterContext(
            subprocess.Popen([*confined, *restante, "serve", "--imap", "0", "--lmtp", "0"], text=True,
                             stdout=subprocess.PIPE, stderr=self.enterContext(log.open("w")), **UNPRIVILEGED)
        )
        self.addCleanup(server.kill)
        ready = re.match(r"ready imap=(\d+) lmtp=(\d+)", server.stdout.readline())
        self.assertTrue(ready, log.read_text())

        with smtplib.LMTP("127.0.0.1", int(ready[2]), "mta.example") as lmtp:
            lmtp.sendmail("sender@example.org", ["kim"], MESSAGE)
        server.send_signal(signal.SIGHUP)
        self.wait_until(lambda: "certificates_loaded" in log.read_text())
        with imaplib.IMAP4("127.0.0.1", int(ready[1])) as imap:
            imap.login("kim", "secret")
            imap.create("Junk")
            imap.select()
            self.assertTrue(imap.fetch("1", "BODY[]")[1][0][1].endswith(MESSAGE))
            self.assertEqual(imap.copy("1", "Junk")[0], "OK")
        self.wait_until(lambda: lesson.exists() and lesson.read_bytes().endswith(MESSAGE))
        server.terminate()
        self.assertEqual(server.wait(60), 0, log.read_text())

    def nightly_backup(self) -> NightlyBackup:
        """Of a store in which kim has one message."""
        nightly = NightlyBackup(self.prefix, self.scratch / self.id().rpartition(".")[2][:24])
        nightly.command("user", "add", "kim", stdin="secret\n")
        nightly.command("deliver", "kim", stdin=MESSAGE.decode())
        return nightly

    def test_by_default_the_backup_may_write_where_the_package_has_made_room(self) -> None:
        nightly = self.nightly_backup()
        repository = nightly.defaults["REPOSITORY"]
        self.assertIn(f"install -d -o restante -g restante -m 700 {repository}\n",
                      (self.prefix / "DEBIAN/postinst").read_text())
        (writable,) = values_of(nightly.unit.read_text(), "ReadWritePaths")
        self.assertLessEqual({"-/var/lib/restante", f"-{Path(repository).parent}"}, set(writable.split()))
        # Whether the default fits depends on this machine's disk.
        status, errors = nightly.start(KEEP_FREE=nightly.defaults["KEEP_FREE"])
        self.assertTrue(status == os.EX_OK or "is full" in errors, errors)

    def test_the_nightly_backup_prunes_beside_a_server_and_restores(self) -> None:
        nightly = self.nightly_backup()
        server = self.enterContext(subprocess.Popen([*nightly.restante, "serve", "--imap", "0"], text=True,
                                                    stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, **UNPRIVILEGED))
        self.addCleanup(server.kill)
        self.assertRegex(server.stdout.readline(), "^ready")
        for _ in range(3):
            self.assertEqual(nightly.start(KEEP="2"), (os.EX_OK, ""))
        self.assertEqual(nightly.snapshots(), [2, 3])
        self.assertEqual([it for it in nightly.repository.rglob("*") if it.stat().st_mode & 0o077], [])
        restored = nightly.command("--data", nightly.store.with_name("new"), "restore", nightly.repository, "--json")
        self.assertEqual(json.loads(restored)["copied"], 1)

    def test_a_night_that_fails_prunes_nothing(self) -> None:
        nightly = self.nightly_backup()
        self.assertEqual(nightly.start(KEEP="1"), (os.EX_OK, ""))
        status, errors = nightly.start(KEEP="1", KEEP_FREE="1000T")
        self.assertEqual((status, "is full" in errors, nightly.snapshots()), (os.EX_TEMPFAIL, True, [1]), errors)

        (pack,) = nightly.repository.glob("packs/*")
        sound = pack.read_bytes()
        pack.write_bytes(sound[:30] + b"rot" + sound[33:])  # In its only block, and not in its table.
        status, errors = nightly.start(KEEP="1")
        self.assertEqual((status, nightly.snapshots()), (os.EX_DATAERR, [1, 2]))
        self.assertIn("snapshot 2: kim INBOX UID 1", errors)
        nightly.command("backup", nightly.repository, "--full")

        shutil.rmtree(nightly.store)
        self.assertEqual((nightly.start(KEEP="1")[0], nightly.snapshots()), (os.EX_NOINPUT, [1, 2, 3]))
        nightly.command("user", "add", "lee", stdin="secret\n")
        status, errors = nightly.start(KEEP="1")
        self.assertEqual((status, nightly.snapshots()), (os.EX_DATAERR, [1, 2, 3, 4]))
        self.assertIn("kim: the store has lost it", errors)

    def test_the_confinement_bites(self) -> None:
        done = subprocess.run([ROOT / "tests/tools/confine.py", self.unit, "chown", "+0", self.unit])
        self.assertEqual(done.returncode, -signal.SIGSYS)


if __name__ == "__main__":
    unittest.main()
