# Calls each operator of the table in audit/record, forward and backward, on dense and on strided tensors. PyTorch
# 2.14.1 is right on all of this, so an audit must check every call and pass.
import torch, torch.nn.functional as F
from torch import nn

def tensor(*shape, dtype=torch.float32):
    return (torch.rand(shape) + 0.5).to(dtype)

def strided(*shape, dtype=torch.float32):
    return tensor(*reversed(shape), 3, dtype=dtype)[..., 1].permute(*reversed(range(len(shape))))

def trained(function, *inputs):
    y = function(*(x.requires_grad_() for x in inputs))
    y.backward(tensor(*y.shape, dtype=y.dtype))

for dtype in (torch.float32, torch.bfloat16, torch.float64):
    a, b = tensor(5, 37, dtype=dtype), strided(5, 37, dtype=dtype)
    a + b, a - 0.1, torch.add(a, b[0], alpha=0.3), 1 - b, a * b, a * 0.37, a / b, b / 3, -b, b.abs(), 2 / b
    b ** 2, b ** 3, b ** 0.5, b ** -0.5, b ** -1, b ** 1.7, 3 ** b, b.exp(), b.log(), b.sqrt(), b.rsqrt()
    b.sin(), a.cos(), b.erf(), a.log1p(), b.clamp(-1, 2.5), b.clamp_min(0), torch.minimum(a, b), torch.maximum(a, b)
    torch.addcmul(a, a, b, value=0.3), torch.addcdiv(a, a, b, value=-0.01), a.lerp(b, 0.1), a.lerp(b, 0.9)
    a.clone().mul_(b), b.add_(a), torch.mul(a, a, out=strided(5, 37, dtype=dtype)), a[1].copy_(a[0]), b[2].zero_()
    torch.where(a > b, a, 0.25), b.masked_fill((a <= 1) & ~(b == 1) | (b != a), float("-inf")), b.fill_(0.3)
    b.sum(), a.sum(0), b.mean(-1, keepdim=True), b.amax(1), b.amin(), b.max(1), b.min(), b.argmax(0), a.argmax()
    b.var(1), b.cumsum(1), b.softmax(-1), torch.cat([a, b], 1), torch.stack([a, b], -1), b.flip(0, 1), b.repeat(2, 1, 2)
    F.pad(b, (1, 2, 0, 1), value=2.0), b.triu(1), b.tril(), b.float(), b.half(), b.long(), b.bool().any(1), b.bool().all()
    a @ b.t(), torch.addmm(b[:, 0], a, b.t()), a @ b[0], a[0] @ b[1], torch.bmm(a[None], b.t()[None])
    torch.baddbmm(a[:, :5], a[None], b.t()[None], alpha=0.25, beta=0.5), torch._addmm_activation(b[:, 0], a, b.t())
    for activation in (F.relu, F.gelu, F.silu, F.mish, F.hardswish, F.leaky_relu, F.elu, F.softplus, F.relu6, torch.tanh,
                       torch.sigmoid, lambda x: F.gelu(x, approximate="tanh")):
        trained(activation, tensor(3, 35, dtype=dtype))
    image = tensor(2, 4, 9, 8, dtype=dtype)
    for x in (image, image.to(memory_format=torch.channels_last)):
        F.conv2d(x, tensor(6, 2, 3, 2, dtype=dtype), tensor(6, dtype=dtype), (2, 1), (1, 0), (1, 2), 2)
        F.max_pool2d(x, 3, 2, 1, ceil_mode=True), F.avg_pool2d(x, 2, padding=1), F.adaptive_avg_pool2d(x, (4, 3))
        F.batch_norm(x, *(tensor(4, dtype=dtype) for _ in range(4))), F.group_norm(x, 2), F.layer_norm(x, (9, 8))
        F.interpolate(x, scale_factor=2)
    q, k = strided(2, 4, 5, 8, dtype=dtype).contiguous(), tensor(2, 7, 2, 8, dtype=dtype).transpose(1, 2)
    F.scaled_dot_product_attention(q, k, k, is_causal=True, enable_gqa=True)

places = torch.randint(5, (2, 6))[:, ::2]
places + 1, places * places, places.sum(), places / 2, places[0].float(), torch.arange(2, 20, 3), torch.arange(5.0)
torch.zeros(3), torch.ones(2, dtype=torch.bool), torch.full((2, 3), 7), torch.full_like(places, 2), places.new_zeros(4)
x = tensor(5, 6)
x[places], x.index_select(1, places[0]), x.gather(1, places), x.norm(dim=1), x.index_add(0, places[0], x[:3])
x.clone().index_copy_(1, torch.arange(2), x[:, 2:4])
trained(lambda w: F.embedding(places, w, padding_idx=1), tensor(5, 4))
trained(lambda x: F.hardsigmoid(x[1, 1::2]).softmax(0), strided(3, 40))
trained(lambda x: F.cross_entropy(x, places[0], tensor(5), ignore_index=2), tensor(3, 5))
trained(lambda x: F.mse_loss(x, tensor(3, 5)), strided(3, 5))
trained(lambda *qkv: F.scaled_dot_product_attention(*qkv, tensor(2, 1, 1, 6), scale=0.3), *(tensor(2, 2, 6, 8) for _ in "qkv"))
for layer in (nn.Conv2d(4, 6, 3, 2, 1), nn.ConvTranspose2d(4, 6, 3, 2, 1, 1, 2), nn.BatchNorm2d(4), nn.BatchNorm2d(4).eval(),
              nn.GroupNorm(2, 4), nn.LayerNorm(8), nn.RMSNorm(8), nn.Linear(8, 3), nn.MaxPool2d(3, 2, 1), nn.AvgPool2d(2),
              nn.AdaptiveAvgPool2d(3)):
    trained(layer, tensor(2, 4, 9, 8))
for layer in (nn.MaxPool3d(2, ceil_mode=True), nn.AvgPool3d((2, 3, 2), 1, (0, 1, 1)), nn.AdaptiveAvgPool3d(3), nn.AdaptiveMaxPool3d(2)):
    trained(layer, strided(2, 4, 5, 6))
image = strided(2, 4, 5, 6)
F.pad(image, (1, 2, 0, 3), "reflect"), F.pad(image, (2, 0, 1, 1), "replicate"), image.roll((1, -7), (0, -1)), image.roll(3)
F.pixel_shuffle(image, 2), F.prelu(image, tensor(4)), F.glu(image), image.expm1(), image.isnan(), image.equal(image + 0)
torch.allclose(image, image + 0)
tensor(2, 6).scatter_add(1, places, strided(2, 3))
trained(nn.Conv1d(4, 6, 3), tensor(2, 4, 9))
F.interpolate(tensor(1, 2, 3, 4), scale_factor=2, mode="bilinear")
lstm = nn.LSTM(6, 8, bidirectional=True, batch_first=True)
trained(lambda x: lstm(x)[0], tensor(2, 5, 6))
torch.optim.AdamW(lstm.parameters(), foreach=True).step()
with torch.inference_mode():
    lstm(tensor(2, 5, 6))
    nn.TransformerEncoderLayer(8, 2, 16, batch_first=True).eval()(tensor(2, 5, 8))
opaque = tensor(2, 4, 9, 8).to_mkldnn()
F.max_pool2d(F.conv2d(opaque, tensor(6, 4, 3, 3), tensor(6)).relu_(), 2).to_dense(), opaque + opaque
opaque.reshape(2, -1), torch.eye(3, 5)
with torch.backends.mkldnn.flags(enabled=False):
    F.conv2d(tensor(2, 4, 20, 20), tensor(6, 4, 5, 5))
