import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import settings as hypothesis_settings
from hypothesis import strategies as st

from tabfit.common.errors import TabfitError
from tabfit.schema.keys import compute_row_keys
from tabfit.schema.settings import DataSettings
from tabfit.schema.table import parse_table
from tests.support.tables import make_sales, parse_frame

ROW_COUNT = 200
rng = np.random.default_rng(0)


def repeat_values(*values):
    return (list(values) * ROW_COUNT)[:ROW_COUNT]


def make_table(name, values):
    return make_sales(ROW_COUNT)[["size", "price"]].assign(**{name: values})


@pytest.mark.parametrize(
    ("name", "values", "role"),
    [
        ("rooms", repeat_values("1", "2", "?", "NA"), "number"),
        ("rooms", ["ask", *repeat_values("1", "2")[1:]], "number"),
        ("rooms", repeat_values(*"123412341234", "5+"), "category"),
        ("area", repeat_values("10 m²", "20 m2", "35,5 m²"), "number"),
        ("time", repeat_values("18.00.00", "09.30.00"), "number"),
        ("month", repeat_values("01", "02", "11"), "number"),
        ("class", repeat_values("020", "060", "120"), "category"),
        ("zipcode", repeat_values(98178, 98125), "category"),
        ("shop_id", repeat_values(1, 2, 3), "category"),
        ("pool", ["Good", *repeat_values("NA")[1:]], "category"),
        ("sold", [f"201410{n % 20 + 10}T000000" for n in range(ROW_COUNT)], "date"),
        ("sold", repeat_values(20141013, 20150225), "date"),
        ("sold", repeat_values("Mar-24", "Apr-24"), "date"),
        ("model", [f"ford model {n % 90}" for n in range(ROW_COUNT)], "text"),
        ("ParcelID", rng.integers(10**6, 10**7, ROW_COUNT), "id"),
        ("patient_id", np.arange(ROW_COUNT) // 4 + 100, "id"),
        ("reference", [f"A{n}-{n * 7}" for n in range(ROW_COUNT)], "id"),
        ("id", np.arange(ROW_COUNT) + 1, "ignored"),
        ("Order", rng.permutation(ROW_COUNT), "ignored"),
        ("notes", repeat_values(None), "ignored"),
        ("lift", repeat_values(True, False), "number"),
        ("floor", pd.array(repeat_values(1, None, 3), "Int64"), "number"),
        ("lift", pd.array(repeat_values(True, None), "boolean"), "number"),
        ("grade", pd.Categorical(repeat_values(1, 2, None)), "category"),
        ("sold", pd.date_range("2020", periods=ROW_COUNT, tz="Europe/Paris"), "date"),
        ("wait", pd.to_timedelta(repeat_values(1, 2), unit="h"), "number"),
        ("lines_of_code", rng.integers(100, 10**5, ROW_COUNT), "number"),
        ("code", rng.integers(1000, 10**6, ROW_COUNT), "number"),
        ("code", repeat_values(7, 12, 130), "category"),
        ("a", 17 * 10**12 + 70001 * rng.integers(1, 60, ROW_COUNT), "id"),
        ("parcel_no", 10**6 + 7 * rng.integers(1, 60, ROW_COUNT), "id"),
        ("created", rng.integers(16 * 10**8, 17 * 10**8, ROW_COUNT), "number"),
        ("rupiah", rng.integers(100, 999, ROW_COUNT) * 10**7, "number"),
        ("lot", [f"{n + 10}x{n + 40}" for n in range(ROW_COUNT)], "category"),
        ("block", [f"{n % 50}{'  ABC'[n % 7 % 5]}" for n in range(ROW_COUNT)], "category"),
        ("fee", ["on request" if n % 4 == 0 else str(n * 3) for n in range(ROW_COUNT)], "number"),
        ("sale_date", rng.integers(44000, 45000, ROW_COUNT), "date"),
        ("sold", rng.integers(44000, 45000, ROW_COUNT), "date"),
        ("sold", rng.integers(10000, 70000, ROW_COUNT), "number"),
        ("key_presses", rng.integers(0, 5000, ROW_COUNT), "number"),
        ("ref", [f"17-{n % 60 + 10}-200-031-0000" for n in range(ROW_COUNT)], "id"),
        ("tags", repeat_values(["a"], ["b"]), "category"),
    ],
)
def test_a_column_gets_the_role_that_its_values_and_name_suggest(name, values, role):
    assert parse_frame(make_table(name, values))[1][name].role == role


def test_coordinates_are_found_by_name_with_latitude_first():
    raw_frame = (
        make_sales().rename(columns={"latitude": "X6 Lat", "longitude": "X5 long"}).iloc[:, ::-1]
    )
    assert parse_frame(raw_frame)[1].coordinates == ("X6 Lat", "X5 long")


def test_a_counter_that_is_the_only_input_is_used():
    assert parse_frame(pd.DataFrame({"x": range(30), "price": 1.5}))[1]["x"].role == "number"


def test_codes_keep_their_zeros_and_spellings_of_one_label_are_joined():
    frame, _ = parse_frame(
        make_table("class", repeat_values("020", "None", "NA", "Villa", "Villa", " villa", "?"))
    )
    assert frame["class"][:7].fillna("").tolist() == ["020", "None", "NA", *["Villa"] * 3, ""]


def test_rows_with_no_target_and_invalid_values_are_counted_and_quoted():
    raw_frame = make_sales(100).astype(str)
    raw_frame.loc[:2, "price"], raw_frame.loc[5, "size"] = ["", "?", "-200"], "big"
    sentinels = [{"value": -200, "columns": ["price"]}]
    table = parse_table(raw_frame, DataSettings(source="", target="price", sentinels=sentinels))
    assert table.frame.index.tolist() == list(range(3, 100))
    assert 'Set aside 3 rows without a target: "" in row 1, "?" in row 2, "-200"' in str(table)
    assert '"big" in row 6' in str(table)
    assert table.counts["unreadable_cells"] == {"size": 1}


def test_names_in_the_settings_match_a_header_in_another_case():
    frame, schema = parse_frame(
        make_sales().rename(columns=str.upper), columns={"category": ["rooms"]}
    )
    assert {"price", "rooms"} < set(frame)
    assert schema["rooms"].role == "category"


@pytest.mark.parametrize(
    ("raw_frame", "settings", "message"),
    [
        (make_sales(), {"target": "pirce"}, 'data.target is "pirce".*Did you mean "price"'),
        (make_sales(), {"target": "kind"}, "holds text, such as .*not class labels"),
        (make_sales(), {"columns": {"number": ["sise"]}}, 'data.columns.number is "sise".*"size"'),
        (make_sales(), {"columns": {"date": ["kind"]}}, "list it as a category"),
        (make_sales(), {"columns": {"number": ["size"], "text": ["size"]}}, "Keep one"),
        (make_sales().assign(price=None), {}, "missing in every row"),
        (make_sales()[["price"]], {}, "no column to predict from"),
        (make_table("a", repeat_values("01/02/2024", "03/04/2024")), {}, "data.day_first"),
        (make_table("a", repeat_values("13/02/2024", "02/13/2024")), {}, "mixes day-first"),
        (make_table("a", repeat_values("1,234", "2,500")), {}, "data.decimal"),
        (
            make_table("a", repeat_values("648", "75", "92", "11.700", "9.100", "1.250")),
            {},
            "--decimal",
        ),
        (make_table("a", repeat_values("1.5", "2,5")), {}, "in one format"),
        (
            make_table("a", repeat_values("01/02/2024", "01/13/2024")),
            {"day_first": True},
            "--day-first",
        ),
        (make_table("price", [*repeat_values("$5", "$7")[1:], "¥900"]), {}, r'"\$", "¥".*row 200'),
        (make_table("price", repeat_values("5 kg", "6 kg", "7 kg", "9 g")), {}, '"kg", "g"'),
        (make_sales(), {"sentinels": [{"value": 0, "columns": ["sold"]}]}, "Give a date"),
    ],
)
def test_what_is_wrong_or_ambiguous_is_named_with_its_remedy(raw_frame, settings, message):
    with pytest.raises(TabfitError, match=message):
        parse_frame(raw_frame, **settings)


def test_settings_and_neighbouring_columns_decide_what_a_column_leaves_open():
    raw_frame = make_table("a", repeat_values("1,234")).assign(b=repeat_values("01/02/2024"))
    first = parse_frame(raw_frame, decimal=",", day_first=True)[0].iloc[0]
    assert (first["a"], first["b"]) == (1.234, pd.Timestamp("2024-02-01"))
    first = parse_frame(raw_frame.assign(c=repeat_values("2.5"), d=repeat_values("12/31/2024")))[
        0
    ].iloc[0]
    assert (first["a"], first["b"]) == (1234, pd.Timestamp("2024-01-02"))


@pytest.mark.parametrize(
    ("texts", "expected"),
    [
        (["950000", "1.2m", "880000", "910000"], [950_000, 1_200_000, 880_000, 910_000]),
        (["1.8m", "2.5m", "3m", "90cm"], [1.8, 2.5, 3, 0.9]),
        (["2h 30m", "45m", "7h"], [2.5, 0.75, 7]),
        (["1:08:30", "38:30", "28:45", "31:00"], [68.5, 38.5, 28.75, 31]),
        (["18:30", "7:15:00", "9:45", "12:00", "20:00:00"], [18.5, 7.25, 9.75, 12, 20]),
        (["62 Lakh", "1.3 Cr", "71 Lakh"], [62, 130, 71]),
        (["12%", "0.25", "0.5", "0.07"], [0.12, 0.25, 0.5, 0.07]),
        (
            ["20/05/25", "14/05/60", "27/05/99", "27/05/43", "27/05/80"],
            [1925, 1960, 1999, 1943, 1980],
        ),
        (["20/05/25", "14/05/33", "27/05/45"], [2025, 2033, 2045]),
        (["20/05/95", "14/05/03", "27/05/15"], [1995, 2003, 2015]),
    ],
    ids=str,
)
def test_a_column_is_read_on_one_scale(texts, expected):
    values = parse_frame(make_table("a", repeat_values(*texts)))[0]["a"][: len(texts)]
    assert (values.dt.year if values.dtype.kind == "M" else values).tolist() == expected


def test_units_that_cannot_be_converted_reach_the_model_as_a_category():
    texts = [f"{index / 4} {'kmpl' if index % 50 else 'km/kg'}" for index in range(ROW_COUNT)]
    frame, schema = parse_frame(make_table("mileage", texts))
    assert frame.loc[49:50, ["mileage", "mileage::unit"]].to_numpy().tolist() == [
        [12.25, "kmpl"],
        [12.5, "km/kg"],
    ]
    assert schema.key == ("size", "mileage")
    np.testing.assert_equal(schema.read(make_table("mileage", texts)), schema.read(frame))
    values, _ = schema.read(pd.DataFrame({"size": 1, "mileage": ["3 KM/KG", 4, None]}))
    assert values["mileage::unit"].tolist() == ["km/kg", "kmpl", ""]


def test_a_row_key_is_the_same_whether_a_quantity_is_a_number_or_a_category():
    raw_frame = make_table(
        "lease", [f"{n % 40 + 50} years {n % 12} months" for n in range(ROW_COUNT)]
    )
    as_number, as_category = (
        parse_frame(raw_frame),
        parse_frame(raw_frame, columns={"category": ["lease"]}),
    )
    assert as_number[1]["lease"].role == "number"
    np.testing.assert_array_equal(compute_row_keys(*as_number), compute_row_keys(*as_category))


FORMATTED_TABLE = pd.DataFrame(
    {
        "km": [f"{value:,}" for value in rng.integers(1000, 200_000, 60)],
        "rooms": rng.integers(1, 6, 60).astype(str),
        "ratio": [f"{value:.3f}" for value in rng.uniform(1, 90, 60)],
        "area": [f"{value} m²" for value in rng.integers(30, 200, 60)],
        "time": [f"{value}:30" for value in rng.integers(10, 59, 60)],
        "sold": pd.date_range("1998-01-01", periods=60, freq="17D").strftime("%d/%m/%y"),
        "price": [f"{value:,}" for value in rng.integers(100, 900, 60) * 1000],
    }
)
CORRUPTIONS = [
    "2,5",
    "350,00",
    "1.234,5",
    "648",
    "01/31/99",
    "1/1/68",
    "5 sqft",
    "1:08:11",
    "9%",
    "5k",
]


@hypothesis_settings(max_examples=80)
@given(
    st.integers(0, 59),
    st.sampled_from(list(FORMATTED_TABLE)),
    st.sampled_from([*CORRUPTIONS, "", "?", "$5"]) | st.text("0123456789.,-/x", max_size=8),
)
def test_corrupting_one_value_changes_no_other(row, name, text):
    clean, corrupt = FORMATTED_TABLE.copy(), FORMATTED_TABLE.copy()
    clean.attrs = corrupt.attrs = {"delimiter": ","}
    corrupt.loc[row, name] = text
    if name == "price" and text == "5 sqft":
        with pytest.raises(TabfitError, match="mixes the units"):
            parse_frame(corrupt)
        return
    expected, actual = parse_frame(clean)[0], parse_frame(corrupt)[0]
    pd.testing.assert_frame_equal(actual.drop(index=row, errors="ignore"), expected.drop(index=row))
    if row in actual.index:
        assert actual.loc[row].drop(name).equals(expected.loc[row].drop(name))


def test_subtotals_are_set_aside_but_a_name_with_total_is_not():
    table = make_sales(30).sort_values("kind")[["kind", "size", "price"]]
    chunks = [
        pd.concat([rows, pd.DataFrame({"kind": [f"{kind} Total"], "price": rows["price"].sum()})])
        for kind, rows in table.groupby("kind")
    ]
    chunks.append(pd.DataFrame({"kind": ["Grand Total"], "price": table["price"].sum()}))
    frame, _ = parse_frame(pd.concat(chunks, ignore_index=True))
    assert frame["price"].tolist() == table["price"].tolist()
    shops = pd.DataFrame({"shop": repeat_values("Aldi", "Total Wine"), "price": 1.0})
    assert len(parse_frame(shops)[0]) == ROW_COUNT


def test_a_new_column_is_ignored_only_if_every_role_has_its_list():
    raw_frame = make_table("commission", np.arange(ROW_COUNT) * 1.5)
    complete = {role: [] for role in ("category", "date", "text", "coordinates", "ignored")}
    settings = DataSettings(source="", target="price", columns=complete | {"number": ["size"]})
    table = parse_table(raw_frame, settings)
    assert table.schema.input_names == list(table.schema.key) == ["size"]
    assert 'new column "commission"' in str(table)
    assert "add it to data.columns.number" in str(table)
    for columns in ({}, {"number": ["size"]}, complete | {"number": []}):
        assert parse_frame(raw_frame, columns=columns)[1].input_names == ["size", "commission"]
