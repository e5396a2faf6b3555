import io
import random
import struct
import tracemalloc

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mrjobs.formats.accumulo.binary import Cursor, Unreadable
from mrjobs.formats.accumulo.rfile import RFile
from tests.formats.accumulo import writer
from tests.formats.accumulo.writer import CODECS, Container, encode_block, key_order, put, rfile

KEY = put("r", "f", "q")


def read(data, start=0, end=None):
    file = RFile(io.BytesIO(data))
    return [e for block in file.blocks(start, end) for batch in file.entries(block) for e in batch]


def made_up(count, seed=0):
    luck = random.Random(seed)
    return [
        (
            b"row%03d" % luck.randrange(40),
            b"family%d" % luck.randrange(4),
            luck.choice([b"", b"\xff\0", b"q" * 130, b"q" * 300, b"qualifier"]) + b"%d" % i,
            luck.choice([b"", b"a&b", b"a&b&c"]),
            luck.choice([0, -300, 5, 1_700_000_000_000, 2**63 - 1, -(2**63)]),
            luck.random() < 0.3,
        )
        for i in range(count)
    ]


@pytest.mark.parametrize(
    ("spelling", "value"),
    [("7f", 127), ("8f80", 128), ("8e012c", 300), ("ff", -1), ("90", -112), ("86012b", -300)],
)
def test_hadoop_integers(spelling, value):
    cursor = Cursor(bytes.fromhex(spelling))
    assert (cursor.hadoop_int(), cursor.left) == (value, 0)


@pytest.mark.parametrize(
    ("spelling", "value"),
    [("e0", -32), ("cc80", 128), ("cd2c", 300), ("a9ffff", 2**17 - 1), ("840100000000", 2**32)],
)
def test_container_integers(spelling, value):
    cursor = Cursor(bytes.fromhex(spelling))
    assert (cursor.container_int(), cursor.left) == (value, 0)


@pytest.mark.parametrize("version", [3, 6, 7])
def test_files_that_accumulo_wrote(shared_data, version):
    entries = read((shared_data / "accumulo" / f"ver_{version}.rf").read_bytes())
    assert len(entries) == 4000
    assert {entry[1] for entry in entries} == {b"cf_00000%d" % n for n in (1, 2, 3, 4)}
    assert {entry[2] for entry in entries} == {b"cq_000000"}


@pytest.mark.parametrize("codec", CODECS)
@pytest.mark.parametrize("version", [3, 4, 6, 7, 8])
def test_every_version_and_codec(version, codec):
    entries = made_up(300)
    groups = [[b"family1", b"family3"], [b"unused"]]
    data = rfile(entries, version=version, codec=codec, per_block=7, groups=groups, sample=True)
    assert sorted(read(data)) == sorted(entries)


fields = st.lists(st.sampled_from([b"a", b"\0", b"\xff", b"x" * 127]), max_size=3).map(b"".join)


@settings(max_examples=60)
@given(st.lists(st.tuples(*[fields] * 4, st.integers(-(2**63), 2**63 - 1), st.booleans())))
def test_any_keys(entries):
    assert read(rfile(entries, per_block=5, fanout=2)) == sorted(entries, key=key_order)


def test_a_large_block_comes_in_batches():
    entries = [put(f"{n:05}", "f", "q") for n in range(45_000)]
    file = RFile(io.BytesIO(rfile(entries, per_block=len(entries))))
    batches = list(file.entries(next(file.blocks())))
    assert len(batches) > 1
    assert [entry for batch in batches for entry in batch] == entries


@pytest.mark.parametrize("version", [3, 8])
@pytest.mark.parametrize("step", [97, 1000])
def test_byte_ranges_share_out_the_blocks(version, step):
    entries = made_up(400)
    data = rfile(entries, version=version, per_block=5, fanout=3, groups=[[b"family2"]])
    pieces = [read(data, start, start + step) for start in range(0, len(data), step)]
    assert sorted(sum(pieces, [])) == sorted(entries)
    assert max(map(len, pieces)) < len(entries) / 2


def test_a_range_reads_little_else():
    class Metered(io.BytesIO):
        total = 0

        def read(self, size):
            self.total += size
            return super().read(size)

    data = rfile(made_up(4000), per_block=5)
    source = Metered(data)
    file = RFile(source)
    middle = len(data) // 2
    assert [list(file.entries(block)) for block in file.blocks(middle, middle + 1000)]
    assert source.total < len(data) / 20


