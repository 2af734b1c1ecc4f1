"""What `migrate` does with the sites that operators have, and with their faults."""

import os
import re
import sqlite3
import subprocess
import time
import unittest
from contextlib import closing, contextmanager
from unittest import mock

from rig.checks import TIMEOUT, wait_until
from rig.dovecot import FILE_USERS
from rig.postfix import Postfix
from rig.users import PASSWORD
from support.certificates import make_certificate
from support.old_site import FEATURES, NAMING, SiteTest, hashed, letter

KIM, LEE, MAX = "kim@a.example", "lee@a.example", "max@b.example"
STATIC = "userdb {{\n  driver = static\n  args = home={top}/home/%d/%n\n}}\n"


def passdb(driver, arguments, more=""):
    return f"passdb {{{{\n  driver = {driver}\n  args = {arguments}\n  {more}\n}}}}\n"


def replace_getent(test, script):
    (test.directory / "bin").mkdir()
    (test.directory / "bin/getent").write_text(f"#!/bin/sh\n{script}")
    (test.directory / "bin/getent").chmod(0o755)
    test.enterContext(mock.patch.dict(os.environ, PATH=f"{test.directory}/bin:{os.environ['PATH']}"))


class FindingUsers(SiteTest):
    def test_behind_a_static_userdb_with_a_file_for_each_domain(self):
        for domain, lines in ("a.example", f"kim:{{PLAIN}}{PASSWORD}\nlee:{hashed()}::::::nologin\n"), ("b.example", f"max:{hashed()}\n"):
            (self.top / "auth" / domain).mkdir(parents=True)
            (self.top / "auth" / domain / "passwd").write_text(lines)
        (self.top / "home/a.example/gone").mkdir(parents=True)
        self.start_dovecot(passdb("passwd-file", "username_format=%n {top}/auth/%d/passwd"), STATIC)
        self.assertIn("gone@a.example: Dovecot takes this user for inactive", self.migrate("--domain", "A.example", status=65)[1])
        self.assertEqual(self.accounts(), [KIM, LEE])
        self.migrate("--skip-inactive")
        server = self.serve()
        for user in KIM, MAX:
            server.imap(user)
        self.assertEqual(server.imap().refusal(f"LOGIN {LEE} {PASSWORD}")[:2], "NO")
        self.assertNotIn(f"{{PLAIN}}{PASSWORD}".encode(), b"".join(it.read_bytes() for it in self.data.rglob("*") if it.is_file()))
        self.assertIn("c.example: the domain has no users", self.migrate("--domain", "c.example", status=66)[1])

    def test_in_sql_which_the_site_may_keep_or_leave(self):
        with closing(sqlite3.connect(self.top / "users.db")) as database:
            database.execute("CREATE TABLE mailbox (username, password)")
            database.execute("INSERT INTO mailbox VALUES (?, ?)", (KIM, hashed()))
            database.commit()
        (self.top / "sql.conf").write_text(f"driver = sqlite\nconnect = {self.top}/users.db  # The users.\npassword_query = SELECT username AS user, \\\n"
                                           "  password FROM mailbox WHERE username = '%u'\n")
        self.start_dovecot(passdb("sql", "{top}/sql.conf"), STATIC)
        self.save(KIM, "INBOX", letter("one"))
        self.assertIn("one who has no home directory yet is missed", self.migrate()[1])
        server = self.serve()
        self.assertEqual(len(server.messages(KIM)), 1)
        server.stop()

        self.configure(self.migrate("--print-config")[0])
        self.assertIn("WHERE username = :user", self.store[1].read_text())
        self.migrate()
        self.serve("--imap", "0", "--lmtp", "0", "--pop3", "0").imap(KIM)
        self.assertIn("1 user has no password here", self.command("export", "--all", self.data / "back")[2])

    def test_among_the_system_users_but_not_the_daemons(self):
        replace_getent(self, "[ $1 = passwd ] || exec echo 'kim:!:1::::::'\n"
                       "printf '%s\\n' root:x:0:0::/:/bin/sh ceph:x:64045:1::/:/bin/false kim:x:1000:1::/:/bin/false\n")
        self.start_dovecot(passdb("pam", "dovecot"), STATIC.replace("args =", "args = allow_all_users=yes"))
        self.migrate()
        self.assertEqual((self.accounts(), self.command_json("user", "show", "kim")["disabled"]), (["kim"], True))

    def test_in_a_list_as_a_spreadsheet_saves_it(self):
        self.start_site({KIM: "", LEE: "", MAX: ""})
        (self.directory / "list").write_text(f'Name;Email\r\n"Kim";KIM@a.example\r\nMax;{MAX}\r\nNo;no@a.example\r\n', encoding="utf-16")
        output, errors = self.migrate("--users", self.directory / "list", status=65)
        self.assertEqual((self.accounts(), errors), ([KIM, MAX], "restante: no@a.example: there is no such user\n"))


