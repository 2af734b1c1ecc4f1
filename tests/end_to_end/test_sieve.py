"""Sieve at delivery, and its commands."""

import json
import os
import re
import signal
import unittest
from pathlib import Path

from rig import mail, sieve_oracle
from rig.checks import wait_until
from support.filtering import EVERYTHING, KIM, FilterTest, letter, parsed


class Filing(FilterTest):
    def test_each_copy_has_its_own_mailbox_flags_and_header(self):
        self.start('[imap]\nseparator = "."\n')
        self.client.run("CREATE Bin (USE (\\Trash))")
        [mailbox_id] = re.findall(r"MAILBOXID \((\w+)", self.client.ask("CREATE Known")[-1])
        self.put(f"""fileinto :create :flags "\\\\Seen a" "Lists.Grüße"; fileinto :specialuse "\\\\Trash" :flags "b" "Trash";
                     addheader "X-Tag" "ü"; fileinto :mailboxid "{mailbox_id}" "Unknown";""")
        self.deliver(letter("one"))
        self.assertEqual(self.flags("Lists.Gr&APwA3w-e"), [{"\\Seen", "a"}])
        self.assertEqual(self.flags("Bin"), [{"b"}])
        self.assertEqual([it["X-Tag"] for it in self.stored("Bin") + self.stored("Known")], [None, "ü"])
        self.assertEqual(self.stored("INBOX"), [])
        self.assertIn("Lists.Gr", self.client.ask('LSUB "" *')[0])

    def test_a_failure_keeps_the_mail_and_says_why(self):
        self.start()
        for script in 'fileinto "Gone";', 'fileinto :create "a//b";', 'discard;\n  include "lost";':
            self.put(script)
            self.deliver(letter("kept"))
        self.assertEqual([it["X-Sieve-Error"] for it in self.stored("INBOX")],
                         ['script "main", line 2, column 1: there is no mailbox "Gone"',
                          'script "main", line 2, column 1: mail cannot be filed into "a//b"',
                          'script "main", line 3, column 3: there is no script "lost"'])

    def test_reject_answers_for_its_recipient_alone(self):
        self.start()
        self.add_user("lee@example.org")
        self.put('reject "Nö\n250 OK";')
        self.assertEqual(self.send(letter("x")), [f"550-5.7.1 <{KIM}> Rejected by the recipient's filter", "550-5.7.1 N?", "550 5.7.1 250 OK"])
        self.put('reject "";')
        self.assertEqual(self.server.lmtp().deliver(letter("x"), KIM, "lee@example.org"), ["550 5.7.1", "250 2.0.0"])
        self.assertEqual(self.command("deliver", KIM, stdin=letter("x"))[0], os.EX_NOPERM)
        self.assertEqual(self.command("deliver", KIM, "--mailbox", "INBOX", stdin=letter("past"))[0], 0)
        self.assertEqual(self.subjects("INBOX"), ["past"])

    def test_the_sites_scripts_run_around_the_users_and_are_read_again(self):
        (self.directory / "global").mkdir()
        for name, text in {"before": 'if header :is "subject" "spam" { fileinto :create "Junk"; }', "after": 'addflag "after";',
                           "default": 'addflag "default";', "global/tag": 'addflag "tag";'}.items():
            (self.directory / f"{name}.sieve").write_text(EVERYTHING + text)
        self.start('[sieve]\nbefore = "before.sieve"\nafter = ["after.sieve"]\ndefault = "default.sieve"\n'
                   'global_directory = "global"\nfile_by_detail = true\n')
        self.deliver(letter("1"), to="kim+none@example.org")
        self.put('include :global "tag";')
        self.deliver(letter("spam"))
        self.deliver(letter("2"), to="kim+Junk@example.org")
        self.assertEqual(self.flags("INBOX") + self.flags("Junk"), [{"default", "after"}, set(), {"tag", "after"}])

        (self.directory / "before.sieve").write_text("keep\nstop;")
        self.assertRegex(self.command("config", "check")[2], "before.sieve, line 2, column 1: ")
        (self.directory / "before.sieve").write_text('require "include"; include :global "none";')
        self.assertIn('global_directory has no "none"', self.command("config", "check")[2])
        (self.directory / "before.sieve").write_text('require "reject"; reject "";')
        self.server.process.send_signal(signal.SIGHUP)
        wait_until(lambda: self.send(letter("3"))[0].startswith("550"))

    def test_a_large_mail_is_filtered_without_being_held(self):
        self.start()
        self.put('if body :contains "needle" { fileinto :create "Found"; }')
        self.deliver(letter("large") + (b"hay " * 19 + b"\r\n") * 2_600_000 + b"needle\r\n")
        self.assertEqual(self.client.select("Found"), 1)
        process = Path(f"/proc/{self.server.process.pid}")
        if "libasan" not in (process / "maps").read_text():  # It keeps what has been freed.
            self.assertLess(int(re.search(r"VmHWM:\s*(\d+)", (process / "status").read_text())[1]), 150_000)

    def test_a_change_counts_at_once_on_another_server(self):
        self.use_ceph()
        user = self.add_user()
        self.server = self.serve()
        for script, code in [("keep;", "250"), ('reject "";', "550")] * 2:
            self.put(script, user=user)
            self.assertEqual(self.send(letter("x"), to=user)[0][:3], code)


