"""`mrjobs merge`: joins part files as `s3-dist-cp --groupBy` does, on any store."""

import os
import re
import sys
import tempfile
from collections.abc import Iterator
from functools import cache
from pathlib import Path

from mrjobs.errors import UserError, unfinished
from mrjobs.formats.table.result import PAIRS, Description, description_of
from mrjobs.inputs.decoding import BOM
from mrjobs.inputs.selection import Selection
from mrjobs.kit.console import counted
from mrjobs.kit.output import TSV, format_named
from mrjobs.kit.usage import Parser
from mrjobs.storage import s3_options
from mrjobs.storage.account import Account
from mrjobs.storage.local import LocalStore
from mrjobs.storage.locations import is_uri
from mrjobs.storage.outputs import SUCCESS, output_at, refuse_overlap
from mrjobs.storage.outputs.description import names_for
from mrjobs.storage.signatures import COMPRESSIONS
from mrjobs.storage.store import File, store_for

_NOT_JOINABLE = {".parquet", ".orc", ".avro", ".zip", ".snappy", ".lzo", ".deflate", ".lz4"}
# UTF-16, and SequenceFile, Parquet and Avro under names that do not say so.
_NOT_JOINABLE_STARTS = (b"\xff\xfe", b"\xfe\xff", b"SEQ\x06", b"PAR1\x15", b"Obj\x01")
_CSV_ROW = re.compile(rb'(?:"[^"]*+"|[^"\n])*+\n')

_description = cache(description_of)  # many parts share a folder


def _compression(name: str) -> str:
    suffix = Path(name).suffix.lower()
    return suffix if suffix in COMPRESSIONS else ""


def plan(account: Account, source: str, dest: str, group_by: str | None) -> dict[str, list[File]]:
    """Map each file that the merge will write to the parts that go into it, in order."""
    found = {file.name_in(source): file for file in store_for(source, account).list(source)}
    if not found:
        raise UserError(f"There is no folder {source}, or it is empty.")
    # part-9 comes before part-10.
    names = sorted(found, key=lambda name: re.sub(r"\d+", lambda n: n[0].zfill(20), name))
    selection = Selection()
    files = {name: found[name] for name in names if not selection.skips_path("", name)}
    if group_by is not None:
        return _groups(files, dest, group_by)
    parts = [file for name, file in files.items() if re.fullmatch(r"part-[^/]*", name)]
    if not parts and (files or SUCCESS not in found):
        raise UserError(f"{source} holds no part-* files. Choose others with --group-by.")
    if SUCCESS not in found:
        raise unfinished(source)
    return {dest: parts}


def _groups(files: dict[str, File], dest: str, group_by: str) -> dict[str, list[File]]:
    try:
        pattern = re.compile(group_by)
    except re.error as error:
        raise UserError(f"--group-by is not a regular expression: {error}.") from None
    if not pattern.groups:
        raise UserError("--group-by needs parentheses around the text that names each result.")
    groups: dict[str, list[File]] = {}
    for path, part in files.items():
        if found := pattern.fullmatch(part.location) or pattern.fullmatch(path):
            name = "".join(found.groups(""))
            if {"", ".", ".."} & set(name.split("/")):
                raise UserError(f"--group-by gives {part.location} the unusable name {name!r}.")
            ending = "" if _compression(name) else _compression(path)
            groups.setdefault(f"{dest.rstrip('/')}/{name}{ending}", []).append(part)
    if not groups:
        example = f", such as {min(files.values()).location}" if files else ", but there is none"
        raise UserError(f"--group-by must match the whole path of a file{example}.")
    return groups


def _described(account: Account, part: File) -> Description | None:
    return _description(part.location.rpartition("/")[0], account)


def _needs_converting(account: Account, parts: list[File], dest: str) -> bool:
    """Whether the parts must be read as a table, to give the format that `dest` is named for."""
    wanted, _ = format_named(dest)
    if not wanted or not parts:
        return False
    if parts[0].name.endswith(".parquet"):
        return True
    if described := _described(account, parts[0]):
        return wanted != (TSV if described.format == PAIRS else described.format)
    if wanted == "parquet":
        raise UserError(
            f"{parts[0].location} does not name its columns, so it makes no Parquet. "
            "Join the parts as text, or read them with a job that has --merge-to."
        )
    return False


