"""Adapting without target labels: the 12 pairs of Office-Caltech, and digits, beside skada."""

import warnings
from functools import partial
from itertools import product
from pathlib import Path

import numpy as np
import skada
import skada.deep
import torch
from sklearn.preprocessing import StandardScaler
from torch import nn

from benchmarks.structured.shared import timed
from benchmarks.transfer.sets import Rows, mnist, office_pairs, run, usps
from headway.models import CORAL, DANN, DomainAdapter, MLPClassifier, SelfTraining
from headway.models.neural.network import multilayer

SEEDS = range(3)


def domains(source: Rows, target: Rows) -> np.ndarray:
    return np.r_[np.ones(len(source.X), int), -np.ones(len(target.X), int)]


def skada_coral(source: Rows, target: Rows) -> float:
    """With the same classifier, on columns that are standardised by the source."""
    both = StandardScaler().fit(source.X).transform(np.r_[source.X, target.X])
    moved, targets = np.split(
        skada.CORALAdapter().fit_transform(both, sample_domain=domains(source, target)), [len(source.X)]
    )
    return CORAL().fit(moved, source.y).score(targets, target.y)


def adapted(model, source: Rows, target: Rows) -> float:
    return model.fit(*source, X_target=target.X).score(*target)


def office(data: Path, features: str) -> None:
    ways = {"skada's CORAL": skada_coral}
    ways |= {
        type(model).__name__: partial(adapted, model) for model in (CORAL(), SelfTraining(), DomainAdapter(), DANN())
    }
    pairs = office_pairs(data, features).values()
    plain = np.array([CORAL().fit(*source).score(*target) for source, target in pairs])
    print(f"{features}: no adaptation {100 * plain.mean():.1f}; then the mean gain, the worst, and the pairs that lose")
    for name, way in ways.items():
        gains = 100 * (np.array([way(*pair) for pair in pairs]) - plain)
        print(f"  {name}: {gains.mean():+.1f}, {gains.min():+.1f}, {(gains < 0).sum()}", flush=True)


def digits(data: Path) -> None:
    """Scored on target rows that were not seen, even without labels."""
    for name, (source, _), (target, test) in [
        ("usps to mnist5k", usps(data), mnist(data)),
        ("usps to mnist5k with its border", usps(data), mnist(data, 0)),
        ("mnist5k to usps", mnist(data), usps(data)),
    ]:
        print(name)
        plain = [MLPClassifier((128, 64), dropout=0.2, max_iter=10, random_state=seed) for seed in SEEDS]
        print(f"  MLPClassifier: {100 * np.mean([model.fit(*source).score(*test) for model in plain]):.1f}")
        for way, models in {
            "DANN, strength 0": [DANN(strength=0, random_state=seed) for seed in SEEDS],
            "DANN": [DANN(random_state=seed) for seed in SEEDS],
            "DANN, not conditional": [DANN(conditional=False, random_state=seed) for seed in SEEDS],
            "CORAL": [CORAL(plain[0])],
            "SelfTraining": [SelfTraining(plain[0])],
            "DomainAdapter": [DomainAdapter(plain[0])],
        }.items():
            scores = [100 * model.fit(*source, X_target=target.X).score(*test) for model in models]
            print(f"  {way}: {np.mean(scores):.1f} ({min(scores):.1f} to {max(scores):.1f})", flush=True)


class Peer(nn.Module):
    """Our default network, as skada wants it."""

    def __init__(self) -> None:
        super().__init__()
        self.features, self.output = multilayer(256, (128, 64), None, dropout=0.1), nn.Linear(64, 10)

    def forward(self, x, sample_weight=None):
        return self.output(self.features(x))


def skada_dann(source: Rows, target: Rows, rate: float, strength: float, epochs: int, seed: int):
    """Its default domain classifier ends in a softmax of one output, which has no gradient: this one has a sigmoid."""
    torch.manual_seed(seed)
    critic = skada.deep.modules.DomainClassifier(64, alpha=strength)
    critic.classifier[-1] = nn.Sigmoid()
    model = skada.deep.DANN(
        Peer(), "features", domain_classifier=critic, batch_size=64, max_epochs=epochs, train_split=None, verbose=0,
        optimizer=torch.optim.Adam, optimizer__betas=(0.5, 0.999), lr=rate,
    )  # fmt: skip
    labels = np.r_[source.y, np.full(len(target.X), -1)]
    model.fit(np.r_[source.X, target.X], labels, sample_domain=domains(source, target))
    return lambda X: model.predict(X, sample_domain=-np.ones(len(X), int))


def speed(data: Path) -> None:
    """For each accuracy that skada reaches sooner than any higher one, the least time in which each side does."""
    (source, _), (target, test) = usps(data), mnist(data)
    centre, spread = source.X.mean(axis=0), source.X.std()
    source, target, test = (Rows((rows.X - centre) / spread, rows.y) for rows in (source, target, test))

    def ours(strength: float, epochs: int, seed: int):
        return DANN(strength=strength, epochs=epochs, random_state=seed).fit(*source, X_target=target.X).predict

    def trials(fits: list) -> list[tuple[float, float]]:
        """Return the mean seconds and accuracy of each setting, the fastest first."""
        fits[0](1, 0)(test.X)
        results = []
        for fit, epochs in product(fits, (1, 2, 3, 5, 10)):
            runs = [timed(partial(fit, epochs), partial(int, seed), 1) for seed in SEEDS]
            accuracy = 100 * np.mean([predict(test.X) == test.y for _, predict in runs])
            results.append((np.mean([took for took, _ in runs]), accuracy))
        return sorted(results)

    mine = trials([partial(ours, strength) for strength in (0.6, 1.0)])
    theirs = trials([partial(skada_dann, source, target, *each) for each in ((2e-3, 0.3), (2e-3, 1.0), (5e-3, 0.3))])
    best = 0.0
    for seconds, accuracy in theirs:
        if accuracy > best:
            best, ours_took = accuracy, next((took for took, reached in mine if reached >= accuracy), np.nan)
            print(f"{accuracy:.1f}: skada {seconds:.2f} s, Headway {ours_took:.2f} s, {seconds / ours_took:.1f} times")
    print(f"Headway's best: {max(accuracy for _, accuracy in mine):.1f}")


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    features = {name: partial(office, features=name) for name in ("surf", "resnet18")}
    run(__doc__, {**features, "digits": digits, "speed": speed})
