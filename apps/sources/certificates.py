"""Checks pasted certificates and keys, and writes them as TLS libraries read them."""

from cryptography import x509
from cryptography.exceptions import UnsupportedAlgorithm
from cryptography.hazmat.primitives import serialization
from django.utils.translation import gettext as _

from apps.errors import Problem, Refused

PEM = serialization.Encoding.PEM


def clean_certificates(text: str, field: str) -> str:
    """Only the certificates are kept, so a key pasted among them is never shown again."""
    if not text:
        return ""
    try:
        certificates = x509.load_pem_x509_certificates(_unindented(text))
    except ValueError:
        message = _("This is not a certificate. Paste all of it, from its BEGIN CERTIFICATE line.")
        raise Refused(Problem(message, name=field)) from None
    return b"".join(each.public_bytes(PEM) for each in certificates).decode()


def clean_key(text: str, certificate: str) -> str:
    if not certificate:
        message = _("A key needs its client certificate. Paste that too.")
        raise Refused(Problem(message, name="certificate"))
    try:
        key = serialization.load_pem_private_key(_unindented(text), None)
    except TypeError:
        message = _("This key has a passphrase. Remove it with openssl pkey, and paste the result.")
    except (ValueError, UnsupportedAlgorithm):
        message = _("Paste the certificate's private key, from its BEGIN line to its END line.")
    else:
        if key.public_key() == x509.load_pem_x509_certificate(certificate.encode()).public_key():
            plain = serialization.NoEncryption()
            return key.private_bytes(PEM, serialization.PrivateFormat.PKCS8, plain).decode()
        message = _("This key belongs to another certificate. Paste the two that go together.")
    raise Refused(Problem(message, name="key"))


def _unindented(text: str) -> bytes:
    return "\n".join(filter(None, map(str.strip, text.splitlines()))).encode()
