"""Bytes to text: UTF-8, what a byte-order mark says, or the encoding that the user names. Nothing is guessed."""

import codecs
import re

import webencodings
lazy from charset_normalizer import from_bytes

from kgcore.errors import UserError

# What a refusal may suggest, and the Data page offers.
COMMON_ENCODINGS = ("cp1252", "gb18030", "cp932", "cp949", "big5", "cp1251", "utf-16-le", "utf-16-be")
SAMPLE_BYTES = 20_000


class WrongEncoding(UserError):
    """`likely` is the encoding that `advice` suggests, if any."""

    def __init__(self, where: str, advice: str, likely: str | None = None) -> None:
        super().__init__(where + advice)
        self.where = where
        self.likely = likely


def decode(name: str, data: bytes, encoding: str | None) -> str:
    codec = codecs.lookup(encoding or "utf-8")
    try:
        text: str = webencodings.decode(data, webencodings.Encoding(codec.name, codec), errors="strict")[0]
    except UnicodeDecodeError as error:
        raise _refusal(name, error.object, error.start, encoding) from None
    # UTF-16 without its mark is valid UTF-8, in which every other character is NUL.
    start = text[:1000]
    if start.count("\0") > max(2, len(start) // 20):
        raise _refusal(name, data, data.find(0), encoding)
    return text


def _refusal(name: str, data: bytes, position: int, encoding: str | None) -> WrongEncoding:
    before = data[:position]
    line = 1 + (before.count(b"\n") or before.count(b"\r"))
    where = f"{name}, line {line}: not {encoding or 'UTF-8'} text"
    start = max(0, position - SAMPLE_BYTES) // 2 * 2  # even, for UTF-16
    sample = data[start : position + SAMPLE_BYTES]
    as_utf8 = sample.decode(errors="replace")
    if encoding is None and len(re.findall("[^\0-\x7f\ufffd]", as_utf8)) > 2 * as_utf8.count("\ufffd"):
        return WrongEncoding(
            where,
            f", though the rest is: {_line_at(data, position, 'utf-8')}. Retype this line and save the file as "
            "UTF-8. To pass --encoding would garble the other lines.",
        )
    likely = _likely_encodings(sample)
    likely = [name for name in likely if codecs.lookup(name).name != encoding]
    if not likely:
        return WrongEncoding(where, ". Save it as UTF-8 text or, if you know how it was saved, pass --encoding.")
    others = f"try {' or '.join(likely[1:3])}, or " if likely[1:] else ""
    return WrongEncoding(
        where,
        f". As {likely[0]} it reads {_line_at(data, position, likely[0])}. "
        f"If that is right, pass --encoding {likely[0]}. If not, {others}save the file as UTF-8.",
        likely[0],
    )


def _likely_encodings(sample: bytes) -> list[str]:
    """The likeliest first. Good enough for a person to check: on small files the library is often wrong."""
    wide = b"\0" in sample
    offered = [name for name in COMMON_ENCODINGS if name.startswith("utf-16") == wide]
    if not wide and len(sample) >= SAMPLE_BYTES:  # a cut may fall inside a character
        sample = sample[sample.find(b"\n") + 1 : sample.rfind(b"\n")]
    matches = from_bytes(sample, cp_isolation=offered)
    fitting = [name for match in matches for name in offered if name.replace("-", "_") in match.could_be_from_charset]
    return fitting or ([] if wide else offered[:1])


def _line_at(data: bytes, position: int, encoding: str) -> str:
    start = max(0, position - 80) // 2 * 2
    before = data[start:position].decode(encoding, "ignore")
    around = data[start : position + 80].decode(encoding, "replace")
    lines_before = len(re.findall("[\r\n]", before))
    line = re.split("[\r\n]", around)[lines_before]
    return f'"{line}"'
