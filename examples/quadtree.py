"""Code an image as a quadtree in an LRAAM, and read it back whole or a pixel at a time."""

import numpy as np

from raam import LRAAM, Graph

SIZE = 32


def quadrants(block: np.ndarray) -> list[np.ndarray]:
    """Return views of the north-west, north-east, south-west and south-east quarters."""
    return [part for half in np.vsplit(block, 2) for part in np.hsplit(half, 2)]


def quadtree(image: np.ndarray) -> Graph:
    """Return the image's quadtree, in which blocks that look the same share one node."""
    blocks, numbers, labels, edges = [image], {}, [], []
    for number, block in enumerate(blocks):
        labels.append("black" if block.all() else "mixed" if block.any() else "white")
        for part in quadrants(block) if labels[-1] == "mixed" else ():
            look = part.tobytes() if part.min() < part.max() else part.max()
            if look not in numbers:
                numbers[look] = len(blocks)
                blocks.append(part)
            edges.append((number, numbers[look]))
    return Graph(labels, edges)


def paint(memory: LRAAM) -> np.ndarray:
    """Rebuild the image from the root pointer."""
    image = np.zeros((SIZE, SIZE), bool)
    pending = [(memory.pointer(), image)]
    for pointer, block in pending:
        record = memory.read(pointer)
        block[:] = record.label == "black"
        if record.edges:
            pending += zip([edge.target for edge in record.edges], quadrants(block), strict=True)
    return image


def pixel(memory: LRAAM, row: int, column: int) -> bool:
    """Read one pixel, decoding only the records on the way to it."""
    record, half = memory.read(memory.pointer()), SIZE // 2
    while record.edges:
        record = memory.read(record.edges[2 * (row // half % 2) + column // half % 2].target)
        half //= 2
    return record.label == "black"


rows, columns = np.indices((SIZE, SIZE))
radius = np.hypot(rows - 14, columns - 17)
ring = (radius > 6) & (radius < 12)

tree = quadtree(ring)
memory = LRAAM().fit(tree)
recalled = paint(memory)
print("\n".join("".join("##" if dot else ". " for dot in row) for row in recalled))
print(f"{ring.size} pixels in {len(tree)} records")
assert np.array_equal(recalled, ring)
assert [pixel(memory, 14, column) for column in range(SIZE)] == ring[14].tolist()
