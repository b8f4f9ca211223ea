"""How what earlier releases stored of a fit becomes today's. Steps work on plain data alone."""

from typing import Any

from evopool_core.formula.expression import Number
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
        "price": rules.pop("node_price") / 2,
        "target_range": rules.pop("target_range"),
        "restart_size": rules.pop("largest_scouted_size"),
        "archive_bar": task["rival_bar"],
        "archive_price": task["rival_price"] / 2,
    }
    settings = rules | {key: words[rules[key]] for key, words in _CHOICES_1.items()}
    functions = {"names": names, "unnested": unnested}
    return task | {"version": 2, "settings": settings, "functions": functions, "goals": goals}


REQUEST = Format("request", (lambda request: request | {"loss": "squared"},))
TASK = Format("task", (_task_by_names,))


def _model_with_outputs(file: Plain) -> Plain:
    def node(stored: Any) -> Any:
        if not isinstance(stored, float | int):
            return stored
        return {"number": stored, "fitted": Number.of(stored).fitted}

    expressions = file.pop("expressions")
    front = [{"nodes": list(map(node, nodes)), "digits": None} for nodes in expressions]
    output = {"target": file["result"]["data"]["target"], "link": "identity", "front": front}
    functions = sorted({name for nodes in expressions for name in nodes if isinstance(name, str)})
    return file | {"format_version": 2, "functions": functions, "outputs": [output]}


MODEL_FILE = Format("model file", (_model_with_outputs,))


def _estimator_with_model_file(state: Plain) -> Plain:
    """Version 1 pickled the model as an object, which has loaded itself by now."""
    return state | {"_model": state["_model"].to_json()} if "_model" in state else state


ESTIMATOR = Format("pickled estimator", (_estimator_with_model_file,))
