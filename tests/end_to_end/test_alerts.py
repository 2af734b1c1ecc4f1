"""The metrics of upkeep, and the alert rules that the package ships, with Prometheus's promtool."""

import json
import os
import re
import signal
import ssl
import subprocess
import time
import unittest
from pathlib import Path

import yaml

from rig.checks import TIMEOUT, wait_until
from support.admin import AdminTest
from support.ceph import OwnPoolsTest
from support.certificates import make_certificate

RULES_FILE = Path(__file__).resolve().parents[2] / "tools/packaging/prometheus-alerts.yml"
RULES = {it["alert"]: it for group in yaml.safe_load(RULES_FILE.read_text())["groups"] for it in group["rules"]}
SETTINGS = "[admin]\ninterval_seconds = 1\n[jobs]\nscrub_interval_seconds = 0\nretention_interval_seconds = 0\n"
TLS = '[tls]\ncertificate = "mail.pem"\nkey = "mail.key"\n'
MAIL = b"Subject: x\r\n\r\n"
DAY = 86400
SERVER, STORE = {"job": "restante", "instance": "a"}, {"job": "restante"}

# An alert, its labels, and the series under which it fires and under which it does not, on the fourth day. They have a
# value for every two minutes, which is a number or "FIRST+STEP".
CASES = [
    ("RestanteDown", SERVER, {"up": 0}, {"up": 1}),
    ("RestanteNotReady", SERVER, {"restante_ready": 0}, {"restante_ready": 1}),
    ("RestanteDeliveriesFailing", SERVER,
     {"restante_deliveries_total outcome=failed": "0+1", "restante_deliveries_total outcome=saved": "0+10",
      "restante_deliveries_total outcome=over_quota": "0+100"},
     {"restante_deliveries_total outcome=failed": "0+1", "restante_deliveries_total outcome=saved": "0+30",
      "restante_deliveries_total outcome=over_quota": "0+100"}),
    ("RestanteManyFailedLogins", SERVER,
     {"restante_logins_refused_total reason=denied": "0+40", "restante_logins_refused_total reason=throttled": "0+40"},
     {"restante_logins_refused_total reason=denied": "0+40"}),
    ("RestanteCertificateExpiring", SERVER | {"file": "mail.pem"},
     {"restante_certificate_expiry_timestamp_seconds file=mail.pem": 16 * DAY},
     {"restante_certificate_expiry_timestamp_seconds file=mail.pem": 18 * DAY}),
    ("RestanteStoreFillingUp", STORE, {"restante_store_free_bytes": 10**9}, {"restante_store_free_bytes": 2 * 10**9}),
    ("RestanteStoreFillingUp", STORE, {"restante_store_free_bytes": f"{10**12}-{3 * 10**8}"},
     {"restante_store_free_bytes": f"{10**12}-{2 * 10**8}"}),
    ("RestanteQueueDelayed", STORE | {"queue": "jobs"}, {"restante_queue_delay_seconds queue=jobs": 4000},
     {"restante_queue_delay_seconds queue=jobs": 700}),
    *((f"Restante{it.title()}TooOld", STORE, {f"restante_last_{it}_timestamp_seconds": then},
       {f"restante_last_{it}_timestamp_seconds": 1.5 * DAY}) for it in ("backup", "scrub", "retention") for then in (0, 0.5 * DAY)),
    ("RestanteDamageLeft", STORE, {"restante_scrub_findings outcome=left_wrong": 1},
     {"restante_scrub_findings outcome=left_wrong": 0, "restante_scrub_findings outcome=repaired": 3}),
    ("RestanteRetentionFailing", STORE, {"restante_retention_failures": 1}, {"restante_retention_failures": 0}),
    ("RestanteAccountsNearQuota", STORE, {"restante_accounts_near_quota": 2}, {"restante_accounts_near_quota": 0}),
]


def series_of(given):
    for text, values in given.items():
        name, *pairs = text.split()
        labels = ",".join(f'{label}="{value}"' for label, value in (SERVER | dict(it.split("=") for it in pairs)).items())
        yield {"series": f"{name}{{{labels}}}", "values": f"{values}{'' if isinstance(values, str) else '+0'}x{3 * DAY // 120}"}


class Rules(AdminTest):
    def promtool(self, *arguments):
        done = subprocess.run(["promtool", *arguments], capture_output=True, text=True, timeout=TIMEOUT)
        self.assertEqual(done.returncode, 0, done.stdout + done.stderr)
        return done.stdout

    def test_they_are_valid(self):
        self.assertIn(f"{len(RULES)} rules found", self.promtool("check", "rules", "--lint-fatal", RULES_FILE))

    def test_each_fires_when_it_should_and_only_then(self):
        self.assertEqual({it[0] for it in CASES}, set(RULES))
        tests = []
        for alert, labels, bad, good in CASES:
            fired = {"exp_labels": labels | RULES[alert]["labels"], "exp_annotations": RULES[alert]["annotations"]}
            tests += [{"interval": "2m", "input_series": list(series_of(given)),
                       "alert_rule_test": [{"eval_time": "3d", "alertname": alert, "exp_alerts": expected}]}
                      for given, expected in ((bad, [fired]), (good, []))]
        file = self.directory / "cases.yml"
        file.write_text(json.dumps({"rule_files": [str(RULES_FILE)], "evaluation_interval": "1h", "tests": tests}))
        self.assertIn("SUCCESS", self.promtool("test", "rules", file))

    def test_a_server_has_every_metric_and_label_that_they_name(self):
        make_certificate(self.directory, "mail", "DNS:localhost")
        self.configure_embedded(SETTINGS + TLS)
        admin = self.admin_of(self.serve())
        wait_until(lambda: "accounts_near_quota" in admin.metrics())
        served = admin.send("GET", "/metrics")[1].decode()
        named = [found for it in RULES.values() for found in re.findall(r"(restante_\w+)(?:\{(.*?)\})?", it["expr"])]
        self.assertGreaterEqual(len(named), len(RULES))
        for name, label in named:
            self.assertRegex(served, rf"(?m)^{name}\{{{label.replace('!', '')}" if label else rf"(?m)^{name}[ {{]")


