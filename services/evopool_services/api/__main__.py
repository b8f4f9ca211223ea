"""The `evopool-store` program."""

import argparse
import os
import sys

from evopool_core.process import local_url, run_program
from evopool_core.protocol.access import sign_in_link, store_token

LINK_URL = "EVOPOOL_LINK_URL"
LINK_PATIENCE_SECONDS = 5.0


def main() -> int:
    parser = argparse.ArgumentParser(
        prog="evopool-store",
        description="Serve the HTTP API and the dashboard over the Redis at EVOPOOL_REDIS_URL. The "
        "token is EVOPOOL_TOKEN, or else is made once and kept in a file.",
    )
    parser.add_argument(
        "command",
        nargs="?",
        choices=["token", "link", "backup", "restore"],
        help="instead of serving: print the token, or a link that signs in to the dashboard once; "
        "write all runs to FILE, or add those in FILE",
    )
    parser.add_argument("file", nargs="?", metavar="FILE", help="- is standard output or input")
    parser.add_argument("--host", default="127.0.0.1", help="address (default: 127.0.0.1)")
    parser.add_argument("--port", type=int, default=8000, help="port (default: 8000)")
    arguments = parser.parse_args()
    if (arguments.command in ("backup", "restore")) != bool(arguments.file):
        parser.error("backup and restore take a FILE, and nothing else does")
    return run_program("store", lambda: _run(arguments))


def _run(arguments: argparse.Namespace) -> None:
    if arguments.command == "token":
        print(store_token())
    elif arguments.command == "link":
        _print_link(local_url(arguments.host, arguments.port))
    elif arguments.file:
        from evopool_services import backup

        getattr(backup, arguments.command)(arguments.file)
    else:
        _serve(arguments.host, arguments.port)


def _print_link(url: str) -> None:
    from evopool_core.protocol.client import StoreClient

    with StoreClient(url, LINK_PATIENCE_SECONDS) as store:
        print(sign_in_link(os.environ.get(LINK_URL) or url, store.sign_in_code()))


def _serve(host: str, port: int) -> None:
    from evopool_services.api.server import serve

    link_url = os.environ.get(LINK_URL)
    if link_url and os.environ.get("EVOPOOL_TOKEN"):
        # A token that the operator chose may guard other things too, so no log leads to it.
        print(f"The dashboard: {link_url}", flush=True)
        link_url = None
    serve(host, port, store_token(), link_url)


if __name__ == "__main__":
    sys.exit(main())
