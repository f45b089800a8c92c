"""Checks at the public boundary. Code behind it trusts its arrays."""

import math
from collections.abc import Collection
from decimal import Context, Decimal, InvalidOperation
from itertools import pairwise
from numbers import Integral, Real
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from certiclust.core.arrays import Floats
from certiclust.core.errors import InputError

DISTORTION = 1e-6
"""The share of a distance that rounding may change. "0.1" passes, as the literal 0.1 would."""

MAX_VALUES = 500_000_000
"""The most rows times columns accepted: 4 GB as doubles, of which a search holds about four copies."""


class _WrongTypeError(InputError, TypeError):
    """scikit-learn expects a TypeError for a cell that is neither a number nor text."""


def check_data(X: Any, sample_weight: Any = None, k: int | None = 1, name: str = "X") -> tuple[Floats, Floats]:
    """Return the points and the weights of a problem with k clusters. X may be sparse."""
    if hasattr(X, "toarray"):
        _check_size(math.prod(X.shape), f"{name}, with its zeros,")
        X = X.toarray(order="C")
    points = check_points(X, name, k if sample_weight is None else None)
    return points, check_weights(sample_weight, len(points))


def check_points(values: ArrayLike, name: str = "X", k: int | None = None) -> Floats:
    """Return a finite, writable, C-ordered table of doubles, good for k clusters. A flat sequence is one column."""
    if hasattr(values, "toarray"):
        raise InputError(f"{name} is sparse, and sparse input is not supported: pass {name}.toarray()")
    if hasattr(values, "component_objects"):
        raise InputError(
            f"{name} is a Pyomo model: solve it with certiclust.models.solve_bnb, solve_highs or solve_scip"
        )
    given, points = _as_numbers(values, name)
    if points.ndim == 1:
        points = points[:, None]
    if points.ndim != 2:
        raise InputError(f"{name} has {points.ndim} dimensions: pass a table of shape (rows, columns)")
    if points.size == 0:
        raise InputError(f"{name} has no {'rows' if len(points) == 0 else 'columns'}: there is nothing to cluster")
    if not np.isfinite(points).all():
        place = tuple(np.argwhere(~np.isfinite(points))[0])
        found = "NaN" if np.isnan(points[place]) else "an infinite value"
        raise InputError(f"{name} has {found}{_place(values, place)}: drop that row or fill in the value")
    if not np.can_cast(given.dtype, np.float64):
        for column, cells in enumerate(given.reshape(points.shape).T):
            if (row := distorted_row(cells, points[:, column], k)) is not None:
                raise _rounding_error(name, cells[row], _place(values, (row, column)))
    return points


def check_weights(values: ArrayLike | None, n_rows: int, name: str = "sample_weight", noun: str = "weight") -> Floats:
    """Return one finite, non-negative weight for each row, not all zero. None means equal weights."""
    if values is None:
        return np.ones(n_rows)
    given, weights = _as_numbers(values, name)
    if weights.ndim == 0:
        weights = np.full(n_rows, weights)
    if weights.shape != (n_rows,):
        raise InputError(f"{name} has shape {weights.shape}: pass one {noun} for each of the {n_rows} rows")
    usable = np.isfinite(weights) & (weights >= 0)
    if not usable.all():
        row = np.argmin(usable)
        raise InputError(f"{name} is {weights[row]} in row {row}: {noun}s must be finite and not negative")
    if not np.can_cast(given.dtype, np.float64):  # Rounding a weight changes a cost by as little, unless it underflows.
        tiny = np.flatnonzero(weights < np.finfo(np.float64).tiny)
        if distorted_row(np.append(np.resize(given, n_rows)[tiny], 0), np.append(weights[tiny], 0), None) is not None:
            raise InputError(f"{name} has {noun}s too small for floating point: rescale them")
    if not weights.any():
        raise InputError(f"{name} is zero in every row: at least one {noun} must be positive")
    return weights


def check_cluster_count(k: Any, n_rows: int, name: str = "k") -> int:
    """Return k, a whole number between 1 and the number of rows."""
    count = check_integer(k, name)
    if count > n_rows:
        raise InputError(f"{name}={count} is above the number of rows: n_samples={n_rows} should be >= {name}")
    return count


def check_integer(value: Any, name: str, least: int = 1) -> int:
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < least:
        raise InputError(f"{name} must be a whole number of at least {least}, not {value!r}")
    return int(value)


def check_number(value: Any, name: str, least: float = 0.0, most: float = math.inf) -> float:
    if isinstance(value, bool) or not isinstance(value, Real) or not least <= float(value) <= most:
        allowed = f"of at least {least:g}" if most == math.inf else f"from {least:g} to {most:g}"
        raise InputError(f"{name} must be a number {allowed}, not {value!r}")
    return float(value)


