"""Turns what the user typed into a list of files."""

import glob
import os
import shutil
import stat
import tempfile
from collections.abc import Iterator
from typing import BinaryIO
from urllib.parse import urljoin

from mrjobs.errors import UserError
from mrjobs.inputs.locations import is_uri, local_path, open_location, shown, store_for
from mrjobs.inputs.plan import Piece

STDIN_NAME = "standard input"
_MAX_LIST_BYTES = 256 << 20
_MOST_GROUPS = 20  # each takes one of the 120 counters that Hadoop allows


def find_files(
    locations: list[str], stdin: BinaryIO, scratch: str, groups: list[str] | None = None
) -> list[Piece]:
    """Every file under the locations, once each. Pipes are saved in the folder `scratch`.

    Where there are several locations, those that stand for many files are added to `groups`,
    so that one with nothing readable in it can be named.
    """
    files: dict[str, Piece] = {}
    for location in dict.fromkeys(map(local_path, locations)):
        if location == "-":
            found = [_save(stdin, STDIN_NAME, scratch)]
        elif is_uri(location):
            found = list(store_for(location).list_files(location))
        else:
            found = list(_find_local(location, scratch))
        if not found:
            raise UserError(f"{shown(location)} holds no files. Check the path.")
        is_new_group = not found[0].named and files.keys().isdisjoint(f.location for f in found)
        if (
            groups is not None
            and len(locations) > 1
            and is_new_group
            and len(groups) < _MOST_GROUPS
        ):
            groups.append(location)
            found = [file._replace(group=len(groups)) for file in found]
        for file in found:
            files.setdefault(file.location, file)
    return list(files.values())


def read_url_list(location: str, encoding: str) -> list[str]:
    """The locations in a list. Relative ones are relative to the list itself."""
    location = local_path(location)
    with open_location(location) as stream:
        data = stream.read(_MAX_LIST_BYTES + 1)
    if len(data) > _MAX_LIST_BYTES:
        raise UserError(f"{shown(location)} is over 256 MiB. Is it a list of locations?")
    try:
        text = data.decode(encoding).removeprefix("\ufeff")
    except UnicodeError:
        raise UserError(f"{shown(location)} is not {encoding} text. Use --encoding.") from None
    entries = [line.strip().strip('"') for line in text.splitlines()]
    entries = [_resolve(entry, location) for entry in entries if entry and entry[0] != "#"]
    if not entries:
        raise UserError(f"{shown(location)} lists no locations. Write one on each line.")
    return entries


def _resolve(entry: str, list_location: str) -> str:
    if not is_uri(list_location):
        beside = os.path.join(os.path.dirname(list_location), entry)
        return entry if is_uri(entry) or not glob.glob(glob.escape(beside)) else beside
    if entry.startswith("file:"):
        raise UserError(f"{shown(list_location)} names a local file, {entry}. Pass it directly.")
    if is_uri(entry):
        return entry
    if list_location.startswith("http"):
        return urljoin(list_location, entry)
    return f"{list_location.rpartition('/')[0]}/{entry}"


def _find_local(path: str, scratch: str) -> Iterator[Piece]:
    # A name that exists is never a pattern, so f[1].txt means that file.
    named = os.path.lexists(path)
    matches = [path] if named else sorted(glob.glob(path, recursive=True, include_hidden=True))
    if not matches:
        problem = "matches nothing" if glob.escape(path) != path else "does not exist"
        raise UserError(f"{path} {problem}. Check the path.")
    visited: set[str] = set()
    for match in matches:
        status = os.stat(match)
        real = os.path.realpath(match)
        if stat.S_ISDIR(status.st_mode):
            yield from _walk(match, real, visited)
        elif stat.S_ISREG(status.st_mode):
            yield Piece(match, real, status.st_size, status.st_mtime_ns, named)
        elif named:
            with open(match, "rb") as pipe:
                yield _save(pipe, match, scratch)


def _walk(folder: str, real_folder: str, visited: set[str]) -> list[Piece]:
    if real_folder in visited:  # a link that leads in a circle
        return []
    visited.add(real_folder)
    prefix, files = os.path.join(folder, ""), []
    # Through a descriptor, the system need not follow the whole path for each file.
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        for name in sorted(os.listdir(descriptor)):
            path, real = prefix + name, f"{real_folder}/{name}"
            status = os.lstat(name, dir_fd=descriptor)
            if stat.S_ISLNK(status.st_mode):
                status, real = os.stat(path), os.path.realpath(path)
            if stat.S_ISREG(status.st_mode):
                files.append(Piece(path, real, status.st_size, status.st_mtime_ns))
            elif stat.S_ISDIR(status.st_mode):
                files += _walk(path, real, visited)
    finally:
        os.close(descriptor)
    return files


def _save(stream: BinaryIO, name: str, scratch: str) -> Piece:
    with tempfile.NamedTemporaryFile(dir=scratch, prefix="piped-", delete=False) as saved:
        shutil.copyfileobj(stream, saved, 1 << 20)
        return Piece(name, os.path.abspath(saved.name), saved.tell(), named=True)
