"""The ways to spell one call of PyTorch."""

from __future__ import annotations

from dataclasses import dataclass, field

from layoutfuzz.printing import arguments


@dataclass
class Form:
    """An operator on strided tensors, and its variants that take the same arguments."""

    function: str
    """Or a whole expression that makes a new tensor, if there are no arguments."""
    arguments: list[str] = field(default_factory=list)
    out: str = ""
    """The keyword under which it takes a tensor to write into."""
    in_place: str = ""
    """The source that overwrites `{}` in the place of its first argument."""
    spellings: dict[str, str] = field(default_factory=dict)
    """Other expressions for the same new tensor."""

    @property
    def name(self) -> str:
        return self.function.rpartition(".")[2] if self.arguments else ""

    def value(self, spelling: str = "usual", *more: str) -> str:
        if not more and (other := self.spellings.get(spelling, self.spellings.get("usual"))):
            return other
        return f"{self.function}({', '.join([*self.arguments, *more])})" if self.arguments else self.function

    def also(self, **spellings: str) -> Form:
        self.spellings |= spellings
        return self


def function(name: str, /, *positional: object, out: str = "", **named: object) -> Form:
    return Form(name, arguments(*positional, **named), out)


def method(
    name: str, /, *positional: object, out: str = "out", in_place: bool = False, **named: object
) -> Form:
    """A function of `torch` that is a method of tensors too."""
    form = function(f"torch.{name}", *positional, out=out, **named)
    rest = ", ".join(form.arguments[1:])
    form.in_place = f"{{}}.{name}_({rest})" if in_place else ""
    return form.also(method=f"{form.arguments[0]}.{name}({rest})")


def activation(name: str, /, *positional: object, **named: object) -> Form:
    """A function of `torch.nn.functional` that takes `inplace`."""
    form = function(f"F.{name}", *positional, out="", **named)
    form.in_place = f"F.{name}({', '.join(['{}', *form.arguments[1:]])}, inplace=True)"
    return form


def backward(name: str, /, *positional: object, **named: object) -> Form:
    """The kernel that autograd calls for a gradient."""
    return function(f"torch.ops.aten.{name}", *positional, out="grad_input", **named)
