"""Every method, in the order in which the app offers them."""

from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any

import msgspec

from otr_core.basics.errors import InputError
from otr_core.learners.auto import AUTO
from otr_core.learners.exact_tree import TREE
from otr_core.learners.greedy import AIPW_TREE, IPW_TREE
from otr_core.learners.meta import META_LEARNERS
from otr_core.learners.method import Method, Options
from otr_core.learners.networks import NETWORKS
from otr_core.learners.q import Q
from otr_core.learners.worst_group import with_group_dro

if TYPE_CHECKING:
    from otr_core.engines.scikit.fitted import Template

METHODS: dict[str, Method] = {
    method.name: with_group_dro(method)
    for method in (
        AUTO,
        Q,
        TREE,
        AIPW_TREE,
        IPW_TREE,
        *META_LEARNERS,
        *NETWORKS,
    )
}


def method_and_options(
    name: str, options: dict[str, Any], base: "Template | None" = None
) -> tuple[Method, Options]:
    """The method, on the user's `base` estimator if there is one, and its checked options."""
    if name not in METHODS:
        raise InputError(f"There is no method “{name}”. The methods are {', '.join(METHODS)}.")
    method = METHODS[name]
    if method.unavailable and (remedy := method.unavailable()):
        raise InputError(remedy)
    if base is not None:
        from otr_core.learners.supplied import LEARNERS

        if name not in LEARNERS:
            raise base.refusal(f"is for the methods {', '.join(LEARNERS)}, not “{name}”")
        method = with_group_dro(replace(method, learn=partial(LEARNERS[name], base)))
    try:
        return method, msgspec.convert(options, method.options)
    except msgspec.ValidationError as error:
        known = ", ".join(method.options.__struct_fields__)
        raise InputError(
            f"The options of “{method.title}” cannot be used: one is unknown or out of range.",
            f"{error}. The options of “{name}” are: {known}.",
        ) from None
