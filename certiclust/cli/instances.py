"""`certiclust instances`: the bundled data and the catalogue of benchmark instances."""

import argparse
from dataclasses import asdict

from certiclust import instances
from certiclust._text import figure, paragraph, tabulate
from certiclust.cli.console import ExitCode, print_json
from certiclust.core.errors import InputError


def run(args: argparse.Namespace) -> int:
    wanted = (args.name or "").casefold()
    entries = [entry for entry in instances.catalogue() if wanted in ("", entry.suite, entry.name.casefold())]
    if not entries:
        raise InputError(f"the catalogue has no suite or data set {args.name!r}: try {', '.join(instances.suites())}")
    if args.json:
        catalogue = [asdict(entry) | {"origin": instances.origin(entry.name)} for entry in entries]
        print_json({"tables": instances.DESCRIPTIONS, "word_lists": instances.WORD_LISTS, "catalogue": catalogue})
    elif args.name:
        rows = [[e.name, e.suite, f"{e.n:,}", str(e.d), str(e.k), figure(e.best_known, 9)] for e in entries]
        print(tabulate([["data set", "suite", "rows", "columns", "k", "best known cost"], *rows], left=2), end="\n\n")
        for name in dict.fromkeys(entry.name for entry in entries):
            where = "bundled" if instances.is_available(name) else "not bundled"
            print(paragraph(f"{name} ({where}): {instances.origin(name)}"))
    else:
        print("Tables, to give in place of a file:", tabulate(list(instances.DESCRIPTIONS.items()), left=2), sep="\n")
        print("\nWord lists, for certiclust som:", tabulate(list(instances.WORD_LISTS.items()), left=2), sep="\n")
        suites = ", ".join(instances.suites())
        print("\n" + paragraph(f"Benchmark suites, which `certiclust instances SUITE` lists: {suites}"))
    return ExitCode.DONE