class Reading(SiteTest):
    def test_every_format_and_a_folder_that_its_owner_may_not_see(self):
        key = self.top / "key.pem"
        subprocess.run(f"openssl ecparam -name prime256v1 -genkey | openssl pkey -out {key} && openssl pkey -in {key} -pubout -out {key}.pub",
                       shell=True, check=True)
        users = {"mbox": "userdb_mail=mbox:~/mail", "sdbox": "userdb_mail=sdbox:~/sdbox userdb_zlib_save=zstd",
                 "secret": "userdb_mail_crypt_save_version=2"}
        self.write_users(users)
        self.start_dovecot(FILE_USERS, "mail_plugins = acl zlib mail_crypt\nplugin {{\n  acl = vfile\n  mail_crypt_save_version = 0\n"
                           "  mail_crypt_global_private_key = <{top}/key.pem\n  mail_crypt_global_public_key = <{top}/key.pem.pub\n}}\n")
        for user in users:
            self.dovecot.doveadm("mailbox", "create", "-u", user, "Hidden")
            self.save(user, "Hidden", letter(user))
            self.dovecot.doveadm("acl", "set", "-u", user, "Hidden", "owner", "insert")
        self.assertNotIn(b"Subject", b"".join(it.read_bytes() for it in self.top.glob("home/secret/Maildir/.Hidden/*/*")) or b"Subject")
        self.migrate("--final", "--verify")
        server = self.serve()
        for user in users:
            client = server.imap(user)
            client.run("EXAMINE Hidden", "FETCH 1 BODY.PEEK[]")
            self.assertIn(letter(user), client.raw_answer())

    def test_it_changes_no_mail_and_counts_as_no_login(self):
        self.start_site({KIM: ""}, "mail_plugins = $mail_plugins virtual\nprotocol imap {{\n  mail_plugins = $mail_plugins virtual last_login\n}}\nplugin {{\n  last_login_dict = file:{top}/logins\n}}\n"
                        'namespace inbox {{\n  mailbox "Old Mail" {{\n    autoexpunge_max_mails = 1\n  }}\n}}\n'
                        "namespace views {{\n  prefix = Views/\n  separator = /\n  location = virtual:{top}/views:INDEX=~/views\n}}\n")
        (self.top / "views/All").mkdir(parents=True)
        (self.top / "views/All/dovecot-virtual").write_text("*\n  all\n")
        self.dovecot.doveadm("mailbox", "create", "-u", KIM, "Old Mail")
        folder = self.top / "home/a.example/kim/Maildir/.Old Mail/cur"
        for number in range(3):
            (folder / f"{number}.x:2,S").write_bytes(letter(number))
        advice, _ = self.migrate("--dry-run")
        for gap in "the plugin last_login", "autoexpunge_max_mails = 1", "location = virtual:":
            self.assertIn(gap, advice.split("== Without a counterpart ==")[1])
        self.assertIn("3 messages copied", self.migrate("--final")[0])
        self.assertEqual((len(list(folder.iterdir())), (self.top / "logins").exists(), (self.top / "shares").exists()), (3, False, False))

    def test_hidden_mail_and_settings_of_one_service_while_dovecot_is_stopped(self):
        self.start_site({KIM: ""}, "auth_socket_path = {top}/run/auth-userdb\nprotocol lmtp {{\n  plugin {{\n    sieve = file:~/own;active=~/.own\n  }}\n}}\n"
                        "namespace old {{\n  prefix = Old/\n  separator = /\n  location = mdbox:~/old\n  hidden = yes\n  list = no\n}}\n")
        self.dovecot.doveadm("mailbox", "create", "-u", KIM, "Old/2001")
        self.save(KIM, "Old/2001", letter("one"))
        self.dovecot.doveadm("-o", "plugin/sieve=file:~/own;active=~/.own", "sieve", "put", "-u", KIM, "-a", "main", stdin=b"keep;")
        self.dovecot.doveadm("stop")
        self.assertIn("1 message copied", self.migrate("--final")[0])
        self.assertEqual(self.ok("sieve", "get", KIM, "main"), "keep;")

    def test_scripts_that_users_have_saved_by_hand(self):
        self.start_site({KIM: "", LEE: "", MAX: ""})
        for user in KIM, LEE, MAX:
            self.save(user, "INBOX", letter("one"))
        (self.top / "home/a.example/kim/.dovecot.sieve").write_bytes('require "vacation";\r\nvacation "Grüße";\r\n'.encode("latin-1"))
        (self.top / "home/a.example/lee/.dovecot.sieve").write_text('require "mboxmetadata";\n')
        secret = self.directory / "secret"
        secret.write_text("# Only for root.\n")
        secret.chmod(0o600)
        (self.top / "home/b.example/max/.dovecot.sieve").symlink_to(secret)
        output, errors = self.migrate(status=65)
        self.assertIn("Grüße", self.ok("sieve", "get", KIM, "dovecot"))
        self.assertIn(f'{LEE}: the script dovecot: it does not run here: line 1, column 1: there is no capability "mboxmetadata"', errors)
        self.assertRegex(errors, f"{MAX}: the scripts: .*Permission denied")
        self.assertEqual(self.command_json("sieve", "list", MAX), [])
        self.program().ok("sieve", "put", LEE, "dovecot", stdin=b"keep;")
        (self.top / "home/b.example/max/.dovecot.sieve").unlink()
        self.assertIn("the script dovecot has been changed here, and stays so", self.migrate()[1])


