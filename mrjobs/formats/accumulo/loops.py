"""The loops over an Accumulo table's entries. See `native_parts` for their rules.

They work on packed entries: a head of 24 bytes (see `entries`), then the key's four fields.
"""

from typing import Any

from mrjobs.formats.native_parts import (
    BYTES,
    INTEGER,
    INTEGERS,
    are_equal,
    copy,
    entry_point,
    hashed,
    inlined,
    load,
    store,
    write_number,
)

# The head: a timestamp, then the lengths of row, family, qualifier and label. The last length's
# top bit marks a delete.
HEAD, LENGTHS = 24, 8
_LENGTH = 0x7FFFFFFF
ENDS_EARLY, IMPOSSIBLE_LENGTH = -1, -2


@inlined
def _length(packed: Any, entry: int, field: int) -> int:
    return load(packed, entry + LENGTHS + 4 * field) & _LENGTH


@inlined
def _key_size(packed: Any, entry: int) -> int:
    size = 0
    for field in range(4):
        size += _length(packed, entry, field)
    return size


@inlined
def _is_marker(packed: Any, entry: int) -> bool:
    return bool(packed[entry + HEAD - 1] & 0x80)


@inlined
def _hadoop_int(data: Any, at: int) -> tuple[int, int]:
    """Hadoop's variable-length integer, and the position after it. It takes up to 9 bytes."""
    first = data[at] + 0
    if first < 0x80 or first >= 0x90:
        return first if first < 0x80 else first - 0x100, at + 1
    size, value = (0x90 if first >= 0x88 else 0x88) - first, 0
    for byte in range(size):
        value = value << 8 | data[at + 1 + byte]
    return value if first >= 0x88 else ~value, at + 1 + size


@entry_point(BYTES, INTEGER, INTEGER, BYTES, INTEGER, INTEGERS, INTEGERS)
def decode(
    data: Any, end: int, left: int, packed: Any, enough: int, starts: Any, place: Any
) -> int:
    """Unfolds up to `left` keys from data[place[0]] on. Each is relative to the one before.

    `packed` begins with the entry before, and holds twice the block and `enough` more. The block
    has 32 bytes to spare. Gives the number of entries, which `starts` locates, or a fault.
    """
    at, previous = place[0], 0
    entry = HEAD + _key_size(packed, previous)
    count, stop = 0, entry + enough
    while count < left and entry < stop:
        if at >= end:
            return ENDS_EARLY
        # In both flag bytes: 1 row, 2 family, 4 qualifier, 8 visibility, 16 timestamp.
        same = data[at] + 0
        prefixed = data[at + 1] + 0 if same & 0x80 else 0
        at += 1 + (same >> 7)
        old, new = previous + HEAD, entry + HEAD
        for field in range(4):
            shared = known = _length(packed, previous, field)
            size = 0
            if not same >> field & 1:
                shared = 0
                if prefixed >> field & 1:
                    shared, at = _hadoop_int(data, at)
                size, at = _hadoop_int(data, at)
                if size < 0 or not 0 <= shared <= known:
                    return IMPOSSIBLE_LENGTH
                if size > end - at:
                    return ENDS_EARLY
            copy(packed, old, packed, new, shared)
            copy(data, at, packed, new + shared, size)
            at, old, new = at + size, old + known, new + shared + size
            for byte in range(4):
                packed[entry + LENGTHS + 4 * field + byte] = shared + size >> 8 * byte
        packed[entry + HEAD - 1] |= same << 2 & 0x80
        timestamp = load(packed, previous)
        if not same & 16:
            number, at = _hadoop_int(data, at)
            timestamp = timestamp + number if prefixed & 16 else number
        store(packed, entry, timestamp)
        if at + 4 > end:
            return ENDS_EARLY
        value_size = 0
        for byte in range(4):
            value_size = value_size << 8 | data[at + byte]
        at += 4 + value_size
        starts[count] = entry
        count, previous, entry = count + 1, entry, new
    starts[count], place[0] = entry, at
    return count


