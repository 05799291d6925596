"""What the data leave open, and matters. A name or a label may raise a question, never settle one.

A value that `recode` names, even as itself, and a column that `kinds` names, are answered.
"""
