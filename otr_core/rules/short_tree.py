"""The short tree that stands in for a rule too involved to write out. It is saved with the rule."""

from msgspec import Struct
from msgspec.structs import replace

from otr_core.basics.arrays import Floats
from otr_core.basics.rounding import plain
from otr_core.rules.model import Model
from otr_core.rules.outcome import Scale
from otr_core.rules.stage import StageRule


class ShortTree(Struct, frozen=True, eq=False):
    """Its figures are means over training people, by the full rule's own predictions."""

    model: Model
    seat_prices: Floats
    agreement: float  # the share who get the same arm
    loss: float  # in response units, net of costs

    def in_place_of(self, stage: StageRule) -> StageRule:
        prices = stage.prices - stage.seat_prices + self.seat_prices
        return replace(stage, model=self.model, prices=prices, seat_prices=self.seat_prices)

    def in_words(self, scale: Scale) -> str:
        loss = abs(scale.factor) * max(self.loss, 0)
        lost = f"{plain(100 * loss, 2)} in 100" if scale.kind == "probability" else plain(loss, 2)
        loses = (
            f"By the full rule's own predictions, it loses {lost} in “{scale.name}” on average. "
        )
        return (
            f"The short tree gives {self.agreement:.1%} of the training people the same advice as "
            f"the full rule. {loses * (self.agreement < 1)}Only the full rule was tested on "
            "held-out people."
        )
