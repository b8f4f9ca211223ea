"""The `evopool-store` program."""

import argparse
import sys

from evopool_core.protocol.access import store_token
from evopool_core.protocol.process import run_program


def main() -> int:
    parser = argparse.ArgumentParser(
        prog="evopool-store",
        description="Serve the HTTP API over the Redis at EVOPOOL_REDIS_URL. The token is "
        "EVOPOOL_TOKEN, or else is made once and kept in a file.",
    )
    parser.add_argument("command", nargs="?", choices=["token"], help="print the token and exit")
    parser.add_argument("--host", default="127.0.0.1", help="address (default: 127.0.0.1)")
    parser.add_argument("--port", type=int, default=8000, help="port (default: 8000)")
    arguments = parser.parse_args()
    if arguments.command == "token":
        return run_program("store", lambda: print(store_token()))
    return run_program("store", lambda: _serve(arguments.host, arguments.port))


def _serve(host: str, port: int) -> None:
    from evopool_services.api.server import serve

    serve(host, port, store_token())


if __name__ == "__main__":
    sys.exit(main())
