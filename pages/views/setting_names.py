"""The core names settings as Python and the command line do. The app has its own words."""

import re

ON_SCREEN = {
    "better": "Which is better?",
    "capacity": "Limit on seats",
    "competing_value": "Competing event",
    "forbid": "Exclude some people from an arm",
    "group": "Audit the rule by",
    "group_dro": "Train for the worst-served group",
    "group_heads": "A head per group",
    "id": "Person's ID",
    "min_benefit": "Smallest worthwhile benefit",
    "negative_control": "Test for hidden bias with",
    "period": "Term",
    "prepare": "Prepare the table",
    "propensity": "Chance of each arm",
    "recode": "Replace these values",
    "rule_covariates": "The rule may use only",
    "stages": "Decisions",
    "subgroups": "Report the benefit by",
    "where": "Use only some rows",
}
# Between quotation marks stand the user's own words, which are left as they are.
NAMED = re.compile(r"“[^”]*”|`([a-z_]+)`")


def in_screen_words(message: str) -> str:
    def reworded(found: re.Match[str]) -> str:
        if (setting := found[1]) is None:
            return found[0]
        return f"“{ON_SCREEN.get(setting, setting.replace('_', ' '))}”"

    return NAMED.sub(reworded, message)
