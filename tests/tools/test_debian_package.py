"""Makes the .deb, unpacks it, and serves mail from it as the unit would."""

import imaplib
import os
import re
import shlex
import shutil
import signal
import smtplib
import subprocess
import time
import unittest

from installing import BUILD, ROOT, InstallingTest, run

NOBODY = 65534
UNPRIVILEGED = {"user": NOBODY, "group": NOBODY, "extra_groups": []} if os.geteuid() == 0 else {}
MESSAGE = b"Subject: packaged\r\n\r\nIt arrives.\r\n"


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
        self.assertEqual(re.findall(r" \.(/etc/.*[^/\n]\n)", listing), ["/etc/restante/restante.toml\n"])
        self.assertEqual((self.prefix / "DEBIAN/conffiles").read_text(), "/etc/restante/restante.toml\n")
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

    def test_the_confinement_bites(self) -> None:
        done = subprocess.run([ROOT / "tests/tools/confine.py", self.unit, "chown", "+0", self.unit])
        self.assertEqual(done.returncode, -signal.SIGSYS)


if __name__ == "__main__":
    unittest.main()
