from typing import Any

ffi: Any
lib: Any

def launch(
    queue: int | None,
    plan: bytes,
    aids: tuple[object, ...] | None,
    grid: bytes,
    width: object,
    arguments: tuple[object, ...],
    order: bytes,
    /,
) -> int: ...
def transfer(
    queue: int | None,
    buffer: object,
    key: str,
    reads: bool,
    offset: int,
    size: int,
    array: object,
    order: bytes,
    /,
) -> int: ...
