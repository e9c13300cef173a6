"""Serves one page's calls from webclpy, and prints its results as JSON.

It only carries calls and data across: every check and every answer is the binding's.
"""

import base64
import json
import subprocess
import sys
import weakref
from collections import deque
from pathlib import Path

import numpy as np

import webclpy as webcl

CLASSES = {name: kind for name, kind in vars(webcl).items() if name.startswith("WebCL")}


def describe():
    def methods(owner):
        return [name for name in dir(owner) if name[0].islower() and callable(getattr(owner, name))]

    classes = [("WebCL", None, methods(webcl))]
    for name, kind in sorted(CLASSES.items(), key=lambda item: len(item[1].__mro__)):
        base = kind.__base__.__name__
        classes.append((name, base if base in CLASSES else None, methods(kind)))
    constants = {name: value for name, value in vars(webcl).items() if isinstance(value, int)}
    return json.dumps({"classes": classes, "constants": constants})


class Bridge:
    def __init__(self):
        self.objects = [webcl]
        self.arrays = {}  # by id: the memory, what JavaScript has, and whether the binding has it
        self.called_back = deque()
        self.results = []
        self.has_finished = False

    def decode(self, value):
        match value:
            case list():
                return [self.decode(item) for item in value]
            case {"object": index}:
                return self.objects[index]
            case {"callback": key}:
                return lambda *given: self.called_back.append([key, *given])
            case {"fields": fields}:
                return {key: self.decode(field) for key, field in fields.items()}
            case {"array": key, "type": kind, "data": data}:
                memory = bytearray(base64.b64decode(data))
                array = np.frombuffer(
                    memory, kind.removesuffix("Array").removesuffix("Clamped").lower()
                )
                self.arrays[key] = memory, bytes(memory), weakref.ref(array)
                return array
        return value

    def encode(self, value):
        if isinstance(value, list):
            return [self.encode(item) for item in value]
        if (name := type(value).__name__) not in CLASSES:
            return value
        if isinstance(value, dict):
            return {"class": name, "fields": value}
        if value not in self.objects:
            self.objects.append(value)
        return {"class": name, "object": self.objects.index(value)}

    def changed_arrays(self):
        for key, (memory, known, holder) in list(self.arrays.items()):
            is_held = holder() is not None
            if (now := bytes(memory)) != known:
                yield key, base64.b64encode(now).decode()
            self.arrays[key] = memory, now, holder
            if not is_held:
                del self.arrays[key]

    def perform(self, request):
        match request:
            case {"target": index, "method": method, "arguments": given}:
                return getattr(self.objects[index], method)(*self.decode(given))
            case {"describe": _}:
                return describe()
            case {"poll": _}:
                return [self.called_back.popleft() for _ in range(len(self.called_back))]
            case {"result": result}:
                self.results.append(result)
            case {"finished": _}:
                self.has_finished = True

    def reply(self, request):
        try:
            reply = {"value": self.encode(self.perform(request))}
        except Exception as error:
            kind = type(error).__name__
            name = error.name if kind == "WebCLException" else kind
            reply = {"error": {"kind": kind, "name": name, "message": str(error)}}
        return {**reply, "changed": list(self.changed_arrays())}


def main():
    bridge = Bridge()
    command = ["node", Path(__file__).with_name("page.js"), *sys.argv[1:]]
    with subprocess.Popen(
        command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
    ) as node:
        for line in node.stdout:
            print(json.dumps(bridge.reply(json.loads(line))), file=node.stdin, flush=True)
    print(json.dumps(bridge.results))
    return 0 if bridge.has_finished else 1


if __name__ == "__main__":
    sys.exit(main())
