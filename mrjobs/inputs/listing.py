"""Turns what the user typed into a list of files."""

import glob
import os
import re
import shutil
import stat
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import nullcontext, suppress
from itertools import chain
from typing import BinaryIO
from urllib.parse import urljoin

from mrjobs.errors import UserError
from mrjobs.inputs import folders
from mrjobs.inputs.committed import uncommitted
from mrjobs.inputs.decoding import as_text
from mrjobs.inputs.names import is_not_data
from mrjobs.inputs.plan import Split
from mrjobs.inputs.reader import Reader
from mrjobs.inputs.selection import Selection
from mrjobs.storage.locations import is_uri, local_path, shown
from mrjobs.storage.outputs import SUCCESS
from mrjobs.storage.store import File, store_for

STDIN_NAME = "standard input"
_MAX_LIST_BYTES = 256 << 20
_MOST_GROUPS = 20  # each takes one of the 120 counters that Hadoop allows


class _Missing(UserError):
    """A location stands for no file."""


def find_files(
    locations: list[str],
    stdin: BinaryIO,
    scratch: str,
    groups: list[str] | None = None,
    reader: Reader | None = None,
    selection: Selection | None = None,
    enough: int | None = None,
    may_be_empty: bool = False,
) -> list[Split]:
    """Every file under the locations, once each. Pipes are saved in the folder `scratch`.

    Where there are several locations, those that stand for many files are added to `groups`,
    so that one with nothing readable in it can be named. Give the `reader` if tasks see this
    machine's disk: many small files are then combined, unless it plans with single ones.
    The listing of a location ends once it has `enough` files. With `may_be_empty`, a location
    that is missing or holds no files is no error.
    """
    files: dict[tuple[str, str | None], Split] = {}
    selection = selection or Selection()
    distinct = _without_markers(list(dict.fromkeys(map(local_path, locations))))
    listings: list[list[Split]] = []
    for place in distinct:
        listings.append([])
        with suppress(_Missing) if may_be_empty else nullcontext():
            listings[-1] = _first(enough, _find(place, selection, stdin, scratch))
    listings = _only_committed(listings, distinct, selection.markers)
    if selection.has_patterns and not (any(listings) or may_be_empty):
        raise UserError("no input is left after --exclude and --include. Check the patterns.")
    combines = reader is not None and type(reader).plan is Reader.plan
    listings = folders.measure(listings, combines, bool(reader and reader.PREFILTERS_FILES))
    for location, found in zip(distinct, listings, strict=True):
        # Spark marks a folder as complete even on a day without rows.
        marker = os.path.join(location, SUCCESS)
        if not found and (selection.has_patterns or may_be_empty or marker in selection.markers):
            continue
        if not found:
            raise UserError(f"{shown(location)} holds no files to read. Check the path.")
        is_new_group = not found[0].named and files.keys().isdisjoint(map(_identity, found))
        if groups is not None and is_new_group and locations[1:] and len(groups) < _MOST_GROUPS:
            groups.append(location)
            found = [file._replace(group=len(groups)) for file in found]
        for file in found:
            if file.named and distinct[1:] and is_not_data(file.name):  # as from `data/*`
                file = file._replace(named=False)
            files.setdefault(_identity(file), file)
    return list(files.values())


def _first(enough: int | None, found: Iterable[Split]) -> list[Split]:
    splits, files = [], 0
    for split in found:
        splits.append(split)
        files += len(split.members or [split])
        if enough and files >= enough:
            break
    return splits


def _only_committed(
    listings: list[list[Split]], typed: list[str], markers: list[str]
) -> list[list[Split]]:
    names = [
        split.name + member
        for split in chain.from_iterable(listings)
        for member in split.members or [""]
        if not split.named
    ]
    left_out = uncommitted(names, markers, typed)

    def kept(split: Split) -> Iterator[Split]:
        members = [name for name in split.members or [""] if split.name + name not in left_out]
        if members:
            yield split._replace(members=members) if split.members else split

    if not left_out:
        return listings
    return [[part for split in listing for part in kept(split)] for listing in listings]


def _without_markers(locations: list[str]) -> list[str]:
    """The shell makes `out/*` name `_SUCCESS` along with the parts, and S3A puts text in it."""
    results = {place.rpartition("part-")[0] for place in locations if "part-" in place}
    markers = {f"{folder}{SUCCESS}" for folder in results}
    return [location for location in locations if location not in markers]


def _identity(file: Split) -> tuple[str, str | None]:
    return file.location, file.members[0] if file.members else None


def _find(location: str, selection: Selection, stdin: BinaryIO, scratch: str) -> Iterable[Split]:
    if location == "-":
        return [_save(stdin, STDIN_NAME, scratch)]
    if is_uri(location):
        return _find_remote(location, selection)
    return _find_local(location, selection, scratch)


def read_url_list(location: str, encoding: str) -> list[str]:
    """The locations in a list. Relative ones are relative to the list itself."""
    location = local_path(location)
    with File(location).open() as stream:
        data = stream.read(_MAX_LIST_BYTES + 1)
    if len(data) > _MAX_LIST_BYTES:
        raise UserError(f"{shown(location)} is over 256 MiB. Is it a list of locations?")
    try:
        text = b"".join(as_text(iter([data]), encoding)).decode()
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


def _find_remote(location: str, selection: Selection) -> Iterator[Split]:
    store = store_for(location)
    files, exact = iter(store.find(location)), store.canonical(location)
    if not (first := next(files, None)):
        raise _Missing(f"{shown(location)} does not exist, or holds no files. Check the path.")
    typed = exact.rstrip("/") + "/"
    if not first.location.startswith(typed):  # a pattern, which is fixed up to here
        typed = re.split(r"[*?[{]", exact)[0].rpartition("/")[0] + "/"
    pattern = exact[len(typed) :]
    for file in chain([first], files):
        name, named = shown(file.location), file.location == exact
        is_skipped = not named and selection.skips_path(typed, name[len(typed) :], pattern)
        if selection.takes(name) and not is_skipped and not selection.excludes(typed[:-1]):
            yield Split(name, *file, named=named)


def _find_local(path: str, selection: Selection, scratch: str) -> Iterator[Split]:
    # A name that exists is never a pattern, so f[1].txt means that file.
    named = os.path.lexists(path)
    matches = [path] if named else folders.matches(path, selection) if path else []
    if not matches:
        problem = "matches nothing" if folders.WILDCARD.search(path) else "does not exist"
        raise _Missing(f"{path} {problem}. Check the path.")
    visited: set[str] = set()
    for match in matches:
        if match.strip("./") and selection.excludes(match.rstrip("/")):
            continue
        status = os.stat(match)
        real = os.path.realpath(match)
        if stat.S_ISDIR(status.st_mode):
            yield from folders.walk(match, real, selection, visited)
        elif stat.S_ISREG(status.st_mode):
            if selection.takes(match):
                yield Split(match, real, status.st_size, status.st_mtime_ns, named)
        elif named:
            with open(match, "rb") as pipe:
                yield _save(pipe, match, scratch)


def _save(stream: BinaryIO, name: str, scratch: str) -> Split:
    with tempfile.NamedTemporaryFile(dir=scratch, prefix="piped-", delete=False) as saved:
        shutil.copyfileobj(stream, saved, 1 << 20)
        return Split(name, os.path.abspath(saved.name), saved.tell(), named=True)