def one_block(raw, count=1, codec="gz", size=None, **options):
    file = Container(codec)
    return file.close_with_root(0, [(KEY, count, file.add(raw, size))], **options)


def with_container_version(major):
    data = rfile([KEY])
    return data[:-20] + struct.pack(">h", major) + data[-18:]


def index_of_many_paths():
    file = Container()
    item = (KEY, 1, file.add(encode_block([KEY])))
    for level in range(40):
        item = (KEY, 0, file.add(writer.node(level, [item, item])))
    return file.close_with_root(40, [item])


def index_in_a_circle():
    file = Container("none")
    size = len(writer.node(1, [(KEY, 0, b"123")]))
    item = (KEY, 0, bytes([len(file.data), size, size]))
    file.add(writer.node(1, [item]))
    return file.close_with_root(2, [item])


REFUSED = {
    "empty": (lambda: b"", "damaged or cut short"),
    "cut short": (lambda: rfile([KEY])[:-1], "damaged or cut short"),
    "encrypted": (lambda: one_block(b"x", crypto=b"AES and its parameters"), "is encrypted"),
    "encrypted by 1.x": (lambda: with_container_version(2), "is encrypted"),
    "later container": (lambda: with_container_version(4), "container of version 4"),
    "later version": (lambda: rfile([KEY], version=9), "RFile of version 9"),
    "lzo": (lambda: rfile([KEY], codec="lzo"), "compressed with 'lzo'"),
    "site's codec": (lambda: rfile([KEY], codec="my\x1b"), r"compressed with 'my\\x1B'"),
    "huge block": (lambda: one_block(b"x", size=2**40), "limit of 128 MiB"),
    "too many entries": (lambda: one_block(encode_block([KEY]), 2**31 - 1), "fewer entries"),
    "too few entries": (lambda: one_block(encode_block([KEY, KEY])), "does not end with"),
    "no first key": (lambda: one_block(b"\x1f\0\0\0\0"), "first key"),
    "many paths": (index_of_many_paths, "damaged"),
    "circle": (index_in_a_circle, "out of place"),
}


@pytest.mark.parametrize("case", REFUSED)
def test_refusals(case):
    make, message = REFUSED[case]
    with pytest.raises(Unreadable, match=message):
        read(make())


@pytest.mark.parametrize("codec", ["gz", "zstd"])
def test_a_block_cannot_grow_past_its_declared_size(codec):
    data = one_block(bytes(30 << 20), codec=codec, size=100)
    tracemalloc.start()
    with pytest.raises(Unreadable, match="damaged"):
        read(data)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 10 << 20


def damaged_copies(data, luck, count):
    for _ in range(count):
        copy = bytearray(data)
        # Half of the damage goes to the end of the file, where the indexes are.
        at = luck.randrange(luck.choice([0, max(0, len(data) - 400)]), len(data))
        size = luck.choice([1, 1, 2, 4, 8, 60])
        match luck.randrange(5):
            case 0:
                del copy[at:]
            case 1:
                del copy[at : at + size]
            case 2:
                copy[at] ^= 1 << luck.randrange(8)
            case 3:
                copy[at : at + size] = luck.randbytes(size)
            case 4:
                copy[at : at + size] = luck.choice([b"\0", b"\x7f", b"\x80", b"\xff"]) * size
        yield bytes(copy)


def check_damage(data, count, has_checksums):
    intact = read(data)
    refused = 0
    for copy in damaged_copies(data, random.Random(len(data)), count):
        try:
            entries = read(copy)
        except Unreadable:
            refused += 1
        else:
            assert entries == intact or not has_checksums
    assert refused > count / 2


@pytest.mark.parametrize("codec", CODECS)
@pytest.mark.parametrize("version", [3, 4, 8])
def test_damage_is_refused_or_harmless(version, codec):
    data = rfile(made_up(30), version=version, codec=codec, per_block=4, groups=[[b"family1"]])
    check_damage(data, 200, has_checksums=codec in ("gz", "bzip2"))


@pytest.mark.parametrize("name", ["ver_3.rf", "ver_6.rf", "ver_7.rf", "export/A0000008.rf"])
def test_damage_to_files_that_accumulo_wrote(shared_data, name):
    check_damage((shared_data / "accumulo" / name).read_bytes(), 60, has_checksums=True)
