"""s3:// locations: an object, a prefix or a pattern."""

import fnmatch
import functools
import os
import re
import threading
from collections.abc import Iterable, Iterator
from itertools import chain, groupby, islice
from typing import Any

from botocore.exceptions import BotoCoreError

from mrjobs.errors import UserError
from mrjobs.storage import aws
from mrjobs.storage.aws import split_s3_uri
from mrjobs.storage.locations import scheme_of
from mrjobs.storage.remote import Download, TransientError
from mrjobs.storage.store import CHUNK_SIZE, File, Store, reader_of

_DENIED = r"\((?:AccessDenied|403)\)"
_making_client = threading.Lock()


class S3Store(Store):
    @property
    def client(self) -> Any:
        # Forked tasks must not share sockets, and the AWS variables choose the account.
        with _making_client:
            if self.account:
                return self.account.client("s3")
            names = (name for name in os.environ if name.startswith("AWS_"))
            return _client(os.getpid(), tuple((name, os.environ[name]) for name in names))

    def canonical(self, location: str) -> str:
        return "s3://{}/{}".format(*split_s3_uri(location))

    def find(self, location: str) -> Iterable[File]:
        """The objects at a key, below a prefix or matching a pattern, listed page by page."""
        file, (bucket, key) = self.stat(location), split_s3_uri(location)
        # Some tools mark a folder with an empty object.
        if file and not file.size:
            with aws.expected(_DENIED):
                return self.list(location) or [file]
        if file:
            return [file]
        inside = self._inside(location)
        if first := next(inside, None):
            return chain([first], inside)
        fixed_start = re.split(r"[*?[]", key)[0]
        if fixed_start == key:
            return []
        pattern = key.rstrip("/").split("/")
        files = filter(_is_no_folder_marker, self.objects(f"s3://{bucket}/{fixed_start}"))
        return (file for file in files if _matches(file.location.split("/")[3:], pattern))

    def stat(self, location: str) -> File | None:
        """The object at the key, or None if it is missing or may be neither listed nor read."""
        (bucket, key), uri = split_s3_uri(location), self.canonical(location)
        if not key or key.endswith("/"):
            return None
        # A listing comes first, because a failed HEAD request never says why.
        with aws.expected(_DENIED):
            first = next(self.objects(location, MaxItems=1, PageSize=1), None)
            return first if first and first.location == uri else None
        with aws.expected(rf"{_DENIED}|\(404\)"), aws.explained(f"read {location}"):
            answer = self.client.head_object(Bucket=bucket, Key=key)
            return File(uri, answer["ContentLength"], answer["ETag"])
        return None

    def list(self, folder: str) -> list[File]:
        return list(self._inside(folder))

    def _inside(self, folder: str) -> Iterator[File]:
        return filter(_is_no_folder_marker, self.objects(folder.rstrip("/") + "/"))

    def objects(self, start: str, **paging: int) -> Iterator[File]:
        """Every object whose URI begins with `start`."""
        bucket, prefix = split_s3_uri(start)
        with aws.explained(f"list {start}"):
            pages = self.client.get_paginator("list_objects_v2")
            for page in pages.paginate(Bucket=bucket, Prefix=prefix, PaginationConfig=paging):
                for item in page.get("Contents", ()):
                    yield File(f"s3://{bucket}/{item['Key']}", item["Size"], item["ETag"])

    def fetch(self, uri: str, offset: int) -> Download:
        bucket, key = split_s3_uri(uri)
        wanted = {"Range": f"bytes={offset}-"} if offset else {}
        with aws.explained(f"read {uri}"):
            answer = self.client.get_object(Bucket=bucket, Key=key, **wanted)
        body, size = answer["Body"], offset + answer["ContentLength"]

        def read(count: int) -> bytes:
            try:
                return bytes(body.read(count))
            except BotoCoreError as error:
                raise TransientError(type(error).__name__) from None

        return Download(read, body.close, offset, size, answer["ETag"])

    def put(self, location: str, chunks: Iterable[bytes], size: int = 0) -> None:
        from boto3.s3.transfer import TransferConfig

        # An upload has at most 10,000 parts.
        config = TransferConfig(multipart_chunksize=max(8 << 20, size // 9000))
        stream = reader_of(chunks, CHUNK_SIZE)
        with aws.explained(f"write {location}"):
            self.client.upload_fileobj(stream, *split_s3_uri(location), Config=config)

    def copy(self, file: File, location: str) -> None:
        if scheme_of(file.location) != "s3":
            return super().copy(file, location)
        bucket, key = split_s3_uri(file.location)
        with aws.explained(f"write {location}"):
            self.client.copy({"Bucket": bucket, "Key": key}, *split_s3_uri(location))

    def delete(self, locations: Iterable[str]) -> None:
        for bucket, places in groupby(map(split_s3_uri, locations), lambda place: place[0]):
            self.delete_objects(bucket, ({"Key": key} for _, key in places))

    def delete_folder(self, folder: str) -> None:
        self.delete(file.location for file in self.objects(folder.rstrip("/") + "/"))

    def delete_objects(self, bucket: str, objects: Iterator[dict[str, str]]) -> None:
        """Delete objects in batches. Each is a dict with a `Key`, and perhaps a `VersionId`."""
        while batch := list(islice(objects, 1000)):
            with aws.explained(f"delete s3://{bucket}/{batch[0]['Key']}"):
                answer = self.client.delete_objects(Bucket=bucket, Delete={"Objects": batch})
            for refusal in answer.get("Errors", []):
                uri, reason = f"s3://{bucket}/{refusal['Key']}", refusal.get("Message")
                raise UserError(f"Could not delete {uri}: {reason} ({refusal['Code']}).")


@functools.lru_cache(maxsize=1)
def _client(process: int, settings: tuple[tuple[str, str], ...]) -> Any:
    return aws.client("s3")


def _is_no_folder_marker(file: File) -> bool:
    return not file.location.endswith(("/", "_$folder$"))


def _matches(parts: list[str], pattern: list[str]) -> bool:
    """Whether the pattern matches the key, or a folder that holds it."""
    if not pattern or not parts:
        return not pattern
    if pattern[0] == "**":
        return _matches(parts, pattern[1:]) or _matches(parts[1:], pattern)
    return fnmatch.fnmatchcase(parts[0], pattern[0]) and _matches(parts[1:], pattern[1:])
