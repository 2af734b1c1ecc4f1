"""Self-signed certificates."""

import subprocess

# The resolver reads this as 127.0.0.1, while Restante takes it for the name of another machine.
FAR_HOST = "0x7f.0.0.1"


def make_certificate(directory, name, *hosts):
    """Returns the file of the certificate. That of its key ends in .key."""
    subprocess.run(["openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256",
                    "-nodes", "-subj", f"/CN={name}", "-addext", "subjectAltName=" + ",".join(hosts),
                    "-keyout", f"{name}.key", "-out", f"{name}.pem"],
                   cwd=directory, check=True, capture_output=True)
    return directory / f"{name}.pem"
