"""Who may see the app, and who may change things in it. Both are read from the visitor's connection."""

import os
import socket
from ipaddress import ip_address
from urllib.parse import urlsplit

import streamlit as st

LOOPBACK = ("localhost", "127.0.0.1", "::1")
PROXY_HEADERS = {"forwarded", "via", "x-forwarded-for", "x-forwarded-host", "x-forwarded-proto", "x-real-ip"}


def _given_names() -> set[str]:
    """What `kgcore app --host` passes on."""
    return set(os.environ.get("KGCORE_HOSTS", "").lower().replace(",", " ").split())


def _host() -> str:
    return urlsplit("//" + st.context.headers.get("Host", "")).hostname or ""


def is_local() -> bool:
    """Whether a browser on this machine reached the app directly. With no connection to tell by, it did not."""
    headers = st.context.headers
    from_loopback = st.context.ip_address is None
    origin = urlsplit(headers.get("Origin", "")).netloc
    proxied = origin != headers.get("Host") or any(name.lower() in PROXY_HEADERS for name in headers)
    return from_loopback and _host() in LOOPBACK and not proxied


def is_shared() -> bool:
    """Whether the app was started for others. A bare relay can make any of them look local."""
    return st.get_option("server.address") not in LOOPBACK or bool(_given_names())


def _is_address(host: str) -> bool:
    try:
        ip_address(host)
    except ValueError:
        return False
    return True


def refusal() -> str | None:
    """Any web site can point a name of its own at this machine to read the graph, so strange names are turned away."""
    host = _host()
    machine = socket.gethostname().lower()
    own_names = {"localhost", machine, f"{machine}.local", (st.get_option("server.address") or "").lower()}
    if not host or _is_address(host) or host in own_names | _given_names():
        return None
    return (
        f"This app is not served under the name {host}. Open it by its address. If the name is yours, start the app "
        f"with kgcore app --host {host}, or with KGCORE_HOSTS={host} in its environment."
    )
