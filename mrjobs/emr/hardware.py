"""Whether a cluster can start in this account and region, and what it costs."""

import json
import logging
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from decimal import Decimal
from difflib import get_close_matches

from mrjobs.emr.settings import Json
from mrjobs.errors import UserError
from mrjobs.storage.account import Account

log = logging.getLogger(__name__)

# EC2 limits vCPUs by the start of a type's name. The codes are those of On-Demand and of Spot.
_QUOTAS = {
    r"(?!inf|dl|hpc|trn|mac)[acdhimrtz]": ("L-1216C47A", "L-34B43A08"),
    r"g|vt": ("L-DB2E81BA", "L-3819A6DF"),
    r"p": ("L-417A185B", "L-7212CCBC"),
    r"x": ("L-7295265B", "L-E3A00192"),
}
# These pick the one product of each service that is an hour on an EMR node.
_PRODUCTS = {
    "AmazonEC2": {
        "operatingSystem": "Linux",
        "tenancy": "Shared",
        "preInstalledSw": "NA",
        "capacitystatus": "Used",
        "operation": "RunInstances",
    },
    "ElasticMapReduce": {"softwareType": "EMR"},
}
_PRICE_LIST_REGION = "us-east-1"  # It has the prices of all regions.


@dataclass(frozen=True)
class Group:
    """Nodes of one kind. A fleet has several types, and EMR chooses among them at launch."""

    types: list[str]
    count: int  # 0 if it depends on that choice
    is_spot: bool = False


@dataclass(frozen=True)
class Quote:
    """A cluster's nodes, with what AWS says of their place, size and price."""

    groups: list[Group]
    zones: list[str] | None  # Where it can start. None, here and below, if AWS will not say.
    vcpus: int | None
    prices: dict[str, Decimal] | None  # dollars an hour, by service

    def __str__(self) -> str:
        counts: Counter[str] = Counter()
        for group in self.groups:
            counts[" or ".join(group.types) + " (Spot)" * group.is_spot] += group.count
        parts = [" and ".join(f"{n or 'some'} x {kind}" for kind, n in counts.items())]
        parts += [f"{self.vcpus} vCPUs"] if self.vcpus else []
        if self.prices:
            ec2, emr = self.prices.values()
            parts.append(f"{self.cost(3600)} an hour (EC2 ${ec2:.2f}, EMR ${emr:.2f})")
        elif all(group.count for group in self.groups):
            parts.append("price unknown (could not read it with pricing:GetProducts)")
        else:
            parts.append("price unknown (EMR chooses a fleet's nodes at launch)")
        return ", ".join(parts)

    @property
    def has_spot(self) -> bool:
        return any(group.is_spot for group in self.groups)

    def zones_among(self, zones: list[str]) -> list[str]:
        return [zone for zone in zones if self.zones is None or zone in self.zones]

    def cost(self, seconds: int) -> str | None:
        """What the nodes cost for this long, at On-Demand prices, which Spot never exceeds."""
        if not self.prices:
            return None
        bound = "at most " * self.has_spot
        return f"{bound}${sum(self.prices.values()) * seconds / 3600:.2f}"


def groups_in(instances: Json) -> list[Group]:
    """The nodes that the `Instances` of a RunJobFlow request ask for."""
    groups = [
        Group([group["InstanceType"]], group["InstanceCount"], group.get("Market") == "SPOT")
        for group in instances.get("InstanceGroups", [])
        if group["InstanceCount"]
    ]
    for fleet in instances.get("InstanceFleets", []):
        choices = fleet["InstanceTypeConfigs"]
        is_fixed = len(choices) == 1 and choices[0].get("WeightedCapacity", 1) == 1
        for target in ("TargetOnDemandCapacity", "TargetSpotCapacity"):
            if fleet.get(target):
                types = [choice["InstanceType"] for choice in choices]
                groups.append(Group(types, fleet[target] if is_fixed else 0, "Spot" in target))
    if not groups:
        raise UserError("The cluster has no nodes. Give each group or fleet a size.")
    return groups


def quote(account: Account, groups: list[Group], release: str) -> Quote:
    zones, vcpus, prices = zones_for(account, groups, release), None, None
    if all(group.count for group in groups):
        with _where_allowed("vCPUs"):
            vcpus = sum(_vcpus(account, groups))
        with _where_allowed("price list", may_be_out_of_reach=True):
            prices = _prices(account, groups)
    return Quote(groups, zones, vcpus, prices)


def zones_for(account: Account, groups: list[Group], release: str) -> list[str] | None:
    """The zones that have these nodes. Refuses a type that the region or EMR lacks."""
    zones = None
    with _where_allowed("zones"):
        zones = _zones_offering(account, groups)
    with _where_allowed("instance types"):
        _refuse_unsupported(account, groups, release)
    return zones


def refuse_over_quota(account: Account, groups: list[Group], one_node_option: str) -> None:
    used: Counter[str] = Counter()
    with _where_allowed("running instances"):
        used = _vcpus_by_quota(account, _running(account))
    with _where_allowed("vCPU quota", may_be_out_of_reach=True):
        for code, needed in _vcpus_by_quota(account, groups).items():
            quotas = account.client("service-quotas")
            quota = quotas.get_service_quota(ServiceCode="ec2", QuotaCode=code)["Quota"]
            if needed + used[code] > quota["Value"]:
                taken = f", of which {used[code]} are in use" if used[code] else ""
                is_one_node = [group.count for group in groups] == [1]
                raise UserError(
                    f'The cluster needs {needed} vCPUs, and the EC2 quota "{quota["QuotaName"]}" '
                    f"({code}) allows {quota['Value']:.0f} in {account.region}{taken}. "
                    + _way_out("" if is_one_node else one_node_option)
                )


