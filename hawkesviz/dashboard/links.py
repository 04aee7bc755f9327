"""Settings to and from the query of a link, field by field."""

import base64
import json
import math
import zlib
from collections.abc import Mapping
from typing import Any
from urllib.parse import urlencode

import param

VERSION = "1"
MAX_FIELD = 4_000  # characters; servers and proxies refuse much longer addresses
PACKED = "z."  # starts a field that is a table, compressed
MAX_UNPACKED = 2_000_000  # bytes; more than the largest scenario's edges take


def fields(settings: Any) -> list[str]:
    """The parameters that a link carries: all but events, constants and those of negative precedence."""
    return [
        name
        for name, parameter in settings.param.objects(instance=False).items()
        if not (parameter.constant or isinstance(parameter, param.Event) or (parameter.precedence or 0) < 0)
    ]


def changed(settings: param.Parameterized, start: Mapping[str, Any] | None = None) -> dict[str, Any]:
    """The fields that differ from `start`, or where that is silent, from their defaults."""
    defaults = type(settings).param.values() | dict(start or {})
    return {name: value for name in fields(settings) if (value := getattr(settings, name)) != defaults[name]}


def query(values: Mapping[str, Any]) -> tuple[str, list[str]]:
    """The query, and the fields that are too long for it."""
    texts = {name: _shortest(value) for name, value in values.items()}
    kept = {name: text for name, text in texts.items() if len(text) <= MAX_FIELD}
    if omitted := sorted(texts.keys() - kept):
        kept["omitted"] = ",".join(omitted)  # so that whoever opens the link is told
    return "?" + urlencode({"v": VERSION, **kept}, safe=",:[]") if kept else "", omitted


def apply(settings: param.Parameterized, texts: Mapping[str, str]) -> list[str]:
    """Set each field that is valid, and return a phrase for each one that is not."""
    ignored = []
    for name, text in texts.items():
        if name not in fields(settings):
            omitted = f"{text[:40]} (too long for a link, and left out of it)"
            ignored.append(omitted if name == "omitted" else f"{name[:40]} (no such setting)")
            continue
        parameter = settings.param[name]
        try:
            setattr(settings, name, _read(parameter, text))
        except (ValueError, TypeError, OverflowError, RecursionError, zlib.error):
            ignored.append(f"{name}={text[:40]} ({_expected(parameter)})")
    return ignored


def _write(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, separators=(",", ":"))


def _shortest(value: Any) -> str:
    """Readable if that fits. A longer list of rows is compressed by columns, which repeat themselves."""
    text = _write(value)
    if len(text) <= MAX_FIELD or not isinstance(value, list):
        return text
    columns = _write(list(zip(*value, strict=True))).encode()
    if len(columns) > MAX_UNPACKED:
        return text
    return PACKED + base64.urlsafe_b64encode(zlib.compress(columns, 9)).decode().rstrip("=")


def _unpack(text: str) -> list[list[Any]]:
    packed = base64.urlsafe_b64decode(text.removeprefix(PACKED) + "==")
    columns = _parse(zlib.decompressobj().decompress(packed, MAX_UNPACKED).decode())
    return [list(row) for row in zip(*columns, strict=True)]


def _parse(text: str) -> Any:
    return json.loads(text, parse_float=_finite, parse_constant=_finite)


def _read(parameter: param.Parameter, text: str) -> Any:
    if isinstance(parameter, param.String):
        return text
    if isinstance(parameter, param.Selector) and text in parameter.objects:
        return text
    value = _unpack(text) if text.startswith(PACKED) else _parse(text)
    if isinstance(value, bool) != isinstance(parameter, param.Boolean):
        raise ValueError
    if isinstance(parameter, param.Range) and not value[0] < value[-1]:
        raise ValueError
    if isinstance(parameter, param.Selector) and not isinstance(parameter, param.ListSelector):
        return list(parameter.objects)[list(parameter.objects).index(value)]  # 1, not 1.0
    return tuple(value) if isinstance(parameter, param.Tuple) else value


def _finite(text: str) -> float:
    if not math.isfinite(float(text)):
        raise ValueError
    return float(text)


def _expected(parameter: param.Parameter) -> str:
    if isinstance(parameter, param.Selector):
        return "choose from " + ", ".join(map(_write, parameter.objects))
    if isinstance(parameter, param.Boolean):
        return "needs true or false"
    if isinstance(parameter, param.Number | param.Range) and None not in (parameter.bounds or [None]):
        kind = "a whole number" if isinstance(parameter, param.Integer) else "a number"
        kind = "a rising pair" if isinstance(parameter, param.Range) else kind
        return f"needs {kind} from {parameter.bounds[0]:g} to {parameter.bounds[1]:g}"
    return "not a valid value"
