"""Long work in a thread, so that a click cannot throw it away and the user can cancel it."""

import logging
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from otr_core.basics.errors import Cancelled, InputError

Progress = Callable[[float, str], None]
UNEXPECTED = "Something went wrong inside OTR Advisor. Your table and settings are unchanged."


@dataclass(eq=False)
class Job:
    share: float = 0.0
    message: str = "Starting"
    value: Any = None  # what the work returned
    failure: str = ""
    cancel: threading.Event = field(default_factory=threading.Event)
    ended: threading.Event = field(default_factory=threading.Event)
    succeeded: bool = False
    started: float = field(default_factory=time.monotonic)

    def report(self, share: float, message: str) -> None:
        if self.cancel.is_set():
            raise Cancelled
        self.share, self.message = min(max(share, self.share), 1.0), message

    def run(self, work: Callable[[Progress], Any]) -> None:
        try:
            self.value, self.succeeded = work(self.report), True
        except Cancelled:
            pass
        except InputError as error:
            self.failure = error.plain
        except MemoryError:
            self.failure = "The computer ran out of memory. Try fewer rows or columns."
        except Exception:
            logging.getLogger(__name__).exception("Background work failed")
            self.failure = UNEXPECTED
        finally:
            self.ended.set()
