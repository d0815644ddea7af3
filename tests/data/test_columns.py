"""How the tree estimators read each column of a raw table."""

from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_array_equal

from skcalib import SimplexBoostingClassifier
from skcalib.data.columns import TableReader
from skcalib.migrations.legacy_reading import Format1Reader

pytestmark = pytest.mark.filterwarnings("error")

AMOUNTS = pd.Series(np.random.default_rng(0).uniform(0, 5000, 60).round(2)).mask(lambda x: x < 400)
SPANS = pd.to_timedelta(AMOUNTS, "s").dt.round("ms")
MOMENTS = pd.Timestamp("2020-01-01") + SPANS * 999
DAYS = MOMENTS.dt.floor("D")


def frame(values):
    return pd.DataFrame({"x": values})


def read_table(table, reader):
    return reader.read_finite(table)


def read(training, new=None, declared=()):
    """The values of a column, which are checked to be the same in a batch and row by row."""
    readers = TableReader.fit(training, declared)
    new = training if new is None else new
    table = read_table(new, readers)
    assert_array_equal([read_table(new[at : at + 1], readers)[0] for at in range(len(new))], table)
    return table[:, 0]


def since_1970(moments):
    return [np.nan if moment is pd.NaT else moment.timestamp() for moment in moments]


@pytest.mark.parametrize(
    ("column", "expected"),
    [
        (AMOUNTS.astype("Float64"), AMOUNTS),
        (AMOUNTS.round().astype("Int64"), AMOUNTS.round()),
        (AMOUNTS.map(" {:.2f}".format), AMOUNTS),
        (AMOUNTS.astype(object).fillna("Unknown"), AMOUNTS),
        (AMOUNTS.map(lambda x: Decimal(str(x))), AMOUNTS),
        ((AMOUNTS > 900).astype("boolean").mask(AMOUNTS.isna()), (AMOUNTS > 900) + 0 * AMOUNTS),
        (MOMENTS, since_1970(MOMENTS)),
        (MOMENTS.astype("M8[ns]"), since_1970(MOMENTS)),
        (MOMENTS.astype(str), since_1970(MOMENTS)),
        (MOMENTS.dt.tz_localize("UTC").dt.tz_convert("Asia/Tokyo"), since_1970(MOMENTS)),
        (DAYS.dt.strftime("%Y-%m-%dT01:00:00+01:00").fillna("n/a"), since_1970(DAYS)),
        (DAYS.dt.date, since_1970(DAYS)),
        (SPANS, AMOUNTS),
        (SPANS.astype(object), AMOUNTS),
        ((pd.Timestamp(0) + SPANS).dt.time, AMOUNTS),
    ],
)
def test_numbers_and_times_by_dtype_or_as_plain_text(column, expected):
    assert_array_equal(read(frame(column)), expected)


@pytest.mark.parametrize("convert", [pl.from_pandas, pa.Table.from_pandas])
@pytest.mark.parametrize(
    "column",
    [
        AMOUNTS.astype("float32"),
        AMOUNTS.round().astype("Int64"),
        AMOUNTS.astype(str),
        (AMOUNTS > 900).astype("boolean").mask(AMOUNTS.isna()),
        MOMENTS.dt.tz_localize("Asia/Tokyo"),
        DAYS.dt.date,
        SPANS,
        (pd.Timestamp(0) + SPANS).dt.time,
        pd.Categorical(["7", "b", None] * 20),
    ],
)
def test_every_frame_library_is_read_alike(convert, column):
    expected = read(frame(column))
    assert_array_equal(read(convert(frame(column))), expected)
    assert_array_equal(read(frame(column), convert(frame(column))), expected)


@pytest.mark.parametrize(
    "cells",
    [
        ["950", "1.200"],
        ["4.500", "12,50"],
        ["1,014.40", "12"],
        ["$5", "5%"],
        ["02134", "90210"],
        ["31/12/2020", "01/02/2021"],
        ["31-Dec-2020", "01-Feb-2021"],
        ["45 kg", "5 kg"],
        ["1.5", "2.5", "#DIV/0!"],
        ["2020-01-01", "2020-01-02", "soon"],
        ["2020_01", "2020_02"],
        ["10-24", "55+", "<40"],
        ["1) Under $100", "2) $100 - $200"],
        ["K", "1", "2"],
        ["1990P4", "1991P1"],
    ],
)
def test_digit_text_that_recurs_is_categories(cells):
    X, y = frame(cells * 20), np.array(cells * 20) == cells[0]
    model = SimplexBoostingClassifier(n_estimators=5).fit(X, y)
    assert model.categories_ == [sorted(cells)]
    assert_array_equal(model.predict(X), y)


