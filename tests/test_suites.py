"""The benchmark of suites is also a check of the bounds, so it must be able to fail."""

from dataclasses import replace

from benchmarks import suites
from certiclust import instances


def test_it_prints_a_row_for_each_instance(tmp_path, capsys):
    assert suites.main([str(tmp_path), "iris:3", "lattice-3x4:2", "--repeats", "1"]) == 0
    output = capsys.readouterr().out
    assert "| iris | 150 | 4 | 3 | optimal |" in output
    assert "Optimal: 2 of 2." in output


def test_it_flags_a_bound_above_the_best_known_cost(tmp_path, capsys, monkeypatch):
    too_low = [replace(entry, best_known=0.999 * entry.best_known) for entry in instances.catalogue()]
    monkeypatch.setattr(instances, "catalogue", lambda: too_low)
    assert suites.main([str(tmp_path), "iris:3", "--repeats", "1"]) == 1
    assert "FALSE BOUND" in capsys.readouterr().out
