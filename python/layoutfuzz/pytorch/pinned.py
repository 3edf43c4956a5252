"""A call with the key `aten`, which names the one call of PyTorch's that does what the graph says.

The key is `OP.OVERLOAD(NAME:VALUE,...)[PLACE,...]+OPTION...`, where `$0` is the first argument. A program may
come from anybody, so only numbers, a few words and the arguments get into the source."""

from __future__ import annotations

import re

from layoutfuzz.adapter import Refused, require
from layoutfuzz.printing import call, indented
from layoutfuzz.steps import Array, Graph, Step

_KEY = re.compile(r"([a-z_]\w*\.\w+)\((.*)\)\[([\d,]*)\]((?:\+\w+)*)", re.ASCII)
_TOKEN = re.compile(
    r"(?P<name>[A-Za-z]\w*):|\$(?P<place>\d+)(?:\.(?P<form>opaque|blocked|int64|bool))?|(?P<infinity>-?inf)"
    r"|-?\d+(?:\.\d*)?(?:e[+-]?\d+)?|None|True|False|'(?:none|tanh)'|[\[\],]"
    r"|torch\.(?:b?float\d+|u?int\d+|bool|strided|\w+_format|channels_last(?:_3d)?)",
    re.ASCII,
)
_OPTIONS = {
    "native": "torch.backends.mkldnn.flags(enabled=False)",
    "bf16": 'torch.backends.mkldnn.flags(enabled=True, fp32_precision="bf16")',
    "tf32": 'torch.backends.mkldnn.flags(enabled=True, fp32_precision="tf32")',
}


def _in_form(x: Array, form: str | None) -> str:
    """The tensor that an array of the language stands in for."""
    if form == "blocked":
        identity = f"torch.eye({x.shape[1]}, dtype={x}.dtype).view({[x.shape[1]] * 2 + [1] * (x.rank - 2)})"
        return f"torch.conv{x.rank - 2}d({x}.to_mkldnn(), {identity})"
    if form == "int64":
        whole = f"{x}.new_empty(0).set_({x}.untyped_storage()).long()"
        return f"{whole}.as_strided({x}.shape, {x}.stride(), {x}.storage_offset())"
    return f"{x}.to_mkldnn()" if form == "opaque" else f"{x}.view(torch.bool)" if form == "bool" else str(x)


def _as_array(value: str, array: Array, may_be_opaque: bool) -> str:
    value += ".to_dense()" if may_be_opaque else ""
    return value + {"s32": ".int()", "u8": ".byte()"}.get(array.dtype, "")


def source(step: Step, graph: Graph) -> tuple[str, str]:
    """The source, and the operator's name."""
    key = _KEY.fullmatch(step["aten"])
    if key is None or _TOKEN.sub("", key[2]):
        raise Refused("this form of the key aten")
    op, places, options = key[1], [int(place) for place in re.findall(r"\d+", key[3])], key[4].split("+")[1:]
    require(len(places) == len(graph.returned), "a key aten with other results than its graph")
    require(set(options) <= {*_OPTIONS, "gradients"}, "this option of the key aten")
    before: dict[str, str] = {}
    after: dict[str, str] = {}

    def spelled(token: re.Match[str]) -> str:
        if token["place"] is None:
            other = f'float("{token[0]}")' if token["infinity"] else token[0].replace(",", ", ")
            return f"{token['name']}=" if token["name"] else other
        place, form = int(token["place"]), token["form"]
        require(place < len(graph.parameters), "a key aten with other arguments than its graph")
        x = step.inputs[place]
        require(form != "blocked" or 3 <= x.rank <= 5, "blocks in a tensor that is no image")
        if place in step.of:
            before[f"leaf{place}"] = f"{_in_form(x, form)}.detach().requires_grad_()"
            return f"leaf{place}"
        if place not in graph.written() or form in (None, "bool"):
            return _in_form(x, form)
        before[f"written{place}"] = _in_form(x, form)
        after[x.name] = f"{x}.copy_(written{place}.to_dense())"
        return f"written{place}"

    made = f"torch.ops.aten.{op}({_TOKEN.sub(spelled, key[2])})"
    lines = [
        f"result = torch.tensor({made})" if op.startswith(("equal.", "allclose.")) else f"result = {made}"
    ]
    lines += after.values()
    if places:
        lines.append("result = result if isinstance(result, tuple) else [result]")
    is_opaque = ".opaque" in key[2] or ".blocked" in key[2] or op.startswith("to_mkldnn")
    if step.of:
        seeds = [_in_form(x, "opaque" if is_opaque else None) for x in step.inputs[len(graph.parameters) :]]
        given = [f"result[{place}]" for place in places], [f"leaf{place}" for place in step.of], seeds
        lines.append(f"result = {call('torch.autograd.grad', *given)}")
    for out in step.results:
        value = _as_array(f"result[{out.place if step.of else places[out.place]}]", out, is_opaque)
        # Several results may be parts of one storage, and a gradient may be its seed.
        lines.append(f"{out} = {value}.clone()" if step.of or len(places) > 1 else f"{out} = {value}")
    contexts = [_OPTIONS[option] for option in options if option in _OPTIONS]
    contexts.append("torch.enable_grad()" if "gradients" in options else "torch.no_grad()")
    bound = [f"{name} = {value}" for name, value in before.items()]
    return "\n".join([*bound, f"with {', '.join(contexts)}:", indented(lines)]), op.partition(".")[0]
