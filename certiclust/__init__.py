"""Clustering by mathematical programming: k-means with a proof, Pyomo models, and dissimilarity maps."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from certiclust import files, instances, models, plots, plugins
    from certiclust._analysis.audit import Audit, audit
    from certiclust._analysis.summary import Summary, summarize
    from certiclust._analysis.sweep import Sweep, sweep
    from certiclust._kmeans import GlobalKMeans
    from certiclust._solve import solve
    from certiclust._text import ProgressLine
    from certiclust.certificate.checker import Verification, verify
    from certiclust.certificate.file import CertificateError, NotCheckedError
    from certiclust.core.errors import FewDistinctPointsWarning, InfeasibleError, InputError, MissingExtraError
    from certiclust.core.result import Progress, Result, Status
    from certiclust.dsom.estimator import DissimilaritySOM, RelationalSOM

__all__ = [
    "Audit",
    "CertificateError",
    "DissimilaritySOM",
    "FewDistinctPointsWarning",
    "GlobalKMeans",
    "InfeasibleError",
    "InputError",
    "MissingExtraError",
    "NotCheckedError",
    "Progress",
    "ProgressLine",
    "RelationalSOM",
    "Result",
    "Status",
    "Summary",
    "Sweep",
    "Verification",
    "audit",
    "files",
    "instances",
    "models",
    "plots",
    "plugins",
    "solve",
    "summarize",
    "sweep",
    "verify",
]

# Names load on first use, so that `--help` and `import certiclust` pay for neither numba nor scikit-learn.
_HOMES = {
    "_analysis.audit": ("Audit", "audit"),
    "_kmeans": ("GlobalKMeans",),
    "_text": ("ProgressLine",),
    "_solve": ("solve",),
    "dsom.estimator": ("DissimilaritySOM", "RelationalSOM"),
    "_analysis.summary": ("Summary", "summarize"),
    "_analysis.sweep": ("Sweep", "sweep"),
    "certificate.checker": ("Verification", "verify"),
    "certificate.file": ("CertificateError", "NotCheckedError"),
    "core.errors": ("FewDistinctPointsWarning", "InfeasibleError", "InputError", "MissingExtraError"),
    "core.result": ("Progress", "Result", "Status"),
}


def __getattr__(name: str) -> Any:
    for home, names in _HOMES.items():
        if name in names:
            return getattr(import_module(f"{__name__}.{home}"), name)
    if name in __all__:
        return import_module(f"{__name__}.{name}")
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