class Repeating(SiteTest):
    def acl(self, mailbox):
        return self.ok("api", "get_acl", f"name={KIM}", f"mailbox={mailbox}")

    def test_it_follows_the_old_site_and_only_the_last_run_removes_mail(self):
        self.start_site({KIM: "userdb_quota_rule=*:storage=12K", LEE: "", MAX: ""})
        self.on_dovecot(KIM, "CREATE Team", f"SETACL Team {LEE} lr", "SETACL Team nobody@a.example lr")
        self.save(KIM, "INBOX", letter("one", 5000), letter("two", 5000))
        self.put_old_script(KIM, "main", "keep;")
        self.assertIn('its ACL names "nobody@a.example", who is no user', self.migrate()[1])
        self.assertIn(LEE, self.acl("Team"))
        self.assertEqual(self.accounts(), [KIM, LEE, MAX])

        self.on_dovecot(KIM, f"DELETEACL Team {LEE}", "SELECT INBOX", "STORE 1 +FLAGS (\\Deleted)", "EXPUNGE")
        self.dovecot.doveadm("sieve", "delete", "-u", KIM, "-a", "main")
        (self.top / "home/a.example/kim/Maildir/new/1.x").write_bytes(letter("over the quota", 5000))
        self.assertIn("--final removes such mail", self.migrate()[1])
        self.assertNotIn(LEE, self.acl("Team"))
        self.assertEqual((self.command_json("sieve", "list", KIM), self.command_json("user", "quota", KIM)["messages"]["used"]), ([], 3))
        self.assertIn("1 expunged", self.migrate("--final")[0])

    def test_a_global_right_counts_under_the_name_that_its_user_sees(self):
        (self.top / "acl").write_text(f'Sent authenticated lr\n"Shared/*/Te?m" user={MAX} lr\nShared/* -user={LEE} r\n')
        self.start_site({KIM: "", LEE: "", MAX: ""}, "plugin {{\n  acl = vfile:{top}/acl\n}}\n")
        self.on_dovecot(KIM, "CREATE Team", f"SETACL Team {LEE} lr")
        self.migrate()
        server = self.serve()
        for user in LEE, MAX:
            for folder in "Sent", "Team":
                here, there = (it.refusal(f"EXAMINE Shared/{KIM}/{folder}")[:2] for it in (server.imap(user), self.old_imap(user)))
                self.assertEqual((here, there), ("OK", "OK") if (user, folder) == (MAX, "Team") else ("NO", "NO"), (user, folder))

    def test_without_a_shared_namespace_nothing_is_shared(self):
        self.write_users({KIM: "", LEE: ""})
        self.start_dovecot(FILE_USERS, "mail_plugins = acl\nplugin {{\n  acl = vfile\n}}\n")
        self.dovecot.doveadm("acl", "set", "-u", KIM, "INBOX", f"user={LEE}", "lookup", "read")
        self.migrate()
        self.assertNotIn(LEE, self.acl("INBOX"))

    def test_a_passdb_that_is_not_the_last_word_gives_no_password(self):
        self.write_users({KIM: ""})
        self.start_dovecot(passdb("passwd-file", "{top}/users", "pass = yes"), passdb("passwd-file", "{top}/deny.%s", "deny = yes"), STATIC.replace("args =", "args = allow_all_users=yes"))
        self.assertIn("the user has no password here", self.migrate(status=65)[1])

    def test_the_last_run_notices_a_change_a_session_and_a_failure(self):
        self.start_site({KIM: "", LEE: "", MAX: "", "ann@a.example": "", "bad@a.example": "userdb_mail=nonsense:x"})
        self.save(MAX, "INBOX", letter("slow", 150_000))
        self.old_imap(LEE)
        last = subprocess.Popen(self.program().command_line("migrate", "--dovecot", self.dovecot.file, "--final", "--jobs=1", "--rate=50K"),
                                stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)
        self.addCleanup(last.kill)
        # By then all others have been moved.
        wait_until(lambda: (self.top / "home/b.example/max/Maildir/.Sent").exists())
        self.save(KIM, "INBOX", letter("late"))
        output, errors = last.communicate(timeout=TIMEOUT)
        self.assertEqual((last.returncode, output.splitlines()[:5]), (65, [
            "ann@a.example\tsafe", "bad@a.example\tnot safe: it has failures, which are named above", f"{KIM}\tnot safe: it has changed on the old server meanwhile",
            f"{LEE}\tnot safe: it still has a session on the old server", f"{MAX}\tsafe"]), errors)
        self.assertIn("1 account has not come whole: bad@a.example", output)
        self.assertRegex(errors, "bad@a.example: .*nonsense")

    def test_nobody_gains_a_right_or_a_login(self):
        self.start_site({KIM: "", LEE: "allow_nets=10.0.0.0/8", MAX: ""})
        self.on_dovecot(KIM, "CREATE Team", "SETACL Team anyone lr", f"SETACL Team -{MAX} r")
        errors = self.migrate(status=65)[1]
        self.assertIn(f'for the sake of {MAX}, anyone has only "l"', errors)
        self.assertIn(f"{LEE}: the login: the user has no password here", errors)
        server = self.serve()
        self.assertEqual(server.imap(MAX).refusal(f"EXAMINE Shared/{KIM}/Team")[:2], "NO")
        self.assertEqual(server.imap().refusal(f"LOGIN {LEE} {PASSWORD}")[:2], "NO")
        self.assertIn("passwd_file", self.migrate("--print-config")[0])