@entry_point(BYTES, INTEGER, BYTES, INTEGERS, INTEGER, INTEGERS)
def partition(packed: Any, end: int, ordered: Any, ends: Any, shards: int, codes: Any) -> int:
    """Orders entries by the shard of their cell. `ends` gets where each shard ends."""
    entry = count = 0
    while entry < end:
        size = HEAD + _key_size(packed, entry)
        shard = hashed(packed, entry + HEAD, size - HEAD) if size > HEAD else 0
        codes[count] = shard = shard * shards >> 32
        ends[shard] += size
        entry, count = entry + size, count + 1
    # Each shard is followed by 8 spare bytes, which `copy` may write to.
    start = 0
    for shard in range(shards):
        ends[shard], start = start, start + ends[shard] + 8
    entry = 0
    for number in range(count):
        size = HEAD + _key_size(packed, entry)
        copy(packed, entry, ordered, ends[codes[number]], size)
        ends[codes[number]] += size
        entry += size
    return count


@inlined
def _slot_of(packed: Any, entry: int, field: int, table: Any, slots: int, width: int) -> int:
    """The slot for the entry's key from `field` on. A slot begins with its entry's place plus 1."""
    skipped = _length(packed, entry, 0) if field else 0
    size = _key_size(packed, entry) - skipped
    code = hashed(packed, entry + HEAD + skipped, size) if size else 0
    # The top bits chose the shard, and so are the same for all its cells.
    slot = (code * 0x9E3779B1 & 0xFFFFFFFF) * slots >> 32
    while table[slot * width]:
        other = table[slot * width] - 1
        is_same = True
        for later in range(field, 4):
            is_same &= _length(packed, entry, later) == _length(packed, other, later)
        theirs = other + HEAD + (_length(packed, other, 0) if field else 0)
        if is_same and are_equal(packed, entry + HEAD + skipped, packed, theirs, size):
            break
        slot = slot + 1 if slot + 1 < slots else 0
    return slot * width


@entry_point(BYTES, INTEGERS, INTEGER, INTEGERS, INTEGERS, INTEGER, INTEGERS, BYTES)
def resolve(
    packed: Any,
    ends: Any,
    shards: int,
    cells: Any,
    columns: Any,
    column_slots: int,
    found: Any,
    lines: Any,
) -> int:
    """Finds each cell's newest entry, and counts the live and the deleted cells of each column.

    Writes lines of family, qualifier and label in hex, and the two counts. Gives their size.
    """
    entry = column_count = 0
    for shard in range(shards):
        end = ends[shard]
        slots = (end - entry) // HEAD + 1
        while entry < end:
            if entry + HEAD > end or entry + HEAD + _key_size(packed, entry) > end:
                return ENDS_EARLY
            slot = _slot_of(packed, entry, 0, cells, slots, 1)
            other = cells[slot] - 1 if cells[slot] else entry
            ours, theirs = load(packed, entry), load(packed, other)
            # At one timestamp, a delete marker wins.
            is_newer = ours > theirs or (ours == theirs and _is_marker(packed, entry))
            cells[slot] = 1 + (entry if is_newer else other)
            entry += HEAD + _key_size(packed, entry)
        for slot in range(slots):
            if cells[slot]:
                newest, cells[slot] = cells[slot] - 1, 0
                column = _slot_of(packed, newest, 1, columns, column_slots, 3)
                if not columns[column]:
                    columns[column], found[column_count] = newest + 1, column
                    column_count += 1
                columns[column + (2 if _is_marker(packed, newest) else 1)] += 1
    written = 0
    for number in range(column_count):
        column = found[number]
        entry = columns[column] - 1
        at = entry + HEAD + _length(packed, entry, 0)
        for field in range(1, 4):
            for _ in range(_length(packed, entry, field)):
                for shift in (4, 0):
                    digit = packed[at] + 0 >> shift & 15
                    lines[written] = digit + (48 if digit < 10 else 87)
                    written += 1
                at += 1
            lines[written] = 44
            written += 1
        written = write_number(columns[column + 1], lines, written, 44)
        written = write_number(columns[column + 2], lines, written, 10)
    return written
