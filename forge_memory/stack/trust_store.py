"""The machine's certificate authorities in Java's format. A JDK from conda-forge trusts only its own."""

import hashlib
import struct
from pathlib import Path

_JKS_MAGIC = 0xFEEDFEED
_JKS_VERSION = 2
_TRUSTED_CERTIFICATE = 2
# The store holds nothing secret, but the format ends with a digest of a password and this fixed phrase.
_DIGEST_PREFIX = "changeit".encode("utf-16-be") + b"Mighty Aphrodite"


def write_trust_store(path: Path) -> bool:
    """Write those of SSL_CERT_FILE, else Python's, as a JKS file. False if there are none."""
    import ssl

    certificates = ssl.create_default_context().get_ca_certs(binary_form=True)
    if not certificates:
        return False
    # Written here because keytool imports one certificate per start of Java, and a bundle has over a hundred.
    store = struct.pack(">III", _JKS_MAGIC, _JKS_VERSION, len(certificates))
    for number, certificate in enumerate(certificates):
        store += struct.pack(">I", _TRUSTED_CERTIFICATE) + _java_string(f"authority-{number}")
        store += struct.pack(">Q", 0) + _java_string("X.509")
        store += struct.pack(">I", len(certificate)) + certificate
    path.write_bytes(store + hashlib.sha1(_DIGEST_PREFIX + store, usedforsecurity=False).digest())
    return True


def _java_string(text: str) -> bytes:
    return struct.pack(">H", len(text)) + text.encode("ascii")
