"""base64, from host memory to a new host array."""

import base64 as standard
import shutil
import subprocess
import sys

import numpy as np
from harness import HELD_TO_AVX2, Row, copying, first_call_row, optional

from webclpy.samples import base64

pybase64 = optional("pybase64")
if pybase64 and HELD_TO_AVX2:
    pybase64._pybase64._set_simd_path("haswell")


def same_bytes(ours, theirs):
    return bytes(ours) == theirs


def digest(command):
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        return subprocess.check_output(["cksum"], stdin=process.stdout)


def rows(folder):
    for label, size, target in [
        ("96 MB", 96e6, 5),
        ("11 MB", 11e6, 1),
        ("1 MB", 1e6, 20),
        ("10 kB", 1e4, None),
    ]:
        data = np.random.default_rng(0).bytes(int(size * 0.75))
        plain, wrapped = standard.b64encode(data), standard.encodebytes(data)
        limit = copying(len(data), len(plain))
        for name, peer in {"pybase64": pybase64, "standard library": standard}.items():
            if peer is None or (peer is standard and size > 1e6):
                continue
            goal = None if size == 1e6 and peer is pybase64 else target
            for work, ours, theirs in [
                ("decode", lambda: base64.decode(plain), [lambda: peer.b64decode(plain), lambda: peer.b64decode(plain, validate=True)]),
                ("decode wrapped", lambda: base64.decode(wrapped), [lambda: peer.b64decode(wrapped)]),
                ("encode", lambda: base64.encode(data), [lambda: peer.b64encode(data)]),
                ("encode wrapped", lambda: base64.encode(data, wrap=76), [lambda: peer.encodebytes(data)]),
            ]:  # fmt: skip
                ways = dict(zip([name, f"{name} (validate)"], theirs, strict=False))
                yield Row(f"base64 {work}, {label}", ours, ways, goal, same_bytes, limit=limit)

    if pybase64:
        data = np.random.default_rng(0).bytes(8_123_456)
        text = b"?" + pybase64.b64encode(data, wrapcol=64).replace(b"\n", b"\r\n")
        for form, awkward in {
            "64 columns and CRLF, unaligned": memoryview(text)[1:],
            "uneven lines": text[1:].replace(b"AB", b"A\nB"),
        }.items():
            peers = {"pybase64": lambda: pybase64.b64decode(awkward)}
            yield Row(
                f"base64 decode, 11 MB, {form}",
                lambda: base64.decode(awkward),
                peers,
                1,
                same_bytes,
                limit=copying(len(text), len(data)),
            )
        script = "import numpy; from {}; print(len(decode(b'QUJD' * 3_000_000)))".format
        peers = {"pybase64": script("pybase64 import b64decode as decode")}
        yield first_call_row(
            "base64 decode, 12 MB", script("webclpy.samples.base64 import decode"), peers
        )

    if shutil.which("base64"):
        path = folder / "text"
        commands = [sys.executable, "-m", "webclpy", "base64", "-d", path], ["base64", "-d", path]

        def whole_process(command):
            if not path.exists():
                path.write_bytes(
                    standard.encodebytes(np.random.default_rng(0).bytes(57 * 13_000)) * 1000
                )
            subprocess.run(command, stdout=subprocess.DEVNULL, check=True)

        yield Row(
            "`webclpy base64 -d`, 1 GB, whole process",
            lambda: whole_process(commands[0]),
            {"coreutils": lambda: whole_process(commands[1])},
            3,
            lambda *_: digest(commands[0]) == digest(commands[1]),
        )
