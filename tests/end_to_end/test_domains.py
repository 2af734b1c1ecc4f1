"""The store's own domains and aliases."""

import unittest

from rig.users import PASSWORD
from support.messages import letter
from support.store import StoreTest

KIM, LEE = "kim@example.org", "lee@example.org"
TAKEN, UNKNOWN = "250 2.0.0", "550 5.1.1"


class Domains(StoreTest):
    def setUp(self):
        super().setUp()
        self.ok("domain", "add", "Example.org", "--quota", "5G")
        for name in KIM, LEE:
            self.add_user(name)
        self.server = self.serve()

    def deliver(self, *recipients):
        return self.server.lmtp().deliver(letter(1), *recipients)

    def counts(self):
        return [len(self.server.messages(it)) for it in (KIM, LEE)]

    def refusal(self, *arguments):
        status, _, errors = self.command(*arguments, stdin=b"secret\n")
        return f"{status} {errors}"

    def test_an_unknown_domain_is_refused_and_a_known_one_gives_its_quota(self):
        self.add_user("info")
        self.assertEqual(self.command_json("user", "quota", KIM)["bytes"]["limit"], 5 << 30)
        self.assertEqual(self.deliver("info@far.example", "info"), [UNKNOWN, TAKEN])
        for arguments in [("user", "add", "kim@far.example"), ("user", "rename", KIM, "kim@far.example"), ("alias", "add", "a@far.example", KIM)]:
            self.assertRegex(self.refusal(*arguments), "^64 .*far.example is unknown")
        self.assertRegex(self.refusal("domain", "remove", "example.org"), "^64 .*still has accounts")
        self.assertRegex(self.refusal("domain", "remove", "far.example"), "^66 ")

    def test_a_bare_name_is_in_the_default_domain_unless_an_account_has_it(self):
        self.add_user("lee")
        self.ok("domain", "add", "example.org", "--default")
        self.assertEqual(self.ok("domain", "list"), f"example.org\tdefault\t{5 << 30} bytes\n")
        self.add_user("max")
        self.assertEqual(self.ok("user", "list").split(), [KIM, "lee", LEE, "max@example.org"])
        self.assertEqual(self.deliver("kim", "lee", "nobody"), [TAKEN, TAKEN, UNKNOWN])
        self.assertEqual((self.counts(), len(self.server.messages("kim"))), ([1, 0], 1))
        self.assertRegex(self.refusal("user", "purge", "kim"), "^67 ")
        self.ok("domain", "add", "example.org", "--no-default")
        self.assertEqual(self.deliver("kim"), [UNKNOWN])

    def test_aliases_catch_alls_and_alias_domains(self):
        self.ok("domain", "add", "example.net")
        self.ok("alias", "add", "team@example.org", f"{KIM},Lee+team@example.org")
        self.ok("alias", "add", "@example.net", "@example.org")
        self.assertEqual(self.deliver("team+x@example.net", "nobody@example.net", "nobody@example.org"), [TAKEN, UNKNOWN, UNKNOWN])
        self.ok("alias", "add", "@example.org", LEE)
        self.assertEqual(self.deliver("nobody@example.org") + self.deliver("kim@example.net"), [TAKEN, TAKEN])
        self.assertEqual(self.counts(), [2, 2])
        self.ok("alias", "remove", "@example.org")
        self.assertRegex(self.refusal("alias", "add", "a@example.org", "kmi@example.org"), "^64 .*neither a user nor an alias")
        self.assertRegex(self.refusal("domain", "remove", "example.net"), "^64 .*still has the alias")
        self.ok("user", "rename", LEE, "max@example.org")
        self.ok("alias", "remove", "team@example.org", KIM)
        self.assertEqual(self.ok("alias", "list"), "@example.net\t@example.org\nteam@example.org\tmax+team@example.org\n")

    def test_a_rename_leaves_nothing_on_the_old_address(self):
        self.ok("domain", "add", "example.net")
        self.ok("alias", "add", "@example.net", "@example.org")
        self.ok("alias", "add", KIM, KIM, LEE)
        self.ok("user", "rename", KIM, "max@example.org")
        self.assertEqual(self.ok("alias", "list"), f"@example.net\t@example.org\nmax@example.org\tmax@example.org {LEE}\n")
        self.assertEqual(self.deliver(KIM, "kim@example.net", "max@example.net"), [UNKNOWN, UNKNOWN, TAKEN])

    def test_an_alias_follows_a_bare_account_that_it_names_with_a_domain(self):
        self.add_user("info")
        self.ok("domain", "add", "example.net")
        self.ok("alias", "add", "team@example.net", "info@example.net")
        self.ok("user", "rename", "info", "help")
        self.assertEqual((self.deliver("team@example.net"), len(self.server.messages("help"))), ([TAKEN], 1))

    def test_typing_errors_are_refused(self):
        self.ok("alias", "add", "team@example.org", KIM, LEE)
        for arguments, cause in [
            *((("domain", "add", it), "64 .*expected a domain") for it in ("example,com", "example.com.", "http://x.com", "a..b", "*.example.org")),
            *((("domain", "add", "example.org", "--quota", it), "64 .*whole number") for it in ("-1", "1.5G")),
            (("domain", "add", "example.org", "--default", "--no-default"), "64 "),
            (("alias", "add", "*@example.org", KIM), "64 .*catch-all as @example.org"),
            (("alias", "add", "a@example.org", KIM + "."), "64 .*expected a domain"),
            (("user", "add", "team@example.org"), "73 .*is an alias"), (("user", "rename", LEE, "team@example.org"), "73 .*is an alias"),
        ]:
            self.assertRegex(self.refusal(*arguments), "^" + cause, arguments)

    def test_a_bare_account_keeps_the_default_domain_when_a_source_lists_that(self):
        self.add_user("info")
        self.ok("domain", "add", "example.org", "--default")
        self.server.stop()
        (self.directory / "users").write_text("max@example.org\n")
        self.configure_embedded('[auth]\npasswd_file = "users"')
        self.server = self.serve()
        self.assertEqual(self.deliver("info@example.org"), [TAKEN])

    def test_the_two_spellings_of_a_domain_are_one_name(self):
        unicode, ascii = "bücher.example", "xn--bcher-kva.example"
        for domain in unicode, ascii:
            self.ok("domain", "add", domain)
        self.assertEqual(self.ok("domain", "list").count("\n"), 2)
        for name, stored, other in [("kim", unicode, ascii), ("lee", ascii, unicode)]:
            self.add_user(f"{name}@{stored}")
            self.assertRegex(self.refusal("user", "add", f"{name}@{other}"), "^73 ")
            self.ok("alias", "add", f"{name}2@{stored}", f"{name}@{other}")
            self.assertEqual(self.deliver(f"{name}@{other}") + self.deliver(f"{name}2@{other}"), [TAKEN, TAKEN])
            client = self.server.imap()
            client.ok(f'LOGIN "{name}@{other}" {PASSWORD}')
            self.assertEqual(client.select("INBOX"), 2)
            self.ok("user", "purge", f"{name}@{other}")

    def test_a_backup_takes_them_to_a_new_store(self):
        self.ok("alias", "add", "team@example.org", KIM)
        before = self.ok("domain", "list"), self.ok("alias", "list")
        self.ok("backup", self.directory / "backup")
        self.ok("backup", self.directory / "backup", "--prune", "--keep", "1")
        self.store = ["--data", self.directory / "new"]
        self.ok("domain", "add", "example.org", "--quota", "5G")
        self.ok("restore", self.directory / "backup")
        self.assertEqual((self.ok("domain", "list"), self.ok("alias", "list")), before)


if __name__ == "__main__":
    unittest.main()
