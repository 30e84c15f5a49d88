"""Read a sweep's plan, from TOML or a mapping, and expand it into jobs."""

import json
import math
import tomllib
from collections.abc import Iterator, Mapping
from itertools import product
from pathlib import Path
from typing import Annotated, Any

from pydantic import BaseModel, Field, ValidationError, field_validator

from fcqldb.errors import Error, unknown
from fcqldb.experiments.jobs import FINAL_EPISODES, Count, Evaluation, Job
from fcqldb.learners import DEFAULT
from fcqldb.store.database import PathLike, is_sqlite
from fcqldb.training.world import DEFAULT_ENVIRONMENT

MAX_RUNS = 10_000
MAX_PLAN_BYTES = 1_000_000
MAX_KEY_DOTS = 1000

Natural = Annotated[int, Field(ge=0, lt=2**63)]


class _Variant(BaseModel, extra="forbid", strict=True):
    """What a named variant may change of the plan."""

    learner: str = DEFAULT
    env: str = DEFAULT_ENVIRONMENT
    env_kwargs: dict[str, Any] = {}
    settings: dict[str, Any] = {}
    grid: dict[str, Annotated[list[Any], Field(min_length=1)]] = {}
    """The values to try for a setting, for `learner`, for `env` or for `env_kwargs.NAME`."""

    @field_validator("grid", mode="before")
    @classmethod
    def _flatten(cls, grid: Any) -> Any:
        """TOML reads the key `env_kwargs.bits` as a table inside the grid."""
        if not isinstance(grid, dict) or not isinstance(grid.get("env_kwargs"), dict):
            return grid
        others = {name: values for name, values in grid.items() if name != "env_kwargs"}
        return others | {f"env_kwargs.{k}": values for k, values in grid["env_kwargs"].items()}


class _Plan(_Variant):
    seeds: Annotated[list[Natural], Field(min_length=1)] = list(range(5))
    episodes: Count | None = None
    steps: Count | None = None
    last: Count = FINAL_EPISODES
    keep: bool = True
    keep_steps: Natural | None = None
    measures: list[str] = []
    evaluation: Evaluation | None = None
    variants: dict[str, _Variant] = {}

    @field_validator("seeds", mode="before")
    @classmethod
    def _count_from_zero(cls, seeds: Any) -> Any:
        if isinstance(seeds, list):
            return seeds
        if type(seeds) is not int or seeds < 1:
            raise Error(f"seeds must be a count from 1, or a list of seeds, not {seeds!r:.80}.")
        return list(range(min(seeds, MAX_RUNS + 1)))


def read_plan(source: PathLike | Mapping[str, Any]) -> list[Job]:
    """A job for each variant, each point of its grid and each seed."""
    where = "The plan" if isinstance(source, Mapping) else str(source)
    try:
        content = source if isinstance(source, Mapping) else _read_toml(Path(source))
        # Through JSON, which is how settings are stored, and makes any sequence a list.
        return _jobs(_Plan.model_validate(json.loads(json.dumps(content, default=_plain))))
    except ValidationError as error:
        raise Error(f"{where}: {_explained(error)}") from None
    except RecursionError:
        raise Error(f"{where}: Its values are nested too deeply.") from None
    except UnicodeDecodeError:
        raise Error(f"{where}: TOML must be saved as UTF-8.") from None
    except OSError as error:
        raise Error(f"{where}: {error.strerror}.") from error
    except (Error, ValueError, TypeError) as error:
        raise Error(f"{where}: {error}") from None


def _read_toml(path: Path) -> dict[str, Any]:
    if is_sqlite(path):
        raise Error("It is a database, and a plan is a TOML file.")
    with path.open("rb") as file:
        content = file.read(MAX_PLAN_BYTES + 1)
    if len(content) > MAX_PLAN_BYTES:
        raise Error(f"A plan may have at most {MAX_PLAN_BYTES:,} bytes.")
    text = content.decode("utf-8-sig")
    # The parser's time and memory grow with the square of a dotted key's length.
    if any(line.count(".") > MAX_KEY_DOTS for line in text.split("\n")):
        raise Error(f"A line may have at most {MAX_KEY_DOTS:,} dots.")
    return tomllib.loads(text)


def _plain(value: Any) -> Any:
    if hasattr(value, "tolist"):
        return value.tolist()
    if isinstance(value, range):
        return list(value[: MAX_RUNS + 1])
    if isinstance(value, Mapping):
        return dict(value)
    raise Error(f"{value!r:.80} is not a number, a text, a truth value, a list or a table.")


def _explained(error: ValidationError) -> str:
    problem = error.errors()[0]
    *tables, key = place = [str(part) for part in problem["loc"]]
    if problem["type"] != "extra_forbidden":
        message = problem["msg"].split(" or instance of")[0]
        return f"Bad {'.'.join(place)} = {problem['input']!r:.80}: {message}."
    model = _Plan if not tables else Evaluation if tables == ["evaluation"] else _Variant
    hint = "" if model is Evaluation else " A learner's settings go under `settings`."
    return f"{unknown('key', key, model.model_fields)}{hint}"


def _jobs(plan: _Plan) -> list[Job]:
    if (plan.episodes is None) == (plan.steps is None):
        raise Error("Give the runs' length as either episodes or steps.")
    variants = {name: _merged(plan, changes) for name, changes in plan.variants.items()}
    variants = variants or {"": _merged(plan, _Variant())}
    points = sum(math.prod(map(len, variant.grid.values())) for variant in variants.values())
    if points * len(plan.seeds) > MAX_RUNS:
        raise Error(f"A sweep may have at most {MAX_RUNS:,} runs.")
    goal = plan.model_dump(include={"episodes", "steps", "last", "keep", "keep_steps", "measures"})
    return [
        Job(label, seed, **recipe, **goal, evaluation=plan.evaluation)
        for name, variant in variants.items()
        for label, recipe in _grid_points(name, variant)
        for seed in plan.seeds
    ]


def _merged(plan: _Plan, changes: _Variant) -> _Variant:
    """The plan as a variant changes it. What the variant fixes leaves the plan's grid."""
    merged = plan.model_dump(include=set(_Variant.model_fields))
    fixed = {*changes.model_fields_set, *changes.settings}
    fixed |= {f"env_kwargs.{name}" for name in changes.env_kwargs}
    merged["grid"] = {name: values for name, values in plan.grid.items() if name not in fixed}
    for name, value in changes.model_dump(exclude_unset=True).items():
        merged[name] = merged[name] | value if isinstance(value, dict) else value
    return _Variant(**merged)


def _grid_points(name: str, variant: _Variant) -> Iterator[tuple[str, dict[str, Any]]]:
    for values in product(*variant.grid.values()):
        point = dict(zip(variant.grid, values, strict=True))
        recipe = variant.model_dump(exclude={"grid"})
        for key, value in point.items():
            if key in ("learner", "env"):
                recipe[key] = str(value)
            elif key.startswith("env_kwargs."):
                recipe["env_kwargs"][key.removeprefix("env_kwargs.")] = value
            else:
                recipe["settings"][key] = value
        yield variant_name(name, point) or recipe["learner"], recipe


def variant_name(base: str, values: Mapping[str, Any]) -> str:
    """A name such as `fcql,delay=100`. The order of the values does not change it."""
    parts = [base] if base else []
    for name, value in sorted(values.items()):
        text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
        parts.append(f"{name.removeprefix('env_kwargs.')}={text}")
    return ",".join(parts)
