"""PyTorch as a contestant."""

from collections.abc import Callable

import numpy as np
import torch
from contestants import CHECKED
from torch.nn import functional
from torch_twin import twin
from workloads import Workload

import nanonet as nn

GATHERED = 256  # rows of small batches are fetched together, which saves calls


class Torch:
    def __init__(
        self,
        workload: Workload,
        model: nn.Model,
        x,
        y,
        fused: bool = True,
        channels_last: bool = False,
        compiled: bool = False,
        device: str = "cpu",
    ) -> None:
        self.workload, self.channels_last, self.net = workload, channels_last, twin(model)
        self.net.to(device)
        self.x, self.y = torch.from_numpy(x).to(device), torch.from_numpy(y).to(device)
        self.binary, self.loss = (
            isinstance(model.loss, nn.BinaryCrossEntropy),
            functional.cross_entropy,
        )
        if self.binary:
            self.loss = functional.binary_cross_entropy_with_logits
            self.y = self.y[:, None].to(self.x.dtype)
        if channels_last:
            self.net.to(memory_format=torch.channels_last)
        elif workload.images:
            self.x = self.x.permute(0, 3, 1, 2).contiguous()
        if workload.optimizer == "Adam":
            self.optimizer = torch.optim.Adam(self.net.parameters(), workload.rate, fused=fused)
        else:
            settings = workload.rate, workload.momentum
            self.optimizer = torch.optim.SGD(self.net.parameters(), *settings, fused=fused)
        if compiled:
            self._batch_cost = torch.compile(self._batch_cost, dynamic=False)
            self._labels = torch.compile(self._labels, dynamic=False)

    @torch.no_grad()
    def cost(self) -> float:
        return self.loss(self.net(self._viewed(self.x[:CHECKED])), self.y[:CHECKED]).item()

    def fit(self, enough: Callable[[], bool]) -> None:
        batch, optimizer, on_cpu = self.workload.batch, self.optimizer, self.x.is_cpu
        self.net.train()
        while True:
            order, total = torch.randperm(len(self.x), device=self.x.device), 0.0
            for rows in order.split(batch * max(GATHERED // batch, 1)):
                x, y = self._viewed(self.x.index_select(0, rows)), self.y.index_select(0, rows)
                for inputs, targets in zip(x.split(batch), y.split(batch), strict=True):
                    cost = self._batch_cost(inputs, targets)
                    cost.backward()
                    optimizer.step()
                    optimizer.zero_grad()
                    total += cost.item() if on_cpu else cost.detach()
            float(total)  # on a GPU, this waits for the last step
            if enough():
                return

    def inputs(self, rows: slice) -> tuple[torch.Tensor, ...]:
        self.net.eval()
        return self._viewed(self.x[rows]).chunk(self.workload.parts)

    def predict(self, parts: tuple[torch.Tensor, ...]) -> np.ndarray:
        with torch.inference_mode():
            if len(parts) == 1:
                return self._labels(parts[0]).numpy()
            return torch.cat([self._labels(part) for part in parts]).numpy()

    def _batch_cost(self, inputs: torch.Tensor, targets: torch.Tensor) -> torch.Tensor:
        return self.loss(self.net(inputs), targets)

    def _labels(self, inputs: torch.Tensor) -> torch.Tensor:
        return self.net(inputs)[:, 0] > 0 if self.binary else self.net(inputs).argmax(1)

    def _viewed(self, x: torch.Tensor) -> torch.Tensor:
        return x.permute(0, 3, 1, 2) if self.channels_last else x
