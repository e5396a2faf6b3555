"""Finds the data blocks of an RFile, versions 3 to 8, through its container and indexes."""

import io
from collections.abc import Iterator
from typing import IO, NamedTuple

from mrjobs.formats.accumulo.binary import Cursor, Damaged, Region, Unsupported
from mrjobs.formats.accumulo.blocks import Decoder, decompress
from mrjobs.formats.accumulo.entries import Batch

MAGIC = bytes.fromhex("d111d36891b5d7b639df414092bae150")
MAX_BLOCK_SIZE = 128 << 20
MAX_INDEX_SIZE = 32 << 20

_INDEX_MAGIC = 0x20637474
_NOT_ENCRYPTED = b"U+1F47B"
_LONGEST_TRAILER = 8 + 8 + 4 + len(MAGIC)


class Block(NamedTuple):
    """A data block, or above level 0 of an index, a node of the level below."""

    region: Region
    entries: int


class RFile:
    """Reads only the ranges of `file` that it needs. Raises Unreadable for any fault in them."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file, self._decoder = file, Decoder()
        self._size = file.seek(0, io.SEEK_END)
        meta = self._meta_blocks()

        container = meta[b"data:BCFile.index"]
        self._codec = container.container_string()
        self._regions = [container.region() for _ in range(container.container_int())]

        index = meta[b"data:RFile.index"]
        if index.integer() != _INDEX_MAGIC:
            raise Damaged("its index has the wrong signature")
        self.version = index.integer()
        if self.version not in (3, 4, 6, 7, 8):
            raise Unsupported(
                f"is an RFile of version {self.version}, and mrjobs reads 3, 4, 6, 7 and 8"
            )
        self._roots = [self._locality_group(index) for _ in range(index.count())]
        # What may follow are sample groups, which only repeat some of the entries.
        has_sample = self.version == 8 and index.flag()
        if index.left and not has_sample:
            raise Damaged("its index does not end with its last group")

    def blocks(self, start: int = 0, end: int | None = None) -> Iterator[Block]:
        """The data blocks that begin from byte `start` up to `end`, one locality group at a time.

        Byte ranges that cover the file thus divide its blocks, each exactly once.
        """
        end = self._size if end is None else end
        # Regions never overlap, so an index that names more than the file holds repeats itself.
        unvisited = self._size
        for root in self._roots:
            pending = [(root[0], block) for block in reversed(root[1])]
            while pending:
                level, block = pending.pop()
                offset, stored_size, _ = block.region
                unvisited -= stored_size
                if unvisited < 0 or not 0 <= offset < offset + stored_size <= self._size:
                    raise Damaged("its index points outside the file")
                if offset < start:  # A node is written after everything below it.
                    continue
                if level:
                    node = Cursor(self._expand(block.region, self._codec, MAX_INDEX_SIZE))
                    child_level, children = _node(node)
                    if child_level != level - 1 or node.left:
                        raise Damaged("its index has a node out of place")
                    pending += [(child_level, child) for child in reversed(children)]
                elif offset < end:
                    yield block
                else:
                    break

    def entries(self, block: Block) -> Iterator[Batch]:
        """A block's entries in key order, in batches."""
        return self._decoder.batches(
            self._expand(block.region, self._codec, MAX_BLOCK_SIZE), block.entries
        )

    def _read(self, offset: int, size: int) -> bytes:
        if not 0 <= offset <= offset + size <= self._size:
            raise Damaged("its index points outside the file")
        self._file.seek(offset)
        return self._file.read(size)

    def _expand(self, region: Region, codec: bytes, limit: int) -> bytes:
        if not (0 <= region.size <= limit and region.stored_size <= limit):
            raise Unsupported(f"is damaged, or has a block above the limit of {limit >> 20} MiB")
        return decompress(codec, self._read(region.offset, region.stored_size), region.size)

    def _meta_blocks(self) -> dict[bytes, Cursor]:
        size = min(self._size, _LONGEST_TRAILER)
        trailer = self._read(self._size - size, size)
        if len(trailer) < _LONGEST_TRAILER or not trailer.endswith(MAGIC):
            raise Damaged("it does not end as an RFile does")
        fields = Cursor(trailer)
        first, second, container = fields.integer(8), fields.integer(8), fields.integer(2)
        if container == 1:
            index_offset = second
        elif container == 2:
            raise Unsupported("is encrypted")
        elif container == 3:
            index_offset = first
            parameters = Cursor(self._read(second, 4 + len(_NOT_ENCRYPTED)))
            if parameters.integer() != len(_NOT_ENCRYPTED) or parameters.take(7) != _NOT_ENCRYPTED:
                raise Unsupported("is encrypted")
        else:
            raise Unsupported(f"has a container of version {container}, and mrjobs reads 1 and 3")
        index = Cursor(self._read(index_offset, min(self._size - index_offset, MAX_INDEX_SIZE)))
        listed = {
            index.container_string(): (index.container_string(), index.region())
            for _ in range(index.container_int())
        }
        found: dict[bytes, Cursor] = {}
        for name in (b"data:BCFile.index", b"data:RFile.index"):
            if name not in listed:
                raise Damaged("it has no index")
            codec, region = listed[name]
            found[name] = Cursor(self._expand(region, codec, MAX_INDEX_SIZE))
        return found

    def _locality_group(self, index: Cursor) -> tuple[int, list[Block]]:
        """Reads a group's record, and gives the level and the items of its index's root."""
        if not index.flag():  # Any but the default group has a name.
            index.java_string()
        first_region = index.integer() if self.version < 8 else 0
        # The list of families can be absent (-1) and counts delete markers, so it is of no use.
        for _ in range(index.integer()):
            index.sized()
            index.take(8)
        if index.flag():
            index.key()
        if self.version >= 6:
            total = index.integer()
            level, items = _node(index)
            if total < len(items) or not level and total != len(items):
                raise Damaged("its index miscounts its blocks")
            return level, items

        count = index.count()
        if self.version == 4:
            index.take(4 * count + 4)
        regions = self._regions[first_region : first_region + count]
        if first_region < 0 or len(regions) != count:
            raise Damaged("its index miscounts its blocks")
        return 0, [Block(region, _entry_count(index)) for region in regions]


def _entry_count(item: Cursor) -> int:
    item.key()  # Only an upper bound for the block, which need not be in the data.
    return item.integer()


def _node(node: Cursor) -> tuple[int, list[Block]]:
    level = node.integer()
    node.take(5)  # The first item's ordinal, and whether a sibling follows.
    count = node.count()
    node.take(4 * count)
    items = Cursor(node.sized())
    blocks = [Block(entries=_entry_count(items), region=items.region()) for _ in range(count)]
    if items.left:
        raise Damaged("its index miscounts its blocks")
    return level, blocks
