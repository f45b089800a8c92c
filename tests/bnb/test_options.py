"""Every entry point follows the one declaration of the options."""

import argparse
import inspect
import subprocess
import sys
from dataclasses import fields

import pytest

from certiclust import InputError, solve
from certiclust.bnb.options import Options
from certiclust.cli.search import add_search_arguments, check_search_options, search_options


def parsed(words):
    parser = argparse.ArgumentParser()
    add_search_arguments(parser)
    return parser.parse_args(words.split())


def test_the_signature_and_the_help_of_solve_follow_the_declaration():
    assert solve.__kwdefaults__ == {option.name: option.default for option in fields(Options)}
    for option in fields(Options):
        assert f"\n{option.name} : " in inspect.getdoc(solve) and option.metadata["purpose"] in solve.__doc__


def test_flags_become_keywords():
    with search_options(parsed("--gap 5% --jobs 2 --random-state 7 --bound sdp --time-limit inf")) as given:
        options = Options(**given)
    assert (options.gap, options.n_jobs, options.random_state, options.bound) == (0.05, 2, 7, "sdp")


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("--jobs 0", "--jobs must be"),
        ("--seed -1", "--seed must be"),
        ("--gap 2", "--gap must be"),
        ("--time-limit nan", "--time-limit must be"),
        ("--group-size 3", "--group-size and --grouping apply only to --bound lb2"),
        ("--backend pyomo", "--backend pyomo applies only to --bound"),
    ],
)
def test_the_command_line_is_refused_in_its_own_words(words, message):
    with pytest.raises(InputError, match=message):
        check_search_options(parsed(words))


@pytest.mark.parametrize("method", ["lb1", "lb2", "lb3", "ub1", "ub2"])
def test_pyomo_goes_with_each_method_of_the_paper(method):
    assert Options(backend="pyomo", **{"bound" if "l" in method else "heuristic": method}).backend == "pyomo"


def test_the_flags_need_no_numpy():
    subprocess.run(
        [sys.executable, "-c", "import sys, certiclust.cli.search; assert 'numpy' not in sys.modules"], check=True
    )
