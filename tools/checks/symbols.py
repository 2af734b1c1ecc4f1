#!/usr/bin/env python3
"""Checks that core calls only pure code, that front ends reach mail only through access and delivery, and
that the production program holds no test code.

Usage: symbols.py BUILD_DIR
"""

import re
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

from layering import FRONT_ENDS

# What core may leave undefined, by demangled name. Add only what depends on nothing but its arguments.
PURE = re.compile(
    r"""
    (restante|fmt|re2)::.*
    # Strings, containers and other values of libstdc++.
    | std::(__cxx11::)?(basic_string|basic_stringbuf|basic_[io]?stringstream|allocator|char_traits)<.*
    | std::(_Rb_tree_\w+|__detail::_List_node_base|_Sp_make_shared_tag|to_chars|from_chars)\b.*
    | std::(nothrow|locale::(locale|~locale|classic|id::_M_id)|(__cxx11::)?numpunct<.*)
    # Exceptions and the language's runtime.
    | std::(__throw_\w+|__glibcxx_assert_fail|terminate|exception|bad_\w+|type_info|__exception_ptr)\b.*
    | std::((logic|runtime|length|range|overflow)_error|out_of_range|invalid_argument)\b.*
    | operator\ (new|delete)\b.* | __cxxabiv1::.* | __cxa_\w+ | __gxx_personality_v0 | _Unwind_Resume
    | __dynamic_cast | __dso_handle | _GLOBAL_OFFSET_TABLE_ | __stack_chk_(fail|guard)
    | __libc_single_threaded | __(popcount|clz|ctz|u?div|u?mod|u?divmod)[dt]i[234] | __aarch64_\w+
    | __(asan|ubsan)_\w+ | abort
    # The C library's functions on memory and numbers.
    | (__)?(mem(chr|rchr|cmp|cpy|move|set|mem)|str(n?len|n?cmp|r?chr|str|c?spn))(_chk)?
    | bcmp | explicit_bzero | (ceil|floor|l?l?round|trunc|sqrt|log)f?
    # Libraries.
    | blake3_\w+ | crc32_iscsi | argon2\w+ | unorm2_\w+ | u_\w+ | u(cnv|block)_\w+ | utf8_\w+ | icu_\d+::.*
    | g_mime_(init|utils_header_decode_(text|date)) | g_free | g_date_time_(to_unix|get_utc_offset|unref)
    | gumbo_\w+ | kGumboDefaultOptions | (in|de)flate(Init2_|End)? | crypt_(rn|checksalt)
    | CRYPTO_memcmp | PKCS5_PBKDF2_HMAC | HMAC | MD5_(Init|Update)
    | EVP_(Digest(Init_ex|Update|Final_ex)?|MD_get_size|(En|De)codeBlock|md5|sha\d+) | ZSTD_\w+ | sb_stemmer_\w+
    # Ed25519, which draws no random numbers.
    | EVP_PKEY_(new_raw_(private|public)_key|get_raw_public_key|free) | EVP_MD_CTX_(new|free)
    | EVP_Digest(Sign|Verify)(Init)?
    """,
    re.VERBOSE,
)
# What the libraries of single parts need besides, by the part's archive.
# nlohmann-json reads and prints numbers. The program never leaves the C locale.
JSON = r"localeconv|snprintf|strto(d|ll|ull)|__errno_location|__assert_fail"
PURE_IN = {
    "librestante_core_admin.a": re.compile(JSON),
    # Checking a signature draws no random numbers.
    "librestante_core_auth.a": re.compile(
        JSON + r"|cjose_(header_get|jwk_(import|release)|jws_(import|verify|release|get_\w+))|ERR_clear_error"
    ),
    # Counters in memory, which no decision reads.
    "librestante_core_metrics.a": re.compile(r"prometheus::.*"),
    # Beast's error codes. Boost.System makes their categories once, under a mutex.
    "librestante_core_wire.a": re.compile(
        r"std::_V2::(error|generic)_category\b.*|strerror_r|strncpy|pthread_mutex_(un)?lock|__assert_fail"
    ),
}
# Names inside an allowed namespace that lead to the system all the same.
IMPURE = re.compile(r"restante::(real|sim)::.*|fmt::v\d+::v?print.*")
# What a front end may use of core/mail: values, the bytes and summary of a blob that it was handed, and wake-ups.
MAIL_FOR_FRONT_ENDS = re.compile(
    r"""(UidSet|Flags|Rights|MailboxHeader|ChangeFollower)::.* | BlobReader::read | Account::Account
    | SummaryReader::read(_with_preview)? | is_at_or_under | with_canonical_inbox""",
    re.VERBOSE,
)
# The admin API also manages accounts, which is no user's business.
MAIL_FOR_ADMIN = re.compile(
    r"""Directory::.* | Account::read_(header|state) | canonical_account_name | open_public_account
    | for_each_entry_beginning | spellings_of | changes_since | kick_sessions | find_mailbox | set_counted | set_quota
    | note_event | note_unless_repeated | visit_history | read_area_header | set_legal_hold""",
    re.VERBOSE,
)
DECORATION = re.compile(r"^(vtable|VTT|typeinfo|typeinfo name|(non-)?virtual thunk) (for|to) ")
TEST_ONLY = re.compile(r"restante::(sim::|scenarios::|faults::Arming)|\bfiu_")


