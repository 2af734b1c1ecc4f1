"""Users from SQL and LDAP, on real servers that are also stopped and frozen."""

import signal
import socket
import sqlite3
import subprocess
import unittest
import urllib.error
import urllib.request
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

from rig.checks import wait_until
from rig.dovecot import chown_for_dovecot
from rig.imap import literal
from rig.user_databases import SECRET, Mariadb, Postgresql, Slapd
from rig.users import PASSWORD
from support.certificates import FAR_HOST, make_certificate
from support.recipes import POSTFIXADMIN_TABLES, recipe, with_values
from support.store import StoreTest

WRONG = "NO AUTHENTICATIONFAILED"
TOKEN = "t" * 32
MAIL = b"Subject: a\r\n\r\nb\r\n"
KIM, LEE = "kim@example.org", "lee@example.org"
HOSTILE = ["'or'1'='1@example.org", "*@example.org", "k%@example.org", "k_m@example.org", "kim@example.org)(mail=*",
           "kim@example.org'--", "kim\\@example.org", "x" * 300]


class Checks:
    """What holds for every kind of database."""

    def serve_with(self, section, auth=""):
        (self.directory / "secret").write_text(SECRET + "\r\n")
        (self.directory / "token").write_text(TOKEN)
        self.configure_embedded(
            f'[admin]\ninterval_seconds = 1\nread_token_file = "token"\n[auth]\ntimeout_seconds = 2\n{auth}\n{section}')
        self.server = self.serve("--imap", "0", "--lmtp", "0", "--admin", "0")

    def log_in(self, name, password=PASSWORD):
        return self.server.imap().refusal(b"LOGIN" + literal(name) + literal(password))

    def deliver(self, *recipients):
        return self.server.lmtp().deliver(MAIL, *recipients)

    def fetch(self, path):
        url = f"http://127.0.0.1:{self.server.addresses['admin']}{path}"
        try:
            return urllib.request.urlopen(urllib.request.Request(url, headers={"Authorization": f"Bearer {TOKEN}"})).read().decode()
        except urllib.error.HTTPError as error:
            return error.read().decode()

    def test_logins_mail_and_names_that_stay_data(self):
        self.serve_with(self.section)
        self.assertEqual(self.command("config", "check"), (0, "ok\n", ""))
        self.assertEqual(self.deliver("Kim+list@example.org", "nobody@example.org"), ["250 2.0.0", "550 5.1.1"])
        self.assertIn("MESSAGES 1", self.server.imap(KIM).ok("STATUS INBOX (MESSAGES)"))
        for name, password in [(KIM, "wrong"), (KIM, ""), *((it, PASSWORD) for it in HOSTILE)]:
            self.assertEqual(self.log_in(name, password), WRONG, name)
        self.assertEqual(self.command_json("user", "quota", LEE)["bytes"], {"used": 0, "limit": 5000})
        self.assertEqual(self.command("api", "list_mailboxes", f"name={LEE}"), (0, "[]\n", ""))
        self.assertEqual(self.command("user", "list")[1], KIM + "\n", "reading makes no account")
        for command in [("passwd", KIM), ("quota", LEE, "--bytes", "1G")]:
            self.assertRegex(self.command("user", *command, stdin=b"other\n")[2], "change .* there")

    def test_a_new_user_and_a_new_password_count_at_once(self):
        self.serve_with(self.section)
        self.assertEqual((self.log_in(KIM), self.deliver("max@example.org")), ("OK", ["550 5.1.1"]))
        self.add("max")
        self.set_password("kim", "other")
        self.assertEqual((self.log_in(KIM, "other"), self.deliver("max@example.org")), ("OK", ["250 2.0.0"]))


