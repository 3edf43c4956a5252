"""torch.compile with its default back end, Inductor"""

from layoutfuzz.pytorch.compiled import Compiled


class Inductor(Compiled):
    builds_on = ("torch-strided", "torch-aot")
