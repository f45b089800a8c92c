# Python with Ipopt, the one solver that has no wheel on PyPI. In the checkout:
#   conda env create -f environment.yml && conda activate certiclust && pip install .
name: certiclust
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.12
  - cyipopt>=1.7  # It brings the ipopt executable.
  - pip
