"""NumPy's arrays, with views and out="""

from layoutfuzz.adapter import Adapter, Offer, Step, require
from layoutfuzz.printing import subscript

FUNCTIONS = {"add": "add", "sub": "subtract", "mul": "multiply", "abs": "abs", "matmul": "matmul"}


class NumPy(Adapter):
    library = "numpy"
    offer = Offer(
        operators=list(FUNCTIONS),
        views=["slice", "at", "permute", "expand"],
        requests=["write", "inplace"],
        overlap="any",
    )

    def prelude(self, isa: str, threads: int) -> str:
        return "import numpy as np"

    def array(self, step: Step, values: str) -> str:
        return f"{step.result} = np.array({values}, np.float32).reshape({step.result.shape})"

    def source(self, step: Step) -> str:
        out, x = step.result, step.inputs[0]
        if step.op in ("slice", "at"):
            return f"{out} = {x}{subscript(step)[:-1]}, ...]"  # without the dots, one element is a copy
        if step.op == "permute":
            return f"{out} = {x}.transpose({step['order']})"
        if step.op == "expand":
            return f"{out} = np.broadcast_to({x}, {out.shape})"
        require(len(step.inputs) < 3, "a bias")
        made = f"{out} = np.empty({out.shape}, np.float32)\n" if out.is_new else ""
        return f"{made}np.{FUNCTIONS[step.op]}({', '.join(map(str, step.inputs))}, out={out})"
