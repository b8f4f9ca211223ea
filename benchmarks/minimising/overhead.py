"""What `minimize` itself costs for each evaluation at 30 dimensions, as a run goes on.

python -m benchmarks.minimising.overhead
"""

import time
from itertools import pairwise

from benchmarks.minimising.runs import problem
from evopool import minimize

MARKS = (0, 500, 2000, 5000, 20_000)
CASES = (("default", "f5"), ("default", "f9"), ("cbs-code", "f5"), ("code", "f5"))


def milliseconds_between_calls(method, name):
    bounds, evaluate = problem(name, 0, shifted=True)
    own_time, last_return = [0.0], None

    def objective(point):
        nonlocal last_return
        if last_return:
            own_time.append(own_time[-1] + time.perf_counter() - last_return)
        value = evaluate(point[None])[0]
        last_return = time.perf_counter()
        return value

    minimize(objective, bounds, method=method, evaluations=MARKS[-1] + 1, seed=0)
    return [
        1000 * (own_time[end] - own_time[start]) / (end - start) for start, end in pairwise(MARKS)
    ]


def main():
    print(f"| ms | {' | '.join(f'up to {mark:,}' for mark in MARKS[1:])} |\n" + "|---" * 5 + "|")
    for method, name in CASES:
        cells = (f"{each:.2f}" for each in milliseconds_between_calls(method, name))
        print(f"| `{method}` on {name} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
