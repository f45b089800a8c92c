"""Lay out 3,205 common English words by their spelling, and find a place for new ones."""

import matplotlib.pyplot as plt

from certiclust import RelationalSOM, instances, plots

vocabulary = instances.words("singular")
som = RelationalSOM(shape=(10, 10), metric="normalized_levenshtein").fit(vocabulary)

quality = som.quality(vocabulary)
print(f"trustworthiness {quality.trustworthiness:.3f}, continuity {quality.continuity:.3f}")

newcomers = ["clustering", "optimisation", "provably"]
for word, unit in zip(newcomers, som.predict(newcomers), strict=True):
    company = [other for other, label in zip(vocabulary, som.labels_, strict=True) if label == unit]
    print(f"{word} joins {som.prototype_names_[unit]}, with {', '.join(company[:4])} and {len(company) - 4} more")

figure, ax = plt.subplots(figsize=(10, 9), layout="constrained")
plots.prototypes(som, ax, regions=som.super_clusters(6))
figure.savefig("words.png", dpi=120)
