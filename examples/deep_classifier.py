"""The encoder and the decoder inside a model of your own, trained through.

The model learns the value of a Boolean formula from its vector. The decoder's loss is added to
the task's, so the vector that the classifier reads can still be turned back into its formula.
"""

import random

import torch
from torch import nn

from raam import Graph
from raam.codecs.deep import Batch, Forest, TreeDecoder, TreeEncoder, Vocabulary


def formula(rng: random.Random, depth: int) -> tuple[Graph, bool]:
    """Return a random formula and its value."""
    if depth == 0 or rng.random() < 0.25:
        value = rng.random() < 0.5
        return Graph.tree(str(value)), value
    operator, (left, a) = rng.choice(["and", "or", "not"]), formula(rng, depth - 1)
    if operator == "not":
        return Graph.tree("not", left), not a
    right, b = formula(rng, depth - 1)
    return Graph.tree(operator, left, right), (a and b) if operator == "and" else (a or b)


class Evaluator(nn.Module):
    def __init__(self, vocabulary: Vocabulary, dim: int = 32) -> None:
        super().__init__()
        self.encoder = TreeEncoder(vocabulary, dim, hidden=32)
        self.decoder = TreeDecoder(vocabulary, dim, hidden=32)
        self.head = nn.Linear(dim, 2)

    def forward(self, batch: Batch, values: torch.Tensor) -> torch.Tensor:
        vectors = self.encoder(batch)
        task = nn.functional.cross_entropy(self.head(vectors), values)
        return task + self.decoder.loss(vectors, batch)


def main() -> None:
    torch.manual_seed(0)
    rng = random.Random(0)
    examples = list(dict(formula(rng, 3) for _ in range(4000)).items())
    rng.shuffle(examples)
    trees = [tree for tree, _ in examples]
    values = torch.tensor([int(value) for _, value in examples])
    unseen = 200

    vocabulary = Vocabulary.of(trees)
    forest, model = Forest(trees, vocabulary), Evaluator(vocabulary)  # convert once, batch often
    optimizer = torch.optim.Adam(model.parameters(), 0.01)
    schedule = torch.optim.lr_scheduler.LinearLR(optimizer, 1, 0, total_iters=300)
    for _ in range(300):
        rows = torch.randint(unseen, len(trees), (64,))
        optimizer.zero_grad()
        model(forest.batch(rows), values[rows]).backward()
        nn.utils.clip_grad_norm_(model.parameters(), 1.0)
        optimizer.step()
        schedule.step()

    with torch.no_grad():
        vectors = model.encoder(trees[:unseen])
        right = (model.head(vectors).argmax(1) == values[:unseen]).float().mean().item()
    back = sum(map(Graph.__eq__, model.decoder.decode(vectors), trees)) / unseen
    print(f"of {unseen} unseen formulas, {right:.0%} are valued rightly and {back:.0%} come back")
    assert right > 0.95 and back > 0.9


if __name__ == "__main__":
    main()
