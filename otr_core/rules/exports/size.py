"""The longest SQL that is written."""

from otr_core.basics.errors import InputError

MOST_CHARACTERS = 1_000_000


class TooLongForSql(InputError):
    STATEMENT = (
        f"As SQL, this rule would take more than {MOST_CHARACTERS:,} characters. The calculator "
        "and the Python function hold it exactly."
    )
