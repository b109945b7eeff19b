"""The predictors on public data, with their default settings, beside plain baselines."""

import copy
import random
import statistics
import time
from itertools import product
from unittest import mock

import numpy as np
import torch
from figures import run_sections, show, table
from rdkit.Chem import rdFingerprintGenerator
from scipy.sparse import csr_matrix
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score, root_mean_squared_error
from sklearn.model_selection import StratifiedKFold
from sklearn.preprocessing import StandardScaler

import raam
from raam import Graph
from raam.integrations.rdkit import scaffold_of, to_rdkit
from raam.predictors import split, training
from raam.predictors.pretrained.language import LanguageModel

OPERATORS = {
    "MIN": min,
    "MAX": max,
    "MED": lambda digits: int(statistics.median(digits)),
    "SM": lambda digits: sum(digits) % 10,
}


def read_sst(data):
    return [raam.read(data / f"sst/{part}.txt", "penn") for part in ("train", "dev", "test")]


def root_classes(trees):
    return np.array([int(tree.labels[0]) for tree in trees])


def polar(trees):
    """Return the trees that are not neutral, without their inner labels, and their signs."""
    kept = [tree for tree in trees if tree.labels[0] != "2"]
    bare = []
    for tree in kept:
        degrees = np.diff(tree.offsets).tolist()
        labels = ["" if inner else word for word, inner in zip(tree.labels, degrees, strict=True)]
        bare.append(Graph.from_degrees(labels, degrees))
    return bare, (root_classes(kept) > 2).astype(int)


def words_of(tree):
    words, pending = [], [0]
    while pending:
        if children := tree.children(node := pending.pop()):
            pending += reversed(children)
        else:
            words.append(tree.labels[node])
    return words


def list_operations(count, seed):
    """Generate ListOps as Nangia and Bowman (2018) did."""
    draw = random.Random(seed)
    trees, answers = [], []
    for _ in range(count):
        labels, degrees, depths = [], [], [1]
        for depth in depths:
            is_list = depth == 1 or (depth < 20 and draw.random() < 0.25)
            labels.append(draw.choice(list(OPERATORS)) if is_list else str(draw.randrange(10)))
            degrees.append(draw.randint(2, 5) if is_list else 0)
            depths += [depth + 1] * degrees[-1]
        trees.append(tree := Graph.from_degrees(labels, degrees))
        values = {}
        for node in reversed(range(len(tree))):
            inner = [values[child] for child in tree.children(node)]
            values[node] = OPERATORS[labels[node]](inner) if inner else int(labels[node])
        answers.append(values[0])
    return trees, np.array(answers)


def read_listops(data):
    rows = [row.split("\t") for row in (data / "listops/test.tsv").read_text().splitlines()]
    brackets = str.maketrans("[]", "()", "()")
    texts = [text.translate(brackets) if "[" in text else f"({text})" for _, text in rows]
    trees = raam.loads("\n".join(texts), "penn")
    return trees, np.array([int(answer) for answer, _ in rows])


def read_nci1(data):
    lines = iter((data / "graphs/nci1/NCI1.txt").read_text().splitlines())
    graphs, classes = [], []
    for _ in range(int(next(lines))):
        size, kind = next(lines).split()
        rows = [next(lines).split() for _ in range(int(size))]
        edges = [(n, int(m)) for n, row in enumerate(rows) for m in row[2:] if n < int(m)]
        graphs.append(Graph([row[0] for row in rows], edges, directed=False))
        classes.append(int(kind))
    return np.fromiter(graphs, object), np.array(classes)


def read_molecules(path, target):
    graphs = raam.read(path, "smiles", column="smiles", on_invalid=lambda error: None)
    return np.fromiter(graphs, object), np.array([float(g.meta["cells"][target]) for g in graphs])


def fit(kind, seed, *data, groups=None, validation_data=None, **options):
    """Return the fitted model and the CPU seconds that it took."""
    start = time.process_time()
    model = kind(seed=seed, **options).fit(*data, groups=groups, validation_data=validation_data)
    return model, time.process_time() - start


def without_fragments(model):
    twin = copy.deepcopy(model)
    twin._ensemble.fragments, twin._ensemble.factors = None, np.array([1.0, 0.0])
    return twin


def seeds(arguments):
    return range(arguments.first, arguments.first + arguments.seeds)


def tuned_regression(train, dev, strengths):
    models = [LogisticRegression(C=strength, max_iter=300).fit(*train) for strength in strengths]
    return max(models, key=lambda model: model.score(*dev))


