"""Map the characters of Les Misérables by who appears with whom (Knuth's data, as networkx ships it)."""

import matplotlib.pyplot as plt
import networkx as nx

from certiclust import DissimilaritySOM, plots

graph = nx.les_miserables_graph()
for _, _, edge in graph.edges(data=True):
    edge["length"] = edge["weight"] ** -0.5  # The weight counts meetings, so a heavy edge must be a short one.

som = DissimilaritySOM(shape=(5, 6), metric_params={"weight": "length"}).fit(graph)

regions = som.super_clusters(6)
for region in range(6):
    cast = [name for name, unit in zip(graph, som.labels_, strict=True) if regions[unit] == region]
    print(f"{len(cast):2} characters around {', '.join(sorted(cast, key=graph.degree, reverse=True)[:3])}")

figure, (left, right) = plt.subplots(1, 2, figsize=(12, 5.5), width_ratios=(3, 2), layout="constrained")
plots.prototypes(som, left, regions=regions)
plots.hits(som, right)
figure.savefig("characters.png", dpi=120)
