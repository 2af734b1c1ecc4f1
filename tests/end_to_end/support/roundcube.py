"""Debian's Roundcube as a private instance on loopback, and a Chromium to use it."""

import shutil
import socket
import sqlite3
import subprocess
from contextlib import closing
from pathlib import Path

from selenium.webdriver.common.by import By

from rig.checks import wait_until
from rig.dovecot import free_ports
from rig.users import PASSWORD
from support.browser import start_browser

# What Debian's package sets up for an operator.
BASE = """<?php
$config['db_dsnw'] = 'sqlite:///{top}/roundcube.db';
$config['des_key'] = '0123456789abcdef01234567';
$config['log_dir'] = $config['temp_dir'] = '{top}';
"""


class Webmail:
    """It lasts for one test. `settings` are lines of config.inc.php, and PHP trusts the certificate `trusted`."""

    def __init__(self, test, settings, trusted=""):
        top = test.directory / "roundcube"
        top.mkdir()
        shutil.copy("/etc/roundcube/defaults.inc.php", top)
        (top / "config.inc.php").write_text(BASE.format(top=top) + settings)
        with closing(sqlite3.connect(top / "roundcube.db")) as database:
            database.executescript(Path("/usr/share/roundcube/SQL/sqlite.initial.sql").read_text())
        [port] = free_ports(1)
        php = subprocess.Popen(["/usr/bin/php", "-d", "pcre.jit=0", "-d", f"openssl.cafile={trusted}",
                                "-S", f"127.0.0.1:{port}", "-t", "/var/lib/roundcube/public_html"],
                               env={"ROUNDCUBE_CONFIG_DIR": str(top)}, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        test.addCleanup(php.wait)
        test.addCleanup(php.kill)

        def listens():
            with socket.socket() as probe:
                return probe.connect_ex(("127.0.0.1", port)) == 0

        wait_until(listens)
        self.url = f"http://127.0.0.1:{port}/"
        self.browser = test.enterContext(start_browser())
        self.browser.set_window_size(1400, 1000)

    def shown(self, selector):
        return wait_until(lambda: [it for it in self.browser.find_elements(By.CSS_SELECTOR, selector) if it.is_displayed()],
                          lambda: self.browser.page_source)[0]

    def field(self, name):
        return self.shown(f'[name="{name}"]')

    def log_in(self, user):
        self.browser.get(self.url)
        self.field("_user").send_keys(user)
        self.field("_pass").send_keys(PASSWORD + "\n")
        wait_until(lambda: "_task=mail" in self.browser.current_url, lambda: self.browser.page_source)