class ServerChecks(Checks):
    def assert_outage(self):
        with ThreadPoolExecutor() as pool:
            answers = [pool.submit(self.log_in, it) for it in (KIM, "nobody@example.org")]
            self.assertEqual(self.deliver("nobody@example.org"), ["451 4.3.0"])
            self.assertEqual([it.result() for it in answers], ["NO UNAVAILABLE"] * 2)
        wait_until(lambda: "source of users" in self.fetch("/readyz"))
        self.assertRegex(self.fetch("/metrics"), r"(?m)^restante_user_sources_up 0$")

    def test_an_outage_is_a_temporary_failure_and_ends_by_itself(self):
        self.serve_with(self.section, "cache_seconds = 0")
        session = self.server.imap(KIM)
        for begin, end in [(self.database.stop, self.database.start),
                           (lambda: self.database.send(signal.SIGSTOP), lambda: self.database.send(signal.SIGCONT))]:
            begin()
            self.assert_outage()
            session.append("INBOX", MAIL)
            end()
            wait_until(lambda: "source of users" not in self.fetch("/readyz"))
            self.assertEqual((self.log_in(KIM), self.deliver(KIM)), ("OK", ["250 2.0.0"]))
        self.database.stop()
        self.database.start()
        self.assertEqual(self.log_in(LEE), "OK", "a connection that has died while it was idle is replaced")

    def test_another_machine_is_asked_only_under_tls_with_a_trusted_certificate(self):
        (self.directory / "secret").write_text(SECRET)

        def check(settings):
            self.configure_embedded(self.section.replace("127.0.0.1", FAR_HOST).replace("]\n", f"]\n{settings}\n", 1))
            return self.command("config", "check")[0]

        own, other = (make_certificate(self.database.directory, it, f"DNS:{FAR_HOST}", "IP:127.0.0.1") for it in ("own", "other"))
        self.assertEqual([check(it) for it in ("", f'ca_file = "{own}"', "allow_plaintext = true")], [78, 78, 0])
        self.database.stop()
        self.database.certificate = own
        chown_for_dovecot(own.with_suffix(".key"))
        self.database.start()
        self.assertEqual([check(it) for it in ("", f'ca_file = "{other}"', f'ca_file = "{own}"')], [78, 78, 0])


class SqlChecks(Checks):
    def fill(self, url):
        self.section = with_values(recipe("PostfixAdmin"), url=url, password_file="secret")
        self.sql(POSTFIXADMIN_TABLES + "INSERT INTO domain (domain) VALUES ('example.org');")
        self.add("kim")
        self.add("lee", 5000)

    def sql(self, statements):
        self.database.run(statements)

    def add(self, name, quota=0):
        crypted = subprocess.check_output(["openssl", "passwd", "-6", PASSWORD], text=True).strip()
        self.sql(f"INSERT INTO mailbox (username, password, quota) VALUES ('{name}@example.org', '{crypted}', {quota});")

    def set_password(self, name, password):
        self.sql(f"UPDATE mailbox SET password = '{{PLAIN}}{password}' WHERE username = '{name}@example.org';")

    def test_aliases_and_quotas(self):
        self.sql(f"INSERT INTO alias (address, goto) VALUES ('team@example.org', '{KIM},all@example.org'), "
                 f"('all@example.org', '{LEE},team@example.org'), ('{KIM}', '{KIM},{LEE}'), "
                 f"('far@example.org', '{KIM},someone@far.example');"
                 "INSERT INTO alias_domain (alias_domain, target_domain) VALUES ('example.net', 'example.org');")
        self.serve_with(self.section, "cache_seconds = 0")
        self.assertEqual(self.deliver("team@example.org", "far@example.org"), ["250 2.0.0", "451 4.3.0"])
        self.assertEqual(self.deliver("kim@example.net", "nobody@example.net"), ["250 2.0.0", "550 5.1.1"])
        for name, count in [(KIM, 2), (LEE, 1)]:
            self.assertIn(f"MESSAGES {count}", self.server.imap(name).ok("STATUS INBOX (MESSAGES)"))
        self.sql(f"UPDATE mailbox SET quota = 10 WHERE username = '{LEE}';")
        self.assertEqual(self.deliver(LEE), ["552 5.2.2"])

    def test_a_domain_that_is_made_inactive_takes_its_users_along(self):
        self.serve_with(self.section, "cache_seconds = 0")
        self.assertEqual(self.log_in(KIM), "OK")
        self.sql("UPDATE domain SET active = false;")
        self.assertEqual((self.log_in(KIM), self.deliver(KIM)), (WRONG, ["550 5.1.1"]))

    def test_a_user_who_is_made_inactive_loses_the_session(self):
        self.serve_with(self.section, "cache_seconds = 0")
        session = self.server.imap(KIM)
        self.sql(f"UPDATE mailbox SET active = false WHERE username = '{KIM}';")
        self.assertEqual((self.log_in(KIM), self.deliver(KIM)), (WRONG, ["550 5.1.1"]))
        self.assertIn("logins: refused by the source", self.ok("user", "show", KIM))
        with self.assertRaises(ConnectionResetError):
            wait_until(lambda: session.ask("NOOP") is None, pause=0.3)


