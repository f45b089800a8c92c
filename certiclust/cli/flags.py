"""The flags of each command. Nothing here loads NumPy, so that `--help` is quick."""

import codecs
import math
import re
from argparse import ArgumentParser, ArgumentTypeError, Namespace, _ActionsContainer
from collections.abc import Callable
from typing import Any

from certiclust.bnb.options import Options
from certiclust.cli.search import add_search_arguments, parse_share
from certiclust.core.errors import InputError

DEFAULT_METHODS = "auto,assignment,sdp,lb1,lb2,lb3,highs-oa,highs-peng-wei,scip"
COMPARE_SECONDS = 5.0  # Most baselines use all that they are given, so the whole table takes several times this.
EXPORT_SECONDS = 10.0
RESAMPLES = 20
RULE_FLAGS = ("size_min", "size_max", "balance", "size_column", "links", "together", "outliers", "fixed_centers")
MODELS = {
    "mssc": "formulation (1), quadratic; the default",
    "peng-wei": "exact and linear, for up to about 100 rows",
    "ub1": "the linear assignment to the best centres found",
    "ub2": "the nonlinear program, started at the best centres found; .nl only",
    "subproblem": "Q for the first group",
    "lb2": "the linear master problem of the Lagrangean dual",
}
_LIST: dict[str, Any] = {"action": "append", "default": [], "metavar": "LIST"}
_SEPARATOR_NAMES = {"tab": "\t", "\\t": "\t", "space": " ", "comma": ",", "semicolon": ";"}


