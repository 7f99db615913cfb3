"""A catalog's rows as numbers: all the work on them that depends on nothing an owner can edit in bot.toml."""

import hashlib
import json
from collections.abc import Iterable
from typing import Any

import numpy as np
import polars as pl
import scipy.sparse

from convrec.catalog.arrays import Arrays
from convrec.catalog.fields import Field

ITEM = "convrec:item"
"""The column of the rows that holds each one's item id."""


def code_rows(fields: Iterable[Field], rows: pl.DataFrame) -> Arrays:
    first_rows = rows[ITEM].is_first_distinct().arg_true().to_numpy().astype(np.int64)
    digests = bytearray()
    for item in rows[ITEM].gather(first_rows):
        digests += hashlib.blake2b(item.encode(), digest_size=4).digest()
    arrays: Arrays = {"first rows": first_rows, "lots": ((np.frombuffer(digests, "<u4") >> 8) / (1 << 24)).astype("f4")}
    for field in fields:
        if field.role == "title" and "namesakes" not in arrays:
            titles = rows[field.name].gather(first_rows).str.to_lowercase()
            arrays["namesakes"] = titles.rank("dense").to_numpy().astype(np.int64) - 1
        elif field.role in ("category", "tags"):
            arrays |= _code_values(rows[field.name], field.role == "tags")
    return arrays


def values_and_edges(arrays: Arrays, field: str) -> tuple[list[str], Any]:
    """The field's values, sorted, and the sparse (rows, values) matrix of which row has which."""
    values = json.loads(arrays[f"values/{field}"].tobytes())
    columns, starts = (arrays[f"{part}/{field}"].astype(np.int32) for part in ("columns", "starts"))
    parts = (np.ones(len(columns), np.float32), columns, starts)
    return values, scipy.sparse.csr_array(parts, shape=(len(starts) - 1, len(values)))


def _code_values(column: pl.Series, is_list: bool) -> Arrays:
    sizes = (column.list.len() if is_list else column.is_not_null()).fill_null(0).to_numpy()
    cells = (column.explode() if is_list else column).drop_nulls()
    values = cells.unique().sort().to_list()
    columns = cells.cast(pl.Enum(values)).to_physical().to_numpy().astype(np.int32)
    parts = (np.ones(len(columns), bool), columns, np.append(0, sizes.cumsum(dtype=np.int64)).astype(np.int32))
    (edges := scipy.sparse.csr_array(parts, shape=(len(column), len(values)))).sum_duplicates()
    return {
        f"values/{column.name}": np.frombuffer(json.dumps(values).encode(), np.uint8),
        f"columns/{column.name}": edges.indices.astype(np.min_scalar_type(len(values))),
        f"starts/{column.name}": edges.indptr,
    }