class Sending(FilterTest):
    def test_a_redirect_goes_once_and_one_that_fails_is_filed(self):
        self.start(self.start_relay())
        self.put('if header :matches "subject" "*" { redirect "${1}@far.example"; }')
        for subject in "bob", "bob", "unknown":
            self.deliver(letter(subject, "Message-ID: <1@far.example>\r\n"))
        [filed] = wait_until(lambda: self.stored("INBOX"))
        self.assertEqual(filed["Subject"], "unknown")
        self.assertRegex(filed["X-Sieve-Error"], r"Not sent to <unknown@far.example>\s+550 5.1.1")
        [sent] = self.relayed(1)
        self.assertEqual((sent["sender"], sent["recipients"]), ("ann@far.example", ["bob@far.example"]))
        self.assertTrue(sent["message"].endswith(letter("bob", "Message-ID: <1@far.example>\r\n").decode()))
        self.assertEqual(len(self.command_json("submission", "list")), 2)

        self.deliver(sent["message"].encode())
        self.assertIn("in a loop", self.stored("INBOX")[-1]["X-Sieve-Error"])

    def test_only_the_script_that_gives_the_mail_away_gets_it_back(self):
        (self.directory / "site.sieve").write_text(
            EVERYTHING + 'fileinto :copy "#shared/lee@example.org/Archive"; redirect :copy "unknown@site.example";')
        self.start(self.start_relay() + "[sieve]\nbefore = 'site.sieve'\n")
        self.add_user("lee@example.org")
        self.server.imap("lee@example.org").run("CREATE Archive", f"SETACL Archive {KIM} p")
        self.put('if header "subject" "a" { reject "No"; } elsif header "subject" "b" { discard; }'
                 'else { redirect :copy "unknown@far.example"; discard; }')
        self.assertEqual([self.send(letter(it))[0][:3] for it in "abc"], ["550", "250", "250"])
        wait_until(lambda: self.ok("submission", "list").count("failed") == 4 and self.subjects("INBOX"))
        self.assertEqual(self.subjects("INBOX"), ["c"])

    def test_mail_that_a_program_cannot_get_is_not_discarded(self):
        (self.directory / "site.sieve").write_text('require ["vnd.dovecot.pipe", "copy"]; pipe :copy "p"; discard;')
        self.start("[sieve]\nbefore = 'site.sieve'\n[learning]\nmessage_bytes = 1000\n[learning.programs]\np = ['cat']\n")
        self.deliver(letter("small"))
        self.deliver(letter("large") + b"xxxxxxxx\r\n" * 200)
        self.assertEqual(self.subjects("INBOX"), ["large"])

    def test_a_reply_and_a_notification_go_out_and_a_restore_remembers_them(self):
        self.start(self.start_relay())
        self.put('vacation :subject "Weg – bis März" :fcc "Sent" :create :flags "\\\\Seen" "Grüße";'
                 'if header :is "subject" "urgent" { notify "mailto:phone@far.example"; }')
        self.deliver(letter("first"))
        self.deliver(letter("urgent"))
        sent = {it["recipients"][0]: parsed(it["message"].encode()) for it in self.relayed(2)}
        self.assertEqual([sent["ann@far.example"]["Subject"], sent["ann@far.example"].get_content().strip()], ["Weg – bis März", "Grüße"])
        self.assertEqual(sent["phone@far.example"]["Subject"], "urgent")
        self.assertEqual(self.flags("Sent"), [{"\\Seen"}])

        self.ok("backup", self.directory / "backup")
        self.store = ["--data", self.directory / "restored"]
        self.ok("restore", self.directory / "backup")
        self.assertRegex(self.ok("sieve", "list", KIM), r"^main\t\d+\tactive\n$")
        self.assertIn("but the sender has had this reply", self.command("sieve", "test", "--user", KIM, stdin=letter("again"))[1])


