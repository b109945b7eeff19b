"""The task with real trees for vector_output.py: part-of-speech tags in, a phrase tree out."""

import re

import torch
from figures import without_words
from torch import nn
from torch.nn import functional as F

import raam
from raam import Graph

WIDTH, BATCH = 128, 64
FEWEST_WORDS, MOST_WORDS = 4, 8
END = ")"


def tokens_of(tree, node=0):
    """Return the labels in preorder, with brackets around each phrase."""
    if not tree.children(node):
        return [tree.labels[node]]
    inside = [token for child in tree.children(node) for token in tokens_of(tree, child)]
    return ["(" + tree.labels[node], *inside, END]


def tags_of(tree):
    return tuple(token for token in tokens_of(tree) if token[0] not in "()")


def phrases(path):
    """Return a treebank's largest phrases of 4 to 8 words, without words or function tags."""
    found = []
    for parse in map(without_words, raam.read(path)):
        labels = [re.sub(r"(?<=[A-Z])[-=][A-Z0-9].*", "", label) for label in parse.labels]
        parse = Graph.from_degrees(labels, [len(parse.children(n)) for n in range(len(parse))])
        pending = list(parse.children(0))
        for node in pending:
            words = len(tags_of(phrase := parse.subgraph(node)))
            if words > MOST_WORDS:
                pending += parse.children(node)
            elif words >= FEWEST_WORDS:
                found.append(phrase)
    return found


def splits(folder):
    """Return the training trees, and the held-out ones whose tags are a new sequence."""
    train, *held = (phrases(folder / f"gum/{part}.ptb") for part in ("train", "dev", "test"))
    seen, tags = set(map(tags_of, train)), {tag for tree in train for tag in tags_of(tree)}
    return train, *(
        [tree for tree in part if tags_of(tree) not in seen and tags >= set(tags_of(tree))]
        for part in held
    )


class TagReader(nn.Module):
    """Tags to one vector. A GRU reads them from the last to the first."""

    def __init__(self, trees, dim):
        super().__init__()
        tags = sorted({tag for tree in trees for tag in tags_of(tree)})
        self.ids = {tag: number for number, tag in enumerate(tags, 1)}
        self.embedding = nn.Embedding(len(tags) + 1, 32)
        self.gru, self.output = nn.GRU(32, WIDTH, batch_first=True), nn.Linear(WIDTH, dim)

    def inputs(self, trees):
        rows = [[self.ids[tag] for tag in reversed(tags_of(tree))] for tree in trees]
        return torch.tensor([[0] * (MOST_WORDS - len(row)) + row for row in rows])

    def forward(self, inputs):
        return self.output(self.gru(self.embedding(inputs))[1][0])


class TokenWriter(nn.Module):
    """The peer: from the same one vector, a GRU writes the bracketed tree a token at a time.

    The vector is its first state. With `glimpse` units, every step reads the vector again.
    """

    dim = WIDTH

    def __init__(self, trees, glimpse=0):
        super().__init__()
        self.rows = {tree: tokens_of(tree) for tree in trees}
        self.tokens = ["", *sorted({token for row in self.rows.values() for token in row})]
        ids = {token: number for number, token in enumerate(self.tokens)}
        self.rows = {t: torch.tensor([0, *map(ids.get, row), 0]) for t, row in self.rows.items()}
        self.embedding = nn.Embedding(len(ids), 32)
        self.gru = nn.GRU(32 + glimpse, WIDTH, batch_first=True)
        self.output = nn.Linear(WIDTH, len(ids))
        self.glimpse = nn.Parameter(torch.randn(WIDTH, glimpse) / (3 * WIDTH) ** 0.5)

    def inputs(self, tokens, vectors):
        glimpses = (vectors @ self.glimpse)[:, None].expand(-1, tokens.shape[1], -1)
        return torch.cat([self.embedding(tokens), glimpses], 2)

    def loss(self, vectors, trees):
        rows = nn.utils.rnn.pad_sequence([self.rows[tree] for tree in trees], True, -1)
        states = self.gru(self.inputs(rows[:, :-1].clamp(min=0), vectors), vectors[None])[0]
        written = rows[:, 1:] >= 0
        return F.cross_entropy(self.output(states[written]), rows[:, 1:][written])

    def decode(self, vectors, beam):
        """Return each row's tokens. Token 0 starts and ends a tree."""
        count, choices = len(vectors), len(self.tokens)
        vectors = vectors.repeat_interleave(beam, 0)
        states, scores = vectors[None], torch.zeros(count, beam)
        scores[:, 1:] = -torch.inf
        rows = torch.zeros(count * beam, 1, dtype=torch.long)
        for step in range(max(map(len, self.rows.values()))):
            outputs, states = self.gru(self.inputs(rows[:, -1:], vectors), states)
            following = self.output(outputs[:, 0]).log_softmax(1)
            if step:
                following[rows[:, -1] == 0] = F.one_hot(torch.tensor(0), choices).log()
            scores, best = (scores.view(-1, 1) + following).view(count, -1).topk(beam)
            origins = (best // choices + beam * torch.arange(count)[:, None]).flatten()
            rows = torch.cat([rows[origins], (best % choices).view(-1, 1)], dim=1)
            states = states[:, origins]
        return [[self.tokens[n] for n in row if n] for row in rows[::beam].tolist()]


def train(head, trees, steps, rate):
    """Return a reader trained on `head.loss`. A head that is a module is trained with it."""
    reader = TagReader(trees, head.dim)
    inputs, weights = reader.inputs(trees), [*reader.parameters()]
    weights += head.parameters() if isinstance(head, nn.Module) else []
    optimizer = torch.optim.AdamW(weights, rate, betas=(0.9, 0.98), weight_decay=0.1, fused=True)
    schedule = torch.optim.lr_scheduler.LinearLR(optimizer, 1, 0, steps)
    for batch in torch.randint(len(trees), (steps, BATCH)).tolist():
        optimizer.zero_grad()
        head.loss(reader(inputs[batch]), [trees[item] for item in batch]).backward(inputs=weights)
        nn.utils.clip_grad_norm_(weights, 1.0, foreach=True)
        optimizer.step()
        schedule.step()
    return reader


@torch.no_grad()
def exact(reader, head, trees, **options):
    guesses = head.decode(reader(reader.inputs(trees)), **options)
    written = [tokens_of(guess) if isinstance(guess, Graph) else guess for guess in guesses]
    return sum(a == tokens_of(b) for a, b in zip(written, trees, strict=True)) / len(trees)
