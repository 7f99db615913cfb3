"""Excel and OpenDocument workbooks."""

import io

from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

from convrec.catalog.sources.grid import as_text, from_grid
from convrec.catalog.table import Table
from convrec.errors import ConvrecError, choices_for


def read(name: str, content: bytes, sheet: str | None, most_rows: int | None) -> Table:
    """Without a sheet's name, the visible one that holds the most cells."""
    try:
        workbook = CalamineWorkbook.from_filelike(io.BytesIO(content))
        if sheet and sheet not in workbook.sheet_names:
            raise ConvrecError(f"{name} has no sheet {sheet!r}; {choices_for(sheet, workbook.sheet_names)}")
        visible = [each.name for each in workbook.sheets_metadata if each.visible == SheetVisibleEnum.Visible]
        sheets = [
            workbook.get_sheet_by_name(each, load_merged_cells=False)
            for each in ([sheet] if sheet else visible or workbook.sheet_names)
        ]
        chosen = max(sheets, key=lambda each: each.height * each.width)
        rows = chosen.to_python(skip_empty_area=False)
    except (CalamineError, ValueError) as error:
        raise ConvrecError(f"{name} is not a table: it cannot be read as a workbook ({error})") from None

    numbered = ((number, list(map(as_text, cells))) for number, cells in enumerate(rows, 1))
    table = from_grid(name, numbered, "row", most_rows, "give that column a name, or clear the cell")
    if others := [repr(each.name) for each in sheets if each.height and each is not chosen]:
        return table.noting(f"Read the sheet {chosen.name!r}, and not {', '.join(others)}; --table NAME picks another.")
    return table
