"""The certificates that TLS trusts."""

import contextlib
import functools
import os
import ssl
import sys
import threading

_CA_VARIABLES = ("SSL_CERT_FILE", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE")
# A Python from uv or conda has its own idea of where these are, so OpenSSL's paths are not enough.
SYSTEM_BUNDLES = (
    "/etc/ssl/certs/ca-certificates.crt",  # Debian, Ubuntu, Arch, Alpine, NixOS
    "/etc/pki/ca-trust/extracted/pem/tls-ca-bundle.pem",  # Fedora, RHEL
    "/etc/ssl/ca-bundle.pem",  # openSUSE
    "/etc/ssl/cert.pem",
)

_loading = threading.Lock()


def named_file() -> str | None:
    return next(filter(None, map(os.environ.get, _CA_VARIABLES)), None)


def trusted() -> ssl.SSLContext:
    """Those that a variable names, or else the system's together with certifi's.

    The first call blocks while it reads them. Raises `OSError`.
    """
    with _loading:
        return _load_trust(named_file(), os.environ.get("SSL_CERT_DIR") or None)


def warm() -> None:
    """For a thread. OpenSSL reads them without the interpreter's lock, so imports go on."""
    with contextlib.suppress(OSError):  # the first request reports it
        trusted()


@functools.cache
def _load_trust(file: str | None, folder: str | None) -> ssl.SSLContext:
    if file or folder:
        return ssl.create_default_context(cafile=file, capath=folder)
    import certifi

    context = _system_trust()
    context.load_verify_locations(certifi.where())
    return context


def _system_trust() -> ssl.SSLContext:
    context: ssl.SSLContext
    if sys.platform == "darwin":
        import truststore

        context = truststore.SSLContext(ssl.PROTOCOL_TLS_CLIENT)  # it asks the Keychain
    else:
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        paths = ssl.get_default_verify_paths()
        bundle = next(filter(os.path.isfile, SYSTEM_BUNDLES), paths.cafile)
        with contextlib.suppress(OSError):  # certifi still serves if the system's are damaged
            if bundle or paths.capath:
                context.load_verify_locations(bundle, paths.capath)
    return context
