"""Dovecot, tuned as an operator would for speed without giving up its syncs."""

import os
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from rig.dovecot import OWNER, Dovecot, chown_for_dovecot
from rig.users import write_users

# Its processes are started beforehand and reused, and a delivery fills the cache that FETCH reads.
SETTINGS = """
ssl = no
default_vsz_limit = 0
auth_cache_size = 1M
mail_location = mdbox:{top}/mail/%u
mail_fsync = optimized
mail_save_crlf = yes
mail_never_cache_fields =
mail_always_cache_fields = imap.envelope imap.bodystructure mime.parts {fields}
mail_max_userip_connections = 100
mail_plugins = quota {plugins}
plugin {{
  quota = count:all
  quota_vsizes = yes
  quota_rule = *:storage=1T
  fts = xapian
  fts_xapian = partial=3 full=20
  fts_enforced = body
  sieve = {top}/mail/%u/active.sieve
}}
passdb {{
  driver = passwd-file
  args = {top}/users
}}
userdb {{
  driver = static
  args = uid={owner.pw_uid} gid={owner.pw_gid} home={top}/mail/%u
}}
protocol lmtp {{
  mail_plugins = $mail_plugins {filters}
}}
service auth {{
  client_limit = 2000
}}
service imap-login {{
  process_min_avail = {cores}
}}
service imap {{
  service_count = 0
  process_min_avail = 4
}}
service lmtp {{
  process_min_avail = 16
}}
"""
ENVELOPE = "date subject from sender reply-to to cc bcc in-reply-to message-id".split()


@contextmanager
def tuned_dovecot(top: Path, has_xapian: bool = False, has_sieve: bool = False) -> Iterator[Dovecot]:
    top.mkdir()
    write_users(top / "users")
    settings = SETTINGS.format(top=top, owner=OWNER, cores=os.cpu_count(), fields=" ".join(f"hdr.{it}" for it in ENVELOPE),
                               plugins="fts fts_xapian" if has_xapian else "", filters="sieve" if has_sieve else "")
    with Dovecot(top, settings, ["imap", "lmtp", "pop3"]) as dovecot:
        time.sleep(1)  # For its spare processes.
        yield dovecot


def put_script(dovecot: Dovecot, user: str, script: str) -> None:
    home = dovecot.top / "mail" / user
    (home / "active.sieve").write_text(script)
    chown_for_dovecot(home)
