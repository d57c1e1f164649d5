import asyncio

import zmq

from unfurld.runtime.transport import Receiver


async def test_a_message_that_cannot_be_handled_does_not_block_those_behind_it(tmp_path, caplog):
    received = asyncio.Queue()

    def deliver(message):
        received.put_nowait(int(message))

    with zmq.Context() as context, context.socket(zmq.PUSH) as push:
        pull = context.socket(zmq.PULL)
        pull.bind(f"inproc://{tmp_path}")
        push.connect(f"inproc://{tmp_path}")
        push.send(b"no number")
        push.send(b"2")
        receiver = Receiver(pull, deliver)
        try:
            receiver.drain()
            assert await asyncio.wait_for(received.get(), 20) == 2
        finally:
            receiver.close()

    assert "Could not act on a message" in caplog.text
