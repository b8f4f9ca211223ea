"""The token: where it comes from, and who may be shown it."""

import os
import re
import secrets
import tempfile
from contextlib import suppress
from pathlib import Path

import platformdirs

from evopool_core.errors import InputError
from evopool_core.protocol.network import is_this_machine

SHORTEST_TOKEN = 8
LINK_MINUTES = 15  # for which a sign-in link that has not been used works


def token_file() -> Path:
    named = os.environ.get("EVOPOOL_TOKEN_FILE")
    return Path(named) if named else platformdirs.user_state_path("evopool") / "token"


def store_token() -> str:
    """Give the token that a store on this machine demands, making it if there is none."""
    token = _given_token() or _read_token(_ensure_token_file())
    if len(token) < SHORTEST_TOKEN:
        raise InputError(f"the token must have at least {SHORTEST_TOKEN} characters")
    return token


def client_token(host: str) -> str:
    """Give the token to show to a host. This machine's own goes to no other machine unasked."""
    if token := _given_token():
        return token
    if os.environ.get("EVOPOOL_TOKEN_FILE") or is_this_machine(host):
        with suppress(FileNotFoundError):
            return _read_token(token_file())
    raise InputError(
        f"there is no token for {host}: set EVOPOOL_TOKEN to what `evopool-store token` prints "
        "where the store runs, or start a cluster here with `evopool up`"
    )


def sign_in_link(url: str, code: str) -> str:
    """Give the dashboard's address with a code in the fragment, which reaches no proxy's log."""
    return f"{url.rstrip('/')}/#code={code}"


def _given_token() -> str | None:
    token = os.environ.get("EVOPOOL_TOKEN", "").strip()
    return _checked(token, "EVOPOOL_TOKEN") if token else None


def _read_token(path: Path) -> str:
    return _checked(path.read_text(encoding="ascii", errors="replace").strip(), str(path))


def _checked(token: str, source: str) -> str:
    if not re.fullmatch(r"[!-~]+", token):
        raise InputError(f"the token in {source} must be ASCII characters without spaces")
    return token


def _ensure_token_file() -> Path:
    path = token_file()
    if not path.exists():
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        with tempfile.NamedTemporaryFile("w", dir=path.parent) as draft:  # only its owner reads it
            draft.write(secrets.token_hex(24) + "\n")
            draft.flush()
            os.fsync(draft.fileno())
            with suppress(FileExistsError):  # of two stores that start at once, the first wins
                os.link(draft.name, path)
    return path
