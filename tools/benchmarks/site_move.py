"""Moves a whole Dovecot site with `migrate`, beside `doveadm backup`. It needs root."""

import argparse
import random
import re
import shutil
import statistics
from pathlib import Path

from rig.dovecot import FILE_USERS, OWNER, Dovecot, chown_for_dovecot
from rig.program import Program
from transfer_runs import Run, generate_messages, run

FOLDERS = ["", ".Sent", ".Archive"]
SETTINGS = FILE_USERS + """
ssl = no
mail_uid = {uid}
mail_gid = {gid}
mail_home = {top}/home/%n
mail_location = maildir:~/Maildir
mail_fsync = optimized
namespace inbox {{
  inbox = yes
  separator = /
}}
protocol lmtp {{
  mail_plugins = sieve
}}
plugin {{
  sieve = file:~/sieve;active=~/.dovecot.sieve
}}
"""
HASH = "{SHA256}K7gNU3sdo+OL0wNhqoVWhr3g6s1xYv72ol/pe/Unols="


def make_site(top: Path, accounts: int, messages: int) -> list[str]:
    """Every fourth account has a script."""
    names = [f"user{it}@example.org" for it in range(accounts)]
    (top / "users").write_text("".join(f"{it}:{HASH}::::::\n" for it in names))
    for number in range(accounts):
        home = top / f"home/user{number}"
        for folder in FOLDERS:
            for part in "cur", "new", "tmp":
                (home / "Maildir" / folder / part).mkdir(parents=True)
        if number % 4 == 0:
            (home / "sieve").mkdir()
            (home / "sieve/main.sieve").write_text("keep;\n")
            (home / ".dovecot.sieve").symlink_to("sieve/main.sieve")
    for number, (name, text) in enumerate(generate_messages(messages)):
        (top / f"home/user{number % accounts}/Maildir" / FOLDERS[number // accounts % len(FOLDERS)] / "cur" / name).write_text(text)
    return names


def change_one_percent(top: Path, messages: int) -> None:
    """A third each: new mail, new flags and removals."""
    files = random.Random(2).sample(sorted(top.glob("home/*/Maildir/**/cur/*")), messages // 100)
    for number, file in enumerate(files):
        if number % 3 == 0:
            shutil.copy(file, file.with_name("9" + file.name))
        elif number % 3 == 1:
            file.rename(file.with_name(file.name.replace(":2,S", ":2,FS")))
        else:
            file.unlink()
    chown_for_dovecot(top / "home")


def measure(options: argparse.Namespace, top: Path, accounts: int, messages: int) -> None:
    site = top / "dovecot"
    site.mkdir()
    (top / "names").write_text("\n".join(make_site(site, accounts, messages)))
    settings = SETTINGS.format(top=site, uid=OWNER.pw_uid, gid=OWNER.pw_gid)
    with Dovecot(site, settings, ["imap", "lmtp"], as_root=True) as dovecot:
        def migrate(*flags: str) -> Run:
            return run(*Program(f"--data={top}/data").command_line("migrate", "--dovecot", dovecot.file, f"--jobs={options.jobs}", *flags))

        dovecot.doveadm("mailbox", "status", "-A", "messages vsize", "*")  # It gives out UIDs and builds its indexes.
        ours: list[Run] = []
        theirs: list[Run] = []
        for _ in range(options.site_rounds):
            for made in [top / "data", *site.glob("home/*/mdbox")]:
                shutil.rmtree(made, ignore_errors=True)
            theirs.append(run("xargs", "-a", top / "names", f"-P{options.jobs}", "-I{}", "doveadm", "-c", dovecot.file, "backup", "-u", "{}", "mdbox:~/mdbox"))
            ours.append(migrate())
            if not re.search(rf" {messages} messages copied".encode(), ours[-1].output):
                raise SystemExit(f"it should have copied {messages} messages: {ours[-1].output!r}")
        change_one_percent(site, messages)
        last = migrate("--final")
    print(f"{accounts} accounts with {messages} messages, {options.jobs} at once:")
    medians = [statistics.median(it.seconds for it in runs) for runs in (ours, theirs)]
    for name, runs, median in zip(["migrate", "doveadm backup (mdbox, fsync optimized)"], [ours, theirs], medians):
        print(f"  {name}: {median:.1f} s, median of {', '.join(f'{it.seconds:.1f}' for it in runs)}")
    print(f"  ratio: {medians[1] / medians[0]:.2f}; {max(it.peak_kib for it in ours) / 1024:.0f} MiB of memory")
    print(f"  migrate --final: {last.seconds:.1f} s, {last.peak_kib / 1024:.0f} MiB; {'; '.join(last.output.decode().splitlines()[-2:])}", flush=True)
