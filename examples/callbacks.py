"""Holds a kernel back with a user event, and hears of its end by a callback and in asyncio."""

import asyncio
import threading

import numpy as np

import webclpy as webcl

queue = webcl.defaultQueue()
program = queue.context.createProgram("kernel void answer(global int *out) { *out = 42; }")
built = threading.Event()
program.build(None, None, built.set)
assert built.wait(60)

out = queue.upload(np.zeros(1, np.int32))
gate, done = queue.context.createUserEvent(), webcl.WebCLEvent()
queue.launch(program.createKernel("answer"), 1, out, eventWaitList=[gate], event=done)
print("opening the gate")
gate.setStatus(webcl.COMPLETE)

called = threading.Event()


def report(event, greeting):
    print(greeting, event)
    called.set()


async def result():
    await done
    return queue.download(out)[0]


done.setCallback(webcl.COMPLETE, report, "called back for")
assert asyncio.run(result()) == 42
assert called.wait(60)
