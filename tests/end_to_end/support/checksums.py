"""An export's checksums, as sha256sum reads them."""

import subprocess


def check_checksums(test, top, name="SHA256SUMS"):
    """The list must be what sha256sum makes of all other files. Returns their names."""
    files = {str(it.relative_to(top)) for it in top.rglob("*") if it.is_file() and not it.is_symlink()} - {name}
    expected = subprocess.run(["sha256sum", "--", *files], cwd=top, capture_output=True, check=True).stdout
    test.assertCountEqual((top / name).read_bytes().splitlines(), expected.splitlines())
    checked = subprocess.run(["sha256sum", "--check", "--strict", "--quiet", name], cwd=top, capture_output=True)
    test.assertEqual((checked.returncode, checked.stdout + checked.stderr), (0, b""))
    return files
