"""What a user might pick instead of fcqldb, lightly tuned.

Each is made from a function that makes the environment, and a seed. As with `Agent`,
`learn(steps)` goes on until so many steps have been taken in all.
"""
