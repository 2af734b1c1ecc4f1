"""The TOML file."""

import os
import unittest

from support.store import StoreTest, shared_cluster

GOOD = '# Küche\nhostname = "mail.example"\n[embedded]\ndirectory = "data"\n[lmtp]\nlisten = "./lmtp"\n'


class Configuration(StoreTest):
    def test_is_read_as_editors_save_it_with_paths_relative_to_itself(self):
        for saved in [GOOD, "\ufeff" + GOOD, GOOD.replace("\n", "\r\n"), GOOD.rstrip()]:
            self.configure(saved)
            server = self.serve("--threads", "1")
            self.assertEqual(server.addresses, {"lmtp": f"{self.directory}/./lmtp"})
            self.assertRegex(server.lmtp().greeting, "^220 mail.example ")
            self.assertTrue((self.data / "chunks.layout").exists())
            server.stop()

    def test_a_mistake_is_named_and_nothing_is_created(self):
        for text, cause in [
            (GOOD + "lisen = 1", 'line 7: "lmtp.lisen": unknown key; known here: client_ca_file, listen, quota_grace_percent'),
            (GOOD + "[imapp]", 'line 7: "imapp": unknown key'),
            (GOOD + '[limits]\nmessage_bytes = "1.5M"', '"limits.message_bytes": expected a number'),
            (GOOD + '[imap]\nshared_prefix = "Other/Users"', "expected one level"),
            (GOOD + '[[mailboxes]]\nname = "Bin"\nuse = "Bin"', "expected Archive, Drafts"),
            (GOOD + '[auth.oauth]\nkeys_file = "keys"', "needs issuer, audience"),
            (GOOD + '[auth.oauth]\nkeys_url = "http://idp.example/keys"', "without https"),
            (GOOD + '[search]\nsynonyms = ["car", "auto"]', '"search.synonyms": expected a list of groups'),
            (GOOD + "[search.typos]\none_from = 10", "must not be more than search.typos.two_from"),
            (GOOD + '[ceph]\nconf = "ceph.conf"', "not both"),
            (GOOD.replace('"data"', "data"), "line 4"),
            (GOOD.encode("utf-16"), "utf-8"),
        ]:
            self.configure(text)
            status, output, complaint = self.command("serve")
            self.assertEqual((status, output), (78, ""), text)
            self.assertRegex(complaint, "restante.toml: .*" + cause)
            self.assertEqual(os.listdir(self.directory), ["restante.toml"])

    def test_a_missing_or_unfit_pool_is_named(self):
        for pool, cause in [("nonesuch", "has no pool 'nonesuch'"), ("mail-data", "must be replicated")]:
            self.configure(f'[ceph]\nconf = "{shared_cluster().conf}"\nindex_pool = "{pool}"')
            status, _, complaint = self.command("user", "list")
            self.assertEqual(status, 78)
            self.assertIn(cause, complaint)


if __name__ == "__main__":
    unittest.main()
