"""Scripts are sent gzipped, and compressed once for all visitors. Tornado would do it anew for each."""

import struct
import zlib
from collections.abc import Iterable
from functools import lru_cache
from pathlib import Path

from tornado.httputil import HTTPHeaders, HTTPServerRequest
from tornado.web import OutputTransform, StaticFileHandler

GZIP_HEADER = b"\x1f\x8b\x08\x00\x00\x00\x00\x00\x00\xff"  # RFC 1952: deflated, with no name and no date
LAST_BLOCK = b"\x03\x00"  # RFC 1951: an empty final block


@lru_cache(maxsize=256)  # The page's scripts come in about 70 chunks of 64 KiB.
def _deflate(chunk: bytes) -> bytes:
    """Blocks that refer to nothing before them and end on a byte, so that they can follow any others."""
    compressor = zlib.compressobj(wbits=-zlib.MAX_WBITS)
    return compressor.compress(chunk) + compressor.flush(zlib.Z_SYNC_FLUSH)


def compress_ahead(scripts: Iterable[Path]) -> None:
    """zlib releases the GIL, so a thread can do this on another core while the first page is built."""
    for script in scripts:
        for chunk in StaticFileHandler.get_content(str(script)):
            _deflate(chunk)


class GzipScripts(OutputTransform):
    def __init__(self, request: HTTPServerRequest) -> None:
        self._active = request.method == "GET" and "gzip" in request.headers.get("Accept-Encoding", "")
        self._checksum = self._length = 0

    def transform_first_chunk(
        self, status_code: int, headers: HTTPHeaders, chunk: bytes, finishing: bool
    ) -> tuple[int, HTTPHeaders, bytes]:
        self._active &= status_code == 200 and "javascript" in headers.get("Content-Type", "")
        if not self._active:
            return status_code, headers, chunk
        headers.pop("Content-Length", None)
        headers.update({"Content-Encoding": "gzip", "Vary": "Accept-Encoding"})
        return status_code, headers, GZIP_HEADER + self.transform_chunk(chunk, finishing)

    def transform_chunk(self, chunk: bytes, finishing: bool) -> bytes:
        if not self._active:
            return chunk
        self._checksum, self._length = zlib.crc32(chunk, self._checksum), self._length + len(chunk)
        ending = LAST_BLOCK + struct.pack("<II", self._checksum, self._length) if finishing else b""
        return _deflate(chunk) + ending
