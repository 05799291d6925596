"""What the rest of the product knows about a method."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated, Any, Literal

from msgspec import Meta, Struct

from otr_core.basics.run import Run
from otr_core.rules.model import Model
from otr_core.scoring.scores import Scores


class Options(Struct, frozen=True, forbid_unknown_fields=True, kw_only=True):
    """A method's settings. Each field is `Annotated[..., Meta(title=, description=, ge=, le=)]`
    with a default, from which the app builds its form."""

    group_dro: Annotated[
        bool,
        Meta(
            title="Train for the worst-served group",
            description="Gives more weight to the audit group that is predicted worst (group "
            "DRO). The other groups may lose a little.",
        ),
    ] = False


@dataclass(frozen=True)
class Method:
    name: str
    title: str
    description: str  # one sentence, for a clinician or an advisor
    learn: Callable[[Scores, Any, Run], Model]
    options: type[Options] = Options
    # How it serves a rule that may use only some covariates. A learner that reads nothing but
    # doubly robust scores is given just those ("direct"). Any other would be confounded by that:
    # it is fitted on all, and its predictions are projected.
    narrowing: Literal["direct", "linear", "flexible"] = "flexible"
    own_dro: bool = False  # it serves `group_dro` itself; any other is wrapped in reweighting
    unavailable: Callable[[], str | None] | None = None  # says what to install, if anything
