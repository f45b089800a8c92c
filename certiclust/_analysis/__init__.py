"""What is built on `solve`: sweeps over k, audits, summaries and comparisons."""
