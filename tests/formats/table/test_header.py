"""Which row is the header, which columns are meant, and which files are the job's table."""

import pytest

from mrjobs import Rows, Tables, UserError
from mrjobs.formats.table.header import Name, find_columns

CITIES = Rows("city", "amount")
BOTH = [("Oslo", "3"), ("Lima", "4")]


@pytest.mark.parametrize(
    "saved",
    [
        "city,amount\nOslo,3\nLima,4\n",
        'Sales\n\nAmount;Note;City\r\n3;;Oslo\r\n;;\r\n4;"a;\r\nb"; Lima \r\n',
        "Oslo\t3\nLima\t4",
        "Oslo,3,\nLima,4,\n",
        "city,amount %,amount\nOslo,10%,3\nLima,5%,4\n",
        "Sales,May\ncity,amount\nOslo,3\nLima,4\n",
        "Sales,2001\n\ncity,amount\nOslo,3\nLima,4\n",
        'city,amount,"a long\nnote"\nOslo,3,\nLima,4,\n',
    ],
)
def test_named_columns(read, saved):
    assert read(CITIES, saved).rows == read(Tables("city", "amount"), saved).rows == BOTH


@pytest.mark.parametrize(
    "saved",
    [
        "city,amount\nOslo,3,\nLima,4,\n",
        "Sales,\ncity,amount\nOslo,3\nLima,4\n",
        "Sales,May\n\ncity,amount\nOslo,3\nLima,4\n",
    ],
)
def test_all_columns(read, saved):
    assert read(Rows(), saved).records == [{"city": c, "amount": a} for c, a in BOTH]


@pytest.mark.parametrize(
    ("saved", "row"),
    [
        (",amount\nOslo,3\n", {"column_1": "Oslo", "amount": "3"}),
        ("| city |\n| Oslo |\n", {"city": "Oslo"}),
        ("a,b,a,a_1,a\n1,2,3,4,5\n", {"a": "1", "b": "2", "a_2": "3", "a_1": "4", "a_3": "5"}),
        ("city,2001\nOslo,3\n", {"city": "Oslo", "2001": "3"}),
    ],
)
def test_odd_headings(read, saved, row):
    assert read(Rows(), saved).records == [row]


@pytest.mark.parametrize(
    ("reader", "saved", "message"),
    [
        (CITIES, "Amount (EUR),City\n3,Oslo\n", "line 1: the header has no column 'amount'"),
        (CITIES, "town,total\nOslo,3\nLima,4\n", "no column 'city'. It has: town, total"),
        (CITIES, "town,total,note\nOslo,3,\nLima,4,\n", "no column 'city'"),
        (CITIES, "Oslo,\nRome,3\n", "line 1 may be a title or a row"),
        (
            CITIES,
            "city,amount %,amount $\nOslo,1,2\n",
            "(?s)two columns may be 'amount'.*--columns",
        ),
        (CITIES, "Oslo,3\ncity,amount\nLima,4\n", "line 2 looks like a header, but rows come"),
        (Rows(), "Sales,May\ncity,amount\nOslo,3\n", "may each be the header"),
        (Rows(), "a,b\nx,y,z\nu,v,w\n", "may each be the header"),
        (CITIES, "Oslo,3\nLima,4,a\nRome,5,b\nPisa,6,c\n", "no column 'city'"),
        (Rows(), "a,*\nb,c\n", "no column of a frame can be called"),
        (Rows(), "Oslo,3\nLima,4\n", "line 1 looks like data"),
    ],
)
def test_headers_are_not_guessed(read, reader, saved, message):
    with pytest.raises(UserError, match=message):
        read(reader, saved)