def solve(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("-k", "--clusters", dest="k", required=True, help="the number of clusters; 2-10 or 2,4,8 sweeps")
    add("--init", metavar="FILE", help="start from these centres: a table, or a saved --json result")
    add("--certificate", metavar="FILE", help="write the proof for `verify`, at the end and about once a minute")
    add("--resume", metavar="FILE", help="go on from such a proof of the same problem")
    add("--keep-tree", action="store_true", help="add the search tree to --json and --plot")
    add = _output(parser, "a cluster column", plot="the clusters and their profile, or a sweep's elbow").add_argument
    add("--plot-progress", action="store_true", help="add the cost and the bound over time to --plot")
    purpose = "measure how each cluster survives so many resamples of the rows (default: %(const)s)"
    add("--stability", type=_count, nargs="?", const=RESAMPLES, metavar="N", help=purpose)
    _input(parser, has_profile=True)
    _rules(parser)
    add_search_arguments(parser)


def assign(parser: ArgumentParser) -> None:
    parser.add_argument("result", metavar="RESULT", help="what `solve --json` printed, or `som --save` wrote")
    parser.add_argument("-k", type=int, help="which result to use, if RESULT is a sweep")
    add = _output(parser, "a cluster column, by default to standard output").add_argument
    add("--distance", action="store_true", help="add each row's distance to its centre")
    _input(parser, is_saved=True)


def audit(parser: ArgumentParser) -> None:
    purpose = "the column with your labels, or a file with one for each row (default: cluster)"
    parser.add_argument("--labels", metavar="COLUMN_OR_FILE", help=purpose)
    purpose = "take the columns and their preparation from what `solve --json` printed"
    parser.add_argument("--saved", metavar="RESULT", help=purpose)
    _output(parser, "the best cluster under your names", plot="the best clusters and the rows that move")
    _input(parser, has_profile=True)
    _rules(parser)
    add_search_arguments(parser)


def verify(parser: ArgumentParser) -> None:
    parser.epilog = "Choose and prepare the columns as for solve. Any -k or rules must be those that the proof states."
    add = parser.add_argument
    add("proof", metavar="PROOF", help="what `solve --certificate` wrote")
    add("-k", "--clusters", dest="k", type=int, help="the number of clusters that you expect")
    add("--time-limit", type=float, default=600.0, metavar="SECONDS", help="give up after this (default: %(default)g)")
    add("--json", action="store_true", help="print one JSON object in place of the report")
    _input(parser, has_profile=True)
    _rules(parser)


def compare(parser: ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print the table as JSON")
    _problem(parser)
    methods(parser)


def export(parser: ArgumentParser) -> None:
    parser.add_argument("-o", "--output", required=True, metavar="FILE", help="ending in .lp, .mps or .nl")
    _problem(parser)
    models(parser)


def som(parser: ArgumentParser) -> None:
    parser.epilog = "FILE may also be a word list, a matrix, an edge list or a graph. Try: certiclust som stems"
    add = _map(parser, "rows and columns (default: 10x10, or less for few items)").add_argument
    add("--regions", type=int, metavar="K", help="also group the units into K super-clusters")
    add("--color", "--colour", metavar="COLUMN", help="add to --plot the map coloured by this column of a table")
    add("--save", metavar="FILE", help="write the map as JSON, for `certiclust assign`")
    add = parser.add_argument_group("training", "The last three options select the median map.").add_argument
    add("--method", choices=["relational", "median"], help="(default: relational)")
    add("--epochs", type=int, dest="n_epochs", metavar="N", help="(default: 30)")
    add("--sigma", type=float, nargs=2, metavar=("FIRST", "LAST"), help="the neighbourhood's width")
    add("--init", choices=["mds", "random"], help="(default: mds)")
    add("--max-samples", type=int, metavar="N", help="train on so many items (default: 5000)")
    add("--seed", type=int, default=0, dest="random_state", metavar="N", help="(default: 0)")
    add("--jobs", type=_count, dest="n_jobs", metavar="N", help="threads for edit distances (default: all cores)")
    add("--matching", metavar="RULE", help="mean (default), ecgr, ks or r")
    add("--collisions", metavar="HOW", help="exact (default), branch_and_bound, random_greedy, greedy, allowed, ...")
    add("--budget", type=int, metavar="N", help="branches in each epoch (default: one for each item)")
    _input(parser, has_profile=True)
    _output(parser, "their units", "the labelled map, U-matrix, hits and quality")


def instances(parser: ArgumentParser) -> None:
    parser.add_argument("name", nargs="?", metavar="NAME", help="list the best known costs of this suite or data set")
    parser.add_argument("--json", action="store_true", help="print one JSON object in place of the tables")


def methods(parser: ArgumentParser) -> None:
    add, listed = parser.add_argument_group("k-means methods").add_argument, DEFAULT_METHODS.replace(",", ", ")
    add(
        "--methods",
        default=DEFAULT_METHODS,
        metavar="LIST",
        help=f"from bnb, lb2-pyomo, lb3-pyomo and the default: {listed}",
    )
    add("--time-limit", type=float, default=COMPARE_SECONDS, metavar="SECONDS", help="for each (default: %(default)g)")
    add("--gap", type=parse_share, default=Options.gap, help="to prove (default: %(default)g)")
    add("--jobs", type=int, default=1, metavar="N", help="our threads (default: 1, like the baselines)")
    _rules(parser)


def models(parser: ArgumentParser) -> None:
    add = parser.add_argument_group("k-means models").add_argument
    listed = "; ".join(f"{name} ({what})" for name, what in MODELS.items())
    add("--model", choices=MODELS, default="mssc", metavar="NAME", help=listed)
    add("--symmetry-breaking", action="store_const", const=True, help="order the centres of mssc")
    add("--rescale", action="store_true", help="centre and scale the data to suit solvers' tolerances")
    add("--group-size", type=int, metavar="N", help="rows in a group of subproblem and lb2 (default: 1)")
    purpose = f"to find the centres of ub1 and ub2, or the cuts of lb2 (default: {EXPORT_SECONDS:g})"
    add("--time-limit", type=float, metavar="SECONDS", help=purpose)
    _rules(parser)


def check_problem(args: Namespace, kmeans_flags: Callable[[ArgumentParser], None]) -> None:
    """Ask for one kind of problem, and refuse the options of the other, which would be ignored."""
    if (args.k is None) == (args.map is None):
        raise InputError("give either -k for k-means, as in -k 3, or --map for a map, as in --map 5x5")
    (kmeans_flags if args.map else _map_problem)(other := ArgumentParser())
    for name, default in vars(other.parse_args([])).items():
        if getattr(args, name) != default:
            raise InputError(f"--{name.replace('_', '-')} applies only with {'-k' if args.map else '--map'}")


def _problem(parser: ArgumentParser) -> None:
    parser.add_argument("-k", "--clusters", dest="k", type=int, help="the number of clusters")
    _input(parser)
    _map_problem(parser)


def _map_problem(parser: ArgumentParser) -> None:
    group = _map(parser, "in place of -k: take the choice of distinct prototypes for a map of this size")
    group.add_argument("--epoch", type=int, action="append", metavar="N", help="take it from this epoch, 1 to 30")


def _map(parser: ArgumentParser, purpose: str) -> _ActionsContainer:
    add = (group := parser.add_argument_group("map")).add_argument
    add("--map", type=_shape, metavar="RxC", help=purpose)
    add("--grid", choices=["hexagonal", "rectangular"], default="hexagonal", help="(default: hexagonal)")
    add("--kind", choices=["words", "table", "matrix", "edges"], help="what the file holds, if that is in doubt")
    add(
        "--metric",
        help="an edit distance (default: normalized_levenshtein), or for a table gower, haversine "
        "or one of SciPy's (default: euclidean)",
    )
    add("--edge-length", metavar="COLUMN", help="the lengths of edges (default: distance or length, or else 1 each)")
    add("--largest-piece", action="store_true", help="map only the largest connected piece of a graph")
    return group


def _input(parser: ArgumentParser, is_saved: bool = False, has_profile: bool = False) -> None:
    formats = "CSV, TSV, spaces, .xlsx, .parquet, .arff, .npy, .tsp, .gz"
    parser.add_argument("file", metavar="FILE", help=f"a table ({formats}), - for standard input, or an instance")
    add = parser.add_argument_group("features", "By name or by number from 1, as in: price,size or 2-10.").add_argument
    purpose = "those that stand for the saved ones" if is_saved else "use these (default: all measurements)"
    add("--columns", **_LIST, help=purpose)
    if not is_saved:
        add("--exclude", **_LIST, help="leave these out")
        add("--weight-column", metavar="COLUMN", help="how many times each row counts")
        add("--standardize", action="store_true", help="give each column mean 0 and variance 1")
        add("--log", **_LIST, help="take log(1 + x) of these, as for skewed amounts of money")
        add("--categories", **_LIST, help="also use these, as categories; the numbers are then standardized")
        add("--impute", action="store_true", help="fill gaps with the median, or the commonest category")
        add("--geo", default="", metavar="LAT,LON", help="use these as places on the Earth (default: by their names)")
        add("--flat", action="store_true", help="take a latitude and a longitude as plain numbers")
    if has_profile:
        add("--describe", **_LIST, help="show these in the profile, without clustering them")
    add("--drop-missing", action="store_true", help="leave rows with missing values unlabelled")
    add = parser.add_argument_group("file format", "These are needed only where the file leaves a doubt.").add_argument
    add("--separator", type=_separator, metavar="CHAR", help="one character, tab or space")
    add("--decimal", choices=[".", ","], metavar="MARK", help="the decimal mark: . or ,")
    add("--header", type=_line, metavar="LINE", help="the line of the column names, or 0 for none")
    add("--missing", action="append", default=[], metavar="MARK", help="a mark of missing values, as -999, or none")
    add("--totals", choices=["skip", "keep"], help="what to do with rows that may be totals or means")
    add("--encoding", type=_encoding, help="if not UTF-8, such as cp1252")
    add("--sheet", metavar="NAME", help="the sheet of a workbook (default: the first with numbers)")


def _rules(parser: ArgumentParser) -> None:
    group = parser.add_argument_group("rules", "A cluster's size is its number of rows, or their total weight.")
    add = group.add_argument
    add("--size-min", type=_limits, metavar="SIZE", help="the least size of a cluster, or one for each, as in 10,20,30")
    add("--size-max", type=_limits, metavar="SIZE", help="the greatest size, likewise")
    add(
        "--balance",
        type=_balance,
        metavar="SHARE",
        help="keep each size so near the mean, as 10%%; 0 is as equal as can be",
    )
    add("--size-column", metavar="COLUMN", help="what each row adds to the size, such as a workload")
    add("--links", metavar="FILE", help="pairs of rows with the word must or cannot, as in: 3,17,must")
    add("--id-column", metavar="COLUMN", help="what names the rows in --links, or row to count them from 1")
    add("--together", metavar="COLUMN", help="keep the rows that agree in this column in one cluster")
    add("--outliers", type=_outliers, metavar="N", help="leave so many rows out of the cost, or a share such as 2%%")
    add("--fixed-centers", "--fixed-centres", metavar="FILE", help="a table of centres that stay; -k includes them")


def _output(parser: ArgumentParser, added: str, plot: str | None = None) -> _ActionsContainer:
    add = (group := parser.add_argument_group("output")).add_argument
    add("-o", "--output", metavar="FILE", help=f"write the rows with {added} (.csv, .tsv, .xlsx, .parquet, or -)")
    add("--overwrite", action="store_true", help="let -o replace a workbook that holds other work")
    add("--json", action="store_true", help="print one JSON object in place of the report")
    if plot:
        add("--plot", metavar="FILE", help=f"draw {plot} (.png, .svg, .pdf)")
    parser.set_defaults(plot=None)
    return group


def _shape(text: str) -> tuple[int, int]:
    if not (found := re.fullmatch(r"\s*([1-9]\d*)\s*[xX×,]\s*([1-9]\d*)\s*", text)):
        raise ArgumentTypeError(f"give rows and columns, as in 10x10, not {text!r}")
    return int(found[1]), int(found[2])


def _separator(text: str) -> str:
    separator = _SEPARATOR_NAMES.get(text, text)
    if len(separator) != 1 or separator in '"\r\n':
        raise ArgumentTypeError(f"give one character, tab or space, not {text!r}")
    return separator


def _line(text: str) -> int:
    if not text.isdecimal():
        raise ArgumentTypeError(f"give the number of a line, or 0 for no header, not {text!r}")
    return int(text)


def _limits(text: str) -> float | list[float]:
    if re.fullmatch(r"[1-9]\d?(,\d{3})+|\d+,0\d+.*", text):
        raise ArgumentTypeError(
            f"write one number as {text.replace(',', '')}, or several as '{text.replace(',', ', ')}'"
        )
    try:
        limits = [float(part) for part in text.split(",")]
    except ValueError:
        limits = [-1]
    if not all(limit >= 0 for limit in limits):
        raise ArgumentTypeError(f"give a number of at least 0, or one for each cluster as in 10,20,30, not {text!r}")
    return limits if len(limits) > 1 else limits[0]


def _balance(text: str) -> float:
    if not 0 <= (share := parse_share(text)) < (math.inf if text.endswith("%") else 1):
        raise ArgumentTypeError(f"give a share such as 0.1 or 10%, not {text!r}")
    return share


def _outliers(text: str) -> float:
    if not text.isdecimal() and not 0 <= parse_share(text) < 1:
        raise ArgumentTypeError(f"give a whole number of rows, or a share below 100%, not {text!r}")
    return int(text) if text.isdecimal() else parse_share(text)


def _count(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise ArgumentTypeError(f"give a whole number of at least 1, not {text!r}")
    return int(text)


def _encoding(text: str) -> str:
    try:
        return codecs.lookup(text).name
    except LookupError:
        raise ArgumentTypeError(f"{text!r} is no known encoding: try cp1252, cp1250 or shift_jis") from None
