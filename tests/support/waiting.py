import asyncio
import time


def wait_until(condition, seconds=30, what=None):
    """Poll the condition until it returns a true value, and return that value."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, f"timed out waiting for {what or condition}"
        time.sleep(0.02)
    return value


async def eventually(condition, seconds=60):
    """Return the first true value of a plain or an async condition."""
    async with asyncio.timeout(seconds):
        while True:
            value = condition()
            if value := await value if asyncio.iscoroutine(value) else value:
                return value
            await asyncio.sleep(0.02)
