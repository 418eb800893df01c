"""Writes two stored projects, of taggers and of SVMs: python -m tests.store.make_models_fixture OUT.zip.

A fixture that has been released is never made again.
"""

from pathlib import Path

from tests.builders import customers, stories, write_conll
from tests.store.stored_answers import write_fixture


def with_endings(text):
    return [(words, [word[-1] for word in words], tags) for words, tags in text]


def taggers(project):
    write_conll(Path("new.conll"), with_endings(stories(4, seed=2)))
    texts = {"train": stories(14), "dev": stories(10, seed=1)}
    project.fit({name: write_conll(Path(f"{name}.conll"), with_endings(texts[name])) for name in texts})
    project.fit(settings={"other_columns": True}, name="columns")
    for model in ("perceptron", "structured-svm", "hmm"):
        project.fit(model=model)


def svms(project):
    customers(12, seed=1).write_csv("new.csv")
    customers(150, noise=0.05).write_csv("data.csv")
    project.fit("data.csv", "plan", model="svm", settings={"C": 3.0})
    project.fit(model="svm", settings={"kernel": "poly", "degree": 2, "C": 1.0}, name="poly")
    project.fit(model="linear-svm")


write_fixture(taggers, svms)
