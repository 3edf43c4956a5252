"""How far a compiled result may lie from the exact one. There is no fixed tolerance: the measure is what
rounding does to this very computation on these very numbers."""

from __future__ import annotations

import math

import torch

# A compiler may add in another order than eager mode does, and so err so many times as much.
LEEWAY = 8

# Sums and elementary functions in the widest types may lose so many bits.
LOST_BITS = 6


def bits_of(dtype: torch.dtype) -> int:
    """The significant bits that a kernel's result in that type is good for."""
    bits = 1 - round(math.log2(torch.finfo(dtype).eps))
    return bits - LOST_BITS if dtype.itemsize >= 4 else bits


def coarsened(values: torch.Tensor, bits: int, parity: int) -> torch.Tensor:
    """Each number as the even or the odd one of its two neighbours with so many bits. So one of the two
    parities moves it up, and the other down. Equal numbers stay equal, and whole ones stay as they are."""
    fraction, exponent = torch.frexp(values)
    scaled = fraction * 2.0**bits
    below = scaled.floor()
    chosen = torch.ldexp(below + (below + parity) % 2, exponent - bits)
    return torch.where((scaled == below) | (values == values.round()) | ~chosen.isfinite(), values, chosen)


def distance(values: torch.Tensor, exact: torch.Tensor) -> torch.Tensor:
    """It is zero where the exact number is a NaN, which is no one right value."""
    values = values.double()
    gaps = (values - exact).abs().nan_to_num(math.inf, math.inf)
    return gaps.masked_fill((values == exact) | exact.isnan(), 0)


class Allowance:
    """For one tensor, from eager mode's result and the exact one."""

    def __init__(self, eager: torch.Tensor, exact: torch.Tensor) -> None:
        self.eager = eager
        self.exact = exact.double()
        sizes = self.exact.abs().nan_to_num(0, 0)
        nonzero = sizes[sizes > 0]
        # An error goes with an element's own size, or with the usual size of the terms that cancelled in it.
        self.scale = sizes + (nonzero.median() if nonzero.numel() > 0 else 0)
        self.errors = distance(eager, self.exact)
        self.width = torch.zeros_like(sizes)
        self.coarse_errors = torch.zeros_like(sizes)
        self.least = 0.0
        if eager.is_floating_point():
            self.least = 2.0 ** (1 - bits_of(eager.dtype))
            relative = self.least + LEEWAY * self.relative(self.errors).max()
            self.width = relative * self.scale + torch.finfo(eager.dtype).tiny
        # Where eager mode overflows, or a whole number depends on rounding, nothing is certain.
        self.width[self.errors.isinf() if eager.is_floating_point() else self.errors > 0] = math.inf

    def relative(self, errors: torch.Tensor) -> torch.Tensor:
        return (errors / self.scale).nan_to_num(0, 0)

    def is_doubtful(self) -> bool:
        """Whether eager mode errs by so much that only `widen` tells if rounding is the cause."""
        if not self.eager.is_floating_point():
            return bool(self.errors.any())
        return bool(self.relative(self.errors).max() > LEEWAY * self.least or self.errors.isinf().any())

    def take_in(self, coarse: torch.Tensor) -> None:
        """The result of a run with coarser rounding, which shows where a threshold may go either way."""
        self.coarse_errors = torch.maximum(self.coarse_errors, distance(coarse, self.exact))

    def widen(self) -> bool:
        """By what those runs show. False if eager mode errs by far more than they do."""
        errors = self.coarse_errors
        if not self.eager.is_floating_point():
            self.width[errors > 0] = math.inf
            return bool((self.errors > 0).sum() <= LEEWAY * (errors > 0).sum())
        # A few runs may all happen to spare an element.
        spread = self.relative(errors).square().mean().sqrt()
        self.width += LEEWAY / 2 * (errors + spread * self.scale)
        return bool(self.relative(self.errors).square().mean().sqrt() <= LEEWAY * (spread + self.least))

    def wrong(self, compiled: torch.Tensor) -> torch.Tensor:
        """A mask of the elements that lie outside."""
        return (distance(compiled, self.exact) > self.width) & (compiled != self.eager)
