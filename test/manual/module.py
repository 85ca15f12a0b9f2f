"""The code of docs/python.md."""

import idx
import torch

cpu = idx.host()
x, tokens = torch.zeros(4, 2), torch.tensor([3, 1, 3])
idx.index_add(cpu, x, 0, tokens, torch.ones(3, 2), alpha=2)
idx.index_put(cpu, x, (tokens, 0), -1.0, idx.reduction.amin)
touched = idx.index(cpu, x, (x[:, 1] > 0, slice(None)))
print(torch.from_dlpack(touched).tolist())  # prints [[-1.0, 2.0], [-1.0, 4.0]]