@pytest.mark.parametrize(
    ("saved", "columns"),
    [
        ("city,amount %,amount $\nOslo,1,3\nLima,2,4\n", "amount=amount $"),
        ("city,amount,amount\nOslo,1,3\nLima,2,4\n", "Amount=3"),
        ('"net, EUR",town\n3,Oslo\n4,Lima\n', "amount=net, EUR,city=Town"),
        ("3,x,Oslo\n4,y,Lima\n", "city=3,amount=1"),
        ("sum,a,b\n3,x,Oslo\n4,y,Lima\n", "city=3,amount=1"),
    ],
)
def test_the_user_settles_it(read, saved, columns):
    assert read(CITIES, saved, table_columns=[columns]).rows == BOTH


@pytest.mark.parametrize(
    ("columns", "message"),
    [("cty=1", "names 'cty', but this job reads city, amount"), ("city=twn", "no column 'twn'")],
)
def test_a_typo_in_columns(read, columns, message):
    with pytest.raises(UserError, match=message):
        read(CITIES, "city,amount\nOslo,3\n", table_columns=[columns])


@pytest.mark.parametrize("other", ["code,country\nNO,Norway\n", "1,Norway\n", "Sales, 2001\n"])
def test_a_file_of_the_right_width_is_not_therefore_the_table(read, other):
    with pytest.raises(UserError, match="(?s)other.*--exclude"):
        read(CITIES, {"a.csv": "city,amount\nOslo,3\n", "other": other}, named=False)


def test_files_that_all_lack_a_header_and_a_readme_among_them(read):
    files = {"a": "Oslo,3\n", "b": "Lima,4\n", "README": "Made by hand.\nIn May.\n"}
    assert read(CITIES, files, named=False).rows == BOTH


def test_all_columns_of_a_table_without_a_header(read):
    records = read(Rows(), "Oslo,3\nLima,4\n", table_first_row="data").records
    assert records == [{"column_1": city, "column_2": amount} for city, amount in BOTH]


def test_a_heading_that_is_one_of_its_columns_values(read):
    saved = "code,English\n" + "aa,Afar\nab,Abkhazian\n" * 10 + "en,English\n"
    assert len(read(Rows(), saved).rows) == 21
    with pytest.raises(UserError, match="may be a header or a row"):
        read(Rows("id", "language"), saved)


def test_a_block_of_titles_that_a_spreadsheet_has_padded(read):
    saved = "Source,Bank,,\n,,,\nUpdated,1 May,,\n,,,\nname,code,2001,2002\nPeru,PE,1,2\n"
    assert read(Rows(), saved).records == [{"name": "Peru", "code": "PE", "2001": "1", "2002": "2"}]


def test_a_head_that_ends_inside_a_long_cell(read):
    text = "one, two, three, four\n" * 4000 + "end"
    assert read(Rows(), f'name,text\na,"{text}"\n').rows == [("a", text)]


def test_the_table_of_names():
    names = {
        "when": Name("sent|received", "date", words=True),
        "to": Name("to", "cc", many=True, words=True, unless=["name"]),
    }
    cells = ["StartDate", "Received", "To", "cc2", "To Name", "CC_3"]
    assert find_columns(cells, names, "t") == {"when": [1], "to": [2, 3, 5]}
    assert find_columns(cells[:1], names, "t") == {"when": [0]}
    with pytest.raises(UserError, match="'Sent' and 'Received'"):
        find_columns(["Sent", "Received"], names, "t")


@pytest.mark.parametrize(
    "saved",
    [
        "Store,Category\nOslo,tea\nLima,cake\n",
        "Store,Category\nOslo,tea\nStore,Category\nLima,cake\n",
        "Store,2024\nOslo,12\nLima,7\n",
        "0,1\nOslo,12\nLima,7\n",  # pandas
        "_c0,_c1\nOslo,tea\n",  # Spark
    ],
)
@pytest.mark.parametrize("name", ["t", "part-00000.csv"])
def test_a_first_row_that_may_be_a_header_with_other_names(read, saved, name):
    reader, lines = Rows("shop", "kind"), [tuple(line.split(",")) for line in saved.splitlines()]
    with pytest.raises(UserError, match="(?s)line 1 may be a header or a row.*--first-row data"):
        read(reader, {name: saved})
    assert read(reader, saved, table_first_row="data").rows == lines
    swapped = read(reader, saved, table_first_row="header", table_columns=["shop=2,kind=1"])
    assert swapped.rows == [line[::-1] for line in lines if line != lines[0]]


