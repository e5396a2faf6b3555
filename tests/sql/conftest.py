import pytest

from mrjobs.errors import UserError
from mrjobs.sql import command
from mrjobs.storage.aws import client
from tests.emr.harness.savings import frozen_heap, share_service_models


@pytest.fixture(autouse=True)
def quick_collections():
    with frozen_heap():
        yield


@pytest.fixture
def aws(moto_url, monkeypatch):
    """Empties only S3 and DynamoDB, which is quicker than a full reset."""
    monkeypatch.setenv("AWS_ENDPOINT_URL", moto_url)
    share_service_models(monkeypatch)
    s3, dynamodb = client("s3"), client("dynamodb")
    for name in dynamodb.list_tables()["TableNames"]:
        dynamodb.delete_table(TableName=name)
    for bucket in {"data", "code"} & {each["Name"] for each in s3.list_buckets()["Buckets"]}:
        for page in s3.get_paginator("list_objects_v2").paginate(Bucket=bucket):
            for item in page.get("Contents", []):
                s3.delete_object(Bucket=bucket, Key=item["Key"])
    return moto_url


@pytest.fixture
def sql(capfd):
    """Runs `mrjobs sql -e SCRIPT`, and gives its lines."""

    def run(script, *options):
        capfd.readouterr()
        assert command.main(["-e", script, *map(str, options)]) == 0
        run.captured = capfd.readouterr()
        return run.captured.out.split("\n")[:-1]

    return run


@pytest.fixture
def refusal(sql):
    """Runs a script that must fail, and gives the message."""

    def run(script, *options):
        with pytest.raises(UserError) as caught:
            sql(script, *options)
        return str(caught.value)

    return run
