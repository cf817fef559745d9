"""How many true sentences pass the check on an answer, and how many false ones are withheld."""

from collections import defaultdict
from pathlib import Path

from benchmarks import rig
from benchmarks.rig import options
from tests.support.answers import rates, verdicts

SETS = Path(__file__).with_name("answers")
PASSED, WITHHELD = 0.98, 0.95


def share(part, whole):
    return f"{part / whole:.1%} of {whole}" if whole else "-"


def labelled():
    """Each model-labelled set in benchmarks/answers, in all, by origin and by kind of fault."""
    for file in sorted(SETS.glob("*.jsonl")):
        parts = defaultdict(list)
        for origin, sentence, fault in verdicts(file):
            for name in ("all", origin, sentence["fault"]):
                parts[name].append((origin, sentence, fault))
            if options.verbose and bool(fault) != bool(sentence["fault"]):
                print(f"{fault or 'missed'}: {sentence['text'].strip()}")
        rig.table(file.stem, "True sentences that pass", "False ones withheld")
        for name in filter(None, parts):
            print(f"| {name} | {' | '.join(share(*each) for each in rates(parts[name]))} |")
        (passed, true), (withheld, false) = rates(parts["all"])
        rig.check(f"{PASSED:.0%} of true sentences pass", passed >= PASSED * true)
        rig.check(f"{WITHHELD:.0%} of false ones are withheld", withheld >= WITHHELD * false)


if __name__ == "__main__":
    rig.run(labelled, verbose={"action": "store_true", "help": "print each wrong verdict"})
