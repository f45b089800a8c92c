"""The numeric columns that hold no measurements: row numbers, identifiers, codes and dates.

Values alone show counters, calendar dates and long codes. A postcode and an income can have the same values, so
there the name decides, if the values fit it.
"""

import math
import re

import numpy as np

from certiclust.core.arrays import Floats
from certiclust.files import tuning
from certiclust.files.table import Table

DOUBTFUL = ("perhaps identifiers", "perhaps dates")
OWN_LABELS = re.compile(r"(best[_ ])?cluster([_ ]k?\d+)*", re.I)
"""The columns that the commands add."""
_OWN_MEASURES = re.compile(r"(cluster load|(cluster|unit) distance( km)?)( \d+)?")
_ENDS_IN_ID = r"\w*(paid|acid|[lrn]oid)|aid|bid|mid|grid|lipid|humid|fluid|liquid|solid|(in)?valid|covid|rapid|hybrid"
_NAMED = [  # The name's words, the least value that fits it, and what the column then holds.
    (rf"id( .*)?|(.* )?(sku|(?!({_ENDS_IN_ID})$)\w*id)|.+(?<!yes) n[or]", -math.inf, "identifiers"),
    (r"(.* )?(\w*code|zip|key|serial)", 100, "codes"),
    (r"(.* )?(tele|cell)?phone( \d)?", 1e6, "codes"),
    (r".* (at|on)|(.* )?time", 1e9, "dates"),
]
_DATE = re.compile(r"date .*|(.* )?(\w*(?<!candi)(?<!up)date|datum|datetime|timestamp)")
_LEAST_DATE = 20_000  # 1954, as a spreadsheet counts days.
_RECENT_DAYS = (40_179, 48_214)  # 2010 to 2031.
_ROW_NAME = re.compile(r"#|no|nr|number|index|idx|obs|row ?(names?)?|(unnamed|level) \d.*")
_NUMBERED = re.compile(r".+(#|[^aiou]no|nr|num|number)")
_QUANTITY = re.compile(r"(?!date ).* (of|to|per) \w+")  # Sales to date, or lines of code.


def find_identifiers(table: Table) -> dict[int, str]:
    """The columns that hold row numbers, identifiers or dates, with the reason. The only numeric column never does."""
    filled = {c: values for c, values in table.numbers.items() if c not in table.unused and np.isfinite(values).any()}
    names = [_words(name) for name in table.header.cells] if table.header else ["?"] * table.width
    first_named = next((column for column, name in enumerate(names) if name), 0)
    found = {c: why for c, values in filled.items() if (why := _reason(names[c], values, c < first_named))}
    if len(found) == len(filled) and found:
        found.pop(max(found, key=lambda column: (found[column] != "identifiers", column)))
    return found


def _words(name: str) -> str:
    """OrderDate, order_date and "Order date" all give "order date"."""
    return " ".join(re.findall(r"[^\W_]+|[#%]", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name))).casefold()


def _reason(name: str, values: Floats, is_corner: bool) -> str | None:
    head = values[: tuning.SAMPLE_ROWS]
    if _OWN_MEASURES.fullmatch(name):
        return "earlier output"
    if _DATE.fullmatch(name) and not _QUANTITY.fullmatch(name) and not (values < _LEAST_DATE).any():
        return "dates"
    if (head != head.round())[np.isfinite(head)].any() or name in ("x", "y", "z"):
        return None
    values = values[np.isfinite(values)]
    if (values != values.round()).any():
        return None
    if is_corner:  # Where pandas and R write their index.
        return "row names"
    return (None if _QUANTITY.fullmatch(name) else _by_name(name, values)) or _by_values(values)


def _by_name(name: str, values: Floats) -> str | None:
    if OWN_LABELS.fullmatch(name):
        return "earlier labels"
    for words, least, reason in _NAMED:
        if re.fullmatch(words, name) and values.min() >= least:
            return reason
    if not (_ROW_NAME.fullmatch(name) or _NUMBERED.fullmatch(name)):
        return None
    if 2 * np.sum(np.diff(values) == 1) >= len(values):
        return "row numbers"
    # "Account number" names a row. "Company size number" has a few round values, and "visit number" a few small ones.
    n_distinct, are_long = len(np.unique(values)), values.min() >= 100 and not _are_round(values)
    is_label = are_long or (n_distinct > 5 * tuning.MANY_ROWS and not _are_round(values))
    return "identifiers" if n_distinct == len(values) or (is_label and _NUMBERED.fullmatch(name)) else None


def _by_values(values: Floats) -> str | None:
    n, low, high = len(values), values.min(), values.max()
    if high - low == n - 1 and n >= tuning.FEW_ROWS and not 1800 <= low < high <= 2100:  # Years are measurements.
        is_counter = (np.diff(values) == 1).all()
        if (is_counter and low in (0, 1)) or (n >= tuning.MANY_ROWS and (is_counter or len(np.unique(values)) == n)):
            return "row numbers"
    if n > 2 and 19e6 < low <= high < 21e6 and (((values // 100 - 1) % 100 < 12) & ((values - 1) % 100 < 31)).all():
        return "dates"
    is_long = low >= 1e8 and len(f"{low:.0f}") == len(f"{high:.0f}")  # Amounts seldom keep to one length.
    if n < tuning.FEW_ROWS or not (is_long or _RECENT_DAYS[0] < low < high < _RECENT_DAYS[1]) or _are_round(values):
        return None
    return "perhaps dates" if not is_long else "identifiers" if n >= tuning.MANY_ROWS else "perhaps identifiers"


def _are_round(values: Floats) -> bool:
    return bool(np.mean(values % 10 == 0) > 0.5)
