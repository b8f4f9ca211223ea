"""Serving the application."""

import asyncio
import logging
import socket
import sys

import uvicorn

from evopool_core import __version__
from evopool_core.process import event, listen_on
from evopool_core.protocol.access import LINK_MINUTES, sign_in_link
from evopool_core.protocol.messages import VERSION_HEADER
from evopool_services.api.app import create_app
from evopool_services.api.context import Store
from evopool_services.api.dispatcher import Dispatcher
from evopool_services.api.sign_in import make_code
from evopool_services.environment import open_storage

KEEP_ALIVE_SECONDS = 75  # longer than clients and most proxies keep an idle connection
SHUTDOWN_SECONDS = 4  # longer than an idle worker's request waits
MOST_OPEN_FILES = 10_240 if sys.platform == "darwin" else 2**16  # macOS refuses more

log = logging.getLogger(__name__)


def serve(host: str, port: int, token: str, link_url: str | None) -> None:
    """With `link_url`, print a link that signs in at that address."""
    _raise_open_file_limit()
    with listen_on(host, port) as listener:
        storage = open_storage()
        store = Store(storage, Dispatcher(storage), token)
        config = uvicorn.Config(
            create_app(store),
            log_config=None,
            access_log=False,
            server_header=False,
            headers=[(VERSION_HEADER, __version__)],  # tells the store's answers from a proxy's
            lifespan="off",
            http="h11",  # httptools is faster, but lets a stranger send headers without end
            ws="none",
            backlog=4096,
            timeout_keep_alive=KEEP_ALIVE_SECONDS,
            timeout_graceful_shutdown=SHUTDOWN_SECONDS,
        )
        with asyncio.Runner(loop_factory=config.get_loop_factory()) as runner:
            runner.run(_serve(uvicorn.Server(config), listener, store, link_url))


def _raise_open_file_limit() -> None:
    """Each worker's job keeps up to two connections open, and 1,024 files is a common limit."""
    if sys.platform != "win32":
        import resource

        soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        most = MOST_OPEN_FILES if hard == resource.RLIM_INFINITY else min(hard, MOST_OPEN_FILES)
        if 0 < soft < most:
            resource.setrlimit(resource.RLIMIT_NOFILE, (most, hard))


async def _serve(
    server: uvicorn.Server, listener: socket.socket, store: Store, link_url: str | None
) -> None:
    connection = store.storage.connection
    await connection.patiently(connection.check_server)
    host, port = listener.getsockname()[:2]
    log.info(event("store_started", host=host, port=port))
    if link_url:
        link = sign_in_link(
            link_url, (await connection.patiently(lambda: make_code(store)))["code"]
        )
        print(f"The dashboard: {link} (signs in once, within {LINK_MINUTES} minutes)", flush=True)
    async with asyncio.TaskGroup() as group:  # a store whose clock has died must die too
        chores = [
            group.create_task(each.run()) for each in (store.dispatcher, store.storage.eraser)
        ]
        await server.serve([listener])
        for chore in chores:
            chore.cancel()
