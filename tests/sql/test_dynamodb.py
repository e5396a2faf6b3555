import itertools

import pytest
from botocore.exceptions import ClientError

from mrjobs.sql.tables import dynamodb
from mrjobs.storage import aws as aws_module
from tests.support import DATA, command

pytestmark = pytest.mark.slow


def table(columns="id bigint, word string", mapping="id:id,word:Word", name="items"):
    return (
        f"create external table d ({columns}) stored by '{dynamodb.HANDLER}' tblproperties "
        f"('dynamodb.table.name' = '{name}', 'dynamodb.column.mapping' = '{mapping}');"
    )


def create(client, name, **keys):
    client.create_table(
        TableName=name,
        KeySchema=[
            {"AttributeName": key, "KeyType": kind}
            for key, kind in zip(keys, ["HASH", "RANGE"], strict=False)
        ],
        AttributeDefinitions=[{"AttributeName": k, "AttributeType": t} for k, t in keys.items()],
        ProvisionedThroughput={"ReadCapacityUnits": 2, "WriteCapacityUnits": 2},
    )


@pytest.fixture
def pauses(monkeypatch):
    seconds = []
    monkeypatch.setattr(dynamodb, "pause", seconds.append)
    return seconds


@pytest.fixture
def client(aws, monkeypatch, pauses):
    """A client with an empty table, which the tables share so that a test can throttle it."""
    client = aws_module.client("dynamodb")
    create(client, "items", id="N")
    monkeypatch.setattr(dynamodb.DynamoDBTable, "_client", client)
    return client


def items(client, name="items"):
    return sorted(client.scan(TableName=name)["Items"], key=lambda item: str(item["id"]))


def throttle(**_):
    error = {"Code": "ProvisionedThroughputExceededException", "Message": "Slow down"}
    raise ClientError({"Error": error}, "Operation")


def test_the_model_case(aws):
    s3, client = aws_module.client("s3"), aws_module.client("dynamodb")
    s3.create_bucket(Bucket="data")
    s3.put_object(Bucket="data", Key="words/input/words.csv", Body="1,hello\n2,world\n3,world\n")
    create(client, "words", id="N")

    script = DATA / "sql" / "words.hql"
    done = command("-m", "mrjobs", "sql", "-f", script, "--hivevar", "DATA=s3://data/words")

    assert done.out == "3\nhello\t1\nworld\t2\n"
    assert items(client, "words") == [
        {"id": {"N": number}, "text": {"S": word}}
        for number, word in [("1", "hello"), ("2", "world"), ("3", "world")]
    ]
    (counts,) = s3.list_objects_v2(Bucket="data", Prefix="words/counts/")["Contents"]
    assert s3.get_object(Bucket="data", Key=counts["Key"])["Body"].read() == b"hello,1\nworld,2\n"


def test_2500_items_make_the_round_trip_under_throttling(sql, client, pauses, monkeypatch):
    lines = [f"{i * 2**40},word é{i % 977}" for i in range(2500)]
    s3 = aws_module.client("s3")
    s3.create_bucket(Bucket="data")
    s3.put_object(Bucket="data", Key="in/a", Body="\n".join(lines))
    write, scan = client.batch_write_item, client.scan
    writes, scans = itertools.count(), itertools.count()

    def flaky_write(RequestItems, **request):
        turn, batch = next(writes) % 7, RequestItems["items"]
        if turn == 0:
            throttle()
        taken = {1: 0, 2: 10}.get(turn, 25)
        if taken:
            write(RequestItems={"items": batch[:taken]}, **request)
        return {"UnprocessedItems": {"items": batch[taken:]} if batch[taken:] else {}}

    def flaky_scan(**request):
        return scan(Limit=750, **request) if next(scans) % 2 else throttle()

    monkeypatch.setattr(client, "batch_write_item", flaky_write)
    monkeypatch.setattr(client, "scan", flaky_scan)
    text = "(id bigint, word string) row format delimited fields terminated by ',' location"
    sql(
        f"""create external table source {text} 's3://data/in'; {table()}
        create external table back {text} 's3://data/out';
        insert into d select * from source; insert overwrite table back select * from d"""
    )

    (output,) = s3.list_objects_v2(Bucket="data", Prefix="out/")["Contents"]
    returned = s3.get_object(Bucket="data", Key=output["Key"])["Body"].read().decode()
    assert sorted(returned.splitlines()) == sorted(lines)
    assert next(scans) == 8
    assert len(pauses) > 37


