"""Database servers of the tests' own, with TLS, passwords and awkward defaults."""

import os
import shutil
import socket
import subprocess
import tempfile
from contextlib import closing, contextmanager, suppress
from datetime import UTC, datetime, timedelta
from glob import glob
from pathlib import Path

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from apps.sources.session import QueryError
from tests.databases import open_driver
from tests.server import eventually

PASSWORD = "hunter 密码/42"
# Neither server agrees to run as root.
ACCOUNT = "nobody" if os.geteuid() == 0 else None
PATH = os.pathsep.join([*os.get_exec_path(), "/usr/sbin", *glob("/usr/lib/postgresql/*/bin")])


class Identity:
    def __init__(self, name, issuer=None):
        self.private = ec.generate_private_key(ec.SECP256R1())
        self.name = x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, name)])
        now, signer = datetime.now(UTC), issuer or self
        certificate = (
            x509.CertificateBuilder(signer.name, self.name, self.private.public_key())
            .serial_number(x509.random_serial_number())
            .not_valid_before(now - timedelta(days=1))
            .not_valid_after(now + timedelta(days=1))
            .add_extension(x509.BasicConstraints(issuer is None, None), critical=True)
            .add_extension(x509.SubjectAlternativeName([x509.DNSName(name)]), critical=False)
            .sign(signer.private, hashes.SHA256())
        )
        pem, plain = serialization.Encoding.PEM, serialization.NoEncryption()
        self.certificate = certificate.public_bytes(pem).decode()
        self.key = self.private.private_bytes(
            pem, serialization.PrivateFormat.PKCS8, plain
        ).decode()


AUTHORITY = Identity("authority")


@contextmanager
def private_server(kind, client_folder):
    """Its settings. `analyst` signs in with the password, `certified` with a certificate."""
    with tempfile.TemporaryDirectory() as name, socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        folder, port = Path(name), probe.getsockname()[1]
        own = Identity("localhost", AUTHORITY)
        for file, text in ("ca", AUTHORITY.certificate), ("crt", own.certificate), ("key", own.key):
            (folder / file).write_text(text)
            (folder / file).chmod(0o600)
        if ACCOUNT:
            for path in folder, *folder.iterdir():
                shutil.chown(path, ACCOUNT)
        command = (_postgresql if kind == "postgresql" else _mariadb)(folder, port)
        probe.close()
        settings = {"host": "localhost", "port": port, "user": "analyst", "password": PASSWORD}
        settings["database"] = "postgres" if kind == "postgresql" else "mysql"

        def answers():
            with (
                suppress(QueryError),
                closing(open_driver(kind, client_folder, settings)) as driver,
            ):
                driver.connect("UTC").close()
                return True

        with subprocess.Popen(command, **_options(folder)) as server:
            try:
                eventually(answers)
                yield settings
            finally:
                server.terminate()


def _options(folder):
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    return {"cwd": folder, "user": ACCOUNT, "env": {"PATH": PATH}, **quiet}


def _postgresql(folder, port):
    data = folder / "data"
    run = {"check": True, **_options(folder)}
    subprocess.run(["initdb", "-N", "-E", "UTF8", "-U", "certified", data], **run)
    user = f"create user analyst password '{PASSWORD}'\n".encode()
    subprocess.run(["postgres", "--single", "-F", "-D", data, "postgres"], input=user, **run)
    (data / "pg_hba.conf").write_text(
        "hostssl all certified 127.0.0.1/32 cert\nhost all analyst 127.0.0.1/32 scram-sha-256\n"
    )
    return [
        *("postgres", "-F", "-l", "-D", data, "-h", "127.0.0.1", "-p", str(port), "-k", ""),
        *(f"--ssl_ca_file={folder}/ca", f"--ssl_cert_file={folder}/crt"),
        *(
            f"--ssl_key_file={folder}/key",
            "--standard_conforming_strings=off",
            "--datestyle=german",
        ),
    ]


def _mariadb(folder, port):
    common = ["--no-defaults", f"--datadir={folder}/data", "--innodb-log-file-size=4M"]
    common += ["--debug-no-sync", "--innodb-flush-method=nosync", "--innodb-buffer-pool-size=16M"]
    subprocess.run(
        ["mariadb-install-db", *common, "--skip-test-db"], check=True, **_options(folder)
    )
    (folder / "users.sql").write_text(
        f"set names utf8mb4;\ngrant all on *.* to analyst identified by '{PASSWORD}';\n"
        "grant all on *.* to certified require x509;\n"
    )
    return [
        *("mariadbd", *common, "--bind-address=127.0.0.1", f"--port={port}"),
        *(f"--socket={folder}/socket", f"--init-file={folder}/users.sql"),
        *(f"--ssl-ca={folder}/ca", f"--ssl-cert={folder}/crt", f"--ssl-key={folder}/key"),
        "--sql-mode=NO_BACKSLASH_ESCAPES",
    ]
