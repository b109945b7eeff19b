"""An ordinary network reads a sentence and predicts one vector, which decodes to its meaning.

The network knows nothing of trees: `LinearRAAM.loss` trains it, and `decode` reads its output.
"""

import random
from collections.abc import Callable, Sequence

import torch
from torch import nn

import raam
from raam import Graph

NOUNS = ["dog", "cat", "bird", "fox", "child", "farmer"]
ADJECTIVES = ["old", "small", "red"]
PLACES = ["near", "behind"]
VERBS = ["chased", "watched", "followed", "helped"]
WORDS = ["<padding>", "the", "was", "by", *NOUNS, *ADJECTIVES, *PLACES, *VERBS]

Loss = Callable[[torch.Tensor, list[Graph]], torch.Tensor]


def noun_phrase(rng: random.Random, nesting: int = 2) -> tuple[str, Graph]:
    """Return a phrase such as "the old dog near the fox", and its meaning."""
    noun, adjectives = rng.choice(NOUNS), rng.sample(ADJECTIVES, rng.random() < 0.3)
    text = " ".join(["the", *adjectives, noun])
    if nesting == 0 or rng.random() < 0.5:
        return text, Graph.tree(noun, *adjectives)
    place, (inner_text, inner) = rng.choice(PLACES), noun_phrase(rng, nesting - 1)
    return f"{text} {place} {inner_text}", Graph.tree(noun, Graph.tree(place, inner), *adjectives)


def corpus(size: int, seed: int = 0) -> tuple[list[str], list[Graph]]:
    """Return active and passive sentences, and their meanings, no two of which are equal."""
    rng, sentences = random.Random(seed), {}
    while len(sentences) < size:
        (agent, who), (patient, whom), verb = noun_phrase(rng), noun_phrase(rng), rng.choice(VERBS)
        voices = [f"{agent} {verb} {patient}", f"{patient} was {verb} by {agent}"]
        sentences[Graph.tree(verb, who, whom)] = rng.choice(voices)
    pairs = rng.sample(list(sentences.items()), size)
    return [text for _, text in pairs], [tree for tree, _ in pairs]


class Reader(nn.Module):
    """Sentences to vectors: a GRU in both directions, then a sum over the words."""

    def __init__(self, dim: int) -> None:
        super().__init__()
        self.embedding = nn.Embedding(len(WORDS), 32)
        self.gru = nn.GRU(32, 32, batch_first=True, bidirectional=True)
        self.features = nn.Sequential(nn.Linear(96, 256), nn.ReLU())
        self.output = nn.Linear(256, dim)
        nn.init.zeros_(self.output.weight)

    def forward(self, sentences: Sequence[str]) -> torch.Tensor:
        """Return a tensor of shape (sentences, dim)."""
        rows = [[WORDS.index(word) for word in text.split()] for text in sentences]
        longest = max(map(len, rows))
        words = torch.tensor([row + [0] * (longest - len(row)) for row in rows])
        embedded = self.embedding(words)
        features = self.features(torch.cat([embedded, self.gru(embedded)[0]], dim=2))
        return self.output((features * (words > 0)[..., None]).sum(dim=1) / 16)


def train(
    reader: Reader,
    loss: Loss,
    sentences: list[str],
    trees: list[Graph],
    steps: int,
    rate: float = 0.01,
) -> None:
    """Run Adam on random batches of 32."""
    optimizer = torch.optim.Adam(reader.parameters(), rate, betas=(0.9, 0.98))
    schedule = torch.optim.lr_scheduler.LinearLR(optimizer, 1, 0, steps)
    for batch in torch.randint(len(trees), (steps, 32)).tolist():
        optimizer.zero_grad()
        loss(reader([sentences[i] for i in batch]), [trees[i] for i in batch]).backward()
        optimizer.step()
        schedule.step()


def main() -> None:
    torch.manual_seed(0)
    sentences, trees = corpus(3300)
    codec = raam.LinearRAAM(dim=352, decay=0.7).fit(trees[:3000])
    reader = Reader(codec.dim)
    train(reader, codec.loss, sentences[:3000], trees[:3000], steps=400)

    # A predicted vector is only near a code, so ask for the best guess.
    guesses = codec.decode(reader(sentences[3000:]), strict=False)
    exact = sum(guess == tree for guess, tree in zip(guesses, trees[3000:], strict=True))
    print(sentences[-1], raam.dumps(guesses[-1:], "penn"), sep="\n")
    print(f"{exact} of {len(guesses)} unseen meanings are exact")
    assert exact >= 0.75 * len(guesses)


if __name__ == "__main__":
    main()
