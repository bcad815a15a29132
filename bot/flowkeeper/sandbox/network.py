"""Which hosts and addresses a sandbox may reach."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from ipaddress import IPv4Address, IPv4Network, IPv6Address, IPv6Network, ip_address, ip_network
from urllib.parse import urlsplit

from flowkeeper.sandbox.errors import SandboxError

# Not `is_global`: that also refuses the documentation ranges, where some networks put their mirrors.
PRIVATE_RANGES = [
    ip_network(block)
    for block in (
        "0.0.0.0/8",  # this host
        "10.0.0.0/8",
        "100.64.0.0/10",  # carrier-grade NAT, and overlay networks
        "127.0.0.0/8",
        "168.63.129.16/32",  # Azure's platform services
        "169.254.0.0/16",  # link-local, with the clouds' metadata services
        "172.16.0.0/12",
        "192.0.0.0/24",  # protocol assignments
        "192.168.0.0/16",
        "198.18.0.0/15",  # benchmarking, used as private space
        "224.0.0.0/3",  # multicast, reserved and broadcast
        "::/96",  # unspecified, loopback and IPv4-compatible
        "::ffff:0:0:0/96",  # IPv4-translated
        "64:ff9b:1::/48",  # a site's own NAT64
        "2001::/32",  # Teredo
        "fc00::/7",
        "fe80::/9",  # link-local and site-local
        "ff00::/8",
    )
]
NAT64 = IPv6Network("64:ff9b::/96")
# A name of one word, one that ends in a number, or one in a domain that is kept for private use.
INNER_NAME = re.compile(r"[^.]*|.*:.*|.*\.([0-9][^.]*|localhost|localdomain|local|internal|home\.arpa)")
MAX_RECORDED_HOSTS = 200
# Nothing in a sandbox has the privilege to open a lower one.
OPEN_PORTS = range(1024, 65536)


def forwarded_ports(setting: str) -> dict[int, int]:
    """The host's port, by the sandbox's."""
    ports = {}
    for entry in setting.replace(",", " ").split():
        pair = re.fullmatch("([0-9]{1,5})(?::([0-9]{1,5}))?", entry)
        inside, outside = (int(pair[1]), int(pair[2] or pair[1])) if pair else (0, 0)
        if inside not in OPEN_PORTS or not 0 < outside < OPEN_PORTS.stop:
            raise SandboxError(
                f"FLOWKEEPER_SANDBOX_PORTS has {entry!r}. Write it like 5432,8080:80, where the port "
                "inside the sandbox comes first and is from 1024 to 65535."
            )
        ports[inside] = outside
    return ports


def host_name(text: str) -> str:
    """The host in a name, a `host:port` or a URL, in the form that names are compared in."""
    text = text.strip()
    try:
        return (urlsplit(text if "//" in text else f"//{text}").hostname or "").rstrip(".")
    except ValueError:
        return ""


def _destination(address: str) -> IPv4Address | IPv6Address:
    """An IPv6 address that wraps an IPv4 one is judged as that."""
    parsed = ip_address(address)
    if isinstance(parsed, IPv4Address):
        return parsed
    if parsed in NAT64:
        return IPv4Address(parsed.packed[-4:])
    return parsed.ipv4_mapped or parsed.sixtofour or parsed


def _matches(host: str, names: Iterable[str]) -> bool:
    return any(host == name or (name.startswith("*.") and host.endswith(name[1:])) for name in names)


class AddressGuard:
    """Keeps sandboxes off private networks, but for what the operator lists."""

    def __init__(self, private_hosts: str) -> None:
        self._names: list[str] = []
        self._ranges: list[IPv4Network | IPv6Network] = []
        for entry in private_hosts.replace(",", " ").split():
            try:
                self._ranges.append(ip_network(entry, strict=False))
            except ValueError:
                if not host_name(entry) or ("/" in entry and "//" not in entry):
                    raise SandboxError(
                        f"FLOWKEEPER_PRIVATE_HOSTS has {entry!r}, which is neither a host name nor a range. "
                        "Write it like mirror.example.com,10.1.0.0/16."
                    ) from None
                self._names.append(host_name(entry))

    def permits(self, host: str, address: str) -> bool:
        destination = _destination(address)
        return (
            not any(destination in block for block in PRIVATE_RANGES)
            or any(destination in block for block in self._ranges)
            or _matches(host, self._names)
        )

    def permits_unknown(self, host: str) -> bool:
        """For a name that only the machine's proxy can look up."""
        return not INNER_NAME.fullmatch(host) or _matches(host, self._names)


@dataclass
class Allowance:
    """The hosts that one sandbox may ask for, and a record of those that it did."""

    # None: any host.
    hosts: frozenset[str] | None
    # Further names of its own loopback, for which commands don't ask the proxy.
    local_names: list[str] = field(default_factory=list)
    reached: set[str] = field(default_factory=set)
    # The reason, by host.
    refused: dict[str, str] = field(default_factory=dict)

    def covers(self, host: str) -> bool:
        return self.hosts is None or _matches(host, self.hosts)

    def note_reached(self, host: str) -> None:
        if len(self.reached) < MAX_RECORDED_HOSTS:
            self.reached.add(host)

    def note_refused(self, host: str, reason: str) -> None:
        if len(self.refused) < MAX_RECORDED_HOSTS:
            self.refused[host] = reason
