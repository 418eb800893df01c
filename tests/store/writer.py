"""Saves runs and tags until it is stopped, and says so after each: python -m tests.store.writer FOLDER NAME COUNT.

With no NAME and COUNT, it starts such a writer for each name on standard input, and says when that one has gone.
"""

import os
import sys
from dataclasses import replace
from pathlib import Path

from headway.store.marks import TAG, Mark
from headway.store.store import Store


def write(folder, name, count):
    store = Store(Path(folder))
    first = store.runs()[0]
    outputs, model = {"dev": store.outputs(first, "dev")}, store.model(first)
    print("ready", os.getpid(), flush=True)
    for i in range(int(count)):
        print("run", store.save_run(replace(first, name=name), outputs, model).name, flush=True)
        store.marks.add("errors", [Mark(TAG, row, "", f"{name}.{i}") for row in (1, 2, 3)])
        print("tag", f"{name}.{i}", flush=True)


def write_in_turn(folder):
    """A fork spares each writer the imports, which take ten times as long as it lives."""
    for name in sys.stdin:
        if not (child := os.fork()):
            write(folder, name.strip(), 10_000)
            os._exit(0)
        os.waitpid(child, 0)
        print("\ngone", flush=True)


(write if sys.argv[2:] else write_in_turn)(*sys.argv[1:])