def output_of(*command: str | Path, given: str = "") -> str:
    return subprocess.run(command, input=given, check=True, stdout=subprocess.PIPE, text=True).stdout


def names_in(file: Path, *nm_options: str) -> list[str]:
    """The lines of nm, demangled without parameters and return types, so a name begins with its scope."""
    mangled = output_of("nm", *nm_options, file)
    return output_of("c++filt", "--no-params", "--no-recurse-limit", given=mangled).splitlines()


def is_pure(symbol: str, archive: str) -> bool:
    name = DECORATION.sub("", symbol)
    allowed = [PURE, PURE_IN.get(archive, PURE)]
    return any(pattern.fullmatch(name) for pattern in allowed) and not IMPURE.fullmatch(name)


def bypasses_access(symbol: str, archive: str) -> bool:
    part = archive.removeprefix("librestante_core_").removesuffix(".a")
    if part not in FRONT_ENDS or not symbol.startswith("restante::mail::"):
        return False
    name = symbol.removeprefix("restante::mail::").replace("[abi:cxx11]", "")
    return not MAIL_FOR_FRONT_ENDS.fullmatch(name) and not (part == "admin" and MAIL_FOR_ADMIN.fullmatch(name))


def core_violations(build: Path) -> Iterator[str]:
    archives = sorted(build.glob("core/**/librestante_core_*.a"))
    if not archives:
        yield f"{build}/core: no librestante_core_*.a; build first"
    for archive in archives:
        member = ""
        for line in names_in(archive, "--undefined-only"):
            if line.startswith(" "):
                symbol = line.split(maxsplit=1)[1]
                if not is_pure(symbol, archive.name):
                    yield f"{archive.name}({member}): core must not use {symbol}"
                if bypasses_access(symbol, archive.name):
                    yield f"{archive.name}({member}): a front end must not use {symbol}; go through core/access"
            elif line:
                member = line.removesuffix(":")


def program_violations(program: Path) -> Iterator[str]:
    if not program.is_file():
        yield f"{program}: missing; build first"
        return
    symbols = names_in(program, "--just-symbols")
    if not symbols:
        yield f"{program}: stripped, so it cannot be checked"
    yield from (f"{program}: holds test code: {symbol}" for symbol in symbols if TEST_ONLY.search(symbol))
    if "libfiu" in output_of("ldd", program):
        yield f"{program}: links libfiu"


def main() -> int:
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    build = Path(sys.argv[1])
    found = [*core_violations(build), *program_violations(build / "bin/restante")]
    for violation in found:
        print(violation)
    return 1 if found else 0


if __name__ == "__main__":
    sys.exit(main())
