"""How what earlier releases stored of a fit becomes today's. Steps work on plain data alone."""

from typing import Any

from evopool_core.versions import Format

Plain = dict[str, Any]

# What the numbers in a task of version 1 stood for.
_OPCODES_1 = "number column + - * / pow neg square sqrt abs exp log sin cos tan tanh"
_CHOICES_1 = {
    "initial_trees": ("full", "ramped"),
    "selection": ("neat", "tournament"),
    "survival": ("better-half", "elite", "all"),
    "crossover": ("subtree", "neat"),
    "mutation": ("subtree", "mixed"),
    "local_search": ("random", "best-of-species", "best-tenth", "all", "by-size"),
}


def _task_by_names(task: Plain) -> Plain:
    rules = task["rules"]
    names, _, unnested = (
        [name for name, flag in zip(_OPCODES_1.split(), rules.pop(key), strict=True) if flag]
        for key in ("offered", "allowed", "unnested")
    )
    goals = {
        "work": task["work_wanted"],
        "rows_spent": task["rows_wanted"],
        "max_size": rules.pop("max_size"),
        "price": rules.pop("node_price"),
        "target_range": rules.pop("target_range"),
        "restart_size": rules.pop("largest_scouted_size"),
        "archive_bar": task["rival_bar"],
        "archive_price": task["rival_price"],
    }
    settings = rules | {key: words[rules[key]] for key, words in _CHOICES_1.items()}
    functions = {"names": names, "unnested": unnested}
    return task | {"version": 2, "settings": settings, "functions": functions, "goals": goals}


TASK = Format("task", (_task_by_names,))
