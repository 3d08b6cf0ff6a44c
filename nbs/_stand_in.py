"""In the place of a pretrained model, so that examples and tests need no torch."""

from dataclasses import dataclass

import numpy as np

from autohybts.anchored.pretrained.loading import Pretrained


@dataclass(frozen=True)
class StandIn(Pretrained):
    """Repeats the last seven values, `bias` standard deviations too high."""

    name: str = "examples/stand-in"
    revision: str = "1"
    bias: float = 0.0
    levels = np.array([0.1, 0.5, 0.9])

    def predict(self, batch, horizon):
        spread = self.bias + np.array([[-0.1], [0], [0.1]])
        return [np.resize(np.nan_to_num(one["target"][-7:]), horizon) + spread for one in batch]