class InImap(FilterTest):
    def test_the_sites_script_pipes_what_is_copied_into_junk(self):
        (self.directory / "learn.sieve").write_text('require ["vnd.dovecot.pipe", "copy", "environment", "variables"];\n'
                                                    'if environment :matches "imap.user" "*" { pipe :copy "learn" ["${1}"]; }')
        rule = '[[sieve.imap]]\nmailbox = "\\\\Junk"\ncauses = ["COPY"]\nbefore = "learn.sieve"\n'
        self.configure_embedded(rule)
        self.assertIn('learn.sieve, line 2, column 43: learning.programs has no "learn"', self.command("config", "check")[2])
        self.start(rule + f"[learning.programs]\nlearn = ['sh', '-c', 'cat > {self.directory}/t; mv {self.directory}/t {self.directory}/$0']\n")
        self.client.run("CREATE Junk")
        self.client.append("Junk", letter("appended"))
        self.client.append("INBOX", letter("moved"))
        self.client.select("INBOX")
        self.client.run("MOVE 1 Junk")
        wait_until((self.directory / KIM).exists)
        self.assertEqual((self.directory / KIM).read_bytes(), letter("moved"))
        self.assertEqual(self.flags("Junk"), [set(), set()])

    def test_the_users_script_runs_where_an_annotation_names_it(self):
        self.start('[sieve]\nurl = "sieve://mail.example.org"\n')
        self.assertIn(" IMAPSIEVE=sieve://mail.example.org", self.client.ask("CAPABILITY")[0])
        self.put("""if environment "imap.cause" "APPEND" { addflag "new"; }
                    elsif environment :contains "imap.changedflags" "Flagged" { fileinto :create "Starred"; }
                    elsif hasflag "lost" { fileinto "Nowhere"; }""", name="events")
        self.client.append("INBOX", letter("before"))
        self.client.run('SETMETADATA INBOX (/shared/imapsieve/script "events")')
        self.client.append("INBOX", letter("a"), letter("b"))
        self.client.select("INBOX")
        self.client.run("STORE 2 +FLAGS (\\Flagged)", "STORE 3 +FLAGS (lost)")
        self.assertEqual(self.flags("INBOX"), [set(), {"new", "\\Flagged", "\\Deleted"}, {"new", "lost"}])
        self.assertEqual(self.flags("Starred"), [{"new", "\\Flagged"}])


