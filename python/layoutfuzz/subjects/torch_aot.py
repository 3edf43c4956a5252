"""torch.compile without a code generator: Dynamo, functionalization and AOTAutograd"""

from dataclasses import replace

from layoutfuzz.pytorch.compiled import Compiled


class Traced(Compiled):
    backend = "aot_eager"
    programs_at_once = 1
    builds_on = ("torch-strided",)
    offer = replace(Compiled.offer, lesser_compilations=["none"], cost=1)
