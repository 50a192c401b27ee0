"""Certificates with which the gateway reads an installer's HTTPS requests. Only that one sandbox trusts them."""

import ipaddress
import ssl
import tempfile
from datetime import UTC, datetime, timedelta

from cachetools import LRUCache
from cryptography import x509
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat
from cryptography.x509.oid import ExtendedKeyUsageOID, NameOID

_ISSUER = x509.Name([x509.NameAttribute(NameOID.COMMON_NAME, "Codeplot install gateway")])
_SUBJECT = x509.Name([x509.NameAttribute(NameOID.COMMON_NAME, "Package registry")])
_SIGNS_CERTIFICATES = x509.KeyUsage(
    digital_signature=True,
    content_commitment=False,
    key_encipherment=False,
    data_encipherment=False,
    key_agreement=False,
    key_cert_sign=True,
    crl_sign=True,
    encipher_only=False,
    decipher_only=False,
)


class Authority:
    """A certificate authority that lasts for one install."""

    def __init__(self) -> None:
        self._key = ec.generate_private_key(ec.SECP256R1())
        self._host_key = ec.generate_private_key(ec.SECP256R1())
        self._contexts: LRUCache[str, ssl.SSLContext] = LRUCache(32)
        own = self._start_certificate(_ISSUER, self._key).add_extension(x509.BasicConstraints(True, 0), critical=True)
        self.pem = self._sign_certificate(own.add_extension(_SIGNS_CERTIFICATES, critical=True)).decode()

    def build_tls_context(self, host: str) -> ssl.SSLContext:
        """Build, or reuse, a TLS server context with a certificate for this host."""
        if host not in self._contexts:
            certificate = (
                self._start_certificate(_SUBJECT, self._host_key)
                .add_extension(x509.SubjectAlternativeName([_build_subject_name(host)]), critical=False)
                .add_extension(x509.ExtendedKeyUsage([ExtendedKeyUsageOID.SERVER_AUTH]), critical=False)
            )
            key = self._host_key.private_bytes(Encoding.PEM, PrivateFormat.PKCS8, NoEncryption())
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            with tempfile.NamedTemporaryFile(buffering=0) as file:  # The ssl module reads only from files.
                file.write(self._sign_certificate(certificate) + key)
                context.load_cert_chain(file.name)
            self._contexts[host] = context
        return self._contexts[host]

    def _start_certificate(self, subject: x509.Name, key: ec.EllipticCurvePrivateKey) -> x509.CertificateBuilder:
        now = datetime.now(UTC)
        return (
            x509.CertificateBuilder()
            .subject_name(subject)
            .issuer_name(_ISSUER)
            .public_key(key.public_key())
            .serial_number(x509.random_serial_number())
            .not_valid_before(now - timedelta(hours=1))
            .not_valid_after(now + timedelta(hours=1))
            .add_extension(x509.SubjectKeyIdentifier.from_public_key(key.public_key()), critical=False)
            .add_extension(x509.AuthorityKeyIdentifier.from_issuer_public_key(self._key.public_key()), critical=False)
        )

    def _sign_certificate(self, certificate: x509.CertificateBuilder) -> bytes:
        return certificate.sign(self._key, hashes.SHA256()).public_bytes(Encoding.PEM)


def _build_subject_name(host: str) -> x509.GeneralName:
    try:
        return x509.IPAddress(ipaddress.ip_address(host))
    except ValueError:
        return x509.DNSName(host)
