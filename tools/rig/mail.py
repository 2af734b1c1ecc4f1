"""Messages as an MTA hands them over, from a corpus or made up."""

import argparse
import base64
import itertools
import random
import string
import tarfile
from pathlib import Path


def from_eml(saved: bytes) -> bytes:
    """With CRLF, and without the "From " line of an mbox."""
    return b"".join(line + b"\r\n" for line in saved.splitlines()[saved.startswith(b"From ") :])


def read_corpus(path: Path) -> list[bytes]:
    """The .eml files of a directory or a tar archive, in an order that is mixed and always the same."""
    if path.is_dir():
        files = [it.read_bytes() for it in sorted(path.rglob("*.eml"))]
    else:
        with tarfile.open(path) as archive:
            files = [file.read() for it in archive if it.name.endswith(".eml") and (file := archive.extractfile(it))]
    if not files:
        raise SystemExit(f"{path} holds no .eml file")
    random.Random(1).shuffle(files)
    return list(map(from_eml, files))


def generate(count: int, attachments: bool = True) -> list[bytes]:
    """Words follow Zipf's law. Half the texts are below 2 KB; one message in 50 has up to 8 MB attached."""
    rng = random.Random(1)
    words = ["".join(rng.choices(string.ascii_lowercase, k=rng.randint(3, 11))) for _ in range(50_000)]
    weights = list(itertools.accumulate(1 / rank for rank in range(1, len(words) + 1)))

    def phrase(length: int) -> str:
        return " ".join(rng.choices(words, cum_weights=weights, k=length))

    def message(number: int) -> bytes:
        header = (f"From: {phrase(2)} <{phrase(1)}@example.org>\nTo: {phrase(1)}@example.net\nSubject: {phrase(5)}\n"
                  f"Date: Mon, 4 Mar 2024 09:00:00 +0000\nMessage-ID: <{number}@example.org>\nMIME-Version: 1.0\n")
        lines = 1 + int(rng.lognormvariate(3.2, 1))
        body = "Content-Type: text/plain\n\n" + "".join(phrase(9) + "\n" for _ in range(lines))
        if attachments and number % 50 == 49:
            attached = base64.encodebytes(rng.randbytes(int(50_000 * 120 ** rng.random()))).decode()
            body = (f"Content-Type: multipart/mixed; boundary=-b\n\n---b\n{body}---b\n"
                    f"Content-Type: application/pdf\nContent-Transfer-Encoding: base64\n\n{attached}---b--\n")
        return (header + body).replace("\n", "\r\n").encode()

    return list(map(message, range(count)))


def add_options(parser: argparse.ArgumentParser, generated: int) -> None:
    parser.add_argument("--corpus", type=Path, metavar="PATH", help="a directory or tar archive of .eml files")
    parser.add_argument("--messages", type=int, metavar="N", help=f"else all of the corpus, or {generated} made up")
    parser.set_defaults(generated=generated)


def chosen(options: argparse.Namespace) -> list[bytes]:
    if options.corpus:
        return read_corpus(options.corpus)[: options.messages]
    return generate(options.messages or options.generated)