class Leaving(SiteTest):
    """Users whom Dovecot no longer has."""

    def set_users(self, *names):
        def has(name):
            return subprocess.run(["doveadm", "-c", self.dovecot.file, "user", name], capture_output=True).returncode == 0

        self.write_users(dict.fromkeys(names, ""))
        wait_until(lambda: all(has(it) == (it in names) for it in (KIM, LEE, MAX)) and self.dovecot.doveadm("user", "*").split() == list(names))

    def disabled(self):
        return [it for it in self.accounts() if self.command_json("user", "show", it)["disabled"]]

    def test_one_cannot_log_in_until_they_return(self):
        self.start_site({KIM: "", MAX: ""})
        self.migrate()
        self.set_users(KIM)
        self.assertIn(f"{MAX}: Dovecot takes this user for inactive", self.migrate(status=65)[1])
        self.assertIn(f"{MAX}: the old server no longer has this user, so", self.migrate("--final", "--skip-inactive")[1])
        server = self.serve()
        self.assertEqual(server.imap().refusal(f"LOGIN {MAX} {PASSWORD}")[:2], "NO")
        self.set_users(KIM, MAX)
        self.migrate("--final")
        self.set_users(KIM)
        self.assertIn(f"{MAX}: the old server no longer has this user, who may have switched", self.migrate("--final", "--skip-inactive", status=65)[1])
        server.imap(MAX)

    def test_after_a_switch_that_was_put_off_they_are_disabled(self):
        self.start_site({KIM: "", LEE: ""})
        self.save(LEE, "INBOX", letter("one"))
        for runs in [["--final"]], [[], ["--final"]]:
            self.set_users(KIM, LEE)
            self.migrate("--final")
            self.assertEqual(self.disabled(), [])
            self.save(KIM, "INBOX", letter(len(runs)))
            self.set_users(KIM)
            for flags in runs:
                self.migrate("--skip-inactive", *flags)
            self.assertEqual(self.disabled(), [LEE])

    def test_after_the_switch_nobody_is_disabled_though_mail_strays_to_dovecot(self):
        self.start_site({KIM: "", LEE: "", MAX: ""})
        self.migrate("--final")
        server = self.serve()
        server.imap(KIM).append("Sent", letter("from here"))
        for number, flags in enumerate([[], ["--final"]]):
            self.save(KIM, "INBOX", letter(number))
            self.command("migrate", "--dovecot", self.dovecot.file, *flags)
        self.save(KIM, "INBOX", letter("last"))
        self.set_users(KIM)
        errors = self.migrate("--final", "--skip-inactive", status=65)[1]
        self.assertEqual((re.findall(r"(\S+): the old server no longer has this user, who may", errors), self.disabled()), ([LEE, MAX], []))

    def test_one_who_has_switched_alone_is_not_disabled_while_the_others_go_on(self):
        self.start_site({KIM: "", LEE: ""})
        self.migrate("--final")
        (self.directory / "list").write_text(LEE)
        self.migrate("--final", "--users", self.directory / "list")
        self.save(KIM, "INBOX", letter("one"))
        self.set_users(KIM)
        self.migrate("--final", "--skip-inactive", status=65)
        self.assertEqual(self.disabled(), [])


