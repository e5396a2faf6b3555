"""Buckets with narrow rights, and servers that lack parts of S3."""

from urllib.parse import parse_qs

import pytest

from mrjobs.wordcount import WordCount
from tests.emr.harness.cloud import Cloud, _error
from tests.support import quick_command, run

pytestmark = pytest.mark.slow

COUNTS = "b\t2\na\t1\n"


class Bucket(Cloud):
    """`refusal` gets each request's method, key, listed prefix and headers, and may give a code."""

    refusal = staticmethod(lambda *_: None)

    def _gate(self, environ, start_response):
        key = environ["PATH_INFO"][1:].partition("/")[2]
        query = parse_qs(environ["QUERY_STRING"], keep_blank_values=True)
        prefix = query.get("prefix", [""])[0] if "list-type" in query else None
        if code := self.refusal(environ["REQUEST_METHOD"], key, prefix, environ):
            return _error(environ, "s3", code, "Refused")(environ, start_response)
        return self._moto(environ, start_response)


@pytest.fixture
def bucket(monkeypatch):
    server = Bucket()
    monkeypatch.setenv("AWS_ENDPOINT_URL", server.url)
    server.client("s3").create_bucket(Bucket="data", ACL="public-read")
    server.client("s3").put_object(Bucket="data", Key="in/text", Body=b"a b b", ACL="public-read")
    yield server
    server.close()


def test_reading_one_object_needs_no_right_to_list(bucket):
    bucket.refusal = lambda method, key, prefix, _: prefix is not None and "AccessDenied"
    assert run(WordCount, "s3://data/in/text").out == COUNTS
    assert "Ask for permission" in run(WordCount, "s3://data/in").error


def test_rights_below_the_output_are_enough(bucket):
    def outside(method, key, prefix, _):
        is_delete = method == "POST" and not key
        return not is_delete and not (prefix or key).startswith("out/") and "AccessDenied"

    bucket.refusal = outside
    for _ in range(2):
        assert run(WordCount, "-o", "s3://data/out", "--overwrite", stdin=b"x y y").out == ""
    assert run(WordCount, "s3://data/out").out == "1\t1\n2\t1\nx\t1\ny\t1\n"


@pytest.mark.parametrize("code", ["NotImplemented", "ConditionalRequestConflict"])
def test_no_conditional_write_is_needed(bucket, code):
    conditions = {"HTTP_IF_NONE_MATCH", "HTTP_IF_MATCH"}
    bucket.refusal = lambda method, _, __, sent: method == "PUT" and conditions & {*sent} and code
    assert run(WordCount, "s3://data/in", "-o", "s3://data/out").out == ""
    body = bucket.client("s3").get_object(Bucket="data", Key="out/part-00000")["Body"]
    assert body.read().decode() == COUNTS


def test_a_bucket_that_cannot_be_written_is_found_before_the_input_is_read(bucket):
    bucket.refusal = lambda method, *_: method == "PUT" and "AccessDenied"
    error = run(WordCount, "no-such-input", "-o", "s3://data/out").error
    assert "Could not write s3://data/out" in error


@pytest.mark.parametrize("tasks", [[], ["-r", "local", "--cmdenv", "A=b"]])
def test_public_data_needs_no_credentials(bucket, monkeypatch, tasks):
    monkeypatch.delenv("AWS_ACCESS_KEY_ID")
    monkeypatch.delenv("AWS_SECRET_ACCESS_KEY")
    job = ["-m", "mrjobs", "wordcount", "s3://data/in", *tasks]
    assert "add --no-sign-request" in quick_command(*job).error
    assert quick_command(*job, "--no-sign-request").out == COUNTS


def test_a_reader_may_agree_to_pay(bucket):
    bucket.refusal = lambda *sent: "HTTP_X_AMZ_REQUEST_PAYER" not in sent[3] and "AccessDenied"
    assert "--request-payer requester" in run(WordCount, "s3://data/in").error
    assert run(WordCount, "s3://data/in", "--request-payer", "requester").out == COUNTS


def test_every_object_of_the_output_gets_the_key(bucket):
    header = "HTTP_X_AMZ_SERVER_SIDE_ENCRYPTION_AWS_KMS_KEY_ID"
    bucket.refusal = lambda method, *sent: (
        method == "PUT" and sent[2].get(header) != "alias/mine" and "AccessDenied"
    )
    places = ["s3://data/in", "-o", "s3://data/out", "--merge-to", "s3://data/all"]
    assert run(WordCount, *places, "--sse", "aws:kms", "--sse-kms-key-id", "alias/mine").out == ""
    for key in ("out/part-00000", "all"):
        assert (
            bucket.client("s3").head_object(Bucket="data", Key=key)["SSEKMSKeyId"] == "alias/mine"
        )
