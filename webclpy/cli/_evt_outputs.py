"""Names the output of each recording that a command is given."""

import argparse
from pathlib import Path

from ._output import refuse_overwriting


class Outputs:
    def __init__(self, options: argparse.Namespace) -> None:
        self.inputs: list[Path] = options.files
        given, kinds, self._force = options.output, options.kinds, options.force
        if given is None and len(self.inputs) == 2 and _is_output(self.inputs[1], kinds):
            given = str(self.inputs.pop())  # as in `convert in.raw out.npz`
        self._file = self._folder = None
        if given is not None:
            if _is_folder(given):
                self._folder = Path(given)
            elif len(self.inputs) > 1:
                raise ValueError(f"with several inputs, {given} must be a folder")
            else:
                self._file = Path(given)
        self.kind: str = options.to or (_kind_of(self._file) if self._file else kinds[0])
        if self.kind not in kinds:
            raise ValueError(
                f"{given} is no recording, and an output must end in .{' or .'.join(kinds)}"
            )
        self._claimed: set[Path] = set()

    def claim(self, source: Path) -> Path:
        if self._file is None and str(source) == "-":
            raise ValueError("standard input has no name: give the output's with -o")
        output = self._file or (self._folder or source.parent) / f"{source.stem}.{self.kind}"
        refuse_overwriting(output, self.inputs)
        if output.resolve() in self._claimed:
            raise ValueError(f"{source}: {output} is already another input's output")
        if output.exists() and not (self._file or self._force):
            raise ValueError(f"{output} exists; --force replaces it")
        self._claimed.add(output.resolve())
        if self._folder:
            self._folder.mkdir(parents=True, exist_ok=True)
        return output


def _is_output(second: Path, kinds: tuple[str, ...]) -> bool:
    """A second name that is missing is taken for the output, so that a slip writes nothing."""
    is_new = not second.exists() and str(second) != "-"
    return _kind_of(second) in kinds or second.is_dir() or is_new


def _is_folder(name: str) -> bool:
    path = Path(name)
    return path.is_dir() or name.endswith(("/", "\\")) or not (path.suffix or path.exists())


def _kind_of(path: Path) -> str:
    return path.suffix[1:].lower()
