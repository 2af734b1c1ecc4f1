"""Messages to send, and files to hold them."""

import os
import re

TRACE_FIELDS = re.compile(rb"\AReturn-Path: <.*>\r\n(Delivered-To: .*\r\n)?Received: .*\r\n(\t.*\r\n)+")


def without_trace(message):
    return message[TRACE_FIELDS.match(message).end() :]


def letter(number):
    return b"From: kim@example.org\r\nSubject: letter %d\r\n\r\nHello.\r\n" % number


def write_files(top, files, modified):
    for name, content in files.items():
        (top / name).parent.mkdir(parents=True, exist_ok=True)
        (top / name).write_bytes(content)
        os.utime(top / name, (modified, modified))
