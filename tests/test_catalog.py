import numpy as np
import polars as pl
import pytest

from convrec import ConvrecError
from convrec.catalog.interactions import read_interactions
from convrec.catalog.ranges import round_ranges
from convrec.catalog.reading import open_catalog, read_catalog
from convrec.catalog.roles import infer_roles
from convrec.catalog.sources import read_table
from convrec_data import FILMS

CLEAN = "id,name,kind\n1,Cup,Cups\n2,Plain pot,Pots\n3,Tall pot,Pots\n"


def read(path, **roles):
    table = open_catalog(path)
    return read_catalog(table, infer_roles(table, roles), "item")[0]


@pytest.fixture
def with_column(saved):
    def catalog(header, written):
        rows = pl.DataFrame({"name": [f"Thing {n}" for n in range(len(written))], header: written})
        return read(saved(rows.write_csv()))

    return catalog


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


@pytest.mark.parametrize(
    ("header", "written", "values", "unit"),
    [
        ("Price", ["1339,69", "1.200,5", "7"], [1339.69, 1200.5, 7], ""),
        ("Price", ["$1,299.00", "$5", "Free", "?"], [1299, 5, 0, None], "$"),
        ("Price", ["1 299,00 €", "5,50 €"], [1299, 5.5], "€"),
        ("Price (Euros)", ["1,250", "900"], [1250, 900], "€"),
        ("RAM", ["8GB", "512 MB", "16GB"], [8, 0.512, 16], "GB"),
        ("Weight", ["1.37kg", "4kgs", "500g", "2kg"], [1.37, 4, 0.5, 2], "kg"),
        ("Screen", ['13.3"', '15"'], [13.3, 15], "inch"),
        ("Length", ["2h 10m", "1h", "45m", "PT1H30M"], [130, 60, 45, 90], "min"),
        ("Power", ["18V", "12 V"], [18, 12], "V"),
        ("Rating", ["4.5/5", "3/5"], [4.5, 3], ""),
        ("Release date", ["2001-05-03", "7/4/1996", "May 2010"], [2001, 1996, 2010], ""),
    ],
)
def test_numbers_are_read_as_people_write_them(with_column, header, written, values, unit):
    catalog = with_column(header, written)
    assert (catalog.rows[header].to_list(), catalog.fields[header].unit) == (values, unit)


def test_a_tables_decimal_commas_settle_a_column_that_could_go_either_way(saved):
    catalog = read(saved("name;price;weight;pages\na;9,50;1,250;1.200\nb;12,00;2,500;300\n"))
    assert [catalog.cells(0)[name] for name in ("weight", "pages")] == [1.25, 1200]


@pytest.mark.parametrize(
    ("written", "tags"),
    [
        (["a, b", "b,c"], ["a", "b"]),
        (["a; b", "b;c"], ["a", "b"]),
        (["['a', 'b']", "['b']"], ["a", "b"]),
        (["Clothing > Hats", "Clothing > Belts"], ["Clothing", "Hats"]),
    ],
)
def test_the_separator_of_tags_is_found(with_column, written, tags):
    assert with_column("Themes", written).cells(0)["Themes"] == tags


def test_values_that_differ_in_case_spacing_or_a_plural_are_one(with_column):
    written = ["Lock", "Locks", "lock", "Lock", "Head Set", "Headsets", "Headsets", "Glass", "XS", "X"]
    assert with_column("Type", written).values["Type"] == ["Glass", "Headsets", "Lock", "X", "XS"]
    assert len(with_column("Author", ["Ann William", "Ann Williams"]).values["Author"]) == 2


@pytest.mark.parametrize(
    "ordered", [["cheap", "moderate", "expensive"], ["S", "M", "L", "XL"], ["8 oz tin", "12 oz tin"]]
)
def test_ordered_words_keep_their_order(with_column, ordered):
    assert with_column("Band", sorted(ordered * 2)).values["Band"] == ordered


