"""Find near-duplicate functions in a code base with FAISS, and edit one of them as a vector.

python examples/near_duplicates.py [FOLDER]      (needs faiss-cpu; by default Python's `email`)
"""

import sys
import sysconfig
from pathlib import Path

import faiss
import numpy as np

import raam

SMALLEST, PAIRS = 40, 8


def closest_pairs(model, functions):
    """Yield (share of features that differ, first, second), the closest first."""
    vectors = model.embed(functions)
    index = faiss.IndexFlatL2(vectors.shape[1])
    index.add(vectors)
    squares, neighbours = index.search(vectors, 2)  # one of the two is the function itself
    sizes = (vectors**2).sum(axis=1)
    pairs = {
        (int(min(row, other)), int(max(row, other))): square / (sizes[row] + sizes[other])
        for row in range(len(vectors))
        for square, other in zip(squares[row], neighbours[row], strict=True)
        if other != row
    }
    for pair in sorted(pairs, key=pairs.get):
        yield pairs[pair], *pair


def first_difference(first, second):
    """Return the path of child positions to the shallowest place where two trees differ."""
    queue = [([], 0, 0)]
    for path, left, right in queue:
        lefts, rights = first.children(left), second.children(right)
        if first.labels[left] != second.labels[right] or len(lefts) != len(rights):
            return path
        children = enumerate(zip(lefts, rights, strict=True))
        queue += [([*path, position], *pair) for position, pair in children]
    return None


def morph(model, vector, goal):
    """Copy subtrees from `goal` into `vector` until the two are the same."""
    while (path := first_difference(*model.decode([vector, goal]))) is not None:
        old, new = model.label_at(vector, path), model.label_at(goal, path)
        print(f"  at {path}: {old[-30:]!r} -> {new[-30:]!r}")
        vector = model.replace(vector, path, model.subtree_at(goal, path))
    return vector


def main(folder):
    functions = [f for f in raam.read(folder, "python-functions") if len(f) >= SMALLEST]
    model = raam.LinearRAAM().fit(functions)
    pairs = list(closest_pairs(model, functions))[:PAIRS]
    for share, first, second in pairs:
        print(f"{share:6.1%} differ: {functions[first].place}  {functions[second].place}")

    _, first, second = next((p for p in pairs if functions[p[1]] != functions[p[2]]), pairs[0])
    print(f"\nEditing the vector of {functions[first].place} into {functions[second].place}:")
    start, goal = model.encode([functions[first], functions[second]])
    edited = morph(model, start, goal)
    if not np.array_equal(edited, goal):
        sys.exit("the edited vector is not the other function's")
    print("\n" + raam.dumps(model.decode(edited), "python-functions"))


if __name__ == "__main__":
    main(sys.argv[1] if len(sys.argv) > 1 else Path(sysconfig.get_path("stdlib")) / "email")
