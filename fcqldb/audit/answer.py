"""The form that the answers of `explain`, `audit` and `verify` share."""

from dataclasses import dataclass

import pandas as pd

from fcqldb.terminal import printable, table_text


@dataclass(frozen=True, repr=False, eq=False)
class Answer:
    """A sentence and some DataFrames. Printing it gives what the command line prints."""

    headline: str

    def tables(self) -> dict[str, pd.DataFrame]:
        """Every DataFrame, by the name of its field."""
        return {name: part for name, part in vars(self).items() if isinstance(part, pd.DataFrame)}

    def shown(self) -> dict[str, pd.DataFrame]:
        """The tables as they are printed, by title."""
        return {name.replace("_", " ").capitalize(): part for name, part in self.tables().items()}

    def __repr__(self) -> str:
        paragraphs = [printable(self.headline)]
        for title, table in self.shown().items():
            if len(table):
                filled = table.dropna(axis="columns", how="all")
                paragraphs.append(f"{printable(title)}\n{table_text(filled)}")
        return "\n\n".join(paragraphs)


def by_action(values: pd.DataFrame, index: list[str], column: str) -> pd.DataFrame:
    """Turn a row for each action into a column for each, headed by its name in brackets."""
    wide = values.pivot(index=index, columns="action_id", values=column)
    names = dict(zip(values["action_id"], values["action_name"], strict=True))
    return wide.rename(columns=lambda action_id: f"[{names[action_id]}]")
