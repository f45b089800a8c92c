"""Self-organising maps of dissimilarities. The estimators are `certiclust.DissimilaritySOM` and `RelationalSOM`."""

from certiclust.dsom.comparison import Comparison, compare_treatments
from certiclust.dsom.grid import Grid
from certiclust.dsom.quality import Preservation, Quality, preservation
from certiclust.dsom.training import Epoch

__all__ = ["Comparison", "Epoch", "Grid", "Preservation", "Quality", "compare_treatments", "preservation"]
