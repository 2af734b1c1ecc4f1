"""Compares a repeated login and a delivery for users from PostgreSQL with the same for the store's own."""

import argparse
import statistics
from contextlib import ExitStack, closing
from pathlib import Path

from deliveries import deliver_all
from measuring import milliseconds, settle
from rig import scratch
from rig.imap import Imap
from rig.program import Program
from rig.server import Server
from rig.user_databases import SECRET, Postgresql
from rig.users import PASSWORD

ACTIVE = [f"user{number}@example.org" for number in range(1, 33)]
MESSAGE = b"Subject: hello\r\n\r\n" + b"A line of an ordinary mail, of about the usual length.\r\n" * 80


def serve(top: Path, name: str, settings: str = "") -> Server:
    (top / f"{name}.toml").write_text(f'embedded.directory = "{name}"\n{settings}')
    program = Program(f"--config={top}/{name}.toml")
    for user in [] if settings else ACTIVE:
        program.add_user(user)
    return Server(program.command_line("serve", "--imap=0", "--lmtp=0"), top / f"{name}.log")


def time_logins(server: Server) -> float:
    def log_in(user: str) -> None:
        with closing(Imap(server.addresses["imap"], user)):
            pass

    return statistics.mean(milliseconds(lambda: log_in(user)) for user in ACTIVE * 8)


def time_deliveries(server: Server) -> float:
    routes = [(server.addresses["lmtp"], user) for user in ACTIVE]
    return 1000 * statistics.mean(it for route in routes for it in deliver_all([route], [MESSAGE] * 8).latencies)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--users", type=int, default=100_000)
    parser.add_argument("--rounds", type=int, default=15)
    scratch.add_option(parser)
    options = parser.parse_args()
    with ExitStack() as stack:
        top = stack.enter_context(scratch.directory(options))
        database = stack.enter_context(Postgresql(top / "database"))
        database.run("CREATE TABLE mailbox (username text PRIMARY KEY, password text, quota bigint);"
                     f"INSERT INTO mailbox SELECT 'user' || n || '@example.org', '{{PLAIN}}{PASSWORD}', 5e9 "
                     f"FROM generate_series(1, {options.users}) n; ANALYZE;")
        (top / "secret").write_text(SECRET)
        sql = (f'[auth.sql]\nurl = "{database.url}"\npassword_file = "secret"\n'
               'user_query = "SELECT password, quota AS quota_bytes FROM mailbox WHERE username = :user"')
        servers = [stack.enter_context(it) for it in (serve(top, "store"), serve(top, "sql", sql))]
        for what, measure in ("repeated login", time_logins), ("delivery", time_deliveries):
            for server in servers * 2:
                measure(server)
            settle()
            # Each goes first in every other round.
            rounds = [{it: measure(it) for it in servers[::(-1) ** number]} for number in range(options.rounds)]
            own, listed = (statistics.median(times[it] for times in rounds) for it in servers)
            ratio = statistics.median(times[servers[1]] / times[servers[0]] for times in rounds)
            print(f"{what}: {own:.3f} ms with store users, {listed:.3f} ms with PostgreSQL's; {ratio:.2f} times")


if __name__ == "__main__":
    main()
