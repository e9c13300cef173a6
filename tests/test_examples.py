import os
import re
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pytest
from support import scaled

from webclpy.cli import _scene
from webclpy.samples import evt

ROOT = Path(__file__).parents[1]
EXAMPLES = sorted(
    path.name
    for path in (ROOT / "examples").glob("*.py")
    if not re.search("cluster|^gl_", path.name)
)
TORCH = "from torch"
PAGES = {
    path.relative_to(ROOT).as_posix(): blocks
    for path in sorted([ROOT / "README.md", *ROOT.glob("docs/*.md")])
    if (blocks := re.findall(r"^```python\n(.*?)^```", path.read_text("utf-8"), re.S | re.M))
}


def write_recording(path, start=0, length=50_000):
    scene = _scene.scene(scaled(20_000, 300), length, start)
    path.write_bytes(_scene.HEADER + _scene.encode_evt3(scene))


@pytest.mark.parametrize("name", EXAMPLES)
def test_example(name, tmp_path):
    command = [
        sys.executable,
        ROOT / "examples" / name,
        tmp_path / "picture.png",
        scaled("200", "32"),
    ]
    done = subprocess.run(command, capture_output=True, text=True, timeout=300)
    assert done.returncode == 0, done.stderr
    assert done.stdout


@pytest.mark.parametrize("page", PAGES)
def test_the_docs_code_runs(page, tmp_path):
    """A page that defines tests has them run by pytest, which fails if it finds none."""
    write_recording(tmp_path / "recording.raw")
    (tmp_path / "page.py").write_text(
        code := "\n".join(b for b in PAGES[page] if TORCH not in b), "utf-8"
    )
    runner = ["-m", "pytest"] * ("\ndef test_" in code)
    command = [sys.executable, "-Werror", *runner, "page.py"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=300)
    assert (done.returncode, done.stderr) == (0, ""), done.stdout


def test_the_docs_data_loader_runs(tmp_path):
    if not find_spec("torch"):
        pytest.skip("it needs PyTorch")
    write_recording(tmp_path / "recording.raw", length=600_000)
    [code] = [block for block in PAGES["docs/events.md"] if TORCH in block]
    (tmp_path / "page.py").write_text(code, "utf-8")
    printed = subprocess.check_output([sys.executable, "page.py"], cwd=tmp_path, text=True)
    assert printed.splitlines() == ["torch.Size([4, 2, 480, 640])"] * 2 + [
        "torch.Size([3, 2, 480, 640])"
    ]


def test_the_docs_have_code():
    assert {"README.md", "docs/guide.md", "docs/testing.md"} <= PAGES.keys()


def test_a_cluster_that_loses_a_worker(python, tmp_path):
    pytest.importorskip("distributed")
    for index in range(6):
        write_recording(tmp_path / f"{index}.raw", start=index * 1000)
    (tmp_path / "bad.raw").write_bytes(b"not a recording")
    script = f"""
        import os, pathlib, signal, sys, threading, time
        sys.path.insert(0, {str(ROOT / "examples")!r})
        from convert_on_a_cluster import Client, convert_folder
        folder = pathlib.Path({str(tmp_path)!r})
        with Client(n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None) as client:
            address, victim = client.run(os.getpid).popitem()
            outcomes = convert_folder(client, folder, folder / "out")
            problems = [next(outcomes)]
            assert client.processing()[address]
            os.kill(victim, signal.SIGKILL)
            print(*filter(None, problems + list(outcomes)))
    """
    done = python(
        script, check=False, PYTHONPATH=os.pathsep.join([*sys.path, str(ROOT / "examples")])
    )
    assert done.returncode == 0, done.stderr
    assert done.stdout.count("bad.raw") == 1
    for index in range(6):
        with np.load(tmp_path / "out" / f"{index}.npz") as stored:
            for name, column in evt.read(tmp_path / f"{index}.raw").columns().items():
                assert np.array_equal(stored[name], column)
