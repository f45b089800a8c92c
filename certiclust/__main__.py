"""`python -m certiclust`."""

import sys

from certiclust.cli import main

if __name__ == "__main__":
    sys.exit(main())
