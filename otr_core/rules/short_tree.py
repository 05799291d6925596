"""The short tree nearest to a rule that does not fit on paper. It is saved with the rule."""

import numpy as np
from msgspec import Struct, field
from msgspec.structs import replace

from otr_core.basics.arrays import Floats
from otr_core.basics.rounding import plain
from otr_core.rules.conditions import conditions_to, in_words
from otr_core.rules.model import Model
from otr_core.rules.outcome import Scale
from otr_core.rules.stage import StageRule
from otr_core.rules.trees import LEAF


class ShortTree(Struct, frozen=True, eq=False):
    """Its figures are means over training people, by the full rule's own predictions."""

    model: Model
    seat_prices: Floats
    agreement: float  # the share who get the same arm
    loss: float  # in response units, net of costs
    # (nodes,) in each leaf, the share who get another arm, to a hundredth
    disagreement: Floats = field(default_factory=lambda: np.empty(0))

    def in_place_of(self, stage: StageRule) -> StageRule:
        """Without intervals. The full rule's, put around a leaf's mean, would show a clear win
        to those in the leaf whom the full rule advises otherwise."""
        prices = stage.prices - stage.seat_prices + self.seat_prices
        return replace(
            stage, model=self.model, prices=prices, seat_prices=self.seat_prices, calibration=None
        )

    def disagreements(self, stage: StageRule) -> list[str]:
        """A sentence for each group of the tree in which the full rule advises some otherwise."""
        tree, encoder = self.model.tree, stage.encoder
        if tree is None or self.disagreement.shape != tree.feature.shape or tree.feature.size == 1:
            return []
        return [
            f"Where {in_words(conditions_to(tree, encoder, node), encoder)}, the full rule gives "
            f"other advice to {self.disagreement[node]:.0%}."
            for node in tree.paths()
            if tree.feature[node] == LEAF and self.disagreement[node] > 0
        ]

    def in_words(self, scale: Scale) -> str:
        loss = abs(scale.factor) * max(self.loss, 0)
        lost = f"{plain(100 * loss, 2)} in 100" if scale.kind == "probability" else plain(loss, 2)
        loses = (
            f"By the full rule's own predictions, it loses {lost} in “{scale.name}” on average. "
        )
        loses = loses if self.agreement < 1 else ""
        return (
            f"The short tree gives {self.agreement:.1%} of the training people the same advice as "
            f"the full rule. {loses}Only the full rule was tested on held-out people."
        )
