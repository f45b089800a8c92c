"""Fixtures that many tests use, and the rule that continuous integration skips nothing."""

import itertools
import os
import signal

import numpy as np
import pytest

os.environ.setdefault("OMP_NUM_THREADS", "1")  # Ipopt's threads only spin on models this small.

signal.signal(signal.SIGINT, signal.default_int_handler)  # Background jobs start with Ctrl-C ignored.


@pytest.fixture
def rectangle():
    """Four points whose best two clusters are left and right, at cost 1. Lloyd can stick at top and bottom, 16."""
    return np.array([[0.0, 0.0], [0.0, 1.0], [4.0, 0.0], [4.0, 1.0]])


@pytest.fixture
def ticking_clock(monkeypatch):
    """A clock on which one second passes at each look, so that a time limit falls at the same place in every run."""
    monkeypatch.setattr("certiclust.core.clock.now", itertools.count().__next__)


@pytest.fixture
def eager_workers(monkeypatch):
    """Make threads and executors take even the work that is too small to pay, an item to a task."""
    for name, seconds in ("TASK_OVERHEAD", 1e-18), ("LONG_TASK", 1e-12):
        monkeypatch.setattr(f"certiclust.bnb.parallel.workers.{name}", seconds)
    for name in ("THREADS_AFTER_SECONDS", "THREAD_WORTHY_SECONDS", "REMOTE_WORTHY_SECONDS", "REMOTE_MEMORY"):
        monkeypatch.setattr(f"certiclust.bnb.parallel.workers.{name}", 0.0)


def _fail_if_skipped_in_ci(report):
    """A missing solver or extra must not pass for a green build."""
    if report.skipped and not hasattr(report, "wasxfail") and os.environ.get("CI") == "true":
        report.outcome = "failed"
        report.longrepr = f"With CI=true no test may be skipped. {report.longrepr[-1]}"
    return report


@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_runtest_makereport():
    return _fail_if_skipped_in_ci((yield))


@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_make_collect_report():
    return _fail_if_skipped_in_ci((yield))
