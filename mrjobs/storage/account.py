"""One AWS account and region, and the way that we wait for things in it."""

import logging
import time
from collections.abc import Callable, Iterator
from functools import cached_property
from typing import Any, TypeVar

from mrjobs.errors import UserError
from mrjobs.storage import aws

log = logging.getLogger(__name__)
T = TypeVar("T")

SHORTEST_PAUSE = 0.5
LONGEST_PAUSE = 15.0
_TRANSIENT_ERRORS = {"Throttling", "ThrottlingException", "RequestLimitExceeded", "SlowDown"}


class Account:
    def __init__(self, region: str | None = None, profile: str | None = None) -> None:
        self._region = region
        self.profile = profile
        self._clients: dict[str, Any] = {}

    def client(self, service: str) -> Any:
        if service not in self._clients:
            self._clients[service] = aws.client(service, region=self._region, profile=self.profile)
        return self._clients[service]

    def listing(self, service: str, operation: str, key: str, **request: Any) -> Iterator[Any]:
        """The items under `key` on every page of a listing."""
        for page in self.client(service).get_paginator(operation).paginate(**request):
            yield from page.get(key, [])

    @property
    def region(self) -> str:
        return str(self.client("ec2").meta.region_name)

    @cached_property
    def number(self) -> str:
        return str(self.client("sts").get_caller_identity()["Account"])

    @cached_property
    def secrets(self) -> list[str]:
        """The secret parts of the credentials in use."""
        import boto3

        credentials = boto3.Session(profile_name=self.profile).get_credentials()
        found = [credentials.secret_key, credentials.token] if credentials else []
        # Stand-ins for AWS take keys like "test", which any honest argument may contain.
        return [secret for secret in found if secret and len(secret) >= 16]


def wait_for(check: Callable[[], T | None], what: str, timeout: float | None = None) -> T:
    """Call `check` ever more rarely until it gives something.

    Work on AWS goes on while a laptop sleeps or changes networks, so neither a lost connection
    nor throttling ends the wait.
    """
    from botocore import exceptions

    began = time.monotonic()
    out_of_reach = False
    while True:
        try:
            if (found := check()) is not None:
                return found
            out_of_reach = False
        except (exceptions.ConnectionError, exceptions.HTTPClientError) as error:
            if not out_of_reach:
                log.warning("Still waiting for %s, but AWS does not answer: %s", what, error)
            out_of_reach = True
        except exceptions.ClientError as error:
            status = error.response.get("ResponseMetadata", {}).get("HTTPStatusCode", 0)
            code = error.response.get("Error", {}).get("Code")
            if code not in _TRANSIENT_ERRORS and status < 500:
                raise
        waited = time.monotonic() - began
        if timeout is not None and waited >= timeout:
            raise WaitedTooLong(f"Gave up waiting for {what} after {timeout:.0f} seconds.")
        time.sleep(min(max(waited / 10, SHORTEST_PAUSE), LONGEST_PAUSE))


class WaitedTooLong(UserError):
    """`wait_for` has reached its timeout."""
