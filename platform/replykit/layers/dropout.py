"""Dropout that training can turn up."""

import torch
from torch import Tensor, nn


class RisingDropout(nn.Module):
    """Its rate is a tensor, so that a CUDA graph sees each change."""

    rate: Tensor

    def __init__(self, most: float) -> None:
        super().__init__()
        self.most = most
        self.register_buffer("rate", torch.tensor(float(most)), persistent=False)

    def rise_to(self, share: float) -> None:
        self.rate.fill_(self.most * share)

    def forward(self, values: Tensor) -> Tensor:
        if not (self.training and self.most):
            return values
        kept = torch.rand(values.shape, device=values.device).ge_(self.rate)
        return values * kept.div_(1 - self.rate).to(values.dtype)
