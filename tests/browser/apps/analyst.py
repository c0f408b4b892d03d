"""The app with an agent whose tools return real work."""

import pandas as pd

from subagents import Subagent
from subagents.app import create_app


def totals() -> pd.DataFrame:
    """Sums the sales by region."""
    sales = pd.DataFrame(
        {
            "region": ["north", "south", "north"],
            "day": pd.to_datetime(["2025-02-28", "2025-02-27", "2025-03-01"]),
            "n": [1, 2, 3],
            "p": [3.2e-12, 0.5, 0.25],
        }
    )
    return sales.groupby("region").agg({"n": "sum", "p": "min", "day": "max"})


app = create_app(subagents=[Subagent("analyst", "Analyses.", tools=[totals])])