@contextmanager
def out_of_reach(path):
    """Not even root can follow a link to itself."""
    aside = path.rename(path.with_name("aside"))
    path.symlink_to(path.name)
    yield
    aside.replace(path)


class Unreadable(SiteTest):
    """What cannot be read has not been removed."""

    def logins(self):
        server = self.serve()
        names = [it for it in self.accounts() if server.imap().ask(f"LOGIN {it} {PASSWORD}")[-1].count("OK ")]
        server.stop()
        return names

    def start_with_passdbs(self, *passdbs):
        self.write_users({KIM: "", LEE: ""})
        self.start_dovecot(*passdbs, "userdb {{\n  driver = passwd-file\n  args = {top}/users\n}}\n")

    def test_a_file_of_passwords_before_another(self):
        own = self.top / "a.example"
        own.write_text(f"{KIM}:{hashed()}\n{LEE}:{hashed()}::::::nologin\n")
        (self.top / "others").write_text(f"{KIM}:{{PLAIN}}other\n{LEE}:{hashed()}\n")
        self.start_with_passdbs(passdb("passwd-file", "{top}/%d"), passdb("passwd-file", "{top}/others"))
        self.migrate()
        with out_of_reach(own):
            output, errors = self.migrate("--final", status=65)
        self.assertRegex(errors, f"{KIM}: the login: the password cannot be read, and stays as it is here: .*symbolic links")
        self.assertIn("0 of 2 accounts are safe", output)
        self.assertEqual(self.logins(), [KIM])

        own.unlink()  # Dovecot takes that for a domain without users.
        (self.top / "others").write_text(f"{LEE}:{hashed()}\n")
        self.migrate()
        self.assertEqual(self.logins(), [LEE])

    def test_a_list_of_those_who_are_denied(self):
        (self.top / "deny").write_text(f"{LEE}\n")
        self.start_with_passdbs(passdb("passwd-file", "{top}/deny", "deny = yes"), passdb("passwd-file", "{top}/users"))
        self.migrate()
        with out_of_reach(self.top / "deny"):
            self.assertIn(f"{LEE}: the login: whether logins are disabled cannot be read", self.migrate(status=65)[1])
        self.assertEqual(self.logins(), [KIM])

    def test_a_database(self):
        with closing(sqlite3.connect(self.top / "users.db")) as database:
            database.executescript(f"CREATE TABLE mailbox (username, password); INSERT INTO mailbox VALUES ('{KIM}', '{hashed()}')")
        (self.top / "sql.conf").write_text(f"driver = sqlite\nconnect = {self.top}/users.db\npassword_query = SELECT password FROM mailbox WHERE username = '%u'\n")
        self.start_with_passdbs(passdb("sql", "{top}/sql.conf"))
        self.migrate()
        (self.top / "users.db").write_text("damaged" * 100)
        self.assertIn(f"{KIM}: the login: the password cannot be read", self.migrate(status=65)[1])
        self.assertEqual(self.logins(), [KIM])

    def test_the_systems_passwords(self):
        shadow = self.directory / "shadow"
        crypted = hashed("SHA256-CRYPT").partition("}")[2]
        shadow.write_text(f"{KIM}:{crypted}:1::::::\n{LEE}:{crypted}:1::::::\n")
        replace_getent(self, f"cat {shadow} 2>/dev/null || exit 2\n")
        self.start_with_passdbs(passdb("pam", "dovecot"))
        self.migrate()
        with out_of_reach(shadow):
            self.assertIn("/etc/shadow cannot be read", self.migrate(status=65)[1])
        self.assertEqual(self.logins(), [KIM, LEE])

    def test_the_global_acl(self):
        (self.top / "acl").write_text(f"Shared/* -user={LEE} r\n")
        self.start_site({KIM: "", LEE: ""}, "plugin {{\n  acl = vfile:{top}/acl\n}}\n")
        self.on_dovecot(KIM, "CREATE Team", f"SETACL Team {LEE} lr")
        self.migrate()
        with out_of_reach(self.top / "acl"):
            self.assertIn("symbolic links", self.migrate(status=74)[1])
        self.assertEqual(self.serve().imap(LEE).refusal(f"EXAMINE Shared/{KIM}/Team")[:2], "NO")

    def test_the_files_of_a_user(self):
        self.start_site({KIM: "", LEE: ""})
        self.on_dovecot(KIM, "CREATE Team", "SUBSCRIBE Team", f"SETACL Team {LEE} lr", 'SETMETADATA "" (/private/comment "mine")',
                        'SETMETADATA Team (/private/comment "ours")')
        self.put_old_script(KIM, "main", "keep;")
        self.migrate()
        kim = self.serve().imap(KIM)

        def settings():
            asked = ['LSUB "" *', "GETACL Team", 'GETMETADATA "" /private/comment', "GETMETADATA Team /private/comment"]
            return [*map(kim.ok, asked), self.command_json("sieve", "list", KIM)]

        before = settings()
        for brought in "Team", LEE, "mine", "ours", "main":
            self.assertIn(brought, str(before))
        for name in "Maildir/subscriptions", "attributes", "sieve", "Maildir/.Team/dovecot-acl":
            with self.subTest(name):
                file = self.top / "home/a.example/kim" / name
                mode = file.stat().st_mode
                file.chmod(0)
                status, _, errors = self.command("migrate", "--dovecot", self.dovecot.file, "--final")
                file.chmod(mode)
                after = settings()
                self.migrate("--final")
                self.assertEqual((status, after), (65, before), errors)

    def test_the_marks_in_a_public_folder_that_only_restante_lets_the_user_read(self):
        self.start_site({KIM: "", LEE: ""})
        (self.top / "public/dovecot-acl").write_text(f"user={KIM} lrwstipekxa\nuser={LEE} lrs\n")
        self.on_dovecot(KIM, "CREATE Public/News")
        self.save(KIM, "Public/News", letter("one"))
        self.on_dovecot(LEE, "SELECT Public/News", "STORE 1 +FLAGS (\\Seen)")
        self.migrate()
        server = self.serve()
        server.imap(KIM).run("SETACL Public/News anyone lrs")
        self.on_dovecot(KIM, f'SETACL Public/News {LEE} ""')
        # Once the folder is at rest, Dovecot's index answers the STATUS of a user who has no rights.
        time.sleep(2)
        self.on_dovecot(KIM, "STATUS Public/News (MESSAGES)", "EXAMINE Public/News")
        self.on_dovecot(LEE, "STATUS Public/News (MESSAGES)")
        self.migrate()
        lee = server.imap(LEE)
        lee.run("SELECT Public/News", "SEARCH SEEN")
        self.assertEqual(lee.hits(), [1])


