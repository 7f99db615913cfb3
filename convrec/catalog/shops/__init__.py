"""Shops' own product exports, folded into one row for each variant.

An export holds much that is not for customers, so only the columns that are known to be for them get a role.
"""

from convrec.catalog.shops import shopify, woocommerce
from convrec.catalog.table import Table


def fold_export(table: Table) -> Table:
    """Any other table is returned as it is."""
    return next((shop.fold(table) for shop in (shopify, woocommerce) if shop.recognises(table)), table)
