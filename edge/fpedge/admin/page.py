"""Open the owner's view to the LAN: its names there, and its certificate."""

import socket
from collections.abc import Iterable
from datetime import UTC, datetime, timedelta

from cryptography import x509
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.hashes import SHA256
from cryptography.x509.oid import ExtendedKeyUsageOID, NameOID

from fpedge.access.events import Kind
from fpedge.errors import InputError
from fpedge.store import Location
from fpedge.store.settings import CERTIFICATE

VALID = timedelta(days=825)  # the most that Apple's devices accept


def require_free_port(address: str, port: int) -> None:
    family = socket.AF_INET6 if ":" in address else socket.AF_INET
    try:
        socket.create_server((address, port), family=family).close()
    except PermissionError:  # a low port, which the service may yet be allowed
        pass
    except OSError as error:
        raise InputError(
            f"the page cannot listen on {address}:{port}, so nothing was changed. Stop whatever "
            "has that port, or set `page.lan_port` or `page.lan_address`."
        ) from error


def set_lan(location: Location, wanted: bool, lan_names: Iterable[str]) -> None:
    certificate = _self_signed(host_names(lan_names)) if wanted else None
    with location.open(write=True) as store:
        store.set_setting(CERTIFICATE, certificate)
        store.note(Kind.PAGE, detail="opened to the LAN" if wanted else "closed to the LAN")


def host_names(lan_names: Iterable[str]) -> list[str]:
    """The names that the page answers to on the LAN."""
    host = socket.gethostname().lower()
    return [*(name.lower() for name in lan_names), f"{host.partition('.')[0]}.local", host]


def digest(pem: str) -> str:
    return x509.load_pem_x509_certificate(pem.encode()).fingerprint(SHA256()).hex(":").upper()


def _self_signed(hosts: list[str]) -> str:
    key, since = (
        ec.generate_private_key(ec.SECP256R1()),
        datetime.now(UTC) - timedelta(days=1),
    )
    name = x509.Name([x509.NameAttribute(NameOID.COMMON_NAME, "fpedge")])
    certificate = (
        x509.CertificateBuilder(name, name, key.public_key(), x509.random_serial_number())
        .not_valid_before(since)
        .not_valid_after(since + VALID)
        .add_extension(x509.SubjectAlternativeName(map(x509.DNSName, hosts)), critical=False)
        .add_extension(x509.ExtendedKeyUsage([ExtendedKeyUsageOID.SERVER_AUTH]), critical=False)
        .sign(key, SHA256())
    )
    pem = serialization.Encoding.PEM
    private = key.private_bytes(
        pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    )
    return (certificate.public_bytes(pem) + private).decode()
