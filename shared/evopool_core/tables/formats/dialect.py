"""Has libraries find a text file's encoding and dialect."""

import codecs
from collections.abc import Collection

import chardet
import clevercsv
import numpy as np

from evopool_core.errors import InputError
from evopool_core.tables.table import MAX_FILE_BYTES, Content, fold

HEAD_LINES = 300  # the header must be among these
HEAD_BYTES = 2**20
DIALECT_CHARACTERS = 3000
_ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "utf-32", "cp1252"]
ONE_COLUMN = "\x1f"  # a delimiter that no file has
_NAMED_DELIMITERS = {"tab": "\t", "space": " ", "": ONE_COLUMN}


def decode(
    content: Content, delimiter: str | None, names: Collection[str]
) -> tuple[Content, str, str]:
    """Give the text in UTF-8, its delimiter and its quote. Runs of spaces become one delimiter.

    A first line that is just one of the folded `names` heads a lone column, whatever is under it.
    """
    text = _as_utf8(content)
    detected, quote = _dialect(text)
    if (
        names
        and fold(b"".join(head_lines(text)[:1]).decode("utf-8-sig", "ignore")).strip('"') in names
    ):
        detected = ""
    delimiter = _NAMED_DELIMITERS.get(delimiter or detected, delimiter or detected)
    return _squeezed(text[:]) if delimiter == " " else text, delimiter, quote


def _as_utf8(content: Content) -> Content:
    end = len(content) + -len(content) % HEAD_BYTES
    while end and _is_ascii(memoryview(content)[end - HEAD_BYTES : end]):  # that decides nothing
        end -= HEAD_BYTES
    found = chardet.detect(content[:end], include_encodings=_ENCODINGS, max_bytes=MAX_FILE_BYTES)
    encoding = found["encoding"]
    if encoding and not encoding.lower().startswith("utf-8"):
        content = str(content, encoding, "replace").encode()
        end = len(content)
    if not encoding or content.find(b"\0", 0, end) >= 0:
        raise InputError(
            "the file is damaged, or is not text (UTF-8, UTF-16 with a byte-order mark, "
            "Windows-1252), a workbook or Parquet"
        )
    return content  # with its byte-order mark, since cutting that off would copy the file


def _is_ascii(block: memoryview) -> bool:
    """Whether every byte is from 1 to 127, seen without a copy."""
    return bool(np.frombuffer(block, np.int8).min() > 0)


def head_lines(text: Content) -> list[bytes]:
    lines = text[:HEAD_BYTES].splitlines(keepends=True)
    if len(text) > HEAD_BYTES and len(lines) > 1:
        lines.pop()  # it was cut off
    return lines[:HEAD_LINES]


def _dialect(text: Content) -> tuple[str, str]:
    lines = _squeezed(b"".join(head_lines(text)), blanks=b" ").decode(errors="ignore").splitlines()
    sample: list[str] = []
    size = 0
    for line in reversed(lines):  # from the bottom, away from any title
        if line and not line.startswith("#") and (size < DIALECT_CHARACTERS or len(sample) < 3):
            sample.append(line[:DIALECT_CHARACTERS])
            size += len(line)
    dialect = clevercsv.Detector().detect("\n".join(reversed(sample)), delimiters=list(",;\t| "))
    if dialect is None:
        return ",", '"'
    return dialect.delimiter or "", "'" if dialect.quotechar == "'" else '"'


def _squeezed(text: bytes, blanks: bytes = b" \t") -> bytes:
    """Make each run of blanks one space, and take it off the ends of lines."""
    text = text.removeprefix(codecs.BOM_UTF8).translate(bytes.maketrans(blanks, b" " * len(blanks)))
    while b"  " in text:
        text = text.replace(b"  ", b" ")
    for end in (b"\n", b"\r"):
        text = text.replace(b" " + end, end).replace(end + b" ", end)
    return text.strip(b" ")
