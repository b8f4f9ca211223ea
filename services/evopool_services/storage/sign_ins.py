"""The sign-in links that have not been used yet, each under a digest of its code."""

from evopool_services.storage.connection import NEEDS_NO_ROOM, Connection


class SignIns:
    def __init__(self, connection: Connection) -> None:
        self._offer = connection.script("sign_ins", "offer", NEEDS_NO_ROOM)
        self._redeem = connection.script("sign_ins", "redeem", NEEDS_NO_ROOM)

    async def offer(self, digest: str, seconds: int) -> None:
        await self._offer(digest, seconds)

    async def redeem(self, digest: str) -> bool:
        """Tell whether this was on offer. Unlike every other call, it is true only once."""
        return bool(await self._redeem(digest))
