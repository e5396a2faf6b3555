"""What the user has chosen for a stack, and the folders of its bucket."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import Any, Self

from mrjobs.emr import nodes

Json = dict[str, Any]

TEMPORARY = "tmp/"
LOGS = "logs/"
BOOTSTRAP = "bootstrap/"


@dataclass(frozen=True)
class Settings:
    """The options of `deploy`. The template keeps them, so a later one need not repeat them."""

    zones: list[str] = field(default_factory=list)  # A subnet's place in it must never change.
    ssh_from: str = ""
    read_buckets: list[str] = field(default_factory=list)
    write_buckets: list[str] = field(default_factory=list)
    tables: list[str] = field(default_factory=list)  # of DynamoDB, beside the stack's own
    table_key: str = "id:S"
    release: str = nodes.RELEASE
    instance_type: str = nodes.INSTANCE_TYPE
    core_nodes: int = nodes.CORE_NODES
    idle_minutes: int = nodes.IDLE_MINUTES
    spot: bool = False

    @classmethod
    def load(cls, stored: Json) -> Self:
        fields = dict(stored)
        if "zone" in fields:  # A stack of 0.1.0 has one subnet.
            fields["zones"] = [fields.pop("zone")]
        return cls(**fields)

    def with_zones(self, zones: Iterable[str]) -> Self:
        return replace(self, zones=list(dict.fromkeys([*self.zones, *zones])))

    def subnet(self, zone: str) -> str:
        """The logical ID of a zone's subnet. Under another, CloudFormation would replace it."""
        return f"Subnet{self.zones.index(zone) or ''}"

    def with_buckets(
        self, read: Iterable[str], write: Iterable[str], revoke: Iterable[str] = ()
    ) -> Self:
        writable = {*self.write_buckets, *write} - {*revoke}
        readable = {*self.read_buckets, *read} - {*revoke} - writable
        return replace(self, read_buckets=sorted(readable), write_buckets=sorted(writable))
