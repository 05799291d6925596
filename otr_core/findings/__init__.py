"""What the user should know or must answer, as typed data. Each is worded here, once.

The words sit this low because errors and rule files carry them.
"""

from otr_core.findings.base import LEAST_COUNT, Finding, Note, Severity
from otr_core.findings.questions import Answer, OpenQuestions, Question

__all__ = ["LEAST_COUNT", "Answer", "Finding", "Note", "OpenQuestions", "Question", "Severity"]