def check_choice(value: Any, name: str, choices: Collection[str]) -> str:
    if not isinstance(value, str) or value not in choices:
        raise InputError(f"{name} must be one of {', '.join(map(repr, choices))}, not {value!r}")
    return value


def check_seed(random_state: Any) -> int:
    """Return a seed from any of scikit-learn's forms of `random_state`, or from a NumPy generator."""
    if random_state is None or isinstance(random_state, np.random.RandomState | np.random.Generator):
        return int.from_bytes((random_state or np.random.default_rng()).bytes(4))
    return check_integer(random_state, "random_state", least=0)


def _check_size(size: int, name: str) -> None:
    if size > MAX_VALUES:
        raise InputError(f"{name} has {size:,} values, above the limit of {MAX_VALUES:,}: use a sample")


def _as_numbers(values: ArrayLike, name: str) -> tuple[NDArray[Any], Floats]:
    """The values in their own type, and as doubles."""
    try:
        array = np.asarray(values)
    except ValueError as error:
        raise InputError(f"{name} has rows of different lengths: give every row the same columns") from error
    _check_size(array.size, name)
    if array.dtype.kind in "cmMV":
        raise InputError(f"{name} has values of type {array.dtype}: convert them to real numbers")
    try:
        numbers = np.require(array, np.float64, ["C", "W", "A"])
    except (TypeError, ValueError, OverflowError) as error:
        place = next((index for index, value in np.ndenumerate(array) if not _is_number(value)), ())
        found = f"{str(array[place])[:60]!r}{_place(values, place)}"
        kind = _WrongTypeError if isinstance(error, TypeError) else InputError
        raise kind(f"{name} has {found}, which is no number: pass numbers only ({error!s:.100})") from error
    if np.ma.is_masked(values):
        numbers = np.where(np.ma.getmaskarray(values), np.nan, numbers)
    if not (values is array and array.dtype.kind == "f") and numbers.ndim:
        _refuse_rounded_integers(values, numbers, name)
    return array, numbers


def _refuse_rounded_integers(values: Any, numbers: Floats, name: str) -> None:
    """It looks at the caller's own object, since NumPy rounds integers that share a table with floats."""
    large = np.argwhere((numbers >= 2.0**53) | (numbers <= -(2.0**53)))
    if len(large):
        exact = np.asarray(values.astype(object) if hasattr(values, "astype") else values, dtype=object)
        for place in map(tuple, large):
            if isinstance(exact[place], Integral) and int(exact[place]) != float(numbers[place]):
                raise _rounding_error(name, exact[place], _place(values, place))


def _rounding_error(name: str, value: Any, place: str) -> InputError:
    remedy = "subtract an offset, use a coarser unit, or accept the rounding with .astype(float)"
    return InputError(f"{name} has {value!s:.60}{place}, which floating point would round: {remedy}")


def _is_number(value: Any) -> bool:
    try:
        float(value)
    except (TypeError, ValueError, OverflowError):
        return False
    return True


def _place(values: Any, index: Any) -> str:
    """Such as " in row 3, column 'mass'"."""
    columns = [repr(values.columns[int(i)]) if hasattr(values, "columns") else str(i) for i in index[1:2]]
    return "".join([f" in row {row}" for row in index[:1]] + [f", column {column}" for column in columns])


def distorted_row(given: NDArray[Any], rounded: Floats, k: int | None) -> int | None:
    """The row that rounding moves most, if it visibly changes the distances that decide the cost of k clusters.

    A proof about other values would be no proof about the caller's. Some cluster must span one of the k widest gaps
    between a column's values, so errors are measured against the narrowest of those. With k None they are measured
    against the narrowest of all, which covers any k and weights.
    """
    gaps = np.sort(np.diff(np.unique(rounded)))
    if k and k <= len(gaps) and np.spacing(np.abs(rounded).max()) <= DISTORTION * gaps[-k]:
        return None  # Exact arithmetic is slow, and even the worst rounding would pass.
    rows = {value: row for row, value in enumerate(given)}
    exact = {_exact(value): row for value, row in rows.items()}
    errors = {row: value - Decimal(float(rounded[row])) for value, row in exact.items()}
    widest = sorted((high - low for low, high in pairwise(sorted(exact))), reverse=True)[:k]
    if widest and max(errors.values()) - min(errors.values()) > Decimal(str(DISTORTION)) * widest[-1]:
        return max(errors, key=lambda row: abs(errors[row]))
    return None


def _exact(value: Any) -> Decimal:
    if hasattr(value, "as_integer_ratio") and not isinstance(value, Decimal):
        return Context(prec=1000).divide(*value.as_integer_ratio())  # A double has at most 767 digits.
    try:
        return Decimal(value.decode() if isinstance(value, bytes) else str(value))
    except InvalidOperation:
        return Decimal(float(value))
