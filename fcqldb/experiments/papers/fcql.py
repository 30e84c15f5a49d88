"""The experiments of Miyamoto and Uehara's Feature Constructive Q-Learning: figures 5 to 8."""

from typing import Any

import pandas as pd

from fcqldb.envs.food_maze import TRUE_FEATURES
from fcqldb.experiments import Job, Summary
from fcqldb.experiments.figures import draw_curves
from fcqldb.store.files import whole_file
from fcqldb.store.sql import query

RUNS = 5
EPISODES = 2000
LAST_EPISODES = 500
SHOWN_FEATURES = 12

# The learners' defaults are the paper's constants, so `fcql` is also the run with a delay of 400.
DELAYS = {n: "fcql" if n == 400 else f"delay-{n}" for n in (0, 100, 200, 300, 400, 500, 700)}
COMPARED: dict[str, tuple[str, dict[str, Any]]] = {
    "fcql": ("fcql", {}),
    "q-learning": ("q-learning", {}),
    "no-feedback": ("fcql", {"feedback": False}),
    "true-features": ("fcql", {"features": TRUE_FEATURES, "construction": False}),
}


def jobs(runs: int, episodes: int = EPISODES) -> list[Job]:
    """Every run of the paper. Only the files of `fcql` itself are kept."""
    delayed = {name: ("fcql", {"delay": delay}) for delay, name in DELAYS.items()}
    return [
        Job(
            variant,
            seed,
            learner,
            "fcqldb/FoodMaze-v0",
            settings=settings,
            episodes=episodes,
            last=LAST_EPISODES,
            measures=[query("papers/measure_fcql_run")],
            keep=variant == "fcql",
        )
        for variant, (learner, settings) in (COMPARED | delayed).items()
        for seed in range(runs)
    ]


def write_results(summary: Summary) -> dict[str, pd.DataFrame]:
    """Write the figures and tables beside the summary, and return the tables to be shown."""
    folder, curves = summary.directory, summary.curves()
    title = "Figure 5. States stored (given the true features, none is)"
    storing = ["fcql", "q-learning", "no-feedback"]
    draw_curves(curves, storing, folder / "figure-5.png", title, "table_states", "log")
    draw_curves(curves, list(COMPARED), folder / "figure-6.png", "Figure 6. Return")
    labels = {variant: f"delay {delay}" for delay, variant in DELAYS.items()}
    by_delay = curves.replace({"variant": labels})
    title = "Figure 8. Return for each delay"
    draw_curves(by_delay, list(labels.values()), folder / "figure-8.png", title)

    features = summary.frame("papers/list_fcql_features")
    each_run = summary.frame("papers/list_fcql_runs")
    variants = summary.frame("papers/compare_fcql_variants")
    for name, table in {"figure-7": features, "runs": each_run, "variants": variants}.items():
        with whole_file(folder / f"{name}.csv", overwrite=True) as draft:
            table.to_csv(draft, index=False)
    return {
        "Figure 7. The first features that fcql constructed and kept": features[:SHOWN_FEATURES],
        "Each seed": each_run[each_run["variant"].isin(["fcql", "q-learning"])],
        "Means over the seeds, with the 95% interval of the last return": variants,
    }
