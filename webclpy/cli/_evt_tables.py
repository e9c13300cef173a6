"""Writes a stream of events as .npz or .csv, in bounded memory."""

import json
import shutil
import tempfile
import zipfile
from collections.abc import Iterable
from contextlib import ExitStack
from pathlib import Path

import numpy as np

from ..samples._device import Array
from ..samples.evt import Events, Triggers
from ._output import refuse_overwriting, replacing

_CSV_COLUMNS = "x", "y", "p", "t", "camera"


def write_npz(chunks: Iterable[Events], path: Path) -> None:
    """An archive takes one column after another, so each first goes to a file of its own."""
    dtypes = {
        **Events.DTYPES,
        **{f"trigger_{name}": dtype for name, dtype in Triggers.DTYPES.items()},
    }
    with replacing(path) as file, zipfile.ZipFile(file, "w") as archive, ExitStack() as stack:
        folder = None if path.exists() and not path.is_file() else path.parent
        spools = {name: stack.enter_context(tempfile.TemporaryFile(dir=folder)) for name in dtypes}
        facts: dict[str, object] = {}
        for chunk in chunks:
            columns = *chunk.columns().values(), *chunk.triggers.columns().values()
            for spool, column in zip(spools.values(), columns, strict=True):
                spool.write(column.data)
            facts = {
                "width": chunk.width,
                "height": chunk.height,
                "header": json.dumps(chunk.header),
            }

        for name, spool in spools.items():
            dtype = np.dtype(dtypes[name])
            layout = {
                "descr": dtype.str,
                "fortran_order": False,
                "shape": (spool.tell() // dtype.itemsize,),
            }
            with archive.open(f"{name}.npy", "w", force_zip64=True) as member, spool:
                np.lib.format.write_array_header_1_0(member, layout)
                spool.seek(0)
                shutil.copyfileobj(spool, member, 1 << 20)
        for name, fact in facts.items():
            if fact is not None:
                with archive.open(f"{name}.npy", "w") as member:
                    np.save(member, np.array(fact))


def write_csv(chunks: Iterable[Events], path: Path, inputs: list[Path]) -> None:
    """Triggers, if there are any, go to NAME.triggers.csv."""
    with ExitStack() as stack:
        file, trigger_file = stack.enter_context(replacing(path)), None
        file.write(f"{','.join(_CSV_COLUMNS)}\n".encode())
        for chunk in chunks:
            file.write(_csv_rows([chunk[name] for name in _CSV_COLUMNS]))
            if len(chunk.triggers):
                if trigger_file is None:
                    refuse_overwriting(trigger_path := path.with_suffix(".triggers.csv"), inputs)
                    trigger_file = stack.enter_context(replacing(trigger_path))
                    trigger_file.write(f"{','.join(Triggers.DTYPES)}\n".encode())
                trigger_file.write(_csv_rows(list(chunk.triggers.columns().values())))


def _csv_rows(columns: list[Array]) -> bytes:
    """Natural numbers in decimal, a digit at a time for all rows: ten times as fast as savetxt."""
    characters = []
    for column in columns:
        digits, rest = [], column
        for place in range(len(str(column.max(initial=0)))):
            above = rest // 10
            digit = (rest - above * 10).astype(np.uint8) + ord("0")
            digits.append(digit * (rest > 0) if place else digit)  # a leading zero becomes NUL
            rest = above
        characters += [*reversed(digits), np.full(len(column), ord(","), np.uint8)]
    characters[-1][:] = ord("\n")
    return np.stack(characters, axis=1).tobytes().replace(b"\0", b"")
