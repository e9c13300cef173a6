"""`sprintf` as node-webcl's JavaScript one prints, but exact for large integers."""

import math
import re
from decimal import ROUND_HALF_UP, Context, Decimal
from typing import Any

import numpy as np

_DIRECTIVE = re.compile(
    r"%%|%(?P<position>\d+\$)?(?P<flags>(?:[-+#0 ]|'.)*)(?P<width>\*\d+\$|\*|\d+)?"
    r"(?:\.(?P<precision>\*\d+\$|\*|\d+))?(?P<kind>[scboxXuidfeEgG])"
)
_PREFIXES = {"b": "0b", "o": "0", "x": "0x", "X": "0X", "u": ""}
_MOST_DIGITS = 100  # JavaScript's limit
_EXACT = Context(prec=2000)


def sprintf(format: str, *arguments: Any) -> str:
    """Formats as in C, with JavaScript's spelling of numbers, `%b`, `%2$s` and `%'#10s`."""
    upcoming = 0

    def argument(position: str | None) -> Any:
        nonlocal upcoming
        if digits := (position or "").strip("*$"):
            index = int(digits) - 1
        else:
            index, upcoming = upcoming, upcoming + 1
        if not 0 <= index < len(arguments):
            raise TypeError(f"{format!r} needs an argument {index + 1}, but has {len(arguments)}")
        value = arguments[index]
        return value.item() if isinstance(value, np.generic) else value

    def amount(text: str) -> int:
        return int(argument(text) if text.startswith("*") else text)

    def convert(directive: re.Match[str]) -> str:
        if directive[0] == "%%":
            return "%"
        width = amount(directive["width"] or "0")
        precision = None if directive["precision"] is None else amount(directive["precision"])
        flags = re.findall("'.|.", directive["flags"])
        if precision is not None and precision < 0:
            precision = None
        prefix, body = _render(directive["kind"], argument(directive["position"]), flags, precision)

        pads = [flag[1] for flag in flags if len(flag) == 2 and directive["kind"] == "s"]
        if "-" in flags or width < 0:
            return (prefix + body).ljust(abs(width), pads[-1] if pads else " ")
        if "0" in flags:
            return prefix + body.rjust(width - len(prefix), "0")
        return (prefix + body).rjust(width, pads[-1] if pads else " ")

    return _DIRECTIVE.sub(convert, format)


def _render(kind: str, value: Any, flags: list[str], precision: int | None) -> tuple[str, str]:
    """A directive's text in two parts, between which zeros may go."""
    if kind == "s":
        return "", javascript_text(value)[:precision]
    number = _to_number(value)
    whole = number if isinstance(number, int) else int(number) if math.isfinite(number) else 0
    if kind == "c":
        return "", chr(whole)[:precision]
    if kind in _PREFIXES:
        whole = whole % 2**32 if whole < 0 else whole
        digits = format(whole, kind.replace("u", "d")).zfill(precision or 0)
        return _PREFIXES[kind] if whole and "#" in flags else "", digits

    plus = next((flag for flag in reversed(flags) if flag in "+ "), "")
    if kind in "di":
        return "-" if whole < 0 else plus, str(abs(whole)).zfill(precision or 0)
    text = _real(kind.lower(), abs(float(number)), precision)
    return "-" if number < 0 else plus, text.upper() if kind.isupper() else text


def _real(kind: str, number: float, precision: int | None) -> str:
    """JavaScript's toFixed, toExponential and toPrecision, which round ties up."""
    if (
        not math.isfinite(number)
        or (kind == "f" and number >= 1e21)
        or (kind, precision) == ("g", None)
    ):
        return javascript_text(number)
    precision = 6 if precision is None else precision
    if precision > _MOST_DIGITS:
        raise ValueError(f"the precision must be at most {_MOST_DIGITS}, not {precision}")
    if kind == "f":
        return f"{Decimal(number).quantize(Decimal(1).scaleb(-precision), ROUND_HALF_UP, _EXACT):f}"
    count = precision + 1 if kind == "e" else max(precision, 1)
    rounded = Context(count, ROUND_HALF_UP).create_decimal(number)
    digits, exponent = _digits(rounded).ljust(count, "0"), rounded.adjusted()
    return _spell(digits, exponent, is_plain=kind == "g" and -7 < exponent < count)


def javascript_text(value: Any) -> str:
    """What JavaScript's String(value) gives."""
    value = value.tolist() if isinstance(value, np.generic | np.ndarray) else value
    if value is None or isinstance(value, bool):
        return {None: "null", True: "true", False: "false"}[value]
    if isinstance(value, list | tuple):
        return ",".join("" if item is None else javascript_text(item) for item in value)
    if not isinstance(value, float):
        return str(value)
    if math.isnan(value):
        return "NaN"
    sign, shortest = "-" * (value < 0), Decimal(repr(abs(value))).normalize(_EXACT)
    if math.isinf(value):
        return f"{sign}Infinity"
    return sign + _spell(
        _digits(shortest), shortest.adjusted(), is_plain=-7 < shortest.adjusted() < 21
    )


def _digits(number: Decimal) -> str:
    return "".join(map(str, number.as_tuple().digits))


def _spell(digits: str, exponent: int, is_plain: bool) -> str:
    """Writes digits whose first one stands for 10**exponent."""
    if not is_plain:
        return f"{digits[0]}.{digits[1:]}".rstrip(".") + f"e{exponent:+}"
    if exponent < 0:
        return f"0.{'0' * (-exponent - 1)}{digits}"
    return f"{digits[: exponent + 1].ljust(exponent + 1, '0')}.{digits[exponent + 1 :]}".rstrip(".")


def _to_number(value: Any) -> int | float:
    if value is None or isinstance(value, int):
        return int(value or 0)
    try:
        return float(value.strip() or 0) if isinstance(value, str) else float(value)
    except ValueError:
        return math.nan
