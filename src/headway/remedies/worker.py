"""What runs on a worker."""

import os
import sys
import threading
import time
import warnings
from contextlib import suppress
from typing import Any

import cloudpickle

from headway.data.errors import InputError
from headway.systems.imports import load_lightgbm, spare_partners

_courses: dict[str, Any] = {}  # the latest, unpacked


def serve(own_code: bool) -> None:
    """Answer the orders on standard input. What a model prints goes to standard error."""
    orders, answers = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)
    warnings.simplefilter("ignore")  # a try that did not converge is judged like any other
    if sys.platform != "win32":
        threading.Thread(target=_outlive_no_parent, args=(os.getppid(),), daemon=True).start()
    if not own_code:  # which might use LightGBM's scikit-learn classes
        spare_partners()
        load_lightgbm()
    with suppress(EOFError, OSError):
        while True:
            cloudpickle.dump(work(*cloudpickle.load(orders)), answers)
            answers.flush()


def _outlive_no_parent(parent: int) -> None:
    while os.getppid() == parent:
        time.sleep(0.5)
    os._exit(1)


def work(token: str, course: bytes, job: bytes, threads: int) -> bytes:
    """Return why the job failed, or else its result."""
    try:
        if (unpacked := _courses.get(token)) is None:
            _courses.clear()
            unpacked = _courses[token] = cloudpickle.loads(course)
        function, arguments = cloudpickle.loads(job)
        return cloudpickle.dumps((None, function(unpacked, *arguments, threads=threads)))
    except (Exception, SystemExit) as error:
        known = isinstance(error, InputError)
        return cloudpickle.dumps((str(error) if known else f"{type(error).__name__}: {error}", None))
