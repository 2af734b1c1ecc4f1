"""Mail goes in over LMTP and comes back byte for byte over IMAP, with real clients and on both stores."""

import imaplib
import random
import subprocess
import unittest
from concurrent.futures import ThreadPoolExecutor

from rig.users import PASSWORD
from support.messages import without_trace
from support.store import StoreTest, shared_cluster


def awkward_messages():
    rng = random.Random(1)
    bodies = [b"", b"Yo\r\n", b".\r\n..\r\n.x\r\n", b"x" * 20_000 + b"\r\n", b"bare\nLF and\rCR\r\n"]
    bodies.append(bytes(range(1, 256)) + b"\r\n")
    for size in [300_000, 9 << 20, *(rng.randrange(20_000) for _ in range(150))]:
        bodies.append(rng.randbytes(size // 2).hex("\n", 38).replace("\n", "\r\n").encode() + b"\r\n")
    return [b"Subject: %d\r\n\r\n%s" % numbered for numbered in enumerate(bodies)] + [b"Subject: no body\r\n"]


class RoundTrip(StoreTest):
    def send_through(self, servers, user):
        messages = awkward_messages()

        def send_share(place):
            client = servers[place % len(servers)].lmtp()
            return [client.deliver(message, user) for message in messages[place::4]]

        with ThreadPoolExecutor(4) as pool:
            replies = sum(pool.map(send_share, range(4)), [])
        self.assertEqual(replies, [["250 2.0.0"]] * len(messages))
        return messages

    def assert_holds(self, server, user, messages):
        self.assertTrue(sorted(map(without_trace, server.messages(user))) == sorted(messages))

    def test_on_the_embedded_store_and_after_a_restart(self):
        user = self.add_user()
        server = self.serve()
        messages = self.send_through([server], user)
        self.assert_holds(server, user, messages)
        server.stop()
        self.assertGreater(len(list(self.data.glob("chunks/*/*"))), len(messages))
        self.assert_holds(self.serve(), user, messages)

    def test_through_two_servers_on_ceph_with_an_erasure_coded_data_pool(self):
        self.use_ceph()
        shared_cluster().ceph("osd", "pool", "get", "mail-data", "erasure_code_profile")
        user = self.add_user()
        servers = [self.serve(), self.serve()]
        messages = self.send_through(servers, user)
        self.assert_holds(servers[0], user, messages)
        self.assertTrue(servers[0].messages(user) == servers[1].messages(user))

    def test_with_swaks_curl_and_imaplib(self):
        self.add_user("kim")
        ports = self.serve().addresses
        swaks = ["swaks", "--protocol", "LMTP", "--server", f"127.0.0.1:{ports['lmtp']}", "--pipeline"]
        subprocess.run([*swaks, "-f", "a@example.org", "-t", "kim@example.org", "--body", "rainfall"],
                       check=True, capture_output=True)

        def curl(path, *flags):
            command = ["curl", "-sS", "-u", f"kim:{PASSWORD}", f"imap://127.0.0.1:{ports['imap']}/{path}", *flags]
            return subprocess.run(command, check=True, capture_output=True).stdout

        upload = self.directory / "draft.eml"
        upload.write_bytes(b"Subject: draft\r\n\r\nsunshine\r\n")
        curl("INBOX", "-T", upload)
        self.assertEqual(curl(""), b'* LIST (\\HasNoChildren) "/" INBOX\r\n')
        self.assertIn(b"\r\n\r\nrainfall\r\n", curl("INBOX;UID=1"))
        self.assertEqual(curl("INBOX;UID=2"), upload.read_bytes())
        self.assertEqual(curl("INBOX?BODY%20sunshine"), b"* SEARCH 2\r\n")

        with imaplib.IMAP4("127.0.0.1", ports["imap"]) as client:
            client.login("kim", PASSWORD)
            client.append("INBOX", "(\\Draft)", 0, b"Subject: third\r\n\r\nmore rainfall\r\n")
            self.assertEqual(client.status("INBOX", "(MESSAGES UNSEEN)"), ("OK", [b"INBOX (MESSAGES 3 UNSEEN 1)"]))
            self.assertEqual(client.select(), ("OK", [b"3"]))
            self.assertEqual(client.search(None, "BODY", "INFAL"), ("OK", [b"1 3"]))
            self.assertEqual(client.fetch("3", "FLAGS"), ("OK", [b"3 (FLAGS (\\Draft \\Recent))"]))


if __name__ == "__main__":
    unittest.main()
