"""The limits of the reader, and the thresholds at which it changes its mind."""

MAX_FILE_BYTES = 2**30  # Of text or a workbook, unpacked. Reading holds about three times as much.
MAX_COLUMNS = 100_000  # A wider table has lost its line ends, or stands on its side.
MAX_LINE_BYTES = 100 * MAX_COLUMNS  # Splitting a longer line could take many times the file's size.

SAMPLE_ROWS = 2_000  # The rows from which the header and the columns of text are told.
LAYOUT_ROWS = 60  # Enough for the data to outnumber any titles.
SEPARATOR_LINES = 100
SEPARATOR_BYTES = 100_000  # It fits in one field of the csv module.
BATCH_CELLS = 200_000  # Held as Python strings at one time, which bounds memory on long files.
BULK_BYTES = 4_000_000  # Above this size pandas' parser wins back the time that importing pandas takes.
DECISIVE_CELLS = 20  # With this lead for one decimal mark, the rest of a column need not be asked.

FEW_ROWS = 5  # Fewer show no pattern: 1, 2, 3, 4 may be a toy example's coordinate.
MANY_ROWS = 20  # A pattern that holds in so many is no coincidence.
FAR_SPREADS = 5  # A value is far from the others beyond this multiple of their range.

SUMMARY_ROWS = 8  # At either end of a table, where totals, means and the like are looked for.
SUMMARY_COLUMNS = 30  # Enough to recognise them by.
SUM_ROUNDING = 0.01  # The relative error of a total that was rounded, or whose parts were.
DOUBTFUL_CHANCE = 2e-3  # A match that is less likely as a coincidence stops the reader.
CERTAIN_CHANCE = 1e-6  # Below this, a row that matches in every column is set aside.
NAMED_CHANCE = 1e-5  # That a row of data which matches is also called Total or Mean.
WEAK_MATCH = 20  # Data come near a mean, or the sum of a few rows, so much more often than near a grand total.
