"""How far from the optimum does scikit-learn's KMeans stop with its default settings?"""

from sklearn.cluster import KMeans

import certiclust

X = certiclust.instances.load("iris")

for seed in range(5):
    report = certiclust.audit(X, KMeans(n_clusters=8, random_state=seed).fit(X))
    print(
        f"seed {seed}: {report.excess_at_least:.2%} to {report.excess_at_most:.2%} above the optimum, "
        f"{len(report.moved)} rows in another cluster"
    )

print(f"\nThe last of them in full:\n\n{report}")