class Commands(FilterTest):
    def test_scripts_are_stored_listed_exported_and_removed(self):
        self.start("", "--admin-socket", self.directory / "admin")
        local, text = self.store, b"\xef\xbb\xbf# caf\xe9\r\nkeep;"
        for self.store in local, ["--server", self.directory / "admin"]:
            self.assertEqual(self.command("sieve", "put", KIM, "Büro & Co?", stdin=text)[0], 0)
            self.assertEqual(self.program().run("sieve", "get", KIM, "Büro & Co?")[1], text)
            self.ok("sieve", "activate", KIM, "Büro & Co?")
            self.assertEqual(self.command_json("sieve", "list", KIM), [{"script": "Büro & Co?", "bytes": len(text), "active": True}])
            self.assertIn("cannot be removed", self.command("sieve", "remove", KIM, "Büro & Co?")[2])
            self.ok("sieve", "activate", KIM, "--none")
            self.ok("sieve", "remove", KIM, "Büro & Co?")
            status, _, errors = self.command("sieve", "put", KIM, "bad", stdin=b"keep;\nfrob;")
            self.assertEqual((status, errors), (os.EX_DATAERR, 'restante: line 2, column 1: there is no command "frob"\n'))
            self.assertNotEqual(self.command("sieve", "activate", KIM, "bad")[0], 0)
            self.assertEqual(self.ok("sieve", "list", KIM), "")
        self.store = local
        self.put("keep;")
        self.assertEqual(self.command("sieve", "put", KIM, "main", stdin=b"")[0], os.EX_DATAERR)
        for form, place in ("maildir", "sieve"), ("mbox", ".sieve"):
            self.ok("export", KIM, self.directory / form, "--format", form)
            self.assertEqual({it.name: it.read_text() for it in (self.directory / form / place).iterdir()},
                             {"main.sieve": EVERYTHING + "keep;", "active": "main\n"})
            self.ok("import", KIM, self.directory / form)
        self.assertEqual(len(self.client.ask('LIST "" *')), 2)

    def test_a_removed_script_comes_back_with_a_restore_and_deliver_tells_of_a_failure(self):
        self.start()
        self.put('fileinto "None";')
        status, _, errors = self.command("deliver", KIM, stdin=letter("x"))
        self.assertEqual((status, errors.split(": ")[-1]), (0, 'there is no mailbox "None"\n'))
        self.ok("backup", self.directory / "backup")
        self.ok("sieve", "activate", KIM, "--none")
        self.ok("sieve", "remove", KIM, "main")
        self.ok("restore", self.directory / "backup")
        self.assertEqual([(it["script"], it["active"]) for it in self.command_json("sieve", "list", KIM)], [("main", False)])

    def test_settings_that_cannot_work_are_refused(self):
        (self.directory / "s.sieve").write_text("keep;")
        for settings, cause in (("[sieve.spamtest]\npattern = 'score=[0-9]+'", "parentheses"),
                                ("[[sieve.imap]]\nbefore = 's.sieve'\nmailbox = '\\Spam'", "special uses")):
            self.configure_embedded(settings)
            self.assertIn(cause, self.command("config", "check")[2])

    def test_test_shows_what_would_happen_and_needs_no_store(self):
        script = self.directory / "s.sieve"
        script.write_text('require "fileinto";\nif anyof (false, exists "to") {\n  fileinto "A";\n}\n')
        self.store = []
        self.assertEqual(self.command("sieve", "test", "--script", script, stdin=letter("x"))[1].replace(f'script "{script}", ', ""),
                         'line 2, column 11: false is false\nline 2, column 18: exists is true\nline 3, column 3: fileinto "A"\n')
        (self.directory / "m").write_bytes(letter("x"))
        status, output, _ = self.command("sieve", "test", "--script", script, self.directory / "none", self.directory / "m")
        self.assertEqual((status, output.count("fileinto")), (os.EX_DATAERR, 1))
        script.write_text('require "include"; include :global "x";')
        status, output, _ = self.command("sieve", "test", "--json", "--script", script, stdin=letter("x"))
        self.assertEqual((status, json.loads(output)[0]["actions"]), (os.EX_DATAERR, [{"action": "keep"}]))

    def test_drawn_scripts_do_what_they_do_in_dovecot(self):
        messages = [it for it in mail.generate(150) if len(it) < 500_000]
        self.assertEqual([it for seed in range(10) for it in sieve_oracle.compare(seed, messages)], [])


if __name__ == "__main__":
    unittest.main()
