"""A real SMTP server on loopback. It prints its port, and then a line of JSON for each message.

Debian's aiosmtpd serves only /usr/bin/python3, so this is a program of its own. A recipient's local part
chooses its fate: "unknown" and "busy" are refused, "grey" only at first, "spam" has the message refused, "later"
has it put off once, and with "silent" or "slow" the answer to the message comes never or late.
"""

import argparse
import asyncio
import json
import ssl

from aiosmtpd.smtp import SMTP, AuthResult


class Handler:
    def __init__(self):
        self.has_put_off = False

    async def handle_RCPT(self, server, session, envelope, address, options):
        if address.startswith("unknown@"):
            return "550 5.1.1 No such user"
        if address.startswith("busy@") or (address.startswith("grey@") and not self.has_put_off):
            self.has_put_off = True
            return "451 4.7.1 Try later"
        envelope.rcpt_tos.append(address)
        return "250 OK"

    async def handle_DATA(self, server, session, envelope):
        mail = {"sender": envelope.mail_from, "recipients": envelope.rcpt_tos, "options": envelope.mail_options,
                "message": envelope.original_content.decode(), "login": session.auth_data,
                "tls": server.transport.get_extra_info("ssl_object") is not None}
        print(json.dumps(mail), flush=True)
        fate = envelope.rcpt_tos[0].split("@")[0]
        if fate == "later" and not self.has_put_off:
            self.has_put_off = True
            return "451 4.3.0 Try later"
        await asyncio.sleep({"silent": 3600, "slow": 2}.get(fate, 0))
        return "554 5.7.1 Spam" if fate == "spam" else "250 2.0.0 Queued"


def authenticate(server, session, envelope, mechanism, given):
    fits = (given.login, given.password) == (b"store", b"relay secret")
    return AuthResult(success=fits, handled=False, auth_data=mechanism)


async def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("--tls", default="starttls")
    parser.add_argument("--certificate")
    parser.add_argument("--without", action="append", default=[], help="An AUTH mechanism, or SMTPUTF8")
    given = parser.parse_args()
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    context.load_cert_chain(f"{given.certificate}.pem", f"{given.certificate}.key")
    handler = Handler()

    def session():
        return SMTP(handler, hostname="relay", data_size_limit=6_000_000,
                    enable_SMTPUTF8="SMTPUTF8" not in given.without,
                    tls_context=context if given.tls == "starttls" else None, authenticator=authenticate,
                    auth_require_tls=given.tls == "starttls", auth_exclude_mechanism=given.without)

    server = await asyncio.get_running_loop().create_server(
        session, "127.0.0.1", 0, ssl=context if given.tls == "implicit" else None)
    print(server.sockets[0].getsockname()[1], flush=True)
    await server.serve_forever()


asyncio.run(main())