def test_types_round_trip_and_nulls_are_left_out(sql, client):
    script = table("id bigint, s string, x double, b boolean", "ID:id,s:S,x:a.b,b:a:b")
    script += (
        r"insert into d values (-9223372036854775807, 'a,\n', 1e-5, false), (1, '', null, null);"
    )
    assert sql(script + "select id, length(s), x, b from d order by id") == [
        "-9223372036854775807\t3\t1.0E-5\tfalse",
        "1\t0\tNULL\tNULL",
    ]
    assert items(client)[1] == {"id": {"N": "1"}, "S": {"S": ""}}


def test_a_missing_or_wrongly_typed_attribute_is_null(sql, client):
    for number, more in enumerate([{}, {"Word": {"N": "5"}}, {"Word": {"NULL": True}}]):
        client.put_item(TableName="items", Item={"id": {"N": str(number)}, **more})
    assert sql(table() + "select word from d") == ["NULL"] * 3


def test_a_fraction_in_a_bigint_column_is_an_error(refusal, client):
    client.put_item(TableName="items", Item={"id": {"N": "1.5"}})
    assert "1.5, which is no bigint" in refusal(table() + "select * from d")


@pytest.mark.parametrize("insert", ["insert into", "insert overwrite table"])
def test_an_insert_replaces_whole_items_and_removes_no_other(sql, client, insert):
    for number in "12":
        client.put_item(TableName="items", Item={"id": {"N": number}, "extra": {"S": "x"}})
    sql(table() + f"{insert} d select 1, 'new'; drop table d")
    assert items(client) == [
        {"id": {"N": "1"}, "Word": {"S": "new"}},
        {"id": {"N": "2"}, "extra": {"S": "x"}},
    ]


def test_the_last_row_with_a_repeated_key_wins(sql, client):
    create(client, "pairs", id="N", Word="S")
    script = table("id bigint, word string, n bigint", "id:id,word:Word,n:n", "pairs")
    script += "insert into d values (1, 'a', 1), (1, 'b', 2), (1, 'a', 3);"
    assert sql(script + "select word, n from d order by word") == ["a\t3", "b\t2"]
    assert "1 row gave way" in sql.captured.err


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("null, 'a', 1", "id is a key, and is NULL"),
        ("2, repeat('é', 210000), 1", "larger than 400 KB"),
        ("2, 'a', 1e200", "cannot store"),
        ("2, 'a', 'NaN'", "cannot store"),
    ],
)
def test_a_row_that_dynamodb_would_reject_stops_the_insert_first(refusal, client, row, cause):
    script = table("id bigint, word string, x double", "id:id,word:w,x:x")
    good = ", ".join(f"({i}, 'fine', 0)" for i in range(10, 40))
    assert cause in refusal(script + f"insert into d values {good}, ({row})")
    assert items(client) == []


@pytest.mark.parametrize(
    ("definition", "cause"),
    [
        (table("id int, word string"), "Use string, bigint, double or boolean"),
        (table("id bigint, word binary"), "the type binary"),
        (table("id bigint, word array<string>"), "the type array"),
        (table("id bigint, word map<string,string>"), "the type map"),
        (table(mapping="id:id"), "needs an entry for word"),
        (table(mapping="id:id, word:word"), "without spaces"),
        (table(mapping="id:id,word:id"), "two columns to one attribute"),
        (table(mapping="id:ID,word:word"), "maps to id, a key of items"),
        (table("id string, word string"), "the key id of items has type N"),
        (table(name="absent"), "no DynamoDB table absent in us-east-1"),
        ("set dynamodb.throughput.write.percent=50;" + table(), "from 0.1 to 1.5"),
    ],
)
def test_a_table_that_does_not_fit_is_refused(refusal, client, definition, cause):
    assert cause in refusal(definition + "insert into d values (1, 'a')")


def test_endless_throttling_ends_in_an_error(refusal, client, pauses):
    client.meta.events.register("before-call.dynamodb.BatchWriteItem", throttle)
    assert "keeps throttling" in refusal(table() + "insert into d values (1, 'a')")
    assert pauses[0] <= 0.05 < 7 < pauses[-1] <= 15


