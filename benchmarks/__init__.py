"""Measurements. Run each as `python -m benchmarks.NAME`; `--help` lists its arguments."""
