"""The code blocks of docs/backup-elsewhere.md, with the real restic and a directory for the other machine."""

import os
import re
import shutil
import subprocess
import unittest
from pathlib import Path

from rig.checks import TIMEOUT
from rig.dovecot import AS_OWNER, OWNER  # They stand for the user restante.
from rig.program import PROGRAM
from rig.units import commands_of, environment_in, values_of
from support.accounts import read_account
from support.messages import letter
from support.recipes import recipe
from support.store import StoreTest


class Elsewhere(StoreTest):
    def setUp(self):
        super().setUp()
        self.directory.chmod(0o711)
        self.machine, self.vault = self.directory / "machine", self.directory / "vault"
        self.repository, self.config = self.machine / "var/backups/restante", self.machine / "etc/restante/restante.toml"
        self.store = ["--config", self.config]
        self.environment = {"PATH": f"{Path(PROGRAM).parent}:{os.defpath}", "HOME": str(self.machine)}

    def install_package(self):
        self.addCleanup(os.umask, os.umask(0o022))
        for directory in self.config.parent, self.repository, self.machine / "store":
            directory.mkdir(parents=True)
        for directory in self.repository, self.machine / "store":
            os.chown(directory, OWNER.pw_uid, OWNER.pw_gid)
        self.config.write_text('[embedded]\ndirectory = "../../store"\n')

    def serve(self):
        return super().serve(wrapper=AS_OWNER)

    def block(self, heading, number=0):
        text = re.sub(r"/etc/|/var/", lambda it: f"{self.machine}{it[0]}", recipe(heading, number, "backup-elsewhere.md"))
        return re.sub(r"sftp:.*", str(self.vault), text).replace("-R restante:", f"-R {OWNER.pw_name}:")

    def succeed(self, *command, **environment):
        done = subprocess.run(command, env=self.environment | environment, capture_output=True, text=True, timeout=TIMEOUT)
        self.assertEqual(done.returncode, 0, (command, done.stdout, done.stderr))
        return done.stdout + done.stderr

    def run_block(self, heading, number=0):
        """The test itself does the work of systemctl."""
        self.succeed("bash", "-e", "-c", re.sub(r"(?m)^systemctl .*", "", self.block(heading, number)))

    def run_night(self, unit):
        self.ok("backup", self.repository)
        [file] = values_of(unit, "EnvironmentFile")
        environment = environment_in(Path(file).read_text())
        for command in commands_of(unit.replace("%%", "%"), environment):
            self.succeed(*command, **environment)

    def test_the_mail_comes_back_after_the_loss_of_the_machine(self):
        self.install_package()
        self.config.write_text(settings := 'hostname = "mail.example.org"\n' + self.config.read_text())
        self.add_user("kim")
        server = self.serve()
        client = server.imap("kim")
        (self.machine / "etc/restic-restante.env").write_text(self.block("Setting it up"))
        unit = self.block("Setting it up", 1)
        self.run_block("Setting it up", 2)
        for night in range(2):
            client.ok(f"CREATE Night{night}")
            client.append(f"Night{night}", letter(night))
            self.run_night(unit)
        before = read_account(server.addresses["imap"], "kim")
        self.assertEqual(before.count(), 2)
        self.assertEqual([it for it in self.vault.rglob("*") if it.is_file() and b"kim@example" in it.read_bytes()], [])

        secrets = list(self.machine.glob("etc/restic-restante.*"))
        self.assertEqual([it.stat().st_mode & 0o777 for it in secrets], [0o600] * 2)
        kept = {it: it.read_bytes() for it in secrets}
        server.stop()
        shutil.rmtree(self.machine)
        self.install_package()
        server = self.serve()
        for file, content in kept.items():
            file.write_bytes(content)
        self.run_block("The way back")
        server.stop()

        self.assertEqual(self.config.read_text(), settings)
        after = read_account(self.serve().addresses["imap"], "kim")
        self.assertEqual(*({name: (it.uid_validity, it.messages) for name, it in account.folders.items()}
                           for account in (after, before)))
        self.run_night(unit)

    def test_the_units_lock_keeps_backups_and_prunes_out(self):
        self.install_package()
        self.add_user("kim")
        self.ok("backup", self.repository)
        copy = commands_of(self.block("Setting it up", 1), {})[0]
        for flags in [], ["--prune"]:
            command = [*copy[: copy.index("restic")], *self.program().command_line("backup", self.repository, *flags)]
            self.assertIn(b"a backup or a prune is running", subprocess.run(command, capture_output=True).stderr)

    def test_systemd_accepts_the_unit(self):
        (self.directory / "restante-backup.service").write_text("[Service]\nType=oneshot\nExecStart=true\n")
        (unit := self.directory / "restante-elsewhere.service").write_text(self.block("Setting it up", 1))
        self.assertEqual(self.succeed("systemd-analyze", "verify", "--man=no", unit), "")


if __name__ == "__main__":
    unittest.main()