def _converted(account: Account, parts: list[File], dest: str) -> Iterator[bytes]:
    """Read the parts with `Tables`, and give the file that `--merge-to` makes of them.

    That job sees only this machine's disk, so it needs none of the options for AWS.
    """
    from mrjobs.driver.frames import CopyTable
    from mrjobs.driver.run import Run

    with tempfile.TemporaryDirectory(prefix="mrjobs-merge-") as scratch:
        paths = [part.location for part in parts]
        for number, part in enumerate(parts):
            if is_uri(part.location):
                paths[number] = f"{scratch}/{number}/{part.name}"
                LocalStore(account).copy(part, paths[number])
                described = _described(account, part)
                for name in names_for(described.encode() if described else b""):
                    Path(scratch, str(number), name).touch()
        merged = f"--merge-to={scratch}/merged/{Path(dest).name}"
        with Run(CopyTable, paths, name=f"making {dest}", mappers=1, args=[merged]) as run:
            yield from run.execute().chunks()


def _refuse_unjoinable(parts: list[File], dest: str) -> None:
    for part in parts:
        if Path(part.name).suffix.lower() in _NOT_JOINABLE:
            raise UserError(f"Files like {part.location} cannot be joined end to end.")
        if _compression(part.name) != _compression(dest):
            raise UserError(
                f"{part.location} and {dest} differ in compression. "
                "Join files of one kind, under a name with the same ending."
            )


def _joined_lines(account: Account, parts: list[File]) -> Iterator[bytes]:
    described = (_described(account, part) for part in parts if part.name.endswith(".csv"))
    has_headers = any(found and found.format == "csv" for found in described)
    line_is_open, header = False, b""
    for number, part in enumerate(parts):
        for index, chunk in enumerate(part.chunks(account)):
            if index == 0 and len(parts) > 1:
                if chunk.startswith(_NOT_JOINABLE_STARTS):
                    raise UserError(f"{part.location} is not UTF-8 text, so it cannot be joined.")
                # Otherwise one file's last record and the next one's first would become one.
                yield b"\n" * line_is_open
                # In mid-file, a byte order mark would become part of a record.
                chunk = chunk.removeprefix(BOM) if number else chunk
                if has_headers and not header:
                    header = next(_CSV_ROW.finditer(chunk + b"\n"))[0]
                elif has_headers:
                    if not chunk.startswith(header):
                        raise UserError(f"{part.location} has other columns than the parts before.")
                    chunk = chunk.removeprefix(header)
            yield chunk
            line_is_open = not _compression(part.name) and chunk[-1:] not in b"\r\n"


def main(argv: list[str]) -> int:
    parser = Parser(
        prog="mrjobs merge",
        description="Join the part files of a folder, local, S3 or HDFS, in order of name.",
        epilog="example: mrjobs merge --src s3://b/logs --dest days --group-by '.*/(\\d+)-.*'",
    )
    parser.add_argument("--src", required=True, help="the folder to read")
    parser.add_argument("--dest", required=True, help="the file; with --group-by, the folder")
    parser.add_argument(
        "--group-by",
        metavar="REGEX",
        help="join the files whose whole path matches; the text in parentheses names each result",
    )
    parser.add_argument(
        "--overwrite", action="store_true", help="replace files; keep each as NAME~"
    )
    parser.add_argument("--region", help="default: as in the AWS CLI")
    parser.add_argument("--profile", help="default: as in the AWS CLI")
    s3_options.add_options(parser.add_argument)
    given = parser.parse_args(argv)
    s3_options.use(given)
    s3_options.encrypt_below([given.dest])
    if given.dest == "-":
        raise UserError("--dest must name a file or a folder, not -.")
    account = Account(given.region, given.profile)
    groups = plan(account, given.src, given.dest, given.group_by)
    locations = (part.location for parts in groups.values() for part in parts)
    links = [path for path in locations if os.path.realpath(path) != path and not is_uri(path)]
    contents = {}
    for dest, parts in groups.items():
        if _needs_converting(account, parts, dest):
            contents[dest] = _converted(account, parts, dest)
        else:
            _refuse_unjoinable(parts, dest)
            contents[dest] = _joined_lines(account, parts)
        # Inside the source, the next reader would get each row twice.
        refuse_overlap(dest, [given.src, *links])
        with output_at(dest, "File", given.overwrite, account):
            pass  # a place that is taken stops the merge before anything is written
    for dest, parts in groups.items():
        with output_at(dest, "File", given.overwrite, account) as output:
            output.write(contents[dest], sum(part.size or 0 for part in parts))
        print(f"{dest}: {counted(len(parts), 'file')} joined", file=sys.stderr)
    return 0