@pytest.mark.parametrize(
    ("header", "written", "role"),
    [
        ("Contact", ["+44 1223 464646", "01223 300085"], "detail"),
        ("Where", ["52.2087, 0.1548", "52.1725, 0.1112"], "ignore"),
        ("category_id", ["4", "4"], "ignore"),
        ("EAN", ["5012345678900", "5012345678917"], "ignore"),
        ("SEO Title", ["Buy a", "Buy b"], "ignore"),
        ("Supplier name", ["Acme", "Acme"], "ignore"),
        ("Wholesale Price (USD)", ["3", "4"], "ignore"),
        ("Cost", ["3", "4"], "number"),
        ("Parking", ["1", "0"], "category"),
        ("Status", ["active", "draft"], "available"),
        ("Published", ["1999", "2004"], "number"),
        ("Version", ["10", "X"], "category"),
        ("Web", ["www.example.com/a", "www.example.com/b"], "link"),
    ],
)
def test_a_column_gets_the_role_that_its_name_and_cells_suggest(with_column, header, written, role):
    assert with_column(header, written).fields[header].role == role


@pytest.mark.parametrize(
    ("content", "first"),
    [
        ("name,price\nGolf,€5\nPolo,€9\nA4,€8\n", {"name": "Golf", "price": 5}),
        (
            "name;price;mileage\nGolf;5.990 €;120.000 km\nPolo;12.500 €;45.000 km\n",
            {"name": "Golf", "price": 5990, "mileage": 120_000},
        ),
        ("name,price,sale_price\na,60.00 USD,35.00 USD\nb,20.00 USD,\n", {"name": "a", "price": 35}),
        ("name,price_cents\na,1250\nb,300\n", {"name": "a", "price_cents": 12.5}),
        ("name,organic,Staff comments\na,,going off\nb,x,\n", {"name": "a", "organic": "no"}),
        ("name,deleted_at\na,2020-01-05\nb,\n", {"name": "a", "deleted_at": False}),
    ],
)
def test_a_row_is_read_as_a_customer_would_take_it(saved, content, first):
    assert read(saved(content)).cells(0) == first


def test_a_total_is_left_out_and_a_doubtful_point_is_reported(saved):
    table = open_catalog(saved("name,weight\na,1.250\nb,2.500\nTotal,3.750\n"))
    catalog, notes = read_catalog(table, infer_roles(table, {}), "item")
    assert catalog.titles.to_list() == ["a", "b"]
    assert "line 4, which is a total" in notes[0] and "1.250 in 'weight' is read as a decimal" in notes[1]


def test_orders_may_name_skus(saved):
    catalog = read(saved(CLEAN))
    orders = saved("Name,Email,Lineitem sku\n#1,ann@example.com,POT-S\n", "orders.csv")
    assert read_interactions(orders, catalog, {"POT-S": "2"})[0].of("ann@example.com") == {"2": 1}


def test_a_cost_beside_a_price_and_sales_figures_reach_no_reply(saved):
    catalog = read(saved("name,price,cost,units sold\na,9,4,70\nb,8,3,5\n"))
    assert catalog.cells(0) == {"name": "a", "price": 9}
    assert catalog.popularity[0] > catalog.popularity[1]


def test_every_column_that_says_what_is_on_offer_counts(saved):
    catalog = read(
        saved("name,stock,status,discontinued\na,3,active,no\nb,0,active,no\nc,3,draft,no\nd,3,active,yes\n")
    )
    assert catalog.available.tolist() == [True, False, False, False]


def test_rows_that_count_once_and_cells_that_are_not_used_are_reported(saved):
    table = open_catalog(saved("name,price\na,5\na,5\nb,POA\nc,7\n"))
    catalog, notes = read_catalog(table, infer_roles(table, {}), "item")
    assert len(catalog.ids) == 3
    assert "line 4: 'POA' in 'price' is not a number" in notes[0] and "count once: 1" in notes[1]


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
