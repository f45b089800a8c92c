"""Data sets by name."""

import re
from typing import Any

import numpy as np

from certiclust.core.arrays import Floats
from certiclust.core.errors import InputError
from certiclust.instances.reference import DATA, origin
from certiclust.instances.synthetic import syn

DESCRIPTIONS = {
    "iris": "150 flowers, 4 measurements in centimetres (Fisher)",
    "wine": "178 wines, 13 chemical measurements (Aeberhard and Forina)",
    "glass": "214 glass fragments, refractive index and 8 oxides (German)",
    "wdbc": "569 breast tumours, 30 features of their cell nuclei (Wolberg, Street and Mangasarian)",
    "digits": "1,797 handwritten digits, 64 pixels (Alpaydin and Kaynak)",
    "syn-N": "N points from three Gaussians in the plane, such as syn-210000 (after Hua, Shi and Cao)",
}
"""What `load` knows."""

_BUNDLED = ("iris", "wine", "glass")
_IN_SCIKIT_LEARN = {"wdbc": "load_breast_cancer", "breast_cancer": "load_breast_cancer", "digits": "load_digits"}
_SYNTHETIC = re.compile(r"syn-([0-9]{1,18})")


def is_available(name: str) -> bool:
    """Whether `load` knows this name. Case does not matter."""
    key = str(name).lower()
    return key in _BUNDLED or key in _IN_SCIKIT_LEARN or _SYNTHETIC.fullmatch(key) is not None


def load(name: str) -> Floats:
    """The features of "iris", "wine", "glass", "wdbc" (or "breast_cancer") or "digits", or `syn(N)` for "syn-N".

    Returns
    -------
    ndarray of shape (n_samples, n_features)
    """
    key = _check_name(name)
    if size := _SYNTHETIC.fullmatch(key):
        return syn(int(size[1]))
    if key in _BUNDLED:
        return np.loadtxt(DATA / f"{key}.csv", delimiter=",", skiprows=1)
    return np.ascontiguousarray(_from_scikit_learn(key).data, np.float64)


def columns(name: str) -> list[str]:
    """The names of the columns of `load(name)`."""
    key = _check_name(name)
    if key in _BUNDLED:
        return (DATA / f"{key}.csv").read_text(encoding="utf-8").splitlines()[0].split(",")
    if key in _IN_SCIKIT_LEARN:
        return list(map(str, _from_scikit_learn(key).feature_names))
    return ["x", "y"]


def _check_name(name: str) -> str:
    if is_available(name):
        return name.lower()
    if source := origin(name):
        raise InputError(f"{name} is not bundled. It comes from {source}: download it and pass the file")
    raise InputError(f"there is no data set named {name!r}: choose from {', '.join(DESCRIPTIONS)}")


def _from_scikit_learn(key: str) -> Any:
    from sklearn import datasets

    return getattr(datasets, _IN_SCIKIT_LEARN[key])()
