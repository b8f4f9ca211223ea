"""Serving the application."""

import asyncio
import logging
import socket

import uvicorn

from evopool_core.protocol.process import event, listen_on
from evopool_services.api.app import create_app
from evopool_services.api.context import Store
from evopool_services.api.dispatcher import Dispatcher
from evopool_services.environment import open_storage

KEEP_ALIVE_SECONDS = 75  # longer than clients and most proxies keep an idle connection
SHUTDOWN_SECONDS = 4  # longer than an idle worker's request waits

log = logging.getLogger(__name__)


def serve(host: str, port: int, token: str) -> None:
    with listen_on(host, port) as listener:
        storage = open_storage()
        store = Store(storage, Dispatcher(storage))
        config = uvicorn.Config(
            create_app(store, token),
            log_config=None,
            access_log=False,
            server_header=False,
            lifespan="off",
            http="h11",  # httptools is faster, but lets a stranger send headers without end
            ws="none",
            backlog=4096,
            timeout_keep_alive=KEEP_ALIVE_SECONDS,
            timeout_graceful_shutdown=SHUTDOWN_SECONDS,
        )
        with asyncio.Runner(loop_factory=config.get_loop_factory()) as runner:
            runner.run(_serve(uvicorn.Server(config), listener, store))


async def _serve(server: uvicorn.Server, listener: socket.socket, store: Store) -> None:
    connection = store.storage.connection
    await connection.patiently(connection.check_format)
    host, port = listener.getsockname()[:2]
    log.info(event("store_started", host=host, port=port))
    async with asyncio.TaskGroup() as group:  # a store whose clock has died must die too
        dispatching = group.create_task(store.dispatcher.run())
        await server.serve([listener])
        dispatching.cancel()
