import asyncio
import queue as queues
import threading

import numpy as np
import pytest
from support import raises

import webclpy as webcl


@pytest.fixture
def queue(context):
    """One for each test, as some leave theirs blocked or failed."""
    return context.createCommandQueue(webcl.QUEUE_PROFILING_ENABLE)


@pytest.fixture
def gated(queue, context):
    """A user event, and the event of a read that waits for it, and that read's array."""
    gate, event, host = context.createUserEvent(), webcl.WebCLEvent(), bytearray(4)
    queue.enqueueReadBuffer(queue.upload(b"data"), False, 0, 4, host, [gate], event)
    return gate, event, host


def test_an_event_stands_for_its_latest_command(queue):
    event = webcl.WebCLEvent()
    with raises("INVALID_EVENT", "empty"):
        event.getInfo(webcl.EVENT_CONTEXT)
    with raises("INVALID_EVENT_WAIT_LIST"):
        webcl.waitForEvents([event])
    queue.enqueueWriteBuffer(queue.upload(bytes(4)), True, 0, 4, b"abcd", None, event)
    assert event.status == webcl.COMPLETE
    assert event.getInfo(webcl.EVENT_COMMAND_QUEUE) is queue
    assert event.getInfo(webcl.EVENT_COMMAND_TYPE) == webcl.COMMAND_WRITE_BUFFER
    keys = webcl.PROFILING_COMMAND_START, webcl.PROFILING_COMMAND_END
    assert event.getProfilingInfo(keys[0]) <= event.getProfilingInfo(keys[1])
    queue.enqueueBarrier([event, gate := queue.context.createUserEvent()], event)
    assert event.getInfo(webcl.EVENT_COMMAND_TYPE) == webcl.COMMAND_BARRIER
    assert event.status > webcl.COMPLETE
    event.release()
    for unfit in event, gate, "event":
        with raises("INVALID_EVENT"):
            queue.enqueueMarker(unfit)


def test_a_user_event_holds_a_command_and_its_array(gated):
    gate, event, host = gated
    assert event.status > webcl.COMPLETE
    with pytest.raises(BufferError):
        host.append(0)
    with raises("INVALID_EVENT_WAIT_LIST", "user event"):
        webcl.waitForEvents([gate])
    gate.setStatus(webcl.COMPLETE)
    webcl.waitForEvents([event])
    host.append(33)
    assert host == b"data!"
    with raises("INVALID_OPERATION"):
        gate.setStatus(webcl.COMPLETE)


def test_a_failed_user_event_fails_what_waits(queue, gated):
    gate, event, _ = gated
    statuses = queues.SimpleQueue()
    event.setCallback(webcl.COMPLETE, lambda event: statuses.put(event.status))
    gate.setStatus(-1)
    assert statuses.get(timeout=10) < 0
    with raises("EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST"):
        webcl.waitForEvents([event])
    queue.finish()


@pytest.mark.parametrize("fate", ["fails", "is released", "is dropped", "is dropped in a cycle"])
def test_the_next_wait_raises_if_a_user_event(queue, kernel_of, fate):
    increment, cell = kernel_of("kernel void k(global int *p) { ++*p; }"), queue.upload(bytes(4))
    holder = [queue.context.createUserEvent()]
    queue.launch(increment, 1, cell, eventWaitList=holder)
    queue.launch(increment, 1, cell)
    if fate == "fails":
        holder[0].setStatus(-1)
    elif fate == "is released":
        holder[0].release()
    else:
        holder += [holder] * ("cycle" in fate)
        del holder
    with raises("EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST"):
        queue.download(cell)
    assert queue.download(cell)[0] == 0
    queue.run(increment, 1, cell)
    assert queue.download(cell)[0] == 1


def test_a_failure_reaches_other_queues(queue, context, gated):
    gate, event, _ = gated
    other, host = context.createCommandQueue(), bytearray(4)
    other.enqueueReadBuffer(other.upload(b"data"), False, 0, 4, host, [event])
    gate.setStatus(-1)
    for failed in other, queue:
        with raises("EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST"):
            failed.finish()
    assert host == bytes(4)


def test_callbacks_take_what_they_have_room_for(queue, gated):
    gate, event, _ = gated
    calls = queues.SimpleQueue()
    event.setCallback(webcl.COMPLETE, lambda: calls.put("none"))
    event.setCallback(webcl.COMPLETE, lambda given, data: calls.put((given, data)), "mine")
    event.setCallback(webcl.COMPLETE, lambda given, data: calls.put(data))
    queue.finish(lambda: calls.put(threading.current_thread().name))
    webcl.waitForEvents([event, gate], lambda: calls.put("both"))
    assert calls.empty()
    gate.setStatus(webcl.COMPLETE)
    expected = {"none", (event, "mine"), None, "webclpy dispatcher", "both"}
    assert {calls.get(timeout=10) for _ in expected} == expected


def test_no_callback_after_release(queue, gated):
    gate, event, _ = gated
    calls = queues.SimpleQueue()
    event.setCallback(webcl.COMPLETE, lambda: calls.put("released"))
    event.release()
    queue.finish(lambda: calls.put("finished"))
    gate.setStatus(webcl.COMPLETE)
    assert calls.get(timeout=10) == "finished"
    assert calls.empty()


def test_awaiting_and_cancelling(gated):
    gate, event, host = gated

    async def main():
        with pytest.raises(asyncio.TimeoutError):
            await asyncio.wait_for(event, 0.01)
        asyncio.get_running_loop().call_later(0.01, gate.setStatus, webcl.COMPLETE)
        await asyncio.wait_for(event, 10)

    asyncio.run(main())
    assert host == b"data"


def test_awaiting_a_failure(context):
    gate = context.createUserEvent()

    async def main():
        asyncio.get_running_loop().call_soon(gate.setStatus, -5)
        await asyncio.wait_for(gate, 10)

    with raises("EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST"):
        asyncio.run(main())


def test_events_order_two_queues(queue, context):
    other, written = context.createCommandQueue(), webcl.WebCLEvent()
    buffer, data = queue.upload(np.zeros(1 << 16, "u1")), np.ones(1 << 16, "u1")
    queue.enqueueWriteBuffer(buffer, False, 0, data.nbytes, data, None, written)
    other.enqueueWaitForEvents([written])
    assert other.download(buffer).all()
    with raises("INVALID_CONTEXT"):
        webcl.createContext().createCommandQueue().enqueueBarrier([written])


def test_an_event_can_be_waited_for(context, queue):
    queue.enqueueFillBuffer(queue.zeros(4, "u1"), b"1", 0, 4, None, event := webcl.WebCLEvent())
    event.wait()
    assert event.status == webcl.COMPLETE
    with raises("INVALID_EVENT", "empty"):
        webcl.WebCLEvent().wait()
    threading.Timer(0.02, (gate := context.createUserEvent()).setStatus, [-1]).start()
    with raises("EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST"):
        gate.wait()
