"""Store conceptual graphs in one LRAAM, and query them with a connected pattern."""

from raam import LRAAM, Graph
from raam.memories.lraam import nest, nested


def fact(action: str, **roles: str) -> Graph:
    """Return an action's concept, with a relation to each concept that takes part in it."""
    edges = [(0, number, relation) for number, relation in enumerate(roles, 1)]
    return Graph([action, *roles.values()], edges)


# The theme of Tom's belief, node 2, is a whole conceptual graph.
belief = fact("believe", agent="Tom", theme="?")
facts = [
    fact("eat", agent="cat", patient="fish", place="kitchen"),
    fact("eat", agent="dog", patient="bone", place="garden"),
    fact("sleep", agent="baby", place="kitchen"),
    fact("go", agent="Mary", destination="Boston", instrument="bus"),
    nest(belief, 2, fact("eat", agent="mouse", patient="cheese", place="kitchen")),
]
memory = LRAAM(nesting="label").fit(facts)
assert memory.recall() == facts

pattern = "?act:eat agent ?who, ?act patient ?what, ?act place kitchen"
meals = sorted(
    (memory.read(found["who"]).label, memory.read(found["what"]).label)
    for found in memory.match(pattern)
)
print("Who eats what in the kitchen?", meals)
assert meals == [("cat", "fish"), ("mouse", "cheese")]

# Relaxation finds a concept from a part of its record.
(believing,) = memory.query(edge="agent", to="Tom", method="relax")
believed = nested(memory, memory.follow(believing, "theme"))
eater = memory.read(memory.follow(believed, "agent")).label
print(f"Tom believes: {memory.read(believed).label}({eater})")
assert eater == "mouse"
