"""Temporary directories that are quick to remove."""

import os
import tempfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def temporary_directory():
    with tempfile.TemporaryDirectory() as name:
        yield Path(name)
        # On a disk that is mounted with `discard` each removal can wait for the device, and even an empty store
        # has 256 directories. Threads wait side by side. TemporaryDirectory removes what they leave.
        tree = list(os.walk(name))
        files = [os.path.join(parent, it) for parent, _, names in tree for it in names]
        leaves = [parent for parent, directories, _ in tree[1:] if not directories]
        for remove, paths in [(os.unlink, files), (os.rmdir, leaves)]:
            with ThreadPoolExecutor(16) as threads:
                threads.map(remove, paths)
