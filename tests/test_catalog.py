import gzip

import numpy as np
import pytest

from convrec import ConvrecError
from convrec.catalog.interactions import read_interactions
from convrec.catalog.ranges import round_ranges
from convrec.catalog.reading import open_catalog, read_catalog
from convrec.catalog.roles import infer_roles
from convrec.catalog.sources import read_table
from convrec_data import FILMS

CLEAN = 'id,name,kind,price\n1,Café set,Cups,"1,299.50"\n2,Plain pot,Pots,8.25\n3,Tall pot,pots,N/A\n4,Pan,Pots,3\n'


def read(path, **roles):
    table = open_catalog(path)
    return read_catalog(table, infer_roles(table, roles), "item")[0]


@pytest.fixture
def saved(tmp_path):
    def save(content, name="file.csv"):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return tmp_path / name

    return save


def test_roles_are_inferred(shop_file):
    assert infer_roles(read_table(shop_file), {}) == {
        "id": "id", "name": "title", "category": "category", "colour": "category", "size": "category",
        "price": "number", "features": "tags", "in stock": "available", "cost price": "ignore", "image": "image",
        "description": "text",
    }  # fmt: skip


def test_the_built_in_catalog_is_whole():
    catalog = read(FILMS)
    assert len(catalog.ids) == len(catalog.rows) > 1000
    assert not any(catalog.rows.null_count().row(0))
    assert [field.role for field in catalog.fields.values()] == (
        "id title number tags tags tags tags number tags popularity text".split()  # noqa: SIM905
    )


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("clean.csv", CLEAN),
        ("zipped.csv.gz", gzip.compress(CLEAN.encode(), mtime=0)),
        ("windows.csv", CLEAN.replace("\n", "\r\n").encode("cp1252")),
        ("bom.csv", CLEAN.encode("utf-8-sig")),
        ("wide.csv", CLEAN.encode("utf-16")),
        ("titled.csv", "Spring stock,,,\n\n" + CLEAN.replace("\n2", "\n,,,\n\n2")),
        ("european.csv", CLEAN.replace(",", ";").replace('"1;299.50"', "1.299,50").replace("8.25", "8,25")),
    ],
    ids=lambda value: str(value)[:12],
)
def test_a_file_as_people_save_it_reads_as_the_clean_one(saved, name, content):
    catalog = read(saved(content, name))
    assert [catalog.cells(row) for row in range(3)] == [
        {"id": "1", "name": "Café set", "kind": "Cups", "price": 1299.5},
        {"id": "2", "name": "Plain pot", "kind": "Pots", "price": 8.25},
        {"id": "3", "name": "Tall pot", "kind": "Pots"},
    ]


@pytest.mark.parametrize(
    ("content", "named"),
    [
        ("", "is empty"),
        ("id,name\n", "no rows"),
        ("id,colour\n1,red\n", "--column NAME=title"),
        ("id,name\n1,a\n2,b,c\n3,d\n", "line 3: 3 cells"),
        ("id,name\n1,a\n1,b\n", "line 3: id '1' is also on line 2"),
        ("id,name\n1,a\n2,\n", "line 3: the item has no 'name'"),
        ('id,name\n1,"a\n2,b\n', "line 2: a quoted cell"),
        ("name,name\na,b\n", "two columns are named 'name'"),
        ('[{"name": "a"}]', "not a CSV"),
        (b"PK\x03\x04\x00\x00\x81\x00\x00", "not a CSV"),
    ],
)
def test_a_bad_file_is_refused_with_the_cause(saved, content, named):
    with pytest.raises(ConvrecError, match=named):
        read(saved(content))


def test_a_file_past_the_row_limit_is_refused(saved):
    with pytest.raises(ConvrecError, match="more than 3 rows"):
        read_table(saved(CLEAN), most_rows=3)


@pytest.mark.parametrize(
    ("roles", "named"),
    [
        ({"knd": "tags"}, "did you mean 'kind'"),
        ({"kind": "tag"}, "unknown role"),
        ({"kind": "number"}, "'Cups' in 'kind' is not a number"),
    ],
)
def test_a_wrong_role_is_refused_with_the_cause(saved, roles, named):
    with pytest.raises(ConvrecError, match=named):
        read(saved(CLEAN), **roles)


def test_ids_derived_from_the_rows_survive_sorting(saved):
    one, other = read(saved("name,size\na,1\nb,2\n")), read(saved("size,name\n2,b\n1,a\n"))
    assert one.ids == other.ids[::-1]


def test_units_in_cells_are_converted_to_the_commonest(saved):
    catalog = read(saved("name,weight\na,2kg\nb,1.5 kg\nc,500g\n"))
    assert (catalog.fields["weight"].unit, catalog.numbers["weight"].tolist()) == ("kg", [2, 1.5, 0.5])


def test_numbers_are_asked_as_round_ranges():
    prices = np.random.default_rng(0).lognormal(6.5, 0.6, 1000)
    assert all(bounds.max % 50 == 0 for bounds in round_ranges(prices, years=False)[:-1])
    assert [b.label for b in round_ranges(np.arange(1980.0, 2010), years=True)] == ["1980s", "1990s", "2000s"]


def test_low_ratings_are_dislikes_and_the_latest_holds(saved):
    ratings = "userId,itemId,rating,timestamp\nu,1,5,10\nu,2,3,10\nu,3,1,10\nu,3,5,9\nu,99,5,10\n"
    interactions, note = read_interactions(saved(ratings, "ratings.csv"), read(saved(CLEAN)))
    assert interactions.of("u") == {"1": 1, "2": 0, "3": -1}
    assert "4 of 5 rows" in note


@pytest.mark.parametrize(
    ("content", "named"),
    [
        ("user,item\nu,x\n", "0 of 1 rows"),
        ("a,item\nu,1\n", "names the users"),
        ("user,item,rating\nu,1,good\n", "line 2"),
    ],
)
def test_bad_interactions_are_refused_with_the_cause(saved, content, named):
    with pytest.raises(ConvrecError, match=named):
        read_interactions(saved(content, "ratings.csv"), read(saved(CLEAN)))
