"""Measures import and migrate beside Dovecot's `doveadm backup`, and how import, backup and restore grow with the mail.

It works in a new directory under --scratch, which must be on a real disk: syncs decide these figures.
"""

import argparse
import json
import shutil
import statistics
import subprocess
from pathlib import Path

import site_move
from rig import scratch
from rig.dovecot import AS_OWNER, chown_for_dovecot
from rig.program import PROGRAM, Program
from rig.restante import Restante, embedded
from rig.users import USERS
from transfer_runs import generate_messages, run

USER = USERS[0]
# With "optimized", its default, Dovecot syncs all that it needs to lose no mail. It builds no search index
# and caches no header. Its indexes of the source stay out of the Maildir, and out of the timed runs.
DOVECOT = """
base_dir = {top}/run
state_dir = {top}/state
mail_temp_dir = {top}
log_path = /dev/stderr
ssl = no
first_valid_uid = 1
stats_writer_socket_path =
mail_location = maildir:{top}/source
mail_fsync = optimized
namespace inbox {{
  inbox = yes
  separator = /
}}
"""


def generate_maildir(top: Path, count: int) -> None:
    for part in ["cur", "new", "tmp"]:
        (top / part).mkdir(parents=True)
    for name, text in generate_messages(count):
        (top / "cur" / name).write_text(text)


def give_uids(maildir: Path) -> None:
    """Every other UID is missing, as after years of use."""
    names = sorted(file.name.partition(":")[0] for file in (maildir / "cur").iterdir())
    lines = (f"{2 * number} :{name}\n" for number, name in enumerate(names, 1))
    (maildir / "dovecot-uidlist").write_text("3 V1600000000\n" + "".join(lines))


def new_store(data: Path) -> list[str | Path]:
    program = Program(f"--data={data}")
    program.add_user(USER)
    return program.command_line()


def doveadm_for(top: Path) -> list[str]:
    """It needs no running Dovecot."""
    (top / "dovecot.conf").write_text(DOVECOT.format(top=top))
    chown_for_dovecot(top)
    return [*AS_OWNER, "env", f"USER={USER}", f"HOME={top}", "doveadm", "-c", f"{top}/dovecot.conf"]


def count_in_mdbox(doveadm: list[str], location: str) -> int:
    status = ["-o", f"mail_location={location}", "mailbox", "status", "-t", "messages", "*"]
    return int(subprocess.check_output([*doveadm, *status]).split(b"=")[1])


def compare(options: argparse.Namespace, top: Path) -> None:
    if options.maildir:
        shutil.copytree(options.maildir, top / "source")  # Dovecot writes into what it reads.
    else:
        generate_maildir(top / "source", options.messages)
    doveadm, mdbox = doveadm_for(top), f"mdbox:{top}/mdbox"
    ours: list[float] = []
    theirs: list[float] = []
    for _ in range(1 + options.rounds):
        seconds = run(*doveadm, "backup", mdbox).seconds
        count = count_in_mdbox(doveadm, mdbox)
        theirs.append(count / seconds)
        imported = run(*new_store(top / "data"), "import", USER, top / "source", "--json")
        if (copied := json.loads(imported.output)["copied"]) != count:
            raise SystemExit(f"Restante copied {copied} messages, and Dovecot {count}")
        ours.append(count / imported.seconds)
        for made in ["mdbox", "data"]:
            shutil.rmtree(top / made)
    # The first round fills the page cache, and has Dovecot give out UIDs.
    del ours[0], theirs[0]
    for name, rates in [("restante import", ours), ("doveadm backup (mdbox, fsync optimized)", theirs)]:
        print(f"{name}: {statistics.median(rates):.0f} messages a second, median of {len(rates)} runs of "
              f"{count} ({min(rates):.0f} to {max(rates):.0f})")
    print(f"ratio: {statistics.median(ours) / statistics.median(theirs):.2f}")


def measure_size(count: int, top: Path) -> None:
    def step(name: str, *command: str | Path, copies: int = count) -> None:
        done = run(*command, "--json")
        report = json.loads(done.output)
        print(f"{count} messages, {name}: {done.seconds:.2f} s, {done.peak_kib / 1024:.0f} MiB of memory, "
              f"{report['bytes']} bytes", flush=True)
        if report["copied"] != copies or (copies == 0 and report["bytes"] != 0):
            raise SystemExit(f"it should have copied {copies} messages: {report}")

    def import_apart(name: str, source: str | Path) -> None:
        step(f"import {name}", *new_store(top / "apart"), "import", USER, source)
        shutil.rmtree(top / "apart")

    maildir = top / "source"
    generate_maildir(maildir, count)
    give_uids(maildir)
    store = new_store(top / "data")
    step("import of a Maildir", *store, "import", USER, maildir)
    step("second import", *store, "import", USER, maildir, copies=0)
    step("verify", *store, "import", USER, maildir, "--verify", copies=0)
    step("backup", *store, "backup", top / "repository")
    step("second backup", *store, "backup", top / "repository", copies=0)
    step("restore", PROGRAM, f"--data={top}/restored", "restore", top / "repository")
    step("export as mbox", *store, "export", USER, top / "mbox", "--format=mbox")
    import_apart("of an mbox", top / "mbox")
    (top / "eml").mkdir()
    for number, file in enumerate((maildir / "cur").iterdir()):
        (top / f"eml/{number}.eml").hardlink_to(file)
    import_apart("of .eml files", top / "eml")
    with Restante(top / "server", embedded(top / "data")) as server:
        import_apart("over IMAP", f"imap://{USER}@127.0.0.1:{server.addresses['imap']}")


def main() -> None:
    parser = argparse.ArgumentParser("tools/bench transfer", description=__doc__)
    parser.add_argument("--only", choices=["compare", "sizes", "site"])
    parser.add_argument("--maildir", type=Path, help="for the comparison, in place of generated mail")
    parser.add_argument("--messages", type=int, default=10_000, help="to generate for the comparison")
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--sizes", type=int, nargs="+", default=[10_000, 100_000])
    parser.add_argument("--accounts", type=int, nargs="+", default=[1000], help="of each site to move")
    parser.add_argument("--site-messages", type=int, default=200_000)
    parser.add_argument("--site-rounds", type=int, default=3)
    parser.add_argument("--jobs", type=int, default=8, help="accounts at once")
    scratch.add_option(parser)
    options = parser.parse_args()
    if options.only in (None, "compare"):
        with scratch.directory(options) as top:
            compare(options, top)
    for count in options.sizes if options.only in (None, "sizes") else []:
        with scratch.directory(options) as top:
            measure_size(count, top)
    for accounts in options.accounts if options.only in (None, "site") else []:
        with scratch.directory(options) as top:
            site_move.measure(options, top, accounts, options.site_messages)


if __name__ == "__main__":
    main()
