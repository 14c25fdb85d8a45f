"""AdamW under the one-cycle schedule (Smith and Topin 2019). `torch.optim`'s classes take a second to import."""

import math

import torch
from torch import Tensor
from torch.optim.adamw import adamw

# At the start, at the peak and at the end: the learning rate's share of its peak, and Adam's momentum.
RATES = (1 / 25, 1, 4e-6)
MOMENTA = (0.95, 0.85, 0.95)


class OneCycleAdamW:
    def __init__(self, tensors: list[Tensor], peak: float, weight_decay: float, *, steps: int, rising: float) -> None:
        """The rate rises over that share of the steps."""
        self.tensors = tensors
        self.peak = peak
        self.weight_decay = weight_decay
        self.turns = (0, rising * steps - 1, steps - 1)
        self.done = 0
        self.means = [torch.zeros_like(tensor) for tensor in tensors]
        self.squares = [torch.zeros_like(tensor) for tensor in tensors]
        self.counts = [torch.zeros((), device=tensor.device) for tensor in tensors]

    def _now(self, values: tuple[float, float, float]) -> float:
        """Half a cosine leads from each value to the next."""
        phase = int(self.done > self.turns[1])
        position = (self.done - self.turns[phase]) / (self.turns[phase + 1] - self.turns[phase])
        return values[phase + 1] + (values[phase] - values[phase + 1]) * (1 + math.cos(math.pi * position)) / 2

    @torch.no_grad()
    def step(self) -> None:
        """It uses up the tensors' gradients."""
        gradients = [tensor.grad for tensor in self.tensors if tensor.grad is not None]
        adamw(
            self.tensors, gradients, self.means, self.squares, [], self.counts, fused=True,
            lr=self.peak * self._now(RATES), beta1=self._now(MOMENTA), beta2=0.999, eps=1e-8,
            weight_decay=self.weight_decay, amsgrad=False, maximize=False,
        )  # fmt: skip
        self.done += 1
        for tensor in self.tensors:
            tensor.grad = None
