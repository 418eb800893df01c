"""Time and peak memory as a corpus grows to a million tokens, each in a process of its own."""

import os
import resource
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks.structured.shared import parser, splits, timed, word_dicts
from headway.models import CRF, HMMTagger, StructuredPerceptron

MODELS = {
    "CRF": CRF,
    "CRF from dicts": CRF,
    "L-BFGS, 10 iterations": partial(CRF, algorithm="lbfgs", max_iterations=10),
    "the same on two threads": partial(CRF, algorithm="lbfgs", max_iterations=10, n_jobs=2),
    "perceptron": StructuredPerceptron,
    "HMMTagger": HMMTagger,
}


def corpus(data: Path, tokens: int) -> tuple[list, list]:
    """Repeat a treebank, with a twentieth of the words made new, so that the vocabulary grows as well."""
    train, random, sentences, tags = splits(data, "ud_lines")[0], np.random.default_rng(0), [], []
    while tokens > 0:
        n = random.integers(len(train.tags))
        sentences.append([f"{random.integers(10**6)}{w}" if random.random() < 0.05 else w for w in train.inputs[n]])
        tags.append(train.tags[n])
        tokens -= len(tags[-1])
    return sentences, tags


def measure(data: Path, name: str, tokens: int) -> str:
    (sentences, tags), model = corpus(data, tokens), MODELS[name]()
    sentences = list(map(word_dicts, sentences)) if "dicts" in name else sentences
    model.fit(sentences[:50], tags[:50]).predict(sentences[:50])  # loads the kernels
    fitting, tagging = (timed(work, lambda: sentences, 1)[0] for work in (partial(model.fit, y=tags), model.predict))
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20
    return f"{name} | {tokens:,} | {fitting:.2f} s | {tagging:.2f} s | {peak:.2f} GB"


if __name__ == "__main__":
    data = parser(__doc__).parse_args().data
    os.environ["OMP_NUM_THREADS"] = "1"
    print("model | tokens | fit | tag | peak memory, with the input")
    with ProcessPoolExecutor(1, max_tasks_per_child=1) as processes:
        for name in MODELS:
            for tokens in (100_000, 1_000_000):
                print(processes.submit(measure, data, name, tokens).result(), flush=True)