@pytest.mark.parametrize("form", ["${:,.2f}", "{:.1f} kg", "{:09.2f}", "{:,.2f}"])
def test_digit_text_with_too_many_values_is_refused_with_both_remedies(form):
    amounts = np.random.default_rng(0).uniform(0, 5000, 600)
    X, y = frame([form.format(amount) for amount in amounts]), amounts > 2000
    model = SimplexBoostingClassifier(n_estimators=5)
    with pytest.raises(ValueError, match=r"'x' is ambiguous.*convert.*categorical_features"):
        model.fit(X, y)
    assert model.set_params(categorical_features=["x"]).fit(X, y).categories_[0]


@pytest.mark.parametrize(
    "cells",
    [["N11164", "N187JB"], ["1st", "2nd"], ["9E", "B6"], ["Feb-2018", "Jan-2018"], ["?", "none"]],
)
def test_names_that_hold_digits_are_categories(cells):
    assert read(frame(cells * 20)).tolist() == [0, 1] * 20


def test_categories_match_whatever_their_case_padding_or_type():
    training = frame(["north"] * 3 + ["new york"] * 2 + ["A", "a", "true"])
    new = frame(["North", " NORTH", "New_York", "A", "a", True, "south", None] * 5)
    assert_array_equal(read(training, new)[:8], [0, 0, 1, 2, 3, 4, np.nan, np.nan])
    assert read(frame(["01", "02", "X"]), frame([2.0, 1.0]), declared=[0]).tolist() == [1, 0]


def test_a_batch_of_new_spellings_draws_a_warning_unless_new_values_were_usual():
    with pytest.warns(UserWarning, match="'x', such as 'N', are new"):
        read(frame(["north", "south"] * 20), frame(["N", "S"] * 20))
    names = [f"id{number}" for number in range(100)]
    with pytest.warns(UserWarning, match="Most entries of the column 'x' differ"):
        readers = TableReader.fit(frame(names[:60]).assign(z=1.0))
    assert np.isnan(read_table(frame(names[60:]).assign(z=1.0), readers)[:, 0]).all()


@pytest.mark.parametrize("n_good", [0, 50])
@pytest.mark.parametrize(
    ("training", "cell", "message"),
    [
        (AMOUNTS, "high", "'x' held numbers in training but now holds 'high'"),
        (AMOUNTS, "12,5", "held numbers"),
        (AMOUNTS, pd.Timestamp(0), "held numbers"),
        (AMOUNTS, np.inf, "'x' holds infinity"),
        (DAYS, 20200101, "held times"),
    ],
)
def test_a_bad_cell_is_refused_alone_and_in_a_batch(training, cell, message, n_good):
    readers = TableReader.fit(frame(training))
    with pytest.raises(ValueError, match=message):
        read_table(frame([*training[:n_good], cell]), readers)


def test_a_column_that_was_empty_in_training_is_ignored():
    assert np.isnan(read(frame([np.nan] * 3), frame(["text", 4] * 20))).all()


def test_a_column_of_arrays_is_refused():
    with pytest.raises(ValueError, match="'x' holds lists, arrays"):
        read(frame([np.ones(3)] * 2))


@pytest.mark.parametrize(
    ("reader", "cells"),
    [
        ("numbers", ["$1,500.25", "12 %", "?", "#DIV/0!"]),
        ("numbers with a decimal comma", ["1.500,25", "12", "", "#DIV/0!"]),
        ("times", ["00:25:00.25", "12.0 s", "NA", "#DIV/0!"]),
    ],
)
def test_a_format_1_model_keeps_its_reader(reader, cells):
    stored = TableReader(
        [Format1Reader("x", reader.split()[0], [], False, "comma" in reader, ["#DIV/0!"])]
    )
    for copies in (1, 20):
        values = read_table(frame(cells * copies), stored)[:4, 0]
        assert_array_equal(values, [1500.25, 12, np.nan, np.nan])
