# Compiled regions whose back ends are right or wrong on purpose. The comment on a call says what an audit must find.
import torch, torch.nn.functional as F
from torch import nn

def backend(after=lambda results, args: results, wide=False):
    """Runs the graph, in f64 if `wide`, which rounds otherwise than eager mode, and then `after`."""
    def compile(graph, examples):
        def run(*args):
            floats = [one for one in args if isinstance(one, torch.Tensor) and one.is_floating_point()]
            given = [one.double() if wide and any(one is x for x in floats) else one for one in args]
            return after([one.to(floats[0].dtype) if wide else one for one in graph(*given)], args)
        return run
    return compile

def first_element_off(by):
    return lambda results, args: [results[0] * (1 + by * (torch.arange(results[0].numel()) == 0).view_as(results[0])).to(results[0].dtype)]

def compiled(function, backend):
    torch.compiler.reset()
    return torch.compile(function, backend=backend, dynamic=False)

def layer(x, w):
    return F.layer_norm((x @ w).relu(), [64]).softmax(-1)

torch.manual_seed(1)
x, w = torch.randn(32, 200), torch.randn(200, 64) / 14
compiled(layer, backend(wide=True))(x, w.clone().requires_grad_())  # passes
compiled(layer, backend(wide=True))(x.bfloat16(), w.bfloat16().requires_grad_())  # passes
compiled(layer, backend(first_element_off(1e-3)))(x[1:], w)  # value
compiled(layer, backend(first_element_off(1)))(x.bfloat16(), w.bfloat16())  # value
steeper = lambda results, args: [results[0] + 1e-3 * (results[0] - results[0].detach())]
compiled(layer, backend(steeper))(x[2:], w.clone().requires_grad_())  # value
compiled(lambda x: x * 1, backend(lambda results, args: args))(x)  # aliasing
compiled(lambda x: x[::2] + 1, backend(lambda results, args: [args[0][1].zero_(), *results][1:]))(x.clone())  # argument
compiled(lambda x: (x + 1).cumsum(0).argmax(1), backend(lambda results, args: [results[0].roll(1)]))(x)  # value
kept = torch.ones(200)
compiled(lambda x: torch.ones_like(x[0]), backend(lambda results, args: [kept]))(x)  # aliasing
compiled(lambda x: (x.view(torch.int32) & -256).view(torch.float32) / 3, backend(first_element_off(1e-7)))(x)  # passes
compiled(lambda x: (x.view(torch.int32) & -256).view(torch.float32) / 3, backend(first_element_off(0.1)))(x)  # value
model = nn.Sequential(nn.Conv2d(3, 8, 3), nn.BatchNorm2d(8), nn.ReLU(), nn.Dropout(), nn.MaxPool2d(2))
compiled(model, "aot_eager")(torch.randn(3, 3, 9, 9)).sum().backward()  # passes
compiled(lambda x: x + torch.rand(200), backend(lambda results, args: [args[0] + torch.rand(200)]))(x)  # skipped

@torch.library.custom_op("user::tell", mutates_args=())
def tell(x: torch.Tensor) -> torch.Tensor:
    print("told once")
    return x.clone()

tell.register_fake(torch.empty_like)
compiled(lambda x: tell(x) + 1, "aot_eager")(x)  # skipped
print(model[1].num_batches_tracked.item(), model[1].running_mean.tolist(), model[0].weight.grad.sum().item(), torch.rand(1).item())
