"""Installs the programs into a prefix, and uses what comes with them."""

import os
import pty
import re
import subprocess
import unittest

from installing import ROOT, InstallingTest, run

# A line, and what a tab makes of it in a directory that holds "folder/" and "file.toml".
COMPLETIONS = {
    "restante ser": "restante serve",
    "restante --data user us": "restante --data user user",
    "restante --data=x user pa": "restante --data=x user passwd",
    "restante --server host:1 user quota kim --ex": "restante --server host:1 user quota kim --exempt",
    "restante scrub --repair --conf": "restante scrub --repair --config",
    "restante --config fi": "restante --config file.toml",
    "restante --data f": "restante --data folder",
    "restante config check fi": "restante config check file.toml",
    "restante chunks --engine l": "restante chunks --engine lmdb",
    "restante serve --threads fi": "restante serve --threads fi",
    "restante-sim sw": "restante-sim sweep",
}


class Install(InstallingTest):
    @classmethod
    def setUpClass(cls) -> None:
        super().setUpClass()
        cls.install("programs")
        cls.config = cls.prefix / "etc/restante/restante.toml"
        cls.unit = cls.prefix / "lib/systemd/system/restante.service"

    def test_the_configuration_is_valid_also_with_its_suggestions(self) -> None:
        self.assertEqual(run(self.prefix / "bin/restante", "config", "check", self.config), "ok\n")

        folder = self.scratch / "suggestions"
        folder.mkdir()
        (folder / "token").write_text("0123456789abcdef\n")
        (folder / "support-token").write_text("fedcba9876543210\n")
        request = "openssl req -x509 -newkey ed25519 -nodes -subj /CN=a -keyout key.pem -out fullchain.pem"
        run(*request.split(), cwd=folder)
        text = re.sub(r"^# (\[+\w+\]+$|\w+ = )", r"\1", self.config.read_text(), flags=re.MULTILINE)
        (folder / "all.toml").write_text(re.sub(r"\[embedded\]\ndirectory.*", "", text))
        self.assertEqual(run(self.prefix / "bin/restante", "config", "check", folder / "all.toml"), "ok\n")

    def test_installing_again_keeps_the_configuration(self) -> None:
        edited = "threads = 3\n" + self.config.read_text()
        self.config.write_text(edited)
        backup = self.config.with_name("backup.conf")
        backup.write_text("KEEP=7\n")
        self.install("programs")
        self.assertEqual((self.config.read_text(), backup.read_text()), (edited, "KEEP=7\n"))

    def test_systemd_accepts_the_unit_and_finds_it_confined(self) -> None:
        self.assertIn(f'"{self.prefix}/bin/restante" --config "{self.config}" serve', self.unit.read_text())
        self.assertEqual(run("systemd-analyze", "verify", "--man=no", self.unit), "")
        run("systemd-analyze", "security", "--offline=yes", "--threshold=20", self.unit)

    def test_systemd_accepts_the_backups_units_and_they_are_as_confined(self) -> None:
        service, timer = (self.unit.with_name(f"restante-backup.{it}") for it in ("service", "timer"))
        self.assertIn(f"\nEnvironmentFile={self.prefix}/etc/restante/backup.conf\n", service.read_text())
        self.assertEqual(run("systemd-analyze", "verify", "--man=no", service, timer), "")
        run("systemd-analyze", "security", "--offline=yes", "--threshold=20", service)
        limits = re.compile(r"^(?:Protect|Private|Restrict|SystemCall|NoNew|Lock|User|Group).*", re.MULTILINE)
        self.assertEqual(set(limits.findall(service.read_text())), set(limits.findall(self.unit.read_text())))

    def render(self, page: str) -> str:
        command = ["groff", "-man", "-Tutf8", "-P-cbou", self.prefix / "share/man" / page]
        self.assertEqual(run(*command, "-ww", "-z"), "")
        text = run(*command)
        self.assertNotRegex(text, r"@[A-Z_]+@|`|\]\(")
        return text

    def test_the_man_pages_have_every_command_and_its_options(self) -> None:
        for program, nested in ("restante", "user quota NAME"), ("restante-sim", "run SCENARIO"):
            page = self.render(f"man1/{program}.1")
            self.assertIn(f"\n   {nested}\n", page)
            listed = run(self.prefix / "bin" / program, "--help").partition("Subcommands:")[2]
            for command in re.findall(r"^  (\S+)", listed, re.MULTILINE):
                section = re.search(rf"^   {command}\b.*\n((    .*)?\n)+", page, re.MULTILINE)
                self.assertTrue(section, command)
                usage = run(self.prefix / "bin" / program, command, "--help")
                for option in re.findall(r"^  (--\S+)", usage, re.MULTILINE):
                    self.assertIn(option, section[0])
        self.assertRegex(self.render("man1/restante.1"), r"\n +78 +Bad configuration\n")

    def test_the_man_page_of_the_configuration_has_the_keys_of_other_pages(self) -> None:
        page = self.render("man5/restante.toml.5")
        self.assertRegex(page, r"limits\.message_bytes\s+The largest message\s+Default: 256 MiB")
        for section, key in ("submission", "relay"), ("search", "index"), ("chunks.peers", "nodes"):
            self.assertRegex(page, rf"\n   \[{section}\]\n.*\n\n +{key}\b")

    def keys_under(self, prefix: str) -> list[str]:
        """The program names the keys of a section when it refuses an unknown one."""
        file = self.scratch / "unknown.toml"
        file.write_text(f"{prefix}unknown = 1\n")
        command = [self.prefix / "bin/restante", "config", "check", file]
        error = subprocess.run(command, capture_output=True, text=True).stderr
        _, found, known = error.partition("known here: ")
        if not found or prefix == "search.synonyms.":  # `from` and `to` are parts of its value.
            return [prefix.rstrip(".")]
        return [key for name in known.strip().split(", ") for key in self.keys_under(f"{prefix}{name}.")]

    def test_the_man_page_of_the_configuration_has_every_key(self) -> None:
        source = (self.prefix / "share/man/man5/restante.toml.5").read_text()
        documented, prefix = set(), ""
        for section, term in re.findall(r"^\.SS \[(.*)\]$|^\.TP\n(.*)", source, re.MULTILINE):
            prefix = f"{section}." if section else prefix
            documented |= {prefix + name for name in re.findall(r"\\fB(.*?)\\fR", term)}
        self.assertEqual(documented, set(self.keys_under("")))

    def assert_completes(self, shell: list[str], setup: str) -> None:
        """Types each line and a tab into a real shell, and has it print the result instead of running it."""
        folder = self.scratch / shell[0]
        (folder / "folder").mkdir(parents=True)
        (folder / "file.toml").touch()
        terminal, device = pty.openpty()
        self.addCleanup(os.close, terminal)
        self.addCleanup(os.close, device)
        environment = {"PATH": f"{self.prefix}/bin:/usr/bin:/bin", "HOME": str(folder), "TERM": "vt100"}
        process = self.enterContext(
            subprocess.Popen(["setsid", "--ctty", *shell], stdin=device, stdout=device, stderr=device,
                             cwd=folder, env=environment)
        )
        self.addCleanup(process.kill)

        def answer(keys: str) -> str:
            os.write(terminal, keys.encode())
            shown = b""
            while not (found := re.search(rb"<<(.*)>>\r\n", shown)):
                shown += os.read(terminal, 4096)
            return found[1].decode()

        self.assertEqual(answer(setup + '; show() { echo "<""<$*>"">"; }; show $?\n'), "0")
        for typed, completed in COMPLETIONS.items():
            with self.subTest(typed):
                self.assertEqual(answer(f"{typed}\t\x01show \n").rstrip("/"), completed)

    def test_bash_completes(self) -> None:
        script = self.prefix / "share/bash-completion/completions/restante"
        self.assert_completes(["bash", "--norc"], f"source {script}")

    def test_zsh_completes(self) -> None:
        folder = self.prefix / "share/zsh/site-functions"
        self.assert_completes(["zsh", "-f"], f"bindkey -e; fpath+={folder}; autoload compinit; compinit -uD")

    def test_the_manual_is_whole(self) -> None:
        installed = self.prefix / "share/doc/restante"
        for page in ROOT / "README.md", ROOT / "CHANGELOG.md", *ROOT.glob("docs/**/*.md"):
            self.assertEqual((installed / page.relative_to(ROOT)).read_text(), page.read_text())


if __name__ == "__main__":
    unittest.main()