class Configuration(SiteTest):
    def test_other_folder_names_are_refused(self):
        self.write_users({KIM: ""})
        self.start_dovecot(FILE_USERS, "namespace inbox {{\n  separator = .\n  prefix = INBOX.\n}}\n")
        self.on_dovecot(KIM, "CREATE INBOX.Work.Old")
        self.assertIn('set imap.separator = "."; set imap.inbox_prefix = true', self.migrate(status=78)[1])
        self.assertEqual(list(self.data.iterdir()), [])
        self.configure(self.migrate("--print-config")[0])
        self.migrate("--final")
        self.assertIn("INBOX.Work.Old", self.serve("--imap", "0", "--lmtp", "0", "--pop3", "0").imap(KIM).ok('LIST "" *'))

    def test_a_shared_inbox_gets_another_name_only_on_request(self):
        self.start_site({KIM: "", LEE: ""})
        self.on_dovecot(KIM, f"SETACL INBOX {LEE} lr")
        self.assertIn("will find it one level down", self.migrate(status=65)[1])
        self.migrate("--accept-new-names")

    def test_the_printed_one_has_the_certificates_and_the_sites_scripts(self):
        make_certificate(self.top, "site", "DNS:localhost")
        (self.top / "bin").mkdir()
        (self.top / "bin/learn.sh").write_text("#!/bin/sh\n")
        (self.top / "bin/learn.sh").chmod(0o755)
        (self.top / "spam.sieve").write_text('require "fileinto"; if exists "X-Spam" { fileinto "Junk"; }')
        (self.top / "odd.sieve").write_text('require "vnd.dovecot.execute";')
        (self.top / "learn.sieve").write_text('require ["vnd.dovecot.pipe", "copy"]; pipe :copy "learn.sh";')
        self.start_site({KIM: ""}, "ssl = yes\nssl_cert = <{top}/site.pem\nssl_key = <{top}/site.key\nauth_mechanisms = plain cram-md5\n"
                        "doveadm_password = hunter2\nlda_mailbox_autocreate = yes\nplugin {{\n  sieve_before = {top}/spam.sieve\n  sieve_after = {top}/odd.sieve\n"
                        "  imapsieve_mailbox1_name = Junk\n  imapsieve_mailbox1_causes = COPY\n  imapsieve_mailbox1_before = file:{top}/learn.sieve\n"
                        "  sieve_pipe_bin_dir = {top}/bin\n  push_notification_driver = ox:url=http://user:hunter2@localhost/\n}}\n")
        advice, _ = self.migrate("--dry-run")
        self.configure(self.migrate("--print-config")[0])
        self.assertEqual(self.ok("config", "check"), "ok\n")
        for line in (f'key = "{self.top}/site.key"', f'before = ["{self.top}/spam.sieve"]', "create_mailboxes = true", '"learn.sh" = [',
                     '{name = "Sent", use = "Sent"}', f'listen = "127.0.0.1:{self.dovecot.addresses["pop3"]}"'):
            self.assertIn(line, self.store[1].read_text())
        for gap in "sieve_after: ", "the login mechanism cram-md5", "doveadm_password", "push_notification_driver":
            self.assertIn(gap, advice.split("== Without a counterpart ==")[1])
        self.assertNotIn("hunter2", advice)

    def test_a_postfix_that_writes_mailboxes_itself_is_pointed_at_us(self):
        postfix = Postfix(self.directory / "postfix")
        self.enterContext(mock.patch.dict(os.environ, MAIL_CONFIG=str(postfix.directory / "etc")))
        self.write_users({KIM: ""})
        self.start_dovecot(FILE_USERS, listeners=["imap"])
        for settings, key in ("home_mailbox = Maildir/", "mailbox"), ("virtual_transport = lmtp:unix:/var/run/dovecot/lmtp", "virtual"):
            postfix.configure(settings + "\n")
            self.assertEqual(re.findall("postconf .*", self.migrate("--dry-run")[0]), [f"postconf -e '{key}_transport=lmtp:unix:restante/lmtp'"])


