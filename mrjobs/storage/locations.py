"""Paths and URIs, as users write them."""

import re
from urllib.parse import unquote, urlsplit

from mrjobs.masking import LOGIN

_URI = re.compile(r"([A-Za-z][A-Za-z0-9+.-]*)://")


def is_uri(location: str) -> bool:
    return _URI.match(location) is not None


def scheme_of(location: str) -> str:
    """In lower case. A path's is "file", and Hadoop's s3a and s3n are "s3"."""
    scheme = found[1].lower() if (found := _URI.match(location)) else "file"
    return "s3" if scheme in ("s3a", "s3n") else scheme


def local_path(location: str) -> str:
    """The path in a file:// URI. Anything else is returned as it is."""
    return unquote(urlsplit(location).path) if location.startswith("file://") else location


def shown(location: str) -> str:
    """The location without a URL's password and query, which may be secrets."""
    if not is_uri(location):
        return location
    # A space would end the URL in running text.
    hidden = re.sub(LOGIN, "", location.replace(" ", "\0"), count=1).replace("\0", " ")
    return hidden.partition("?")[0] if scheme_of(location).startswith("http") else hidden
