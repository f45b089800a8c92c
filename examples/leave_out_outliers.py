"""Three slips of the decimal point ruin the clusters of iris, until outliers are allowed. Needs the extra `plot`."""

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

import certiclust

flowers = pd.DataFrame(certiclust.instances.load("iris"), columns=certiclust.instances.columns("iris"))
flowers = flowers[["petal_length", "petal_width"]]
flowers.loc[[10, 60, 120], "petal_length"] *= 10

plain = certiclust.solve(flowers, 3)
trimmed = certiclust.solve(flowers, 3, outliers=3)
print("Rows in each cluster, with no outliers allowed:", *np.bincount(plain.labels), end="\n\n")
print(certiclust.summarize(flowers, trimmed), end="\n\n")
print("Left out:", flowers[trimmed.labels == -1], sep="\n")

figure, panels = plt.subplots(1, 2, figsize=(12, 5), layout="constrained")
for result, panel in zip((plain, trimmed), panels, strict=True):
    certiclust.plots.clusters(flowers, result, panel)
figure.savefig("outliers.png")
print("\nWrote outliers.png")
