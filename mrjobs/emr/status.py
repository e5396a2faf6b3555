"""What `mrjobs emr status` shows."""

import json
from argparse import Namespace
from datetime import UTC

from mrjobs.emr import clusters, stack, steps
from mrjobs.emr.clusters import Snapshot
from mrjobs.emr.settings import Json
from mrjobs.kit.console import aligned
from mrjobs.storage.account import Account


def show(account: Account, given: Namespace) -> None:
    report = gather(account, given.name, given.cluster)
    print(json.dumps(report, indent=2) if given.json else as_text(report))


def gather(account: Account, name: str, cluster_name: str | None) -> Json:
    """Only JSON values, so that one report serves both forms."""
    cluster = clusters.find(account, cluster_name or name)
    deployed = stack.find(account, name)
    report: Json = {"region": account.region, "stack": None, "cluster": None, "steps": []}
    if deployed:
        report["stack"] = {
            "name": name,
            "state": deployed.status,
            "bucket": deployed.outputs.get("Bucket"),
            "table": deployed.outputs.get("Table"),
            "ssh_from": deployed.settings.ssh_from,
            "read_buckets": deployed.settings.read_buckets,
            "write_buckets": deployed.settings.write_buckets,
            "tables": deployed.settings.tables,
        }
    if cluster:
        report["cluster"] = _summary(cluster)
        report["cluster"]["release"] = cluster.details.get("ReleaseLabel")
        report["cluster"]["primary_node"] = cluster.details.get("MasterPublicDnsName")
        report["steps"] = list(map(_summary, steps.newest_first(cluster)))[::-1]
    others = [other for other in clusters.billed(account) if not cluster or other.id != cluster.id]
    return {**report, "other_clusters": list(map(_summary, others))}


def _summary(found: Snapshot) -> Json:
    began = found.began and found.began.astimezone(UTC).isoformat(timespec="seconds")
    return {
        "id": found.id,
        "name": found.name,
        "state": found.state,
        "reason": found.failure.get("Message") or found.reason,
        "started": began,
        "seconds": found.seconds,
    }


def as_text(report: Json) -> str:
    rows = []
    if found := report["stack"]:
        rows.append(["Stack", f"{found['name']} in {report['region']}, {found['state']}"])
        rows += [["Bucket", f"s3://{found['bucket']}"], ["Table", found["table"]]]
        rows.append(["SSH from", found["ssh_from"] or "nowhere"])
        grants = {"May read": "read_buckets", "May write": "write_buckets", "May use": "tables"}
        rows += [[label, ", ".join(found[key])] for label, key in grants.items() if found[key]]
    else:
        rows.append(["Stack", f"none in {report['region']}"])
    shown = [("Cluster", report["cluster"]), *(("Also", c) for c in report["other_clusters"])]
    for label, cluster in shown:
        if cluster is None:
            rows.append([label, "none"])
        else:
            why = f" ({cluster['reason']})" if cluster["reason"] else ""
            rows.append([label, f"{cluster['id']} {cluster['name']}, {cluster['state']}{why}"])
    if not report["steps"]:
        return aligned(rows)
    columns = ["id", "state", "started", "seconds", "name", "reason"]
    listed = [[step[column] for column in columns] for step in report["steps"]]
    return aligned(rows) + "\n\n" + aligned([[column.upper() for column in columns], *listed])
