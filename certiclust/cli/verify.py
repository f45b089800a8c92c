"""`certiclust verify`: prove a saved result again."""

from argparse import Namespace

from certiclust._text import counted, paragraph
from certiclust.bnb.certify import rule_arrays
from certiclust.certificate.checker import verify
from certiclust.certificate.file import require
from certiclust.certificate.rules import differing_rules
from certiclust.cli.console import ExitCode, print_json
from certiclust.cli.problem import load_problem
from certiclust.core.rules import check_rules
from certiclust.core.validation import check_weights


def run(args: Namespace) -> int:
    posed = load_problem(args)
    points, weights = posed.dataset.points, posed.dataset.weights
    checked = verify(points, args.proof, weights, time_limit=args.time_limit)
    require(args.k in (None, checked.k), f"{args.proof} is about {counted(checked.k, 'cluster')}, not {args.k}")
    if asked := posed.rules_for(checked.k):
        rules = rule_arrays(check_rules(points, check_weights(weights, len(points)), checked.k, **asked))
        changed = differing_rules(checked.rules, rules)
        require(not changed, f"rules: {args.proof} states another {' and '.join(changed)} than these options do")
    if args.json:
        names = ("k", "objective", "lower_bound", "gap", "rules")
        print_json({name: getattr(checked, name) for name in names})
    else:
        under = f"under the file's {', '.join(checked.rules)}" if checked.rules else "with no rules"
        text = (
            f"Verified: {counted(len(points), 'row')} in {counted(checked.k, 'cluster')}, {under}. The file's "
            f"clustering costs {checked.objective:.10g}, and none costs less than {checked.lower_bound!r}. "
            f"The gap is {checked.gap:.2g}."
        )
        print(paragraph(text))
    return ExitCode.DONE
