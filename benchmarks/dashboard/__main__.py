"""How long the dashboard's views take to load, and what an open one costs a run.

python -m benchmarks.dashboard [loading | overhead]
"""

import argparse

from benchmarks.dashboard import loading, overhead


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("part", nargs="?", choices=["loading", "overhead"], help="default: both")
    parser.add_argument("--runs", type=int, default=1000, help="stored while the views load")
    parser.add_argument("--tasks", type=int, default=100_000, help="of the run that is viewed")
    parser.add_argument("--repeats", type=int, default=3, help="loads of each view")
    parser.add_argument("--evaluations", type=float, default=4e6, help="of each watched run")
    parser.add_argument("--rounds", type=int, default=2, help="of four runs, two of them watched")
    arguments = parser.parse_args()
    if arguments.part != "overhead":
        loading.report(arguments.runs, arguments.tasks, arguments.repeats)
    if arguments.part != "loading":
        overhead.report(int(arguments.evaluations), arguments.rounds)


if __name__ == "__main__":
    main()
