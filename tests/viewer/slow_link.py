"""A loopback proxy that holds everything back for a while, in both directions."""

import asyncio
import contextlib
import socket
import threading
from collections.abc import Iterator


@contextlib.contextmanager
def slow_link(port: int, seconds: float) -> Iterator[int]:
    """Give the port of a proxy for `port`."""
    loop, done = asyncio.new_event_loop(), asyncio.Event()

    async def carry(reader, writer):
        with contextlib.closing(writer), contextlib.suppress(ConnectionError):
            while data := await reader.read(1 << 22):
                await asyncio.sleep(seconds)
                writer.write(data)

    async def join(reader, writer):
        with contextlib.closing(writer), contextlib.suppress(asyncio.CancelledError, OSError):
            answers, onward = await asyncio.open_connection("127.0.0.1", port, limit=1 << 22)
            await asyncio.gather(carry(reader, onward), carry(answers, writer))

    async def listen():
        proxy = await asyncio.start_server(join, sock=listener)
        await done.wait()
        proxy.close()

    def serve():
        with asyncio.Runner(loop_factory=lambda: loop) as runner:
            runner.run(listen())

    listener = socket.create_server(("127.0.0.1", 0))
    thread = threading.Thread(target=serve)
    thread.start()
    try:
        yield listener.getsockname()[1]
    finally:
        loop.call_soon_threadsafe(done.set)
        thread.join()
