"""Saves runs and tags until it is stopped, and says so after each: python -m tests.store.writer FOLDER NAME COUNT."""

import sys
from dataclasses import replace
from pathlib import Path

from headway.store.marks import TAG, Mark
from headway.store.store import Store

folder, name, count = sys.argv[1:]
store = Store(Path(folder))
first = store.runs()[0]
outputs, model = {"dev": store.outputs(first, "dev")}, store.model(first)
print("ready", flush=True)
for i in range(int(count)):
    print("run", store.save_run(replace(first, name=name), outputs, model).name, flush=True)
    store.marks.add("errors", [Mark(TAG, row, "", f"{name}.{i}") for row in (1, 2, 3)])
    print("tag", f"{name}.{i}", flush=True)
