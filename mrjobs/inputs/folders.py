"""Lists local folders. Asking each file's size takes longer than the rest, so it comes last."""

import glob
import os
import stat
import time
from collections import Counter
from collections.abc import Iterator
from itertools import chain, groupby
from operator import attrgetter

from mrjobs.errors import UserError
from mrjobs.inputs.plan import Piece

MANY_FILES = 5000

_FILES_PER_BUNCH = 256
_SAMPLE_EVERY = 32
_SMALL = 256 << 10


def matches(pattern: str) -> list[str]:
    """As `glob`, whose own `**` follows a circle of links almost for ever."""
    parts = pattern.split("/")
    if "**" not in parts:
        return glob.glob(pattern, include_hidden=True)
    at = parts.index("**")
    tops = glob.glob("/".join([*parts[:at], ""]), include_hidden=True) if at else [""]
    rest = "/".join(parts[at + 1 :])
    if not rest:
        return [top or "." for top in tops]
    visited: set[str] = set()
    below = (folder for top in tops for folder in _folders(top, visited))
    return [match for folder in below for match in matches(glob.escape(folder) + rest)]


def _folders(prefix: str, visited: set[str]) -> Iterator[str]:
    real = os.path.realpath(prefix)
    if real not in visited:
        visited.add(real)
        yield prefix
        for name in sorted(entry.name for entry in os.scandir(real) if entry.is_dir()):
            yield from _folders(f"{prefix}{name}/", visited)


def walk(folder: str, real_folder: str, visited: set[str]) -> Iterator[Piece]:
    """Bunches of the files at any depth, in the order of their names. A link's file is alone."""
    if real_folder in visited:  # a link that leads in a circle
        return
    visited.add(real_folder)
    prefix = os.path.join(folder, "")
    entries = sorted(os.scandir(folder), key=attrgetter("name"))
    for are_files, run in groupby(entries, lambda entry: entry.is_file(follow_symlinks=False)):
        if are_files:
            names = [entry.name for entry in run]
            for at in range(0, len(names), _FILES_PER_BUNCH):
                yield Piece(prefix, real_folder, members=names[at : at + _FILES_PER_BUNCH])
            continue
        for entry in run:
            path, real = prefix + entry.name, os.path.join(real_folder, entry.name)
            if entry.is_symlink():
                real = os.path.realpath(path)
                if not os.path.exists(real):
                    raise UserError(f"{path} is a link that leads nowhere. Mend or remove it.")
            status = entry.stat()
            if stat.S_ISREG(status.st_mode):
                yield Piece(path, real, status.st_size, status.st_mtime_ns)
            elif stat.S_ISDIR(status.st_mode):
                yield from walk(path, real, visited)


def measure(listings: list[list[Piece]], keeps_bunches: bool) -> list[list[Piece]]:
    """Each bunch as its files, with their sizes.

    With `keeps_bunches`, where there are many files, a bunch whose sample is small stays whole.
    """
    pieces = list(chain.from_iterable(listings))
    keeps_bunches &= sum(len(piece.members or ()) for piece in pieces) > MANY_FILES
    # Only single files can be told to be the same, so a folder that is met twice is measured.
    met = Counter(f for listing in listings for f in {p.location for p in listing if p.members})
    met.update(os.path.dirname(piece.location) for piece in pieces if not piece.members)

    def measured(piece: Piece) -> list[Piece]:
        if not piece.members:
            return [piece]
        if keeps_bunches and met[piece.location] == 1:
            sizes = [file.length for file in _files(piece, piece.members[::_SAMPLE_EVERY])]
            if max(sizes) < _SMALL:
                size = sum(sizes) * len(piece.members) // len(sizes)
                return [piece._replace(size=size, stamp=time.time_ns())]
        return list(_files(piece, piece.members))

    return [[file for piece in listing for file in measured(piece)] for listing in listings]


def _files(bunch: Piece, names: list[str]) -> Iterator[Piece]:
    real = os.path.join(bunch.location, "")
    for name in names:
        status = os.lstat(real + name)
        yield Piece(bunch.name + name, real + name, status.st_size, status.st_mtime_ns)
