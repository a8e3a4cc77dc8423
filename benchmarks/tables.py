"""The public tables that the benchmarks use, and the rows that every tool gets."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.model_selection import train_test_split

CENSUS = Path(__file__).parents[1] / "data/raw/housing.csv.gz"


@dataclass(frozen=True)
class Table:
    file: str | Path
    target: str
    dropped_columns: tuple[str, ...] = ()
    read_options: dict[str, Any] = field(default_factory=dict)
    time_column: str | None = None


TABLES = {
    "census": Table(CENSUS, "median_house_value"),
    "ames": Table("ames.csv", "SalePrice", ("Order", "PID")),
    "king_county": Table("king_county.csv", "price", ("id",), time_column="date"),
    "wine_white": Table("wine_white.csv", "quality", read_options={"sep": ";"}),
    "diamonds": Table("diamonds.csv", "price"),
    "mercedes": Table("mercedes_train.csv", "y", ("ID",)),
    "bike_hourly": Table(
        "bike_hourly.csv", "cnt", ("instant", "casual", "registered"), time_column="dteday"
    ),
    "auto_mpg": Table("auto_mpg.csv", "mpg", read_options={"na_values": "?"}),
    "air_quality": Table(
        "air_quality.csv", "CO(GT)", read_options={"sep": ";", "decimal": ",", "na_values": [-200]}
    ),
    "taiwan": Table("taiwan.xlsx", "Y house price of unit area", ("No",)),
    "hdb": Table("hdb_resale.csv.gz", "resale_price", time_column="month"),
    "canberra": Table("canberra_sales.csv.gz", "price", time_column="datesold"),
    "lucas_county": Table("lucas_county_sales.csv.gz", "price", time_column="sdate"),
    "claims": Table("car_claim_count.csv.gz", "numclaims"),
}
MAIN_TABLES = tuple(TABLES)[:7]


def read_table(name: str, data_directory: Path) -> pd.DataFrame:
    table = TABLES[name]
    path = data_directory / table.file
    if path.suffix == ".xlsx":
        frame = pd.read_excel(path, engine="calamine")
    else:
        frame = pd.read_csv(path, **table.read_options)
    return frame.drop(columns=list(table.dropped_columns)).dropna(subset=table.target)


def read_train_test(
    name: str, data_directory: Path, seed: int = 0
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Return a table's training and test rows. Seed 0 of the census is the book's split."""
    frame = read_table(name, data_directory)
    if name == "census" and seed == 0:
        strata = pd.cut(frame["median_income"], [0, 1.5, 3, 4.5, 6, np.inf])
        train, test = train_test_split(frame, test_size=0.2, random_state=42, stratify=strata)
        return train, test
    permutation = np.random.RandomState(seed).permutation(len(frame))
    test_count = len(frame) // 5
    return frame.iloc[permutation[test_count:]], frame.iloc[permutation[:test_count]]
