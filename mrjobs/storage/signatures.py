"""Knows files that are not plain text by their first bytes, so that messages can name them."""

import re
from typing import NamedTuple

COMPRESSIONS = (".gz", ".bz2", ".xz", ".zst")  # each stays valid when one stream follows another
# A zip whose first member is part of a document: its XML is not the user's text.
OFFICE_ZIP = (
    rb"PK\x03\x04(?s:.){26}"
    rb"(?:\[Content_Types\]\.xml|_rels/|mimetypeapplication/|(?:docProps|xl|word|ppt)/[\w/]+\.xml)"
)
ORC = rb"ORC(?s:.){0,64}?[\0\2-\x08]"  # text may begin with ORCID, and Hive parts it with \1
_HAS_NUL = rb"(?=[^\0]{0,64}\0)"  # tells a signature of letters from text that starts with them


class Kind(NamedTuple):
    name: str  # completes "FILE is ..."
    advice: str | None = None  # how to get at its records; None if it holds none


_SAVE, _UNPACK = "Save it as CSV or text", "Unpack it first"
OFFICE_FILE = Kind("a workbook or document", _SAVE)
_AS_MAIL = "Read it with a job that reads mail"
_KINDS = {
    rb"\x89PNG|\xff\xd8\xff|GIF8[79]a%b|II\*\0|MM\0\*|BM....\0\0\0\0|RIFF....WEBP|8BPS\0"
    rb"|\0\0\x01\0.\0|....ftyp(?:hei|mif|avif)" % _HAS_NUL: Kind("a picture"),
    rb"\0...ftyp|RIFF....(?:WAVE|AVI )|ID3[\2-\4]\0|OggS\0|fLaC[\0\x80]|\x1a\x45\xdf\xa3"
    rb"|\xff[\xfb\xf3]%b|\x30\x26\xb2\x75" % _HAS_NUL: Kind("sound or video"),
    rb"\x7fELF|MZ%b|\xca\xfe\xba\xbe|\xcf\xfa\xed\xfe|\0asm" % _HAS_NUL: Kind("a program"),
    rb"(?:wOF[F2]|OTTO)%b" % _HAS_NUL: Kind("a font"),
    rb"!BDN(?:%b|....S[MO])" % _HAS_NUL: Kind("an Outlook store (.pst or .ost)", _AS_MAIL),
    rb"\xd0\xcf\x11\xe0": Kind(
        "an Outlook message, a workbook or a document (.msg, .xls or .doc)",
        "Save it as .eml, CSV or text",
    ),
    OFFICE_ZIP + rb"|<\?xml[^>]*>\s*<\?mso-application": OFFICE_FILE,
    rb"%PDF-\d": Kind("a PDF document", "Save it as text, for example with `pdftotext`"),
    rb"\{\\rtf1": Kind("an RTF document", _SAVE),
    rb"SQLite format 3\0": Kind("an SQLite database", "Export its tables as CSV"),
    rb"PAR1\x15": Kind("a Parquet file", "Read it with a job that reads tables"),
    rb"Obj\x01": Kind("an Avro file", _SAVE),
    ORC: Kind("an ORC file", "Read it with a job that reads tables"),
    rb"SEQ[\4-\6]": Kind("a Hadoop SequenceFile", "Save it as text with `hadoop fs -text`"),
    rb"7z\xbc\xaf": Kind("a 7z archive", _UNPACK),
    rb"Rar!\x1a\x07": Kind("a RAR archive", _UNPACK),
    rb"!<arch>\n|MSCF\0|0707(?:0[127])[0-9A-Fa-f]{40}": Kind("an ar, cab or cpio archive", _UNPACK),
    rb"\x04\x22\x4d\x18|\x89LZO|\xff\x06\0\0sNaPpY|\x82SNAPPY|\x1f\x9d|LZIP\x01": Kind(
        "compressed with LZ4, LZO, Snappy, lzip or compress", _UNPACK
    ),
}
_SIGNATURE = b"|".join(b"(%b)" % pattern for pattern in _KINDS)
# Web applications give these names to HTML, and an Outlook for Mac archive is a zip of XML.
_OFFICE_NAME = re.compile(r"\.(?:xls|doc|olm)(?:/|\Z)", re.IGNORECASE)


def kind_by_name(name: str) -> Kind | None:
    return OFFICE_FILE if _OFFICE_NAME.search(name) else None


def kind_of(first_bytes: bytes) -> Kind | None:
    """What a file that begins with these bytes is, or None if it may be plain text."""
    found = re.match(_SIGNATURE, first_bytes, re.DOTALL)
    return found and list(_KINDS.values())[(found.lastindex or 0) - 1]
