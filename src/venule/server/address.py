"""Where the server listens."""

import ipaddress
import os
import socket
import ssl
from dataclasses import dataclass
from pathlib import Path

from venule.errors import InvalidArgument


@dataclass(frozen=True)
class Address:
    """Refuses to exist if keys and images would cross a network in the clear."""

    host: str
    port: int
    tls_cert: Path | None = None
    tls_key: Path | None = None
    behind_proxy: bool = False

    def __post_init__(self) -> None:
        try:
            is_loopback = self.host == "localhost" or ipaddress.ip_address(self.host).is_loopback
        except ValueError:
            raise InvalidArgument(f"--host is an IP address, such as 127.0.0.1 or 0.0.0.0; got {self.host!r}") from None
        if self.tls_cert:
            try:
                ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER).load_cert_chain(self.tls_cert, self.tls_key, password="")
            except OSError as error:
                message = "--tls-cert and --tls-key must be a PEM certificate and its unencrypted key"
                raise InvalidArgument(f"{message}: {error.strerror}") from None
        elif self.tls_key:
            raise InvalidArgument("--tls-key needs --tls-cert")
        elif not (is_loopback or self.behind_proxy):
            raise InvalidArgument(
                f"plain HTTP on {self.host} would show keys and images to the network: "
                "give --tls-cert and --tls-key, or --behind-proxy if a proxy ends TLS"
            )

    @property
    def url(self) -> str:
        host = f"[{self.host}]" if ":" in self.host else self.host
        return f"{'https' if self.tls_cert else 'http'}://{host}:{self.port}"

    def listen(self) -> socket.socket:
        family = socket.AF_INET6 if ":" in self.host else socket.AF_INET
        try:
            return socket.create_server((self.host, self.port), family=family)
        except OSError as error:
            raise InvalidArgument(f"cannot listen at {self.url}: {os.strerror(error.errno or 0)}") from None
