"""The `evopool-store` program."""

import argparse
import os
import sys

from evopool_core.protocol.access import sign_in_link, store_token
from evopool_core.protocol.process import run_program

LINK_URL = "EVOPOOL_LINK_URL"


def main() -> int:
    parser = argparse.ArgumentParser(
        prog="evopool-store",
        description="Serve the HTTP API and the dashboard over the Redis at EVOPOOL_REDIS_URL. The "
        "token is EVOPOOL_TOKEN, or else is made once and kept in a file.",
    )
    parser.add_argument(
        "command",
        nargs="?",
        choices=["token", "link"],
        help="print the token, or the link that signs in to the dashboard, and exit",
    )
    parser.add_argument("--host", default="127.0.0.1", help="address (default: 127.0.0.1)")
    parser.add_argument("--port", type=int, default=8000, help="port (default: 8000)")
    arguments = parser.parse_args()
    if arguments.command == "token":
        return run_program("store", lambda: print(store_token()))
    if arguments.command == "link":
        host = f"[{arguments.host}]" if ":" in arguments.host else arguments.host
        url = os.environ.get(LINK_URL) or f"http://{host}:{arguments.port}"
        return run_program("store", lambda: print(sign_in_link(url, store_token())))
    return run_program("store", lambda: _serve(arguments.host, arguments.port))


def _serve(host: str, port: int) -> None:
    from evopool_services.api.server import serve

    token = store_token()
    if url := os.environ.get(LINK_URL):
        # This lands in a log. A token that the operator chose may guard other things too.
        link = url if os.environ.get("EVOPOOL_TOKEN") else sign_in_link(url, token)
        print(f"The dashboard: {link}", flush=True)
    serve(host, port, token)


if __name__ == "__main__":
    sys.exit(main())