def sentiment_runs(arguments, **options):
    train, dev, test = read_sst(arguments.data)
    truth = root_classes(test)

    def runs():
        for seed in seeds(arguments):
            model, seconds = fit(
                raam.RecursiveClassifier,
                seed,
                train,
                validation_data=dev,
                node_targets=True,
                **options,
            )
            chances = model.predict_proba(test)
            signs = (chances[:, 3:].sum(1) > chances[:, :2].sum(1)) == (truth > 2)
            five, two = np.mean(chances.argmax(1) == truth), signs[truth != 2].mean()
            yield f"seed {seed}", (100 * five, 100 * two, seconds)

    table(["five classes", "two classes", "CPU s"], runs())


def sst(arguments):
    """SST with node targets, no pretraining: the roots' accuracy, in percent."""
    sentiment_runs(arguments)


def sst_pretrained(arguments):
    """SST with node targets and frozen label vectors. RAAM_VECTOR_CACHE keeps the vectors."""
    sentiment_runs(arguments, label_vectors=arguments.vectors)


def sst_averaged(arguments):
    """The same vectors, averaged over each sentence, with logistic regression."""
    model, parts = LanguageModel(arguments.vectors, None, torch.device("cpu")), []
    for trees in read_sst(arguments.data):
        vectors = model([tuple(words_of(tree)) for tree in trees])
        parts.append(
            (np.stack([v.mean(0, dtype=np.float32) for v in vectors]), root_classes(trees))
        )
    scaler = StandardScaler().fit(parts[0][0])
    five = [(scaler.transform(vectors), classes) for vectors, classes in parts]
    two = [(vectors[classes != 2], classes[classes != 2] > 2) for vectors, classes in five]
    for name, (train, dev, test) in ("five classes", five), ("two classes", two):
        best = tuned_regression(train, dev, [0.001, 0.003, 0.01, 0.03])
        show(name, f"{100 * best.score(*test):.2f}")


def sst_roots(arguments):
    """SST, two classes, root targets only, no pretraining: accuracy in percent."""
    train, dev, test = parts = [polar(trees) for trees in read_sst(arguments.data)]
    texts = [([" ".join(words_of(tree)) for tree in trees], signs) for trees, signs in parts]
    for longest in 1, 2:
        words = TfidfVectorizer(ngram_range=(1, longest), sublinear_tf=True).fit(texts[0][0])
        *learning, counted = [(words.transform(lines), signs) for lines, signs in texts]
        best = tuned_regression(*learning, [1, 3, 10, 30, 100])
        show(f"TF-IDF of 1 to {longest} words", f"{100 * best.score(*counted):.2f}")

    def runs():
        for seed in seeds(arguments):
            model, seconds = fit(raam.RecursiveClassifier, seed, *train, validation_data=dev)
            scores = [100 * each.score(*test) for each in (model, without_fragments(model))]
            yield f"seed {seed}", (*scores, seconds)

    table(["predictor", "networks alone", "CPU s"], runs())


def listops(arguments):
    """ListOps: 100,000 generated expressions to learn from, and the published test set."""
    test = read_listops(arguments.data)
    tested = set(test[0])
    trees, answers = list_operations(110_000, 1)
    new = [item for item, tree in enumerate(trees) if tree not in tested][:100_000]
    train = [trees[item] for item in new], answers[new]

    def runs():
        for seed in seeds(arguments):
            model, seconds = fit(raam.RecursiveClassifier, seed, *train, max_steps=7000)
            scores = model.evaluate(*test)
            yield f"seed {seed}", (100 * scores["score"], 100 * scores["baseline"], seconds)

    table(["predictor", "commonest", "CPU s"], runs())


def nci1(arguments):
    """NCI1, ten folds for each seed: accuracy in percent."""
    graphs, classes = read_nci1(arguments.data)
    folds = list(StratifiedKFold(10, shuffle=True, random_state=0).split(graphs, classes))

    def runs():
        for seed, (fold, (train, test)) in product(seeds(arguments), enumerate(folds)):
            data = graphs[train], classes[train]
            model, seconds = fit(raam.RecursiveClassifier, 10 * seed + fold, *data)
            both = model, without_fragments(model)
            scores = [100 * each.score(graphs[test], classes[test]) for each in both]
            yield f"seed {seed}, fold {fold}", (*scores, seconds)

    table(["predictor", "networks alone", "CPU s"], runs())


def morgan_counts(graphs):
    generator = rdFingerprintGenerator.GetMorganGenerator(radius=2, fpSize=2048)
    return csr_matrix([generator.GetCountFingerprintAsNumPy(to_rdkit(graph)) for graph in graphs])


