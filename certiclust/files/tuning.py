"""The limits of the reader, and the thresholds at which it changes its mind."""

MAX_FILE_BYTES = 2**30
"""The largest text file or unpacked workbook. Reading holds about three times its size."""

MAX_COLUMNS = 100_000
"""A wider table is a file whose line ends were lost, or one that stands on its side."""

MAX_LINE_BYTES = 100 * MAX_COLUMNS
"""Such a file is refused before its first line is split, which could take many times its size."""

SAMPLE_ROWS = 2_000
"""The rows from which the header, the text columns and the decimal mark are told."""

SEPARATOR_LINES = 100
SEPARATOR_BYTES = 100_000
"""The start of a file, on which each separator is tried. It fits in one field of the csv module."""

BATCH_CELLS = 200_000
"""The cells held as Python strings at one time, which bounds memory on long files."""

BULK_BYTES = 4_000_000
"""Above this size pandas' parser wins back the time that importing pandas takes."""

COUNTING_ROWS = 5
"""From this length on, 1, 2, 3, ... is a row number rather than a toy example's coordinate."""

SERIAL_ROWS = 20
"""From this length on, consecutive integers are serial numbers wherever they start."""

LAYOUT_ROWS = 60
"""Enough rows for the data to outnumber any titles."""

EVEN_STEP_NAMES = 5
"""From this length on, a first row of integers in even steps is a header rather than a coincidence."""

DECISIVE_CELLS = 20
"""With this lead for one decimal mark, the rest of a column need not be asked."""

FOOTER_ROWS = 10
"""The last rows, among which totals and notes are looked for."""

SHOWN_ROUNDING = 0.005
"""The relative error of a total or a mean as a spreadsheet displays it."""
