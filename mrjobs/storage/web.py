"""http:// and https:// locations."""

import functools
import os
import re
from collections.abc import Iterable
from contextlib import suppress
from urllib.parse import unquote, urlsplit
from urllib.request import getproxies, proxy_bypass

import urllib3

from mrjobs.errors import UserError
from mrjobs.storage.locations import shown
from mrjobs.storage.remote import Download, TransientError
from mrjobs.storage.store import File, Store

_WORTH_RETRYING = {408, 425, 429, 500, 502, 503, 504}
REDIRECTS_ONLY = urllib3.Retry(total=None, connect=0, read=0, other=0, redirect=10, status=0)


class WebStore(Store):
    def find(self, location: str) -> list[File]:
        return [File(location)]  # no request yet: tasks make them, in parallel

    def stamped(self, files: Iterable[File]) -> Iterable[File]:
        from concurrent.futures import ThreadPoolExecutor

        with ThreadPoolExecutor(16) as threads:
            return list(threads.map(self._stamped, files))

    def _stamped(self, file: File) -> File:
        with suppress(TransientError, urllib3.exceptions.HTTPError):
            download = self.fetch(file.location, 0)
            download.close()
            return File(file.location, download.size, download.stamp)
        return file

    def fetch(self, uri: str, offset: int) -> Download:
        response = _get(uri, offset)
        etag = response.headers.get("ETag")
        # A weak ETag, or a time in whole seconds, may stay the same when the bytes change.
        stamp, is_proof = etag or response.headers.get("Last-Modified"), (etag or "W/")[:2] != "W/"
        if response.status == 200:
            size = response.length_remaining
            return Download(response.read, response.close, 0, size, stamp, is_proof)
        part = re.match(r"bytes (\d+)-\d+/(\d*)", response.headers.get("Content-Range", ""))
        if response.status == 206 and part and int(part[1]) <= offset:
            size = int(part[2]) if part[2] else None
            return Download(response.read, response.close, int(part[1]), size, stamp, is_proof)
        response.close()
        if response.status == 416:  # the download broke after its last byte
            return Download(lambda size: b"", response.close, offset, None, stamp, is_proof)
        answer = f"HTTP {response.status} {response.reason}"
        if response.status in _WORTH_RETRYING:
            raise TransientError(answer)
        raise UserError(f"could not download {shown(uri)}: {answer}. Check the address.")


def _get(uri: str, offset: int) -> urllib3.BaseHTTPResponse:
    headers = {"Accept-Encoding": "identity", "User-Agent": "mrjobs"}
    if offset:
        headers["Range"] = f"bytes={offset}-"
    try:
        parts = urlsplit(uri)
        _ = parts.port  # fails if a / or ? in a password has cut the address short
        if parts.username:
            login = unquote(f"{parts.username}:{parts.password or ''}")
            headers |= urllib3.make_headers(basic_auth=login)
        proxy = _proxy_for(parts.scheme, parts.hostname or "")
        return pool(proxy, os.getpid()).request(
            "GET",
            uri,
            headers=headers,
            preload_content=False,
            decode_content=False,
            retries=REDIRECTS_ONLY,
            timeout=urllib3.Timeout(connect=15, read=60),
        )
    except ValueError:
        advice = (
            "In a password, write / as %2F, ? as %3F and # as %23" if "@" in uri else "Check it"
        )
        raise UserError(f"{shown(uri)} is not a valid URL. {advice}.") from None


@functools.lru_cache
def _proxy_for(scheme: str, host: str) -> str | None:
    # urllib reads the whole environment, which takes as long as a request on a fast network.
    return None if proxy_bypass(host) else getproxies().get(scheme)


@functools.cache
def pool(proxy: str | None, process: int) -> urllib3.PoolManager:
    """One pool for each process, because forked tasks must not share sockets."""
    if proxy is None:
        return urllib3.PoolManager(maxsize=16)
    login = urllib3.util.parse_url(proxy).auth
    headers = urllib3.make_headers(proxy_basic_auth=login and unquote(login))
    return urllib3.ProxyManager(proxy, maxsize=16, proxy_headers=headers)