def esol(arguments):
    """ESOL, five random splits with the share --test to test on: RMSE in log mol/L."""
    target = "measured log solubility in mols per litre"
    graphs, y = read_molecules(arguments.data / "molecules/esol.csv", target)
    counts = morgan_counts(graphs)

    def runs():
        for seed in range(arguments.first, arguments.first + 5):
            train, test = split(graphs, arguments.test, seed=seed)
            model, seconds = fit(raam.RecursiveRegressor, seed, graphs[train], y[train])
            forest = RandomForestRegressor(200, max_features=0.3, random_state=seed)
            guesses = forest.fit(counts[train], y[train]).predict(counts[test])
            both = model.predict(graphs[test]), guesses
            yield f"split {seed}", (*(root_mean_squared_error(y[test], g) for g in both), seconds)

    table(["predictor", "forest", "CPU s"], runs(), 3)


def bbbp(arguments):
    """BBBP, with a fifth to test on and no scaffold on both sides: ROC AUC."""
    graphs, y = read_molecules(arguments.data / "molecules/bbbp.csv", "p_np")
    counts, scaffolds = morgan_counts(graphs), np.array([scaffold_of(graph) for graph in graphs])

    def runs():
        for seed in seeds(arguments):
            train, test = split(graphs, groups=scaffolds, seed=seed)
            model, seconds = fit(
                raam.RecursiveClassifier, seed, graphs[train], y[train], groups=scaffolds[train]
            )
            forest = RandomForestClassifier(500, random_state=seed).fit(counts[train], y[train])
            chances = [
                each.predict_proba(graphs[test]) for each in (model, without_fragments(model))
            ]
            chances.append(forest.predict_proba(counts[test]))
            yield f"split {seed}", (*(roc_auc_score(y[test], c[:, 1]) for c in chances), seconds)

    table(["predictor", "networks alone", "forest", "CPU s"], runs(), 3)


def tree_lstm_step(trees, dim):
    """Return a training step of pytorch-tree-lstm on SST's binary trees, with node targets."""
    import treelstm

    words, prepared = {"": 0}, []
    for tree in trees:
        kept = [node for node in range(len(tree)) if tree.children(node)]  # a word joins its tag
        number = {node: place for place, node in enumerate(kept)}
        edges = [(number[s], number[t]) for s, t, *_ in tree.edges() if t in number]
        below = [tree.children(node)[0] for node in kept]
        texts = ["" if child in number else tree.labels[child] for child in below]
        node_order, edge_order = treelstm.calculate_evaluation_orders(edges, len(kept))
        ids = [words.setdefault(text, len(words)) for text in texts]
        pairs = list(zip(ids, (int(tree.labels[node]) for node in kept), strict=True))
        parts = {"features": pairs, "adjacency_list": edges}
        parts |= {"node_order": node_order, "edge_order": edge_order}
        prepared.append({name: torch.tensor(part) for name, part in parts.items()})
    table = torch.nn.Embedding(len(words), dim, sparse=True)
    cell, head = treelstm.TreeLSTM(dim, dim), torch.nn.Linear(dim, 5)
    dense = torch.optim.Adam([*cell.parameters(), *head.parameters()])
    sparse = torch.optim.SparseAdam(table.parameters())

    def step(items):
        batch = treelstm.batch_tree_input([prepared[item] for item in items])
        ids, classes = batch["features"].T
        orders = (batch[name] for name in ("node_order", "adjacency_list", "edge_order"))
        torch.nn.functional.cross_entropy(head(cell(table(ids), *orders)[0]), classes).backward()
        for optimizer in dense, sparse:
            optimizer.step()
            optimizer.zero_grad()

    return step


def speed(arguments):
    """Training on SST with node targets, in turns on the same batches: trees a CPU second."""
    trees, own_step = read_sst(arguments.data)[0], training.Run._step
    show("", "predictor", "tree-lstm", "ratio")
    for dim in 64, 128:
        peer_step, times = tree_lstm_step(trees, dim), []

        def both(run, member, number, peer_step=peer_step, times=times):
            start = time.process_time()
            loss = own_step(run, member, number)
            middle = time.process_time()
            peer_step(items := run._items(member, number))
            times.append((len(items), middle - start, time.process_time() - middle))
            return loss

        with mock.patch.object(training.Run, "_step", both):
            raam.RecursiveClassifier(dim, node_targets=True, members=1, max_steps=50).fit(trees)
        count, own, peer = np.sum(times[10:], 0)
        show(f"width {dim}", f"{count / own:,.0f}", f"{count / peer:,.0f}", f"{peer / own:.2f}")


if __name__ == "__main__":
    sections = [sst, sst_pretrained, sst_averaged, sst_roots, listops, nci1, esol, bbbp, speed]
    run_sections(__doc__, sections, first=0, seeds=3, test=0.2, vectors="FacebookAI/roberta-base")
