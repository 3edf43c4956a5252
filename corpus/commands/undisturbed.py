# What a dispatch mode may disturb. This must print the same under `audit`, which must see each marked operator.
import multiprocessing, subprocess, sys, threading, torch, torch.nn.functional as F
from torch import nn

def show(*tensors):
    print([one.dtype for one in tensors], [one.detach().double().sum().item() for one in tensors], flush=True)

torch.manual_seed(1)
x, encoder, lstm = torch.randn(2, 5, 8), nn.TransformerEncoderLayer(8, 2, 16, batch_first=True).eval(), nn.LSTM(8, 8)
for context in (torch.enable_grad, torch.no_grad, torch.inference_mode):
    with context():
        show(encoder(x), lstm(x)[0], x.transpose(0, 1) @ lstm.weight_hh_l0.t())  # aten._transform_bias_rescale_qkv
        with torch.autocast("cpu"):
            show(encoder(x), torch.tensordot(x, x, ([2], [2])), F.cross_entropy(x[0], torch.zeros(5).long()))
        z = torch.complex(x[0], x[1])
        show(torch.view_as_real(torch.inner(z.conj(), z)))
show(torch.vmap(torch.func.grad(lambda row: row.tanh().sum()))(x), torch.jit.trace(lstm, x)(x)[0])
show(x[0].to_sparse().to_dense(), torch.nested.nested_tensor([x[0], x[1, :3]]).to_padded_tensor(0))
try:
    x @ x
except RuntimeError:
    print("refused")
thread = threading.Thread(target=lambda: show(x.flip(1)))  # aten.flip
thread.start()
thread.join()
child = multiprocessing.get_context("fork").Process(target=lambda: show(x.cumsum(1)))  # aten.cumsum
child.start()
child.join()
# oneDNN's log must not get into what a parent reads.
script = "import torch; print(torch.nn.functional.gelu(torch.ones(2, 2).tril()).sum())"
print(subprocess.check_output([sys.executable, "-c", script]))  # aten.tril
