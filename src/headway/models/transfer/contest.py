"""The gradients of domain-adversarial training, worked out directly: autograd would take longer than the sums do."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from headway.models.neural.backprop import Backprop, flushed


class Contest:
    """`head` tells the classes from the features, and `critic` the domains, with one output or one for each class.

    `is_plain` says that `body` is a `multilayer`. Any other is left to autograd.
    """

    def __init__(self, body: nn.Module, head: nn.Module, critic: nn.Module, is_plain: bool) -> None:
        self._body = Backprop(body) if is_plain else body
        self._head, self._critic = Backprop(head, is_lowest=False), Backprop(critic, is_lowest=False)

    def play(self, inputs: Tensor, labels: Tensor, weights: Tensor, strength: float) -> Tensor:
        """Set every `.grad`, and return the sum of the two losses.

        The source's rows come first, with `labels` and `weights` of shape (rows, 1); any others are the target's. They
        go through together, or batch norm would align them in training and not afterwards. The body gets the gradient
        of the classes' loss, less `strength` times that of the domains'.
        """
        count = len(labels)
        made = self._body.forward(inputs) if isinstance(self._body, Backprop) else self._body(inputs)
        features = made.detach()
        logs = self._head.forward(features).log_softmax(dim=1)
        own, shares, weights = logs[:count].gather(1, labels), logs.exp_(), weights / count
        loss = -(own * weights).sum()
        slope = torch.zeros_like(shares)
        slope[:count] = shares[:count].scatter(1, labels, own.expm1()).mul_(weights)
        slope = self._head.backward(flushed(slope))
        if len(inputs) > count:
            wrong = self._critic.forward(features)
            wrong[count:].neg_()  # now the log odds of the domain that a row is not in
            parts = shares if wrong.shape[1] > 1 else torch.ones_like(wrong)
            parts[:count].mul_(weights / 2)
            parts[count:].div_(2 * (len(inputs) - count))
            loss += functional.softplus(wrong).mul_(parts).sum()
            blame = wrong.sigmoid_().mul_(parts)
            blame[count:].neg_()
            slope.sub_(self._critic.backward(flushed(blame)), alpha=strength)
        if isinstance(self._body, Backprop):
            self._body.backward(slope)
        else:
            made.backward(slope)
        return loss
