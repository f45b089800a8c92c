"""Threads and executors. They decide where work runs, never what it computes."""
