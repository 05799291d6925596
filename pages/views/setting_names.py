"""The core names settings as Python and the command line do. The app has its own words."""

import re

ON_SCREEN = {
    "also": "Also report",
    "better": "Which is better?",
    "capacity": "Limit on seats",
    "competing_value": "Competing event",
    "costs": "Costs and limited seats",
    "evaluate": "Test on held-out people",
    "event_value": "The value that counts as the event",
    "forbid": "Exclude some people from an arm",
    "group": "Audit the rule by",
    "group_dro": "Train for the worst-served group",
    "group_heads": "A head per group",
    "hidden_rows": "Rows that the sheet hides",
    "horizon": "Look ahead this far",
    "id": "Person's ID",
    "kinds": "Read it as",
    "labels": "Names of columns",
    "measure": "Up to then, compare the",
    "min_benefit": "Smallest worthwhile benefit",
    "negative_control": "Test for hidden bias with",
    "options": "Other methods and advanced settings",
    "period": "Term",
    "population": "Whom the answer is about",
    "prepare": "Prepare the table",
    "propensity": "Chance of each arm",
    "recode": "Replace these values",
    "reference": "Reference arm",
    "repeats": "Rows that seem to be one person's",
    "require": "Personalize only if that is proven to help",
    "rule_covariates": "The rule may use only",
    "seed": "Random seed",
    "stages": "Decisions",
    "subgroups": "Report the benefit by",
    "value_labels": "Names of arms and values",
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
