"""``ilf demo``."""

import ilf
from ilf.cli import flags
from ilf.cli.factors import check_result_paths, describe, write_views
from ilf.cli.output import check_outputs, say, say_json
from ilf.cli.training import score_table

_SUBJECT = "synthetic support tickets"
_METHODS = ("ilf", "per-label", "powerset")
_NEXT = """\
ilf models the labels jointly. Per-label and powerset are logistic regressions, of each label and of
each label set. Subset accuracy is the share of tickets with every label right.

Next, see the report, which works the same way for a file of your own:
  ilf datasets sample -o tickets.csv
  ilf decompose tickets.csv --labels -{n_labels} --report report.html"""


def demo(
    report: flags.Report = None,
    picture: flags.Picture = None,
    as_json: flags.AsJson = False,
    progress: flags.Progress = True,
) -> None:
    """See ilf at work on a small synthetic sample. It needs no network."""
    check_outputs([report, picture])
    check_result_paths(picture)
    data = ilf.datasets.sample()
    assert data.factors is not None
    d = ilf.decompose(data.X, data.Y, progress=progress)
    is_right = set(map(frozenset, d.factors)) == set(map(frozenset, data.factors))
    write_views(d, _SUBJECT, (), report, picture, progress)
    if not as_json:
        planted = "; ".join(map(", ".join, data.factors))
        say(f"Which labels of these {_SUBJECT} depend on each other, given the features?\n")
        say(d.summary())
        say("These are the planted factors." if is_right else f"The planted factors: {planted}.")
        say(f"\n{d.explain('billing', 'refund')}\n\n{d.explain('billing', 'urgent')}")
        say("\nHow well can they be predicted? Cross-validated:\n")
    scores = ilf.evaluate(data.X, data.Y, methods=_METHODS, progress=progress)
    if as_json:
        say_json(describe(d) | {"planted": data.factors, "scores": scores.to_dict("index")})
    else:
        say(f"{score_table(scores)}\n\n{_NEXT.format(n_labels=len(d.labels))}")
