import base64 as standard
import os
import shutil
import subprocess
import sys

import numpy as np
import pytest
from support import scaled

from webclpy.cli import base64 as command

COMMAND = [sys.executable, "-m", "webclpy"]
DATA = np.random.default_rng(0).bytes(scaled(100_000, 1000))


@pytest.fixture
def decode(webclpy, tmp_path):
    """Returns the status and the output."""

    def run(text, flags="-d"):
        (tmp_path / "text").write_bytes(text)
        status, out, err = webclpy("base64", *flags.split(), "text")
        assert err.count("invalid base64") == status
        return status, out

    return run


@pytest.mark.parametrize(
    "text",
    [
        standard.encodebytes(DATA),
        b"\xef\xbb\xbf" + standard.encodebytes(DATA).replace(b"\n", b"\r\n"),
        b"\n".join(standard.b64encode(DATA[at : at + 10]) for at in range(0, len(DATA), 10)),
    ],
    ids=["plain", "from Windows", "joined"],
)
def test_base64_decodes_files_and_pipes(webclpy, tmp_path, text):
    (tmp_path / "text").write_bytes(text)
    assert webclpy("base64", "-d", "text") == (0, DATA, "")
    assert (
        subprocess.run([*COMMAND, "base64", "-d"], input=text, stdout=subprocess.PIPE).stdout
        == DATA
    )


def test_base64_encodes_and_complains(webclpy, tmp_path):
    (tmp_path / "data").write_bytes(DATA)
    assert webclpy("base64", "data")[1] == standard.encodebytes(DATA)
    assert webclpy("base64", "-w0", "data")[1] == standard.b64encode(DATA)
    (tmp_path / "text").write_bytes(b"\xef\xbb\xbfQUJD\n!")
    status, _, err = webclpy("base64", "-d", "text")
    assert (status, "offset 8" in err) == (1, True)


def test_base64_ends_quietly_on_a_closed_pipe(tmp_path):
    (tmp_path / "data").write_bytes(DATA)
    with subprocess.Popen(
        [*COMMAND, "base64", tmp_path / "data"], stdout=subprocess.PIPE, stderr=subprocess.PIPE
    ) as process:
        process.stdout.close()
        assert b"Error" not in process.stderr.read()
    assert process.returncode == 141


# Flags, text, status and output, on which every recent coreutils agrees.
AS_IN_COREUTILS = [
    ("-d", b"", 0, b""),
    ("-d", b"QUJD*QUJD", 1, b"ABC"),
    ("-d", b"QUJDQU*", 1, b"ABCA"),
    ("-d", b"*QUJD", 1, b""),
    ("-d", b"QUJDQ", 1, b"ABC"),
    ("-d", b"QUJD====QUJD", 1, b"ABC"),
    ("-d", b"QQ=", 1, b"A"),
    ("-d", b"QQ=\n=QUI=QUJD", 0, b"AABABC"),
    ("-d", b"QQ=QUJD", 1, b"A"),
    ("-d", b"QQ===", 1, b"A"),
    ("-d", b"Q===", 1, b""),
    ("-d", b"QQ==QUI=QUJD\0QQ==", 1, b"AABABC"),
    ("-di", b"Q*U\xffJ\0D-_QQ=!=QUI=", 0, b"ABCAAB"),
    ("-id", b"***", 0, b""),
    ("--decode --ignore-garbage", b"QUJD*=QUJD", 1, b"ABC"),
    ("--dec --ig -w3", b"QU.JD", 0, b"ABC"),
    ("-i", b"A*", 0, b"QSo=\n"),
    ("-iw03", b"ABC", 0, b"QUJ\nD\n"),
    ("--wrap=+2", b"ABC", 0, b"QU\nJD\n"),
    (f"-w {2**62}", b"ABC", 0, b"QUJD\n"),
    (f"-w {2**70}", b"ABC", 0, b"QUJD"),
]
AS_IN_NEWER_COREUTILS = [
    ("-d", b"QQ==QUI", 0, b"AAB"),
    ("-d", b"QR", 1, b"A"),
    ("-d", b"QQ==QR==QUJD", 1, b"AA"),
    ("-d", b"QUI=QUJ=QUJD", 1, b"ABAB"),
]


