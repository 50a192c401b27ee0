"""The proxy and the trusted certificates of an outbound connection.

httpx, git and the clouds' libraries read the proxy variables themselves. `settings/network.py` makes them all agree.
"""

import functools
import os
import ssl
import urllib.request
from urllib.parse import urlsplit

import certifi

from bot.errors import Problem


def find_proxy(url: str) -> str | None:
    """Find the environment's proxy for a URL, unless it has none or NO_PROXY names the host."""
    parts = urlsplit(url)
    proxy = urllib.request.getproxies().get(parts.scheme.replace("ws", "http"))
    if not proxy or any(map(urllib.request.proxy_bypass, (parts.netloc, parts.hostname or ""))):
        return None
    return proxy


@functools.cache
def load_tls_context() -> ssl.SSLContext:
    """Load the authorities to trust: the system's, and those in SSL_CERT_FILE or else the public ones."""
    file = os.environ.get("SSL_CERT_FILE") or certifi.where()
    try:
        context = ssl.create_default_context(cafile=file)
    except OSError:
        raise Problem(f"{file} cannot be read as certificates in PEM format. Check SSL_CERT_FILE.") from None
    context.load_default_certs()
    return context


def describe_connection_failure(error: BaseException) -> str:
    """Say why a connection failed. The error's own text is left out, since it can quote a credential."""
    if "CERTIFICATE_VERIFY_FAILED" in str(error):
        return "its certificate is not trusted; SSL_CERT_FILE can name a company's authority"
    if "Proxy" in type(error).__name__:
        return "the proxy refused or cannot be reached; check HTTPS_PROXY and NO_PROXY"
    return type(error).__name__