def test_a_single_column_of_words(read):
    with pytest.raises(UserError, match="--columns shop=HEADING"):
        read(Rows("shop"), "Store\nOslo\n")
    assert read(Rows("shop"), "Store\nOslo\n", table_columns=["shop=Store"]).rows == [("Oslo",)]


@pytest.mark.parametrize(
    "files",
    [
        {"t": "Oslo,tea\nLima,tea\n"},
        {"t": "Oslo,2001-09-05\nLima,2001-10-01\n"},
        {"t": "doc1,some words\ndoc2,others\n"},
        {"t": "ann@example.com,tea\nbob@example.com,cake\n"},
        {"t": "0,1\n1,2\n"},
        {"part-00000": "Oslo,tea\nLima,cake\n"},
    ],
)
def test_a_first_row_that_is_plainly_data(read, files):
    assert len(read(Rows("shop", "kind"), files).rows) == 2


def test_a_value_is_not_taken_for_the_header(read):
    with pytest.raises(UserError, match="line 2 looks like a header, but rows come"):
        read(Rows("shop"), "name,kind\nAnn,shop\nBob,farm\n")


@pytest.mark.parametrize("reader", [CITIES, Rows()])
def test_many_titles(read, reader):
    assert read(reader, "A title\n" * 60 + "city,amount\nOslo,3\nLima,4\n").rows == BOTH


@pytest.mark.parametrize("reader", [CITIES, Rows()])
@pytest.mark.parametrize("units", [",EUR", ",$", "(name),[k€]"])
def test_a_row_of_units_is_left_out_only_if_asked(read, reader, units):
    saved = f"city,amount\n{units}\nOslo,3\nLima,4\n"
    with pytest.raises(UserError, match="(?s)line 2 may be more of the header.*--first-row header"):
        read(reader, saved)
    assert read(reader, saved, cuts=[14, 25], table_first_row="header").rows == BOTH
    assert len(read(reader, saved, table_first_row="data").rows) == 3


@pytest.mark.parametrize(
    ("name", "other"),
    [
        ("b", "Rome,5\nPisa,6\n"),
        ("b", "town,sum\nRome,5\n"),
        ("b", "Rome 5 tea\nNew York 6 cake\n"),
        ("b", "Rome\nPisa\n"),
        ("b.csv", "Rome,5\n"),
        ("b.csv", "A title\n" * 300 + "city,amount,item\nRome,5,tea\n"),
    ],
    ids=range(6),
)
def test_a_file_that_may_hold_records_is_not_passed_over(read, name, other):
    files = {"a": "city,amount,item\nOslo,3,tea\n", name: other}
    with pytest.raises(UserError, match="(?s)^b.*--exclude"):
        read(Rows("city", "amount", "item"), files, named=False)


@pytest.mark.parametrize("other", ['<?xml version="1.0"?>\n<graph>\n</graph>\n', "code\nNO\n"])
def test_a_job_without_names_stops_at_a_file_that_shares_no_heading(read, other):
    files = {"a": "city,amount\nOslo,3\n", "b": "City,note\nLima,x\n"}
    assert len(read(Rows(), files, named=False).rows) == 2
    with pytest.raises(UserError, match="c and a have no column in common"):
        read(Rows(), files | {"c": other}, named=False)


def test_a_schema_beside_the_tables_is_passed_over(read):
    files = {"a.csv": "city,amount\nOslo,3\nLima,4\n", "city-schema.json": '{\n"fields": []\n}'}
    assert read(Rows(), files, named=False).rows == BOTH
