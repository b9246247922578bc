"""Run one of the checks that `run.py` does not. Each prints its figures, and rewrites its table in the docs."""

import argparse
import runpy
import sys

from turnstate import TurnstateError

CHECKS = {
    "convlab": "the ConvLab-3 adapter, among ConvLab's own components",
    "corrections": "how well the corrected labels agree with MultiWOZ 2.4's",
    "fallback": "the ceiling of handing unsure turns over, with the gold label for a language model",
    "first-steps": "how the loss of a paper's own recipe falls in its first steps",
    "float32": "what the fast path costs in accuracy",
    "fpdsc-gates": "FPDSC with both gates against its base, on equal budgets over several seeds",
    "large-database": "time and memory with large tables",
    "llm": "a real language model on a local server, on a handful of turns",
    "load": "the server under load",
    "long-sessions": "the cost of a turn in a long conversation",
    "matching": "a search of a large table by ranges and exclusions, against one by values",
    "misspelt-names": "what the database does to misspelt venue names, and to names that it lacks",
    "prompted": "time and accuracy against flan-t5-base, prompted for the state; it downloads 1 GB",
    "scale": "time and memory of `turnstate track` on large files",
}


def main() -> None:
    listing = "\n".join(f"  {name:<16}{purpose}" for name, purpose in CHECKS.items())
    parser = argparse.ArgumentParser(description=__doc__, epilog=listing, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("name", choices=CHECKS, metavar="NAME", help="one of the checks below")
    parser.add_argument("arguments", nargs=argparse.REMAINDER, help="the check's own arguments")
    chosen = parser.parse_args()
    sys.argv[1:] = chosen.arguments
    runpy.run_module(f"checks.{chosen.name.replace('-', '_')}", run_name="__main__", alter_sys=True)


if __name__ == "__main__":
    try:
        main()
    except TurnstateError as error:
        sys.exit(f"error: {error}")
