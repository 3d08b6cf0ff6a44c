"""The made-up shop of the planner's tutorial."""

import numpy as np
import pandas as pd

DAYS = pd.date_range(end="2025-06-29", periods=448, name="date")
ITEMS = {"coffee": (60, 8.0), "tea": (35, 4.0), "cocoa": (12, 5.0)}  # units a day, regular price
WEEK = np.array([0.85, 0.85, 0.9, 1.0, 1.2, 1.5, 0.7])[DAYS.dayofweek]


def make_shop() -> pd.DataFrame:
    """Two stores. The price has an elasticity of -2, and a display lifts sales by 30%."""
    rng, tables = np.random.default_rng(0), []
    for store, size in {1: 1.0, 2: 0.6}.items():
        for item, (level, regular) in ITEMS.items():
            cut, display = (rng.random((2, len(DAYS) // 7)) < 0.15).repeat(7, axis=1)
            cut[-21:] = display[-21:] = False
            price = np.where(cut, 0.8 * regular, regular)
            demand = size * level * WEEK * (price / regular) ** -2 * (1 + 0.3 * display)
            stocked = np.ones(len(DAYS), int)
            if (store, item) == (1, "coffee"):
                stocked[-38:-28] = 0
            if (store, item) == (2, "tea"):
                demand[-28:] *= 1.6  # a café has opened next door
            columns = {"store": store, "item": item, "price": price, "display": 1 * display}
            sold = {"in_stock": stocked, "units": rng.poisson(demand) * stocked}
            tables.append(pd.DataFrame(columns | sold, DAYS))
    return pd.concat(tables).reset_index()