def quota_advice(reason: str, one_node_option: str) -> str:
    """What to do about a launch that failed for this reason, if the quota was the cause."""
    if not re.search(r"exceeds the EC2 service quota|VcpuLimit|vCPU limit|MaxSpotInst", reason):
        return ""
    named = re.search(r"instance type (\w[\w-]*\.\w+)", reason)
    codes = _quota_codes(named[1] if named else "m")
    which = f"quota {codes[0]} ({codes[1]} for Spot)" if codes else "quota"
    return f"The cluster needs more vCPUs than the EC2 {which} allows. {_way_out(one_node_option)}"


def _way_out(one_node_option: str) -> str:
    other = one_node_option and f", or run on one node with {one_node_option}"
    return f"Raise it in the Service Quotas console{other}."


@contextmanager
def _where_allowed(subject: str, *, may_be_out_of_reach: bool = False) -> Iterator[None]:
    """Who may start a cluster need not have the right to read these, or a route to them."""
    from botocore import exceptions

    try:
        yield
    except (exceptions.ClientError, exceptions.BotoCoreError) as error:
        if isinstance(error, exceptions.ConnectionError) and not may_be_out_of_reach:
            raise
        log.debug("Could not read the %s: %s", subject, error)


def _zones_offering(account: Account, groups: list[Group]) -> list[str]:
    wanted = sorted({kind for group in groups for kind in group.types})
    offered: dict[str, set[str]] = {}
    operation = "ec2", "describe_instance_type_offerings", "InstanceTypeOfferings"
    filters = [{"Name": "instance-type", "Values": wanted}]
    for offer in account.listing(*operation, LocationType="availability-zone", Filters=filters):
        # Local Zones have longer names, such as us-east-1-bos-1a.
        if len(offer["Location"]) == len(account.region) + 1:
            offered.setdefault(offer["Location"], set()).add(offer["InstanceType"])
    for kind in wanted:
        if not any(kind in types for types in offered.values()):
            raise UserError(f"{account.region} has no {kind}. Choose another --instance-type.")
    zones = [zone for zone in offered if all(offered[zone] & {*g.types} for g in groups)]
    if not zones:
        raise UserError(f"No zone of {account.region} has all of {', '.join(wanted)}. Change one.")
    return sorted(zones)


def _refuse_unsupported(account: Account, groups: list[Group], release: str) -> None:
    supported: list[str] = []
    request: Json = {"ReleaseLabel": release}
    while request.get("Marker", True):  # boto3 has no paginator for it.
        page = account.client("emr").list_supported_instance_types(**request)
        supported += [entry["Type"] for entry in page["SupportedInstanceTypes"]]
        request["Marker"] = page.get("Marker")
    for kind in (kind for group in groups for kind in group.types if kind not in supported):
        like = "".join(f", such as {other}" for other in get_close_matches(kind, supported, 1))
        raise UserError(f"{release} does not run on {kind}. Choose another --instance-type{like}.")


def _vcpus(account: Account, groups: list[Group]) -> list[int]:
    """The vCPUs of each group, or 0 for one whose size is not known yet."""
    types = sorted({group.types[0] for group in groups})
    found = account.listing("ec2", "describe_instance_types", "InstanceTypes", InstanceTypes=types)
    sizes = {entry["InstanceType"]: entry["VCpuInfo"]["DefaultVCpus"] for entry in found}
    return [sizes[group.types[0]] * group.count for group in groups]


def _quota_codes(instance_type: str) -> tuple[str, str] | None:
    return next((codes for start, codes in _QUOTAS.items() if re.match(start, instance_type)), None)


def _vcpus_by_quota(account: Account, groups: list[Group]) -> Counter[str]:
    totals: Counter[str] = Counter()
    for group, vcpus in zip(groups, _vcpus(account, groups) if groups else [], strict=True):
        if vcpus and (codes := _quota_codes(group.types[0])):
            totals[codes[group.is_spot]] += vcpus
    return totals


def _running(account: Account) -> list[Group]:
    running = [{"Name": "instance-state-name", "Values": ["running"]}]
    return [
        Group([instance["InstanceType"]], 1, instance.get("InstanceLifecycle") == "spot")
        for found in account.listing("ec2", "describe_instances", "Reservations", Filters=running)
        for instance in found["Instances"]
    ]


def _prices(account: Account, groups: list[Group]) -> dict[str, Decimal] | None:
    price_list = Account(_PRICE_LIST_REGION, account.profile)
    totals = dict.fromkeys(_PRODUCTS, Decimal())
    for kind in {group.types[0] for group in groups}:
        for service, fields in _PRODUCTS.items():
            wanted = {**fields, "instanceType": kind, "regionCode": account.region}
            filters = [{"Type": "TERM_MATCH", "Field": f, "Value": v} for f, v in wanted.items()]
            products = price_list.listing(
                "pricing", "get_products", "PriceList", ServiceCode=service, Filters=filters
            )
            rate = max(
                (
                    Decimal(dimension["pricePerUnit"].get("USD", 0))
                    for product in products
                    for term in json.loads(product)["terms"].get("OnDemand", {}).values()
                    for dimension in term["priceDimensions"].values()
                ),
                default=0,
            )
            if not rate:
                return None
            totals[service] += rate * sum(group.count for group in groups if group.types == [kind])
    return totals
