"""What a simplified file says of itself, for the command line and for the report."""

from fcqldb.store.database import Database

_AGREEMENT = (
    "Agreement with {source}: {agreement:.2%} of logged steps.",
    "Value lost, by the original's estimate: {value_lost:.4g} a step.",
)
_RETURNS = (
    "Return over {episodes:,} episodes: {return:.4g} for the list ({way}), and "
    "{original_return:.4g} for the original ({original_way}).",
    "Return that it costs: {return_cost:.4g} "
    "(95% interval {return_cost_ci95_low:.4g} to {return_cost_ci95_high:.4g}).",
)
_NO_RETURNS = ("The return was not measured. `fcqldb assess` estimates it from a log.",)
_RELEASE_0_1 = {"way": "greedy", "original_way": "greedy"}
"""Its files do not say how they were played."""


def cost_lines(database: Database) -> list[str]:
    """How the list compares with the original. Nothing if the file is not a list."""
    figures = {row.name: row.value for row in database.rows("simplify/read_figures")}
    if not figures:
        return []
    sentences = (*_AGREEMENT, *(_RETURNS if "return" in figures else _NO_RETURNS))
    return [sentence.format_map(_RELEASE_0_1 | figures) for sentence in sentences]
