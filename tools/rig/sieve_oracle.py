"""Runs drawn scripts on messages with `restante sieve test` and with Dovecot's sieve-test, and compares the actions."""

import argparse
import json
import os
import random
import re
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from rig import mail
from rig.dovecot import AS_OWNER, OWNER, chown_for_dovecot
from rig.program import Program
from rig.sieve_scripts import Scripts

MESSAGES_PER_SCRIPT = 20
SENDER, RECIPIENT = "ann@example.com", "kim+a@example.org"
Actions = set[tuple[str, str]]  # Each with its flags.

# Mail that the two are known to read differently.
SET_ASIDE = {
    "a part without a header, after which Dovecot sees no further one": rb'(?is)boundary="?([^";\s]+).*\n--\1\r\n\r\n',
    "a Content-Type that lacks its semicolon, where Dovecot finds no text": rb"(?im)^content-type: *\w+/\w+ +\w",
    "a Date with AM or PM, which Dovecot takes for the zone": rb"(?im)^date:.* [ap]m\b",
    "a Date with a second of one digit, which Dovecot refuses": rb"(?im)^date:.*:\d\d:\d\b",
    "an HTML title, which Dovecot takes for text": rb"(?i)<title>",
}


def comparable(messages: Sequence[bytes]) -> list[bytes]:
    return [it for it in messages if not any(re.search(pattern, it) for pattern in SET_ASIDE.values())]


def flags_of(words: Sequence[str]) -> str:
    return " ".join(sorted(it.lower() for it in words))


def our_actions(script: Path, messages: Sequence[Path]) -> Iterator[Actions]:
    _, output, errors = Program().run("sieve", "test", "--json", "--script", script, "--from", SENDER, "--to", RECIPIENT, *messages)
    if not output:
        raise RuntimeError(errors + script.read_text())
    for trial in json.loads(output):
        yield {(it["to"][0] if "to" in it else it.get("mailbox", "INBOX"), flags_of(it.get("flags", [])))
               for it in trial["actions"] if it["action"] != "discard"} | ({("error", trial["error"])} if "error" in trial else set())


def their_actions(top: Path, script: Path, message: Path) -> Actions:
    done = subprocess.run([*AS_OWNER, "sieve-test", "-c", top / "dovecot.conf", "-f", SENDER, "-r", RECIPIENT, script, message],
                          env={"HOME": str(top), "USER": OWNER.pw_name, "TZ": "UTC", "PATH": os.defpath}, capture_output=True)
    actions = {("error", done.stderr.decode(errors="replace"))} if done.returncode else set()
    for action in done.stdout.decode(errors="replace").split("\n * ")[1:]:
        if target := re.match(r"store message in folder: (.*)|redirect message to: <(.*)>", action):
            actions.add((target[1] or target[2], flags_of(" ".join(re.findall(r"add IMAP flags: (.*)", action)).split())))
    return actions


def compare(seed: int, messages: Sequence[bytes], keep: Path | None = None) -> list[str]:
    """One script, on some of the messages. Returns the differences."""
    chosen = random.Random(seed).sample(messages, MESSAGES_PER_SCRIPT)
    differences = []
    with tempfile.TemporaryDirectory(prefix="restante-sieve.") as name:
        top = Path(name)
        (top / "dovecot.conf").write_text(f"mail_location = maildir:{top}/mail\nssl = no\nplugin {{\n  sieve_extensions = +editheader\n}}\n")
        script = top / "drawn.sieve"
        script.write_text(Scripts(seed, chosen).script())
        files = [top / f"{number}.eml" for number in range(len(chosen))]
        for file, message in zip(files, chosen):
            file.write_bytes(message)
        chown_for_dovecot(top)
        for file, ours in zip(files, our_actions(script, files), strict=True):
            if ours == (theirs := their_actions(top, script, file)):
                continue
            differences.append(f"seed {seed}, {file.name}: only we have {sorted(ours - theirs)}, only they {sorted(theirs - ours)}")
            for it in (script, file) if keep else ():
                Path(f"{keep}/{seed}-{it.name}").write_bytes(it.read_bytes())
    return differences


def main() -> int:
    parser = argparse.ArgumentParser("tools/compare-sieve", description=__doc__)
    mail.add_options(parser, 1000)
    parser.add_argument("--pairs", type=int, default=20_000)
    parser.add_argument("--first-seed", type=int, default=1)
    parser.add_argument("--keep", type=Path, metavar="DIR", help="leave the files of each difference here")
    options = parser.parse_args()
    given = mail.chosen(options)
    messages = comparable(given)
    print(f"messages={len(messages)} set_aside={len(given) - len(messages)}")
    seeds = range(options.first_seed, options.first_seed + options.pairs // MESSAGES_PER_SCRIPT)
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        differences = [it for found in pool.map(lambda seed: compare(seed, messages, options.keep), seeds) for it in found]
    print(*differences, f"pairs={len(seeds) * MESSAGES_PER_SCRIPT} differences={len(differences)}", sep="\n")
    return 1 if differences or not seeds else 0


if __name__ == "__main__":
    sys.exit(main())
