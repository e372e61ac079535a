"""Research from asyncio."""

import asyncio
from concurrent.futures import ThreadPoolExecutor
from typing import Unpack

from cyberine.api.research import Options, Research, start


async def research_async(question: str, **options: Unpack[Options]) -> Research:
    """`research`, without blocking the loop. Cancelling the task cancels the run."""
    # Threads of its own: in the loop's small pool, a cancellation would queue behind long waits.
    threads = ThreadPoolExecutor(2)
    started = threads.submit(start, question, options, attended=True)

    def cancel() -> None:
        if not started.exception():
            started.result().cancel()

    try:
        return await asyncio.wrap_future(threads.submit(lambda: started.result().wait()))
    except asyncio.CancelledError:
        await asyncio.shield(asyncio.wrap_future(threads.submit(cancel)))
        raise
    finally:
        threads.shutdown(wait=False)
