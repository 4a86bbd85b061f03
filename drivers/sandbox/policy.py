"""Which hosts a sandbox may reach, and by what route."""

import ipaddress
import re
import socket
from collections.abc import Collection, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field

from bus.errors import InputError
from drivers.sandbox.registries import Endpoint, endpoint

HOST = re.compile(r"(?P<host>(\*\.)?[a-z0-9_]([a-z0-9_.-]*[a-z0-9])?|\[[0-9a-f:.]+])(:(?P<port>\d{1,5}))?")


def _machine_proxies() -> dict[str, str]:
    from urllib.request import getproxies_environment  # slow to import, and most runs have no network

    return getproxies_environment()


@dataclass(frozen=True)
class Policy:
    named: Mapping[Endpoint, str | None]  # by the user or the machine, with the proxy that leads there
    outside: Collection[Endpoint] = ()  # patterns, and an image's hosts: these never lead to this machine
    is_open: bool = False
    proxies: Mapping[str, str] = field(default_factory=_machine_proxies)

    def allows(self, host: str, port: int) -> bool:
        if (host, port) in self.named:
            return True
        listed = any(
            port == allowed and (host.endswith(name[1:]) if name.startswith("*.") else host == name)
            for name, allowed in self.outside
        )
        return (self.is_open or listed) and not is_local(host)

    def upstream(self, host: str, port: int, scheme: str) -> str | None:
        """The proxy that this machine itself would go through."""
        from urllib.request import proxy_bypass_environment  # type: ignore[attr-defined]

        if is_local(host) or proxy_bypass_environment(f"{host}:{port}", self.proxies):
            return None
        proxy = self.named.get((host, port)) or self.proxies.get(scheme)
        return proxy if not proxy or "://" in proxy else f"http://{proxy}"


def is_local(host: str) -> bool:
    """This machine, or a link-local address such as a cloud's metadata service."""
    with suppress(OSError, ValueError):
        host = socket.inet_ntoa(socket.inet_aton(host))  # 127.1 and 2130706433 are addresses too
    try:
        address = ipaddress.ip_address(host)
    except ValueError:
        return host == "localhost" or host.endswith(".localhost")
    address = getattr(address, "ipv4_mapped", None) or address
    return address.is_loopback or address.is_link_local or address.is_unspecified or address.is_multicast


def parse_hosts(entries: Iterable[str]) -> list[Endpoint]:
    """`host` stands for ports 80 and 443. `host:port`, `*.domain` and a URL work too."""
    endpoints = []
    for entry in entries:
        text = entry.strip().lower()
        if where := endpoint(text):
            endpoints.append(where)
        elif (match := HOST.fullmatch(text)) and 0 < int(match["port"] or 80) < 2**16:
            ports = [int(match["port"])] if match["port"] else [80, 443]
            endpoints += [(match["host"].strip("[]"), port) for port in ports]
        else:
            raise InputError(f"{entry!r} is not a host to allow. Write HOST, HOST:PORT or *.DOMAIN.")
    return endpoints