def test_a_share_of_the_capacity_paces_the_scan(sql, client, pauses, monkeypatch):
    sql(table() + "insert into d values (1, 'a'), (2, 'b')")
    scan = client.scan
    costly = {"ConsumedCapacity": {"CapacityUnits": 1000}}
    monkeypatch.setattr(client, "scan", lambda **request: scan(Limit=1, **request) | costly)
    assert sql(table() + "select count(*) from d") == ["2"]
    assert pauses == []
    assert sql(
        "set dynamodb.throughput.read.percent=0.5;" + table() + "select count(*) from d"
    ) == ["2"]
    assert 900 < pauses[0] <= 1000  # 1000 units, at half of 2 a second


def test_a_limit_alone_scans_only_that_many_items(sql, client):
    sql(table() + "insert into d values (1, 'a'), (2, 'b'), (3, 'c')")
    counts = []
    client.meta.events.register(
        "after-call.dynamodb.Scan", lambda parsed, **_: counts.append(parsed["Count"])
    )
    assert len(sql(table() + "select * from d limit 2")) == 2
    assert sql(table() + "select * from d limit 0") == []
    assert counts == [2]


WHOLE = table("item map<string,string>", "", "{}").replace("table d", "table {}")


def test_whole_items_go_to_text_and_back_unchanged(sql, client, tmp_path):
    item = {
        "id": {"N": "1.5"},
        "Text": {"S": 'a\t"é" <'},
        "deep": {"M": {"l": {"L": [{"BOOL": True}, {"NULL": True}, {"B": b"\0\xff"}]}}},
        "set": {"SS": ["x"]},
    }
    client.put_item(TableName="items", Item=item)
    create(client, "copy", id="N")
    script = WHOLE.format("a", "items") + WHOLE.format("b", "copy")
    script += f"""create external table saved (item map<string,string>) row format delimited
        fields terminated by '\\t' location '{tmp_path}';
        insert overwrite table saved select * from a; insert into b select * from saved;
        select get_json_object(item['id'], '$.n'), item['deep'], item['set'] from b"""
    deep = '{"m":{"l":{"l":[{"bOOL":true},{"nULLValue":true},{"b":"AP8="}]}}}'
    assert sql(script) == [f'1.5\t{deep}\t{{"sS":["x"]}}']
    assert items(client, "copy") == [item]


def test_a_column_of_its_own_goes_before_the_whole_item(sql, client):
    script = table("word string, item map<string,string>", "word:Word")
    rows = [f"""select '{w}', map('id', '{{"n":"1"}}', 'Word', '{{"s":"old"}}')""" for w in "aa"]
    sql(script + "insert into d " + " union all ".join(rows))
    assert items(client) == [{"id": {"N": "1"}, "Word": {"S": "a"}}]


@pytest.mark.parametrize(
    ("entries", "cause"),
    [
        ("'id', '2'", "not JSON such as"),
        ("""'id', '{"n":2}'""", "not JSON such as"),
        ("""'id', '{"n":"x"}'""", "cannot store"),
        ("""'id', '{"s":"2"}'""", "is not of type N"),
        ("""'other', '{"s":"2"}'""", "is NULL or empty"),
    ],
)
def test_a_bad_whole_item_is_refused_before_the_first_is_sent(refusal, client, entries, cause):
    rows = f"""select map('id', '{{"n":"1"}}') union all select map({entries})"""
    assert cause in refusal(WHOLE.format("d", "items") + f"insert into d {rows}")
    assert items(client) == []


@pytest.mark.parametrize("kind", ["GlobalSecondaryIndexes", "LocalSecondaryIndexes"])
def test_an_empty_index_key_is_refused_before_the_first_item_is_sent(sql, refusal, client, kind):
    def keys(second):
        return [{"AttributeName": n, "KeyType": k} for n, k in (("id", "HASH"), (second, "RANGE"))]

    index = {
        "IndexName": "words",
        "KeySchema": keys("Word"),
        "Projection": {"ProjectionType": "ALL"},
    }
    types = {"id": "N", "n": "N", "Word": "S"}
    client.create_table(
        TableName="indexed",
        KeySchema=keys("n"),
        AttributeDefinitions=[{"AttributeName": n, "AttributeType": t} for n, t in types.items()],
        BillingMode="PAY_PER_REQUEST",
        **{kind: [index]},
    )
    script = table("id bigint, n bigint, word string", "id:id,n:n,word:Word", "indexed")
    script += "insert into d values " + "".join(f"({i}, 1, 'a'), " for i in range(30))
    assert "Word is a key of the index words, and is empty" in refusal(script + "(99, 1, '')")
    assert items(client, "indexed") == []
    sql(script + "(99, 1, null)")
    assert len(items(client, "indexed")) == 31
