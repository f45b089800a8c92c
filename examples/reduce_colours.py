"""Repaint a photograph in the few colours that change it least. Needs the extra `plot`.

    python reduce_colours.py [PHOTOGRAPH [COLOURS]]

The default is one of scikit-learn's sample images (by danielbuechele, CC BY 2.0), at a quarter of its width.
"""

import sys

import numpy as np
from PIL import Image
from sklearn.datasets import load_sample_image

import certiclust

if len(sys.argv) > 1:
    photograph = np.asarray(Image.open(sys.argv[1]).convert("RGB"))
else:
    photograph = load_sample_image("china.jpg")[::4, ::4]
colours = int(sys.argv[2]) if len(sys.argv) > 2 else 6

with certiclust.ProgressLine() as progress:
    result = certiclust.solve(photograph.reshape(-1, 3), colours, gap=1e-3, callback=progress)

palette = result.centers.round().astype(np.uint8)
repainted = palette[result.labels].reshape(photograph.shape)
Image.fromarray(np.hstack([photograph, repainted])).save("colours.png")

print(result)
print("Palette:", *(f"#{colour.tobytes().hex()}" for colour in palette))
print("Wrote colours.png")
