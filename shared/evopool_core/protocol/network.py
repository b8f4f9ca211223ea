"""Whether a host is this machine, and which proxy leads to one that is not."""

import re
import socket
from contextlib import suppress
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network
from urllib.request import getproxies, proxy_bypass


def is_this_machine(host: str) -> bool:
    """Ask the interfaces, since some systems let a program bind addresses that are not theirs."""
    addresses = _resolve(host)
    outward = {each for each in addresses if not (each.is_loopback or each.is_unspecified)}
    return bool(addresses) and (not outward or outward <= _own_addresses())


def proxy_for(scheme: str, host: str, port: int) -> str | None:
    """Give the environment's proxy for an address, unless NO_PROXY exempts it.

    httpx would do this, but it ignores the networks in NO_PROXY and raises at `[::1]`.
    """
    proxies = getproxies()
    proxy = proxies.get(scheme) or proxies.get("all")
    entries = re.findall(r"[^,\s]+", proxies.get("no", "").lower())
    if not proxy or proxy_bypass(host) or any(_exempts(entry, host, port) for entry in entries):
        return None
    return proxy if "://" in proxy else f"http://{proxy}"


def _exempts(entry: str, host: str, port: int) -> bool:
    name = re.sub(r"^\w+://|[\[\]]|/$", "", entry).removesuffix(f":{port}")
    with suppress(ValueError):
        network = ip_network(name, strict=False)
        return any(address in network for address in _resolve(host))
    return name == "*" or f".{host}".endswith(f".{name.lstrip('*.')}")


def _resolve(host: str) -> set[IPv4Address | IPv6Address]:
    try:
        return {_parse(str(found[4][0])) for found in socket.getaddrinfo(host, 0)}
    except (OSError, UnicodeError):
        return set()


def _own_addresses() -> set[IPv4Address | IPv6Address]:
    import psutil

    return {
        _parse(each.address)
        for interface in psutil.net_if_addrs().values()
        for each in interface
        if each.family in (socket.AF_INET, socket.AF_INET6)
    }


def _parse(address: str) -> IPv4Address | IPv6Address:
    return ip_address(address.partition("%")[0])  # without an IPv6 address's interface
