"""Five common models with random weights, for the figures of docs/audit.md.

usage: models.py MODEL eager|compiled|training|compiled-training [TIMES]
It prints a digest of what it computed, which must be the same under `audit`, then the CPU time of its loop
and its peak memory."""

from __future__ import annotations

import hashlib
import resource
import sys
import time
from collections.abc import Callable

import torch
import torch.nn.functional as F
from torch import Tensor, nn


def conv_norm(
    before: int, after: int, kernel: int, stride: int = 1, groups: int = 1, then: nn.Module | None = None
) -> nn.Module:
    convolution = nn.Conv2d(before, after, kernel, stride, kernel // 2, groups=groups, bias=False)
    nn.init.kaiming_normal_(convolution.weight, mode="fan_out")
    return nn.Sequential(convolution, nn.BatchNorm2d(after), then or nn.Identity())


class Bottleneck(nn.Module):
    def __init__(self, before: int, width: int, stride: int) -> None:
        super().__init__()
        relu = nn.ReLU(inplace=True)
        self.path = nn.Sequential(
            conv_norm(before, width, 1, then=relu),
            conv_norm(width, width, 3, stride, then=relu),
            conv_norm(width, 4 * width, 1),
        )
        self.shortcut = nn.Identity() if before == 4 * width else conv_norm(before, 4 * width, 1, stride)

    def forward(self, x: Tensor) -> Tensor:
        y = self.path(x)
        y += self.shortcut(x)
        return y.relu_()


def resnet50() -> nn.Module:
    layers, before = [conv_norm(3, 64, 7, 2, then=nn.ReLU(inplace=True)), nn.MaxPool2d(3, 2, 1)], 64
    for width, blocks in ((64, 3), (128, 4), (256, 6), (512, 3)):
        for block in range(blocks):
            layers.append(Bottleneck(before, width, 2 if block == 0 and width > 64 else 1))
            before = 4 * width
    return nn.Sequential(*layers, nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(before, 1000))


class Excitation(nn.Module):
    def __init__(self, channels: int) -> None:
        super().__init__()
        narrow = (channels // 4 + 7) // 8 * 8
        self.gate = nn.Sequential(
            nn.AdaptiveAvgPool2d(1),
            nn.Conv2d(channels, narrow, 1),
            nn.ReLU(),
            nn.Conv2d(narrow, channels, 1),
            nn.Hardsigmoid(),
        )

    def forward(self, x: Tensor) -> Tensor:
        return self.gate(x) * x


class InvertedResidual(nn.Module):
    def __init__(self, before: int, kernel: int, wide: int, after: int, excites: int, hard: int, stride: int):
        super().__init__()
        activation = nn.Hardswish(inplace=True) if hard else nn.ReLU(inplace=True)
        self.path = nn.Sequential(
            conv_norm(before, wide, 1, then=activation) if wide != before else nn.Identity(),
            conv_norm(wide, wide, kernel, stride, wide, activation),
            Excitation(wide) if excites else nn.Identity(),
            conv_norm(wide, after, 1),
        )
        self.adds = stride == 1 and before == after

    def forward(self, x: Tensor) -> Tensor:
        return self.path(x).add_(x) if self.adds else self.path(x)


def mobilenet_v3() -> nn.Module:
    """The large one."""
    rows = [
        (16, 3, 16, 16, 0, 0, 1),
        (16, 3, 64, 24, 0, 0, 2),
        (24, 3, 72, 24, 0, 0, 1),
        (24, 5, 72, 40, 1, 0, 2),
    ]
    rows += [(40, 5, 120, 40, 1, 0, 1)] * 2 + [(40, 3, 240, 80, 0, 1, 2), (80, 3, 200, 80, 0, 1, 1)]
    rows += [(80, 3, 184, 80, 0, 1, 1)] * 2 + [(80, 3, 480, 112, 1, 1, 1), (112, 3, 672, 112, 1, 1, 1)]
    rows += [(112, 5, 672, 160, 1, 1, 2)] + [(160, 5, 960, 160, 1, 1, 1)] * 2
    hard = nn.Hardswish(inplace=True)
    body = [conv_norm(3, 16, 3, 2, then=hard), *(InvertedResidual(*row) for row in rows)]
    head = [
        nn.AdaptiveAvgPool2d(1),
        nn.Flatten(),
        nn.Linear(960, 1280),
        hard,
        nn.Dropout(0.2),
        nn.Linear(1280, 1000),
    ]
    return nn.Sequential(*body, conv_norm(160, 960, 1, then=hard), *head)


def heads_of(x: Tensor, features: int) -> Tensor:
    return x.view(*x.shape[:2], -1, features).transpose(1, 2)


class BertLayer(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.query, self.key, self.value, self.out = (nn.Linear(768, 768) for _ in range(4))
        self.mlp = nn.Sequential(nn.Linear(768, 3072), nn.GELU(), nn.Linear(3072, 768))
        self.first, self.second = nn.LayerNorm(768, 1e-12), nn.LayerNorm(768, 1e-12)

    def forward(self, x: Tensor, mask: Tensor) -> Tensor:
        q, k, v = (heads_of(layer(x), 64) for layer in (self.query, self.key, self.value))
        x = self.first(x + self.out(F.scaled_dot_product_attention(q, k, v, mask).transpose(1, 2).flatten(2)))
        return self.second(x + self.mlp(x))


class Bert(nn.Module):
    """The base one, as a classifier."""

    def __init__(self) -> None:
        super().__init__()
        self.words = nn.Embedding(30522, 768, padding_idx=0)
        self.places, self.segments = nn.Embedding(512, 768), nn.Embedding(2, 768)
        self.norm = nn.LayerNorm(768, 1e-12)
        self.layers = nn.ModuleList(BertLayer() for _ in range(12))
        self.head = nn.Sequential(nn.Linear(768, 768), nn.Tanh(), nn.Linear(768, 10))

    def forward(self, tokens: Tensor) -> Tensor:
        mask = (1.0 - (tokens != 0)[:, None, None, :].float()) * torch.finfo(torch.float32).min
        x = self.words(tokens) + self.segments(torch.zeros_like(tokens))
        x = self.norm(x + self.places(torch.arange(tokens.shape[1])))
        for layer in self.layers:
            x = layer(x, mask)
        return self.head(x[:, 0])


class RmsNorm(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.ones(width))

    def forward(self, x: Tensor) -> Tensor:
        return self.weight * (x * torch.rsqrt(x.pow(2).mean(-1, keepdim=True) + 1e-5))


class LlamaBlock(nn.Module):
    """With the sizes of Llama 3.2 1B."""

    def __init__(self) -> None:
        super().__init__()
        self.query, self.key, self.value, self.out = (
            nn.Linear(2048, n, False) for n in (2048, 512, 512, 2048)
        )
        self.gate, self.up = nn.Linear(2048, 8192, False), nn.Linear(2048, 8192, False)
        self.down = nn.Linear(8192, 2048, False)
        self.first, self.second = RmsNorm(2048), RmsNorm(2048)
        angles = torch.outer(torch.arange(128.0), 1 / 500000 ** (torch.arange(0, 64, 2) / 64)).repeat(1, 2)
        self.register_buffer("cos", angles.cos())
        self.register_buffer("sin", angles.sin())

    def rotated(self, x: Tensor) -> Tensor:
        return x * self.cos + torch.cat((-x[..., 32:], x[..., :32]), -1) * self.sin

    def forward(self, x: Tensor) -> Tensor:
        normal = self.first(x)
        q, k, v = (heads_of(layer(normal), 64) for layer in (self.query, self.key, self.value))
        y = F.scaled_dot_product_attention(
            self.rotated(q), self.rotated(k), v, is_causal=True, enable_gqa=True
        )
        x = x + self.out(y.transpose(1, 2).flatten(2))
        normal = self.second(x)
        return (x + self.down(F.silu(self.gate(normal)) * self.up(normal)))[:, -1]


class Lstm(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.words = nn.Embedding(10000, 256)
        self.lstm = nn.LSTM(256, 256, 2, batch_first=True, bidirectional=True)
        self.head = nn.Linear(512, 10)

    def forward(self, tokens: Tensor) -> Tensor:
        return self.head(self.lstm(self.words(tokens))[0][:, -1])


MODELS: dict[str, tuple[Callable[[], nn.Module], Callable[[int], Tensor]]] = {
    "resnet50": (resnet50, lambda batch: torch.randn(batch, 3, 224, 224)),
    "mobilenet-v3": (mobilenet_v3, lambda batch: torch.randn(batch, 3, 224, 224)),
    "bert": (Bert, lambda batch: torch.randint(30522, (batch, 128))),
    "llama-block": (LlamaBlock, lambda batch: torch.randn(batch, 128, 2048)),
    "lstm": (Lstm, lambda batch: torch.randint(10000, (4 * batch, 35))),
}


def main(name: str, form: str, times: str = "1") -> None:
    torch.manual_seed(1)
    build, draw = MODELS[name]
    trains = "training" in form
    model, x = build().train(trains), draw(2 if trains else 1)
    run = torch.compile(model) if "compiled" in form else model
    optimizer = torch.optim.SGD(model.parameters(), 0.01, momentum=0.9, weight_decay=1e-4) if trains else None
    started = time.process_time()
    for _ in range(int(times)):
        with torch.set_grad_enabled(trains):
            y = run(x)
        if optimizer:
            optimizer.zero_grad()
            F.cross_entropy(y, torch.randint(10, (len(y),))).backward()
            optimizer.step()
    seconds = time.process_time() - started
    digest = hashlib.sha256()
    for tensor in (y, *model.state_dict().values(), torch.get_rng_state()):
        digest.update(tensor.detach().numpy().tobytes())
    print(
        digest.hexdigest()[:16],
        f"{seconds:.2f} s",
        resource.getrusage(resource.RUSAGE_SELF).ru_maxrss >> 10,
        "MB",
    )


if __name__ == "__main__":
    main(*sys.argv[1:])
