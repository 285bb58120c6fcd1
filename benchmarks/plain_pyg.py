"""The yardstick: the paper's classifier as one would write it in plain PyTorch Geometric.

`GCNConv(cached=True)`, dense features, one seed at a time, on all the threads that torch takes.
As a script, `plain_pyg.py DEVICE GRAPH.npz EPOCHS...` runs one fit for each number of epochs.
"""

import sys

import numpy as np
import torch
from torch_geometric.nn import GCNConv


class Net(torch.nn.Module):
    def __init__(self, features, hidden=16):
        super().__init__()
        self.first = GCNConv(features, hidden, cached=True)
        self.second = GCNConv(hidden, hidden, cached=True)
        self.out = torch.nn.Linear(hidden, 1)

    def forward(self, x, edge_index):
        h = self.first(x, edge_index).relu()
        return self.out(self.second(h, edge_index).relu()).squeeze(1)


def train(x, edge_index, labeled_mask, epochs):
    net = Net(x.shape[1]).to(x.device)
    optimizer = torch.optim.Adam(net.parameters(), lr=1e-3)
    for _ in range(epochs):
        optimizer.zero_grad()
        logits = net(x, edge_index)
        loss = (-logits[labeled_mask]).sigmoid().mean() + logits[~labeled_mask].sigmoid().mean()
        loss.backward()
        optimizer.step()
        loss.item()  # early stopping reads it in every epoch


if __name__ == "__main__":
    _, device, path, *fits = sys.argv
    arrays = {name: torch.tensor(array, device=device) for name, array in np.load(path).items()}
    for epochs in fits:
        train(**arrays, epochs=int(epochs))
