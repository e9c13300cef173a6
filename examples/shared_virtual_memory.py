"""A kernel walks a linked list of host pointers, through OpenCL 2.0 calls from webclpy.raw."""

import sys

import numpy as np

import webclpy as webcl
from webclpy.raw import ffi, lib

SOURCE = """
struct Node { global struct Node *next; long value; };
kernel void sum(global struct Node *first) {
    for (global struct Node *node = first->next; node; node = node->next)
        first->value += node->value;
}"""


def check(status):
    if status:
        raise webcl.WebCLException(status, "a raw call failed")


queue = webcl.defaultQueue()
is_recent = not queue.device.getInfo(webcl.DEVICE_VERSION).startswith("OpenCL 1.")
if not (is_recent and queue.device.getInfo(webcl.DEVICE_SVM_CAPABILITIES)):
    print("This device has no shared virtual memory.")
    sys.exit()
kernel = queue.context.buildProgram(SOURCE).createKernel("sum")

node = np.dtype([("next", np.uintp), ("value", np.int64)])
count = 100
no_events = (0, ffi.NULL, ffi.NULL)
size, flags = count * node.itemsize, lib.CL_MAP_READ | lib.CL_MAP_WRITE
pointer = lib.clSVMAlloc(queue.context.handle, lib.CL_MEM_READ_WRITE, size, 0)
if not pointer:
    raise MemoryError
nodes = np.frombuffer(ffi.buffer(pointer, size), node)

check(lib.clEnqueueSVMMap(queue.handle, True, flags, pointer, size, *no_events))
nodes["next"] = [*(nodes.ctypes.data + node.itemsize * n for n in range(1, count)), 0]
nodes["value"] = range(count)
check(lib.clEnqueueSVMUnmap(queue.handle, pointer, *no_events))

check(lib.clSetKernelArgSVMPointer(kernel.handle, 0, pointer))
check(
    lib.clEnqueueNDRangeKernel(queue.handle, kernel.handle, 1, ffi.NULL, [1], ffi.NULL, *no_events)
)

check(lib.clEnqueueSVMMap(queue.handle, True, flags, pointer, size, *no_events))
total = int(nodes["value"][0])
check(lib.clEnqueueSVMUnmap(queue.handle, pointer, *no_events))
queue.finish()
lib.clSVMFree(queue.context.handle, pointer)

assert total == sum(range(count))
print("The list adds up to", total)