@pytest.mark.parametrize(
    ("flags", "text", "status", "out"), AS_IN_COREUTILS + AS_IN_NEWER_COREUTILS
)
def test_output_and_status_wherever_the_input_is_cut(decode, monkeypatch, flags, text, status, out):
    for size in 100, 1, 2, 3, 5, 7:
        monkeypatch.setattr(command, "_PIECE_BYTES", size)
        assert decode(text, flags) == (status, out)


def test_coreutils_gives_what_we_expect_of_it():
    program = shutil.which("base64")
    version = program and subprocess.run([program, "--version"], capture_output=True).stdout
    if not version or b"GNU coreutils" not in version:
        pytest.skip("there is no base64 from GNU coreutils")
    for flags, text, status, out in AS_IN_COREUTILS:
        done = subprocess.run([program, *flags.split()], input=text, capture_output=True)
        assert (done.returncode, done.stdout) == (status, out), (flags, text)


@pytest.mark.parametrize("rest", [b"-----END-----\n", b"*" + standard.encodebytes(DATA)], ids=len)
@pytest.mark.parametrize("first_lines", [b"", b"QUJD\nQUJD\n"], ids=["even", "uneven"])
def test_all_before_a_bad_byte_is_written(decode, every_shape, first_lines, rest):
    data = DATA[: len(DATA) // 3 * 3]
    text = first_lines + standard.encodebytes(data) + rest
    assert decode(text) == (1, standard.b64decode(first_lines) + data)


def test_ignored_garbage_counts_in_an_offset(webclpy, tmp_path):
    (tmp_path / "text").write_bytes(b"**QUJD**=")
    assert "offset 8" in webclpy("base64", "-di", "text")[2]


@pytest.mark.parametrize(
    "arguments", ["-x", "-w", "-w-2", "-w2k", "-w0x10", "-w1_0", "-di one two"]
)
def test_a_usage_error_has_status_1(webclpy, arguments):
    status, out, err = webclpy("base64", *arguments.split())
    assert (status, out, "usage:" in err) == (1, b"", True)


@pytest.mark.parametrize("flag", ["--help", "--version"])
def test_help_and_version_succeed(webclpy, flag):
    with pytest.raises(SystemExit, match="0"):
        webclpy("base64", flag)


@pytest.mark.parametrize(
    ("stream", "arguments", "expected"),
    [
        ("stdin", "-", (1, b"", "webclpy: standard input is closed")),
        ("stdin", "-d", (1, b"", "webclpy: standard input is closed")),
        ("stdin", "-w0 text", (0, b"UVVKRCo=", "")),
        ("stdout", "text", (1, b"", "webclpy: standard output is closed")),
        ("stdout", "empty", (0, b"", "")),
        ("stderr", "-d text", (1, b"ABC", "")),
    ],
)
def test_a_closed_stream_matters_only_if_it_is_used(webclpy, tmp_path, stream, arguments, expected):
    (tmp_path / "text").write_bytes(b"QUJD*")
    (tmp_path / "empty").touch()
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(sys, stream, None)
        status, out, err = webclpy("base64", *arguments.split())
    assert (status, out, err.strip()) == expected


def test_output_that_cannot_be_written_is_one_complaint(tmp_path):
    (tmp_path / "data").write_bytes(b"ABC")
    with (tmp_path / "data").open("rb") as read_only:
        done = subprocess.run(
            [*COMMAND, "base64", tmp_path / "data"],
            stdout=read_only,
            stderr=subprocess.PIPE,
            env=os.environ | {"PYTHONUNBUFFERED": ""},
        )
    assert (done.returncode, done.stderr.count(b"\n")) == (1, 1)
