"""PyTorch, through torch.compile."""

import torch
from torch._inductor.cpu_vec_isa import pick_vec_isa

from bench.formulas import Formula
from bench.peers import Peer
from bench.peers.torch import NAIVE, get, put

if not pick_vec_isa():
    raise RuntimeError("Inductor cannot build vector code, and would silently generate scalar code")

# Cases that share a formula recompile it, and past the limit it would silently run eagerly.
torch._dynamo.config.recompile_limit = torch._dynamo.config.accumulated_recompile_limit


def prepare(formula: Formula) -> Formula:
    compiled: Formula = torch.compile(formula, dynamic=False)
    return compiled


# Compiling the LSTM would unroll its 200 steps.
PEER = Peer({name: f for name, f in NAIVE.items() if name != "lstm"}, put, prepare, get)
