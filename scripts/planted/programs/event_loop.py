"""event_loop.py SOCKET: answers each line, after blocking for its seconds, or for good."""

import asyncio
import signal
import sys
import time


async def serve(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
    async for line in reader:
        if line.strip() == b"pause":
            signal.pause()
        elif seconds := float(line):
            time.sleep(seconds)
        writer.write(b"ok\n")
    writer.close()


async def main() -> None:
    await (await asyncio.start_unix_server(serve, sys.argv[1])).serve_forever()


asyncio.run(main())
