"""Roundcube's filter and vacation pages in Chromium, and what their rules then do behind a real Postfix."""

import shutil
import smtplib
import socket
import sqlite3
import subprocess
import unittest
from contextlib import closing
from pathlib import Path

from selenium.webdriver.common.by import By
from selenium.webdriver.support.select import Select

from rig.checks import wait_until
from rig.dovecot import free_ports
from rig.postfix import Postfix
from rig.users import PASSWORD
from support.browser import start_browser
from support.filtering import KIM, FilterTest, letter

ANN = "ann@example.org"
SETTINGS = """<?php
$config['db_dsnw'] = 'sqlite:///{top}/roundcube.db';
$config['imap_host'] = '127.0.0.1:{imap}';
$config['managesieve_host'] = '127.0.0.1:{sieve}';
$config['managesieve_vacation'] = 1;
$config['plugins'] = ['managesieve'];
$config['des_key'] = '0123456789abcdef01234567';
$config['log_dir'] = $config['temp_dir'] = '{top}';
"""


class Roundcube(FilterTest):
    def start_roundcube(self):
        top = self.directory / "roundcube"
        top.mkdir()
        shutil.copy("/etc/roundcube/defaults.inc.php", top)
        (top / "config.inc.php").write_text(SETTINGS.format(top=top, **self.server.addresses))
        with closing(sqlite3.connect(top / "roundcube.db")) as database:
            database.executescript(Path("/usr/share/roundcube/SQL/sqlite.initial.sql").read_text())
        [port] = free_ports(1)
        php = subprocess.Popen(["/usr/bin/php", "-d", "pcre.jit=0", "-S", f"127.0.0.1:{port}", "-t", "/var/lib/roundcube/public_html"],
                               env={"ROUNDCUBE_CONFIG_DIR": str(top)}, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        self.addCleanup(php.wait)
        self.addCleanup(php.kill)

        def listens():
            with socket.socket() as probe:
                return probe.connect_ex(("127.0.0.1", port)) == 0

        wait_until(listens)
        return f"http://127.0.0.1:{port}/"

    def test_its_rules_work(self):
        self.directory.chmod(0o711)
        postfix = Postfix(self.directory / "postfix")
        self.start(f'[submission]\nrelay = "127.0.0.1:{postfix.port}"\ntls = "none"\n', "--sieve", "0")
        self.add_user(ANN)
        self.client.run("CREATE Bills", "SUBSCRIBE Bills")
        postfix.configure(f"virtual_mailbox_domains = example.org\nvirtual_transport = lmtp:inet:127.0.0.1:{self.server.addresses['lmtp']}\n"
                          "lmtp_host_lookup = native\n")
        self.enterContext(postfix)
        url = self.start_roundcube()
        browser = self.enterContext(start_browser())
        browser.set_window_size(1400, 1000)

        def shown(selector):
            return wait_until(lambda: [it for it in browser.find_elements(By.CSS_SELECTOR, selector) if it.is_displayed()],
                              lambda: browser.page_source)[0]

        def field(name):
            return shown(f'[name="{name}"]')

        def save(text):
            browser.execute_script("rcmail.command('plugin.managesieve-save')")
            wait_until(lambda: text in self.command("sieve", "get", KIM, "roundcube")[1], lambda: browser.page_source)

        browser.get(url)
        field("_user").send_keys(KIM)
        field("_pass").send_keys(PASSWORD + "\n")
        wait_until(lambda: "_task=mail" in browser.current_url, lambda: browser.page_source)

        browser.get(url + "?_task=settings&_action=plugin.managesieve")
        shown("a.create:not(.disabled)")
        browser.execute_script("rcmail.command('plugin.managesieve-add')")
        browser.switch_to.frame("filter-box")
        field("_name").send_keys("Bills")
        shown(".multi-input input").send_keys("Rechnung für")
        Select(field("_action_mailbox[0]")).select_by_value("Bills")
        save('fileinto "Bills"')

        browser.get(url + "?_task=settings&_action=plugin.managesieve-vacation")
        field("vacation_subject").send_keys("Away")
        field("vacation_reason").send_keys("Back in März")
        Select(field("vacation_status")).select_by_value("on")
        save("vacation ")

        with smtplib.SMTP("127.0.0.1", postfix.port, "client.invalid", timeout=30) as mta:
            for subject in "=?utf-8?Q?Rechnung_f=C3=BCr?= Mai", "Lunch":
                mta.sendmail(ANN, KIM, letter(subject))
        wait_until(lambda: self.subjects("INBOX") == ["Lunch"] and self.subjects("Bills") == ["Rechnung für Mai"], postfix.log)
        self.client = self.server.imap(ANN)
        [reply] = wait_until(lambda: self.stored("INBOX"), postfix.log)
        self.assertEqual((reply["Subject"], reply.get_content().strip(), reply["Return-Path"]), ("Away", "Back in März", "<>"))
        self.assertEqual(len(self.command_json("submission", "list")), 1)


if __name__ == "__main__":
    unittest.main()
