"""chat.py PORT: echoes websocket messages, and pings each client every 400 ms."""

import asyncio
import sys
from typing import Any

from websockets.server import serve  # type: ignore


async def echo(client: Any) -> None:
    async for message in client:
        await client.send(message)


async def main() -> None:
    async with serve(echo, "127.0.0.1", int(sys.argv[1]), ping_interval=0.4):
        await asyncio.Future()


asyncio.run(main())
