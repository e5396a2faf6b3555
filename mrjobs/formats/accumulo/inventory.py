"""Decides which files make up a table. An export's metadata has the last word on that."""

import posixpath
import re
from argparse import Namespace
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import partial

from mrjobs.errors import UserError
from mrjobs.formats.accumulo.binary import Damaged, naming
from mrjobs.formats.accumulo.export import Export, RowRange, read_export
from mrjobs.inputs.opening import open_split
from mrjobs.inputs.plan import Split
from mrjobs.inputs.source import HEAD_SIZE, Context, Source
from mrjobs.inputs.unpack import unpack

METADATA = "exportMetadata.zip"
FILE_LIST = "distcp.txt"
_NEEDED = ("metadata.bin", "table_config.txt")
# The folders that Accumulo makes for a first tablet, a later one, a clone's, and a bulk import.
_IN_A_TABLET = re.compile(r"(?:^|/)(?:default_tablet|[tcb]-[0-9a-z]{7})/[^/]+\.rf$")


@dataclass
class Inventory:
    """The files of the whole input, or of one archive."""

    names: list[str]
    exports: dict[str, Export] = field(default_factory=dict)  # By the name of the zip.

    @classmethod
    def of_archive(cls, split: Split) -> "Inventory":
        inventory = cls([])
        members = {}
        for source in _members(split):
            inventory.names.append(source.name)
            _refuse_if_empty(source.name, len(source.first_bytes))
            if base_name(source.name) in _NEEDED:
                with source.binary() as file:
                    members[source.name] = file.read()
        for folder in {posixpath.dirname(name) for name in members}:
            parts = [members[path] for name in _NEEDED if (path := f"{folder}/{name}") in members]
            with naming(folder):
                if len(parts) < len(_NEEDED):
                    raise Damaged(f"it needs both {' and '.join(_NEEDED)}")
                inventory.exports[folder] = read_export(*parts)
        return inventory

    @classmethod
    def of_input(cls, files: list[Split]) -> "Inventory":
        inventory = cls([file.name for file in files])
        for file in files:
            _refuse_if_empty(file.name, file.size)
            if base_name(file.name) == METADATA:
                inventory.exports |= cls.of_archive(file).exports
                if file.name not in inventory.exports:
                    with naming(file.name):
                        raise Damaged("it is not the zip file that exporttable writes")
        return inventory

    def export(self, options: Namespace) -> Export | None:
        """The one export among the files, if there is one and it can be honoured."""
        if len(self.exports) > 1:
            first, second, *_ = sorted(self.exports)
            raise UserError(f"{first} and {second} are two exports. Give one table at a time.")
        for name, export in self.exports.items():
            if export.filters and not options.ignore_iterators:
                raise UserError(
                    f"{name}: scans of this table go through {export.filters[0]}, which mrjobs "
                    "cannot run. Use the shell's `scan` output, or --ignore-iterators to list "
                    "the stored columns."
                )
            return export
        for name in self.names:
            if base_name(name) in (FILE_LIST, _NEEDED[0]):
                raise UserError(
                    f"{name} is part of an export, but its {METADATA} is not in the input. "
                    "Give the whole export folder, with that file still zipped."
                )
        own = next(filter(_IN_A_TABLET.search, self.names), None)
        if own and not options.without_export:
            raise UserError(
                f"{own} is in a table's own folder, which can hold deleted data. Give the table's "
                f"{METADATA} too, or add --without-export to list all that is stored."
            )
        return None

    def ranges(self, export: Export) -> dict[str, list[RowRange]]:
        """The rows that count in each file that the export speaks for: none, if unlisted."""
        [metadata] = self.exports
        folder = posixpath.dirname(metadata) or "."
        inside = {name for name in self.names if posixpath.relpath(name, folder)[:3] != "../"}
        found = {base_name(name): name for name in sorted(self.names, key=inside.__contains__)}
        missing = [name for name in export.files if name not in found]
        if missing:
            more = f" and {len(missing) - 1:,} more" if missing[1:] else ""
            raise UserError(
                f"{metadata} lists {missing[0]}{more}, which the input lacks. Copy the table's "
                f"files with `hadoop distcp -f {FILE_LIST} FOLDER`, and give that folder."
            )
        listed = {found[name]: ranges for name, ranges in export.files.items()}
        if not inside.issuperset(listed):  # They are in the table's own folder, among old ones.
            inside.update(name for name in self.names if name.endswith((".rf", ".rf_tmp")))
        return {name: listed.get(name, []) for name in inside | listed.keys()}


def _members(archive: Split) -> Iterator[Source]:
    """Every file inside, the empty ones too, which a task's sources leave out."""
    reopen = partial(open_split, archive)
    with reopen() as file:
        first = file.read(HEAD_SIZE)
        yield from unpack(Source(archive.name, archive, Context(), first, file, reopen, plain=True))


def _refuse_if_empty(name: str, size: int | None) -> None:
    if size == 0 and name.endswith(".rf"):
        with naming(name):
            raise Damaged("it is empty")


def base_name(name: str) -> str:
    return posixpath.basename(name.partition("?")[0] if name.startswith("http") else name)
