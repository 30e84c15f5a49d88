"""What a simplified file says of itself, for the command line and for the report."""

from fcqldb.store.database import Database

_AGREEMENT = (
    "Agreement with {source}: {agreement:.2%} of logged steps.",
    "Value lost, by the original's estimate: {value_lost:.4g} a step.",
)
_RETURNS = (
    "Return over {episodes:,} episodes: {return:.4g}, against the original's "
    "{original_return:.4g} (sampled: {original_sampled_return:.4g}).",
    "Return that it costs: {return_cost:.4g} "
    "(95% interval {return_cost_ci95_low:.4g} to {return_cost_ci95_high:.4g}).",
)
_NO_RETURNS = ("The return was not measured: no environment was played.",)


def rule_lines(database: Database) -> list[str]:
    """The list as it is read, with the share of the examples that each rule decides."""
    rules = database.rows("simplify/list_rules")
    lines = []
    for line in rules:
        condition = f"IF {line.rule} THEN" if line.position < len(rules) else "ELSE"
        lines.append(f"{line.position:2}. {condition} {line.action_name}  ({line.share:.1%})")
    return lines


def cost_lines(database: Database) -> list[str]:
    """How the list compares with the original. Nothing if the file is not a list."""
    figures = dict(database.rows("simplify/read_figures"))
    if not figures:
        return []
    sentences = (*_AGREEMENT, *(_RETURNS if "return" in figures else _NO_RETURNS))
    return [sentence.format_map(figures) for sentence in sentences]