class WayBack(SiteTest):
    def test_a_special_use_is_kept_only_where_all_users_agree(self):
        self.start_site({KIM: "", LEE: ""})
        self.migrate()
        server = self.serve()
        server.imap(KIM).run("CREATE Work")
        server.imap(LEE).run("CREATE Work (USE (\\Trash))")
        self.assertIn("users differ on its special use", self.command("export", "--all", self.data / "back")[2])
        self.assertEqual(re.findall(r"special_use = .*", (self.data / "back/dovecot.conf").read_text()), ["special_use = \\Sent"])


class AnotherMachine(SiteTest):
    def test_a_master_user_brings_mail_rights_and_scripts(self):
        self.write_users({KIM: "", LEE: ""})
        (self.top / "masters").write_text("admin:{PLAIN}skeleton\n")
        self.start_dovecot(passdb("passwd-file", "{top}/masters", "master = yes"), FILE_USERS, FEATURES, "plugin {{\n  acl_user = %u\n}}\n",
                           listeners=["imap", "sieve"])
        self.on_dovecot(KIM, "CREATE Team", f"SETACL Team {LEE} lr")
        self.save(KIM, "Team", letter("one"))
        self.put_old_script(KIM, "main", "keep;\r\n")
        (self.directory / "list").write_text(f"{KIM}\n{LEE}\n")
        (self.directory / "users").write_text((self.top / "users").read_text())
        self.configure_embedded(f'[auth]\npasswd_file = "users"\n{NAMING}')
        command = ["migrate", "--dovecot", f"imap://127.0.0.1:{self.dovecot.addresses['imap']}", "--master-user", "admin", "--final",
                   "--sieve-port", str(self.dovecot.addresses["sieve"])]
        self.assertIn("give them with --users", self.command(*command, stdin=b"skeleton\n")[2])
        self.assertIn("3 of 3 accounts are safe", self.program().ok(*command, "--users", self.directory / "list", stdin=b"skeleton\n"))
        self.assertEqual(self.serve().imap(LEE).select(f"Shared/{KIM}/Team"), 1)
        self.program().ok(*command[:-1], "0", "--users", self.directory / "list", stdin=b"skeleton\n")
        self.assertEqual(self.ok("sieve", "get", KIM, "main"), "keep;\r\n")

    def test_it_leaves_the_passwords_that_a_run_on_the_old_machine_has_brought(self):
        self.write_users({KIM: ""})
        (self.top / "masters").write_text("admin:{PLAIN}skeleton\n")
        self.start_dovecot(passdb("passwd-file", "{top}/masters", "master = yes"), FILE_USERS, listeners=["imap"])
        self.migrate()
        (self.directory / "list").write_text(KIM)
        status, _, errors = self.command("migrate", "--dovecot", f"imap://127.0.0.1:{self.dovecot.addresses['imap']}", "--master-user", "admin",
                                         "--sieve-port", "0", "--users", self.directory / "list", stdin=b"skeleton\n")
        self.assertEqual((status, "the password cannot be read, and stays" in errors), (65, True), errors)
        self.serve().imap(KIM)


if __name__ == "__main__":
    unittest.main()
