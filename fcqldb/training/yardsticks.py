"""What plain policies earn, so that a return can be judged."""

from collections.abc import Hashable, Mapping
from dataclasses import replace
from functools import partial
from typing import Any

from fcqldb.policy.drafting import AT_RANDOM, action_text
from fcqldb.training.evaluation import evaluate
from fcqldb.training.open_run import OpenRun
from fcqldb.training.snapshot import Snapshot
from fcqldb.training.world import Environment

STEPS = 5000
"""A yardstick plays about so many steps, and so do the single actions' trials together."""
TRIED_ACTIONS = 16
"""Of more actions, only those that the run took most often are tried alone."""


def measure_yardsticks(
    knowledge: OpenRun, world: Environment, episodes: int, max_steps: int | None, seed: int | None
) -> dict[str, Any]:
    """The scores of chance, of the best single action and of any starting policy.

    They play the first of the episodes that `evaluate` does. Other episodes choose the action.
    """
    own = Snapshot.of(knowledge)
    run, prohibitions = own.run, own.policy.prohibitions
    usual = knowledge.database.rows("inspect/list_usual_actions")[:TRIED_ACTIONS]
    singles = {
        run.actions[action].name: f"ALWAYS {action_text(run, run.contrasts.singles[action])}"
        for (action,) in usual
    }
    score = "mean_return" if knowledge.summary()["measure"] == "return" else "reward_per_step"
    play = partial(evaluate, world=world, episodes=episodes, max_steps=max_steps, seed=seed)

    def figures(text: str, purpose: str = "evaluate", steps: float = STEPS) -> dict[Hashable, Any]:
        plain = own.with_text(text)
        if text != run.settings.get("start"):
            plain = replace(plain, policy=replace(plain.policy, prohibitions=prohibitions))
        return play(plain, deterministic=None, purpose=purpose, enough_steps=steps).attrs

    best = max(singles, key=lambda name: figures(singles[name], "try", STEPS / len(singles))[score])
    texts = {"chance": f"ALWAYS {AT_RANDOM}", "single_action": singles[best]}
    if run.settings.get("start") is not None:
        texts["start"] = run.settings["start"]
    found: dict[str, Any] = {"best_single_action": best}
    for name, text in texts.items():
        played = figures(text)
        found[f"{name}_return"] = played["mean_return"]
        found[f"{name}_per_step"] = played["reward_per_step"]
    return found


def yardstick_sentence(found: Mapping[Any, Any], per_step: bool) -> str:
    """The yardsticks' returns, or their rewards a step."""
    names = {"chance": "chance", "single_action": f"always {found['best_single_action']}"}
    if "start_return" in found:
        names["start"] = "the starting policy"
    measure = "per_step" if per_step else "return"
    parts = [f"{label} {found[f'{name}_{measure}']:.4g}" for name, label in names.items()]
    return f"To compare{', a step' if per_step else ''}: {'; '.join(parts)}."
