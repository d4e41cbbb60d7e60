"""A file's bytes as text, and the way back to the same bytes."""

from typing import NamedTuple

BOM = "\ufeff"


class Decoded(NamedTuple):
    text: str  # line endings as in the file, without the byte-order mark
    encoding: str = "utf_8"
    bom: bytes = b""

    @property
    def guessed(self) -> bool:
        return not self.bom and self.encoding != "utf_8"

    def encode(self, text: str) -> bytes:
        """`text` as this file would hold it. Raises UnicodeEncodeError."""
        return self.bom + text.encode(self.encoding)


def decode(data: bytes) -> Decoded | None:
    """None for bytes that are not text. Blocks for a while on a large file that is not UTF-8."""
    encoding = "utf_8" if _is_utf8(data) else _guess(data)
    if encoding is None:
        return None
    text = data.decode(encoding)
    if text.startswith(BOM):
        return Decoded(text[1:], encoding, BOM.encode(encoding))
    return Decoded(text, encoding)


def ends_in_cr(text: str) -> bool:
    """Whether its lines end in CR alone. In any other text, a lone CR is part of its line."""
    return "\r" in text and "\n" not in text


def plain_lines(text: str) -> str:
    """A file's text with `\\n` for each line ending, so that everyone numbers its lines alike."""
    return text.replace("\r" if ends_in_cr(text) else "\r\n", "\n")


def _is_utf8(data: bytes) -> bool:
    try:
        return "\0" not in data.decode()
    except UnicodeDecodeError:
        return False


def _guess(data: bytes) -> str | None:
    from charset_normalizer import from_bytes

    best = from_bytes(data).best()
    if best is None or "\0" in str(best):
        return None
    if best.encoding in ("utf_16", "utf_32"):  # these codecs would write in this machine's order
        return best.encoding + ("_le" if data.startswith(b"\xff") else "_be")
    return best.encoding
