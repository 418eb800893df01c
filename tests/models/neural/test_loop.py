import copy
import math

import pytest
import torch
from torch import nn
from torch.nn.functional import mse_loss

from headway.data.errors import InputError
from headway.models.neural.loop import Group, Plan, seeded, train
from headway.models.neural.network import multilayer


def problem(**design):
    with seeded(1):
        inputs = torch.randn(40, 5)
        return multilayer(5, [8, 6], 2, **design), inputs, inputs[:, :2] * inputs[:, 2:4]


def squared(module, inputs, targets):
    return lambda rows, progress: mse_loss(module(inputs[rows]), targets[rows])


def same(one, other):
    return all(torch.equal(a, b) for a, b in zip(one.state_dict().values(), other.state_dict().values(), strict=True))


@pytest.mark.parametrize(
    ("settings", "peer"),
    [
        ({"optimiser": "sgd"}, lambda values: torch.optim.SGD(values, 0.05)),
        ({"optimiser": "momentum"}, lambda values: torch.optim.SGD(values, 0.05, 0.9)),
        ({"optimiser": "momentum", "nesterov": True}, lambda values: torch.optim.SGD(values, 0.05, 0.9, nesterov=True)),
        ({"optimiser": "adam", "beta_1": 0.8}, lambda values: torch.optim.Adam(values, 0.05, (0.8, 0.999))),
    ],
)
@pytest.mark.parametrize("extra", [{}, {"l1": 0.01, "l2": 0.1}, {"clip": 0.2}])
def test_steps_are_those_of_torchs_own_optimisers(settings, peer, extra):
    module, inputs, targets = problem(activation="tanh")
    twin = copy.deepcopy(module)
    plan = Plan(rate=0.05, epochs=3, batch_size=10, shuffle=False, **settings, **extra)
    train(module, 40, squared(module, inputs, targets), plan)
    optimiser = peer(twin.parameters())
    for rows in torch.arange(40).repeat(3).split(10):
        weights = torch.cat([value.flatten() for value in twin.parameters() if value.ndim > 1])
        optimiser.zero_grad()
        penalty = plan.l1 * weights.abs().sum() + plan.l2 * weights.square().sum() / 2
        (mse_loss(twin(inputs[rows]), targets[rows]) + penalty).backward()
        nn.utils.clip_grad_norm_(twin.parameters(), plan.clip or math.inf)
        optimiser.step()
    torch.testing.assert_close(module.state_dict(), twin.state_dict(), atol=1e-4, rtol=1e-4)


def test_the_seed_settles_the_result_and_the_callers_random_numbers_are_left_alone():
    trained = []
    for seed in (3, 3, 4):
        module, inputs, targets = problem(dropout=0.3)
        torch.rand(1)
        before = torch.get_rng_state()
        train(module, 40, squared(module, inputs, targets), Plan(epochs=2, batch_size=8, seed=seed))
        assert torch.equal(before, torch.get_rng_state())
        trained.append(module)
    assert same(trained[0], trained[1])
    assert not same(trained[0], trained[2])


def test_what_is_in_no_group_stays_as_it_was_with_its_batch_norm():
    module, inputs, targets = problem(batch_norm=True)
    before = copy.deepcopy(module)
    groups = [Group(module.hidden2.parameters(), 0.1), Group(module.output.parameters())]
    history = train(module, 40, squared(module, inputs, targets), Plan(epochs=1, batch_size=40), groups=groups)
    assert same(module.hidden1, before.hidden1)
    assert module.hidden2.norm.running_mean.any()
    assert history.layers == ("hidden2.linear", "output")
    # Adam's first step is as long as the rate.
    assert (module.hidden2.linear.weight - before.hidden2.linear.weight).abs().max().item() == pytest.approx(1e-4, 0.01)
    assert (module.output.weight - before.output.weight).abs().max().item() == pytest.approx(1e-3, 0.01)
    assert all(value.requires_grad and value.grad is None for value in module.parameters())
    assert not any(part.training for part in module.modules())


def test_every_row_is_met_once_an_epoch_and_never_alone():
    module, inputs, targets = problem()
    met = []

    def loss(rows, progress):
        met.append((rows.tolist(), progress))
        return mse_loss(module(inputs[rows]), targets[rows])

    train(module, 7, loss, Plan(epochs=2, batch_size=2))
    assert [progress for _, progress in met] == [step / 6 for step in range(6)]
    assert sorted(row for rows, _ in met[:3] for row in rows) == list(range(7))
    assert min(len(rows) for rows, _ in met) == 2


def test_early_stopping_keeps_the_best_weights():
    module, inputs, targets = problem(batch_norm=True)

    def held_out():
        return mse_loss(module(inputs[20:]), targets[20:]).item()

    history = train(module, 20, squared(module, inputs, targets), Plan(rate=0.02, patience=4), held_out=held_out)
    assert history.converged
    assert len(history.loss) == history.kept_epoch + 4
    assert held_out() == min(history.held_out)


def test_the_history_has_each_layers_gradient():
    module, inputs, targets = problem()
    twin = copy.deepcopy(module)
    loss = mse_loss(twin(inputs), targets)
    loss.backward()
    history = train(module, 40, squared(module, inputs, targets), Plan(epochs=2, clip=1e-3, l2=1.0))
    assert history.first_loss == history.loss[0] == pytest.approx(loss.item())
    assert history.gradients[0] == pytest.approx([v.grad.norm().item() for v in twin.parameters() if v.ndim > 1])
    assert history.ending == "out_of_epochs"


def test_training_that_diverges_says_so_and_leaves_finite_weights():
    module, inputs, targets = problem()
    history = train(module, 40, squared(module, inputs, targets), Plan(optimiser="sgd", rate=100.0, batch_size=8))
    assert history.diverged
    assert all(value.isfinite().all() for value in module.parameters())


def test_ctrl_c_leaves_the_weights_of_a_whole_epoch():
    module, inputs, targets = problem()
    twin = copy.deepcopy(module)

    def loss(rows, progress):
        if progress > 0.6:
            raise KeyboardInterrupt
        return mse_loss(module(inputs[rows]), targets[rows])

    with pytest.raises(KeyboardInterrupt):
        train(module, 40, loss, Plan(epochs=2, batch_size=8))
    train(twin, 40, squared(twin, inputs, targets), Plan(epochs=1, batch_size=8))
    assert same(module, twin)
    assert not module.training


def test_bad_plans_are_named():
    with pytest.raises(InputError, match="rate must be a number above 0"):
        Plan(rate=0)
    module, inputs, targets = problem()
    with pytest.raises(InputError, match="every layer is frozen"):
        train(module.requires_grad_(False), 40, squared(module, inputs, targets), Plan())