class Sqlite(SqlChecks, StoreTest):
    def setUp(self):
        super().setUp()
        self.fill("sqlite:users.db")

    def sql(self, statements):
        with closing(sqlite3.connect(self.directory / "users.db")) as database:
            database.executescript(statements)

    def test_mistakes_in_the_configuration_are_named(self):
        for query, cause in [("SELECT password FROM mailbox WHERE username = '%u'", "stand for Dovecot's %u"),
                             ("SELECT password FROM mailbox WHERE username = ':user'", "without quotes"),
                             ("SELECT password FROM mailbox WHERE username = :name", "there is no :name"),
                             ("SELECT password FROM mailboxes WHERE username = :user", "no such table")]:
            self.configure_embedded(f'[auth.sql]\nurl = "sqlite:users.db"\nuser_query = "{query}"')
            status, _, errors = self.command("config", "check")
            self.assertEqual(status, 78)
            self.assertIn(cause, errors)


class SqlServer(ServerChecks, SqlChecks):
    def setUp(self):
        super().setUp()
        self.directory.chmod(0o711)
        self.database = self.enterContext(self.kind(self.directory / "database"))
        self.fill(self.database.url)


class OnPostgresql(SqlServer, StoreTest):
    kind = Postgresql


class OnMariadb(SqlServer, StoreTest):
    kind = Mariadb


class OnSlapd(ServerChecks, StoreTest):
    def setUp(self):
        super().setUp()
        self.directory.chmod(0o711)
        self.database = self.enterContext(Slapd(self.directory / "database"))
        self.database.run(f"dn: {Slapd.BASE}\nobjectClass: domain\n")
        self.add("kim")
        self.add("lee", "employeeNumber: 5000\n")
        self.section = with_values(recipe("LDAP"), url=self.database.url, base=Slapd.BASE, bind_dn=Slapd.READER,
                                   password_file="secret", quota_bytes="employeeNumber")

    def add(self, name, more=""):
        self.database.run(f"dn: uid={name},{Slapd.BASE}\nobjectClass: inetOrgPerson\ncn: {name}\nsn: {name}\n"
                          f"mail: {name}@example.org\nuserPassword: {PASSWORD}\n{more}")

    def set_password(self, name, password):
        self.database.run(f"dn: uid={name},{Slapd.BASE}\nchangetype: modify\nreplace: userPassword\nuserPassword: {password}\n")

    def test_a_stored_hash(self):
        self.serve_with(self.section + 'password = "userPassword"\n', 'default_scheme = "PLAIN"')
        self.assertEqual([self.log_in(KIM), self.log_in(KIM, "wrong")], ["OK", WRONG])

    def test_a_server_that_hangs_in_its_handshake_does_not_hide_the_next(self):
        silent = self.enterContext(socket.create_server(("127.0.0.1", 0)))
        url = self.database.url
        self.serve_with(self.section.replace(f'"{url}"', f'["ldaps://127.0.0.1:{silent.getsockname()[1]}", "{url}"]'))
        wait_until(lambda: self.log_in(KIM) == "OK")

    def test_a_wrong_base_or_reader_bounces_nothing(self):
        for mistake in [{"base": "dc=example,dc=net"}, {"bind_dn": f"cn=other,{Slapd.BASE}"}]:
            self.serve_with(with_values(self.section, **mistake))
            self.assertEqual((self.log_in(KIM), self.deliver(KIM)), ("NO UNAVAILABLE", ["451 4.3.0"]))
            self.server.stop()


if __name__ == "__main__":
    unittest.main()
