"""Four sales territories of nearly equal workload, one of them around a depot that exists. Needs the extra `plot`.

The shops are generated: a city, two towns and some villages, in kilometres east and north.
"""

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

import certiclust

TERRITORIES, TOLERANCE, DEPOT = 4, 0.1, [20.0, 20.0]

generator = np.random.default_rng(0)
towns = [((20, 20), 6, 36), ((70, 30), 5, 14), ((45, 70), 5, 12), ((50, 45), 22, 18)]  # Middle, spread, shops.
places = np.vstack([generator.normal(middle, spread, (count, 2)) for middle, spread, count in towns])
shops = pd.DataFrame(places, columns=["east", "north"])
hours = generator.integers(2, 9, len(shops))
mean = hours.sum() / TERRITORIES

free = certiclust.solve(shops, TERRITORIES, fixed_centers=[DEPOT])
fair = certiclust.solve(
    shops,
    TERRITORIES,
    fixed_centers=[DEPOT],
    row_size=hours,
    size_min=(1 - TOLERANCE) * mean,
    size_max=(1 + TOLERANCE) * mean,
    gap=0.01,
    time_limit=5,
)
print(certiclust.summarize(shops, fair), end="\n\n")
print("Hours without limits:", *np.bincount(free.labels, hours).astype(int))
print("Hours within them:   ", *fair.loads.astype(int))
least, most = fair.lower_bound / free.objective - 1, fair.objective / free.lower_bound - 1
print(f"Fairness raises the sum of squares by about {least:.1%} to {most:.1%}.")

figure, panels = plt.subplots(1, 2, figsize=(12, 5.5), layout="constrained")
for result, panel in zip((free, fair), panels, strict=True):
    certiclust.plots.clusters(shops, result, panel)
figure.savefig("territories.png")
print("Wrote territories.png")
