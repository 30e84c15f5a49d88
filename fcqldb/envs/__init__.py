"""The package's Gymnasium environments, registered by name so that none is imported until made.

They import nothing from the rest of the package. Each names its parts through three attributes,
which any environment may offer: `attribute_names`, `value_names` (for each attribute, a tuple of
labels or None) and `action_names`.
"""

from gymnasium import register

_ALIASED_MAZE = "fcqldb.envs.aliased_maze:AliasedMaze"

register("fcqldb/FoodMaze-v0", "fcqldb.envs.food_maze:FoodMaze")
register("fcqldb/Multiplexer-v0", "fcqldb.envs.multiplexer:Multiplexer")
register("fcqldb/AliasedMaze-v0", _ALIASED_MAZE)
register("fcqldb/AliasedMazeA-v0", _ALIASED_MAZE, kwargs={"layout": "A"})
register("fcqldb/AliasedMazeB-v0", _ALIASED_MAZE, kwargs={"layout": "B"})
