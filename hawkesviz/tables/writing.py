"""Files that are written whole or not at all, and CSV that is safe to open in a spreadsheet."""

import errno
import os
import re
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO

import pandas as pd

# Depending on its locale, a spreadsheet also starts a cell after a semicolon or a tab.
_FORMULA = re.compile(r"""(?:^|(?<=[;\t\r\n]))(?=[\s"]*[=+\-@])""")
_SIGNED_NUMBER = re.compile(r"[+-]\d+(\.\d+)?")


def _is_stream(path: str | os.PathLike[str]) -> bool:
    """A pipe, a device or an open descriptor, which is written to and never replaced."""
    descriptor = os.path.abspath(path).startswith(("/dev/stdout", "/dev/stderr", "/dev/fd/"))
    return os.path.exists(path) and (descriptor or not os.path.isfile(path))


def check_writable(path: str | os.PathLike[str]) -> None:
    """Raise the OSError that writing to `path` would meet, without touching anything."""
    target = Path(os.path.realpath(path))
    stream = _is_stream(path)
    needed = [path] if stream else [target.parent, *filter(Path.exists, [target])]
    if target.is_dir():
        code = errno.EISDIR
    elif not (stream or target.parent.is_dir()):
        code = errno.ENOENT
    elif not all(os.access(one, os.W_OK) for one in needed):
        code = errno.EACCES
    else:
        return
    raise OSError(code, os.strerror(code), os.fspath(path))


@contextmanager
def atomic_file(path: str | os.PathLike[str]) -> Iterator[BinaryIO]:
    """A binary file that takes the place of `path` if the block succeeds, and leaves no trace if not."""
    check_writable(path)
    target = Path(os.path.realpath(path))
    if _is_stream(path):
        with open(path, "wb") as file:
            yield file
        return
    draft = target.with_name(f".{target.name[:50]}.{secrets.token_hex(4)}.tmp")
    try:
        with draft.open("xb") as file:
            if target.exists():
                shutil.copymode(target, draft)
            yield file
            file.flush()
            os.fsync(file.fileno())
        os.replace(draft, target)
    finally:
        draft.unlink(missing_ok=True)


def write_table(frame: pd.DataFrame, file: Any = None) -> str | None:
    """Write CSV, without the index, to a path or a text stream. With no `file`, return the text.

    Text that a spreadsheet would run as a formula gets an apostrophe in front.

    >>> write_table(pd.DataFrame({"source": ["=1+1"], "weight": [-0.5]}))
    "source,weight\\n'=1+1,-0.5\\n"
    """
    safe = frame.rename(columns=_inert)
    for position, dtype in enumerate(frame.dtypes):
        if dtype.kind not in "biufmM":
            safe.isetitem(position, frame.iloc[:, position].astype(object).map(_inert))
    text = safe.to_csv(index=False, lineterminator="\n")
    if file is None:
        return text
    if hasattr(file, "write"):
        file.write(text)
    else:
        with atomic_file(file) as stream:
            # Excel takes a file for UTF-8 only if it starts with a byte-order mark.
            stream.write(text.encode("ascii" if text.isascii() else "utf-8-sig"))
    return None


def _inert(value: Any) -> Any:
    if isinstance(value, str) and not _SIGNED_NUMBER.fullmatch(value):
        return _FORMULA.sub("'", value)
    return value