class Metrics(AdminTest):
    def setUp(self):
        super().setUp()
        self.configure_embedded(SETTINGS)
        self.add_user("kim")

    def after_restart(self, *names):
        server = self.serve()
        admin = self.admin_of(server)
        wait_until(lambda: "accounts_near_quota" in admin.metrics())
        found = admin.metrics()
        server.stop()
        return [found[it] for it in names]

    def test_only_a_good_run_over_the_whole_store_counts(self):
        times = [f"last_{it}_timestamp_seconds" for it in ("backup", "scrub", "retention")]
        backups = self.directory / "backups"
        self.command("deliver", "kim", stdin=MAIL)
        for command in (("backup", backups, "--user", "kim"), ("scrub", "--user", "kim"), ("job", "run", "scrub", "kim"),
                        ("job", "run", "retention", "kim"), ("job", "run", "quota-recount", "--all")):
            self.ok(*command)
        self.assertEqual(self.after_restart(*times), [0, 0, 0])

        began = time.time()
        for command in (("backup", backups), ("job", "run", "scrub", "--all"), ("job", "run", "retention", "--all")):
            self.ok(*command)
        good = self.after_restart(*times)
        for ended in good:
            self.assertTrue(began <= ended <= time.time(), ended)

        [chunk] = self.data.glob("chunks/*/*")
        chunk.write_bytes(b"rot")
        self.assertEqual(self.command("backup", self.directory / "others")[0], os.EX_DATAERR)
        left = self.command_json("scrub", status=os.EX_DATAERR)["left_wrong"]
        backup, scrub, *findings = self.after_restart(*times[:2], "scrub_findings left_wrong", "scrub_findings repaired")
        self.assertEqual((backup, findings), (good[0], [left, 0]))
        self.assertGreater(scrub, good[1])

    def test_refusals_count_apart_from_failures(self):
        self.add_user("lee")
        self.ok("user", "quota", "kim", "--messages", "1")
        server = self.serve()
        admin, mta = self.admin_of(server), server.lmtp()
        self.assertEqual(mta.deliver(MAIL, "kim"), ["250 2.0.0"])
        wait_until(lambda: len(server.messages("kim")) == 2 and self.command_json("user", "quota", "kim")["messages"]["used"] == 2)
        self.assertEqual(mta.deliver(MAIL, "kim", "lee"), ["552 5.2.2", "250 2.0.0"])
        self.assertEqual(server.imap().refusal("LOGIN kim wrong"), "NO AUTHENTICATIONFAILED")
        self.ok("job", "run", "retention", "--all")
        wait_until(lambda: admin.metrics().get("accounts_near_quota") == 1)
        found = admin.metrics()
        self.assertEqual([found[f"deliveries_total {it}"] for it in ("saved", "over_quota", "failed")], [2, 1, 0])
        self.assertEqual([found[f"logins_refused_total {it}"] for it in ("denied", "throttled")], [1, 0])

    def test_a_renewed_certificate_counts_once_it_is_loaded(self):
        def openssl(*arguments):
            return subprocess.run(["openssl", "x509", *arguments], cwd=self.directory, check=True, capture_output=True, text=True).stdout

        def end():
            return ssl.cert_time_to_seconds(openssl("-in", "mail.pem", "-noout", "-enddate").strip().partition("=")[2])

        file = make_certificate(self.directory, "mail", "DNS:localhost")
        self.configure_embedded(SETTINGS + TLS)
        server = self.serve()
        admin, name, first = self.admin_of(server), f"certificate_expiry_timestamp_seconds {file}", end()
        file.write_text(openssl("-in", "mail.pem", "-signkey", "mail.key", "-days", "400"))
        self.assertGreater(end(), first)
        self.assertEqual(admin.metrics()[name], first)
        server.process.send_signal(signal.SIGHUP)
        wait_until(lambda: admin.metrics()[name] == end())


class OnCeph(AdminTest, OwnPoolsTest):
    def test_every_server_learns_of_a_backup(self):
        self.configure_own_pool(SETTINGS)
        self.add_user("kim")
        admins = [self.admin_of(self.serve()) for _ in range(2)]
        self.ok("backup", self.directory / "backups")
        first, second = (wait_until(lambda: it.metrics().get("last_backup_timestamp_seconds")) for it in admins)
        self.assertEqual(first, second)


if __name__ == "__main__":
    unittest.main()
