"""Making and reading private SSH keys. It is imported where it is used, since an idle server needs none of it."""

import re

from cryptography.exceptions import UnsupportedAlgorithm
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import ec, ed25519, rsa

from bot.errors import Problem

_PrivateKey = ed25519.Ed25519PrivateKey | ec.EllipticCurvePrivateKey | rsa.RSAPrivateKey
_ARMOUR = re.compile(r"-----BEGIN ([A-Z ]*PRIVATE KEY)-----(.*?)-----END \1-----", re.DOTALL)
_UNREADABLE = "That is not a private SSH key. Paste the whole file, from its BEGIN line to its END line."
_PROTECTED = "That SSH key has a passphrase, which nobody is there to type. Give one without, or use a deploy key."


def make_deploy_key() -> tuple[str, str]:
    """Generates an Ed25519 key, and returns its private and its public half."""
    key = ed25519.Ed25519PrivateKey.generate()
    return _format_private_key(key), f"{_format_public_key(key)} codeplot"


def derive_public_key(private: str) -> str:
    """Derives the line for authorized_keys from a private key. Raises Problem if the key cannot be used."""
    return f"{_format_public_key(_parse_private_key(private))} codeplot"


def convert_to_openssh(private: str) -> str:
    return _format_private_key(_parse_private_key(private))


def _format_private_key(key: _PrivateKey) -> str:
    layout = (serialization.Encoding.PEM, serialization.PrivateFormat.OpenSSH, serialization.NoEncryption())
    return key.private_bytes(*layout).decode()


def _format_public_key(key: _PrivateKey) -> str:
    return key.public_key().public_bytes(serialization.Encoding.OpenSSH, serialization.PublicFormat.OpenSSH).decode()


def _parse_private_key(private: str) -> _PrivateKey:
    """Reads a key however pasting has mangled its line ends."""
    armour = _ARMOUR.search(private.replace("\\n", "\n"))
    if armour is None:
        raise Problem(_UNREADABLE)
    label = armour[1]
    body = "".join(armour[2].split())
    if "ENCRYPTED" in label or "4,ENCRYPTED" in body:
        raise Problem(_PROTECTED)
    lines = [f"-----BEGIN {label}-----", *re.findall(".{1,64}", body), f"-----END {label}-----", ""]
    data = "\n".join(lines).encode()
    key: object
    try:
        if "OPENSSH" in label:
            key = serialization.load_ssh_private_key(data, None)
        else:
            key = serialization.load_pem_private_key(data, None)
    except (TypeError, ValueError, UnsupportedAlgorithm) as error:
        if "password" in str(error).lower():
            raise Problem(_PROTECTED) from None
        raise Problem(_UNREADABLE) from None
    if not isinstance(key, _PrivateKey):
        raise Problem(_UNREADABLE)
    return key
