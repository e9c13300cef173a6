import base64 as standard
import subprocess
import sys

import numpy as np
import pytest
from support import scaled

COMMAND = [sys.executable, "-m", "webclpy"]
DATA = np.random.default_rng(0).bytes(scaled(100_000, 1000))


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
