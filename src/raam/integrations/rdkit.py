"""RDKit molecules, both ways. This mapping is part of the model format.

The graph says what the canonical SMILES says, so one molecule has one graph. Stereochemistry is
stated relative to the graph's own node numbers, so reading it back needs no canonical order.
"""

import functools
import json
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import combinations
from typing import Any

from raam._util.extras import require
from raam.errors import InputError
from raam.graph import EdgeSpec, Graph, NodeSpec

Chem = require("rdkit.Chem", "working with molecules")
rdBase = require("rdkit.rdBase", "working with molecules")

ATOM_ATTRIBUTES = ("hydrogens", "charge", "isotope", "map", "chirality")
_TYPE, _STEREO = Chem.BondType, Chem.BondStereo
_BOND_LABELS = {
    _TYPE.SINGLE: "-",
    _TYPE.DOUBLE: "=",
    _TYPE.TRIPLE: "#",
    _TYPE.QUADRUPLE: "$",
    _TYPE.AROMATIC: ":",
    _TYPE.DATIVE: "->",
}
_BOND_TYPES = {label: kind for kind, label in _BOND_LABELS.items()} | {"<-": _TYPE.DATIVE}
_TURNS = [Chem.ChiralType.CHI_TETRAHEDRAL_CW, Chem.ChiralType.CHI_TETRAHEDRAL_CCW]
_CHIRALITIES, _SIDES = ["cw", "ccw"], ["cis", "trans"]
_BY_NODE = ("names", "coordinates", "hydrogen_atoms")  # the `meta` that follows the numbering
_ONLY_DRAWN = ("SUP", "MUL")  # substance groups that abbreviate atoms which are all there
_MOST_ATOMS = 5_000  # RDKit's SMILES writer recurses, and its ranking is quadratic on chains
_UNMAPPED = Chem.RemoveHsParameters()
_UNMAPPED.removeMapped = False


def from_rdkit(molecule: Any) -> Graph:
    """Convert a molecule. Its name, properties and coordinates go into `meta`."""
    if not isinstance(molecule, Chem.Mol):
        raise InputError(f"expected an RDKit molecule, not {type(molecule).__name__}")
    _refuse_what_is_lost(molecule)
    marked = Chem.Mol(molecule)
    for atom in marked.GetAtoms():
        atom.SetIntProp("_given", atom.GetIdx())
    with _as_input_error():
        heavy = Chem.RemoveHs(marked, _UNMAPPED)  # also sanitises, which aromatises a Kekulé form
    graph, written = graph_of(heavy)
    order = json.loads(heavy.GetProp("_smilesAtomOutputOrder").replace(",]", "]"))
    atoms = [heavy.GetAtomWithIdx(order[place]) for place in written]
    if any(atom.GetNumRadicalElectrons() for atom in atoms):
        _refuse_other_radicals(atoms, graph)
    given = [atom.GetIntProp("_given") for atom in atoms]
    properties = {name: molecule.GetProp(name) for name in molecule.GetPropNames()}
    meta = {"names": tuple(given), **as_cells(molecule, properties)}
    if molecule.GetNumConformers():
        places = molecule.GetConformer().GetPositions().tolist()
        node_of = {atom: node for node, atom in enumerate(given)}
        meta["coordinates"] = [places[atom] for atom in given]
        meta["is_3d"] = molecule.GetConformer().Is3D()
        meta["hydrogen_atoms"] = [
            [node_of[atom.GetNeighbors()[0].GetIdx()], atom.GetIdx(), places[atom.GetIdx()]]
            for atom in molecule.GetAtoms()
            if atom.GetIdx() not in node_of
        ]
    return graph.with_meta(**meta)


def _refuse_what_is_lost(molecule: Any) -> None:
    """Name what a molecule says that its SMILES would not."""
    if any(g.GetGroupType() != Chem.STEREO_ABSOLUTE for g in molecule.GetStereoGroups()):
        raise InputError("enhanced stereochemistry (AND and OR groups) cannot be kept")
    for group in Chem.GetMolSubstanceGroups(molecule):
        if (kind := group.GetProp("TYPE")) not in _ONLY_DRAWN:
            raise InputError(f"a substance group of type {kind}, as in a polymer, cannot be kept")
    if molecule.HasProp("_molLinkNodes"):
        raise InputError("a link node, which repeats atoms, cannot be kept")
    for atom in molecule.GetAtoms():
        for name in filter(atom.HasProp, ("atomLabel", "molFileAlias")):
            raise InputError(f"the atom label {atom.GetProp(name)[:60]!r} cannot be kept")
    if molecule.HasQuery() and (query := _first_query(molecule)):
        raise InputError(f"the query {query} cannot be kept; atoms and bonds must be definite")
    for bond in molecule.GetBonds():
        if bond.GetBondType() not in _BOND_LABELS:
            raise InputError(f"a bond of type {bond.GetBondType().name.lower()} cannot be kept")
        if bond.GetStereo().name.startswith("STEREOATROP"):
            raise InputError("the stereochemistry of an atropisomer cannot be kept")
        if bond.HasProp("_MolFileBondEndPts"):
            raise InputError("a bond with several possible ends cannot be kept")


def graph_of(molecule: Any) -> tuple[Graph, list[int]]:
    """Return a sanitised molecule's graph, and each node's place in the canonical SMILES."""
    if not 0 < (size := molecule.GetNumAtoms()) <= _MOST_ATOMS:
        raise InputError(f"a molecule has 1 to {_MOST_ATOMS:,} atoms, not {size:,}")
    smiles = Chem.MolToSmiles(molecule)
    written = Chem.MolFromSmiles(smiles, sanitize=False)
    if has_sides := "/" in smiles or "\\" in smiles:
        Chem.SetBondStereoFromDirections(written)
    bonds = list(map(written.GetBondWithIdx, range(written.GetNumBonds())))
    ends = [(bond.GetBeginAtomIdx(), bond.GetEndAtomIdx()) for bond in bonds]
    around: list[list[tuple[int, int]]] = [[] for _ in range(written.GetNumAtoms())]
    for bond, (begin, end) in enumerate(ends):
        around[begin].append((end, bond))
        around[end].append((begin, bond))

    order = [part[0] for part in Chem.GetMolFrags(written)] if "." in smiles else [0]
    roots, node_of = range(len(order)), {atom: node for node, atom in enumerate(order)}
    links = []
    for node, atom in enumerate(order):  # breadth first, as `Graph` numbers its nodes
        for other, bond in sorted(around[atom]):
            if other not in node_of:
                node_of[other] = len(order)
                order.append(other)
            if node_of[other] > node:
                links.append((node, node_of[other], bond))

    def neighbours(atom: int) -> list[int]:
        return [node_of[other] for other, _ in around[atom]]

    nodes: list[NodeSpec] = []
    aromatic = []
    for place in order:
        atom = written.GetAtomWithIdx(place)
        aromatic.append(atom.GetIsAromatic())
        label = atom.GetSymbol().lower() if aromatic[-1] else atom.GetSymbol()
        bracketed = atom.GetNoImplicit()
        nodes.append((label, _atom_attributes(atom, neighbours(place)) if bracketed else None))
    edges: list[EdgeSpec] = []
    for source, target, number in links:
        label, attributes = _BOND_LABELS.get(bonds[number].GetBondType()), None
        if label is None:
            raise InputError("a bond of no definite order cannot be kept")
        if label == _usual_bond(aromatic[source] and aromatic[target]):
            label = ""
        elif label == "->" and ends[number][0] != order[source]:
            label = "<-"
        elif has_sides and (stated := list(bonds[number].GetStereoAtoms())):
            trans = bonds[number].GetStereo() == _STEREO.STEREOTRANS
            for end, atom in zip(ends[number], stated, strict=True):
                trans ^= node_of[atom] != min(set(neighbours(end)) - {source, target})
            attributes = {"stereo": _SIDES[trans]}
        edges.append((source, target, label, attributes) if label else (source, target))
    return Graph(nodes, edges, roots=roots, directed=False, meta={"molecule": True}), order


def to_rdkit(graph: Graph) -> Any:
    """Return a sanitised molecule whose atom `n` is node `n`, with what `meta` has of it."""
    if graph.directed or not len(graph):
        raise InputError("a molecule is an undirected graph with at least one atom")
    molecule = Chem.RWMol()
    for label, attributes in graph.nodes():
        molecule.AddAtom(_atom(label, attributes))
    around: list[list[int]] = [[] for _ in graph.labels]
    for source, target, label, attributes in graph.edges():
        label = label or _usual_bond(all(graph.labels[end].islower() for end in (source, target)))
        if label not in _BOND_TYPES or source == target or target in around[source]:
            raise InputError(f"the edge {label!r} from node {source} to node {target} is no bond")
        if attributes and (label != "=" or attributes not in [{"stereo": s} for s in _SIDES]):
            raise InputError(f"a bond {label!r} cannot have the attributes {attributes!r:.60}")
        molecule.AddBond(*(source, target)[:: -1 if label == "<-" else 1], _BOND_TYPES[label])
        around[source].append(target)
        around[target].append(source)
    for node, attributes in enumerate(graph.attributes):
        if "chirality" in attributes:
            turn = _CHIRALITIES.index(str(attributes["chirality"])) ^ _is_odd(around[node])
            molecule.GetAtomWithIdx(node).SetChiralTag(_TURNS[turn])
    with _as_input_error():
        Chem.SanitizeMol(molecule)
        if any(graph.edge_attributes):
            _set_sides(molecule, graph, around)
        Chem.AssignStereochemistry(molecule, cleanIt=True, force=True)
    title, properties = title_and_properties(graph)
    for name, value in (properties | ({"_Name": title} if title else {})).items():
        molecule.SetProp(name, value)
    if len(places := graph.meta.get("coordinates", ())) == len(graph):
        conformer = Chem.Conformer(len(graph))
        for node, place in enumerate(places):
            conformer.SetAtomPosition(node, place)
        conformer.Set3D(bool(graph.meta.get("is_3d", any(z for *_, z in places))))
        molecule.AddConformer(conformer)
    return molecule.GetMol()


def with_given_atoms(graph: Graph) -> Any:
    """Give a molecule back its hydrogen atoms and its atom order, to which properties may refer."""
    molecule, order = to_rdkit(graph), list(graph.meta.get("names", ()))
    if (hydrogens := graph.meta.get("hydrogen_atoms")) and molecule.GetNumConformers():
        owners = sorted({node for node, *_ in hydrogens})
        molecule = Chem.AddHs(molecule, addCoords=True, onlyOnAtoms=owners)
        waiting: dict[int, list[Any]] = {node: [] for node in owners}
        for node, *atom_and_place in hydrogens:
            waiting[node].append(atom_and_place)
        for atom in range(len(graph), molecule.GetNumAtoms()):
            known = waiting[molecule.GetAtomWithIdx(atom).GetNeighbors()[0].GetIdx()]
            number, place = known.pop(0) if known else (len(graph) + len(hydrogens), None)
            order.append(number)
            if place:
                molecule.GetConformer().SetAtomPosition(atom, place)
    if len(order) == molecule.GetNumAtoms() and all(type(number) is int for number in order):
        return Chem.RenumberAtoms(molecule, sorted(range(len(order)), key=order.__getitem__))
    return molecule


def made_canonical(graph: Graph) -> Graph:
    """Return the one graph of a molecule that has lost attributes, which had set atoms apart."""
    fresh = from_rdkit(with_given_atoms(graph))
    by_node = {key: fresh.meta[key] for key in _BY_NODE if key in graph.meta and key in fresh.meta}
    meta = {**graph.meta, **by_node}
    return Graph(fresh.nodes(), fresh.edges(), roots=fresh.roots, directed=False, meta=meta)


def smiles_of(graph: Graph) -> str:
    """Return the canonical SMILES of a molecule's graph."""
    return Chem.MolToSmiles(to_rdkit(graph))


def same_molecule(graph: Graph, other: Graph) -> bool:
    """Whether two graphs are one molecule. Another RDKit may have numbered one of them."""
    return smiles_of(graph) == smiles_of(other)


def other_cells(graph: Graph) -> dict[str, str]:
    """Return the molecule's name and properties, without a cell that holds the molecule itself."""
    cells = graph.meta.get("cells", {}).items()
    return {name: str(value) for name, value in cells if name != graph.meta.get("column")}


def as_cells(molecule: Any, properties: dict[str, str]) -> dict[str, Any]:
    """Return the `meta` for these. The title is the cell `name`, unless a property has that."""
    title = molecule.GetProp("_Name") if molecule.HasProp("_Name") else ""
    if "name" in properties:
        return {"cells": properties, "title": title}
    return {"cells": ({"name": title} if title else {}) | properties}


def title_and_properties(graph: Graph) -> tuple[str, dict[str, str]]:
    """Invert `as_cells`. An unnamed column, such as an index, is no property."""
    cells = {name: value for name, value in other_cells(graph).items() if name}
    return graph.meta["title"] if "title" in graph.meta else cells.pop("name", ""), cells


def scaffold_of(graph: Graph) -> str:
    """Return the SMILES of a molecule's Bemis-Murcko scaffold; empty if it has no ring."""
    from rdkit.Chem.Scaffolds.MurckoScaffold import MurckoScaffoldSmiles

    return MurckoScaffoldSmiles(mol=to_rdkit(graph))


def _usual_bond(between_aromatic_atoms: bool) -> str:
    """The bond that SMILES leaves unwritten. Its edge has no label."""
    return ":" if between_aromatic_atoms else "-"


def _is_odd(numbers: Sequence[int]) -> bool:
    return sum(first > second for first, second in combinations(numbers, 2)) % 2 == 1


def _atom_attributes(atom: Any, neighbours: list[int]) -> dict[str, Any]:
    numbers = atom.GetFormalCharge(), atom.GetIsotope(), atom.GetAtomMapNum()
    found = {name: n for name, n in zip(ATOM_ATTRIBUTES[1:4], numbers, strict=True) if n}
    hydrogens, tag = atom.GetNumExplicitHs(), atom.GetChiralTag()
    # A plain carbon is in brackets only for its chirality, and then its bonds tell its hydrogens.
    if found or tag not in _TURNS or atom.GetAtomicNum() != 6 or hydrogens + len(neighbours) != 4:
        found["hydrogens"] = hydrogens
    if tag in _TURNS:
        found["chirality"] = _CHIRALITIES[_TURNS.index(tag) ^ _is_odd(neighbours)]
    elif tag != Chem.ChiralType.CHI_UNSPECIFIED:
        shape = tag.name.removeprefix("CHI_").lower()
        raise InputError(f"the {shape} stereochemistry of {atom.GetSymbol()} cannot be kept")
    return found


@functools.cache
def _atomic_numbers() -> dict[str, int]:
    symbols = {Chem.GetPeriodicTable().GetElementSymbol(number): number for number in range(119)}
    return symbols | {symbol.lower(): number for symbol, number in symbols.items()}


def _atom(label: str, attributes: Any) -> Any:
    if label not in _atomic_numbers():
        raise InputError(f"the label {label[:60]!r} is no element")
    atom = Chem.Atom(_atomic_numbers()[label])
    atom.SetIsAromatic(label.islower())
    for name, value in attributes.items():
        setter, allowed = {
            "hydrogens": (atom.SetNumExplicitHs, range(256)),
            "charge": (atom.SetFormalCharge, range(-128, 128)),
            "isotope": (atom.SetIsotope, range(2**16)),
            "map": (atom.SetAtomMapNum, range(2**31)),
        }.get(name, (None, range(0)))
        if setter and type(value) is int and value in allowed:
            setter(value)
        elif name != "chirality" or value not in _CHIRALITIES:
            raise InputError(f"an atom cannot have the attribute {name[:60]}={value!r:.60}")
    atom.SetNoImplicit("hydrogens" in attributes)
    return atom


def _set_sides(molecule: Any, graph: Graph, around: list[list[int]]) -> None:
    for source, target, _, attributes in graph.edges():
        if attributes:
            others = [set(around[end]) - {source, target} for end in (source, target)]
            if not all(others):
                raise InputError(f"the bond from node {source} to node {target} has no two sides")
            bond = molecule.GetBondBetweenAtoms(source, target)
            bond.SetStereoAtoms(*map(min, others))
            trans = attributes["stereo"] == "trans"
            bond.SetStereo(_STEREO.STEREOTRANS if trans else _STEREO.STEREOCIS)
    Chem.SetDoubleBondNeighborDirections(molecule)


def _first_query(molecule: Any) -> str | None:
    """A molfile's `*` and R groups are queries to RDKit, but SMILES has them as dummy atoms."""
    parts = (*molecule.GetAtoms(), *molecule.GetBonds())
    patterns = (part.GetSmarts() for part in parts if part.HasQuery())
    return next((text for text in patterns if text.strip("[]:0123456789") != "*"), None)


def _refuse_other_radicals(atoms: list[Any], graph: Graph) -> None:
    for atom, copy in zip(atoms, to_rdkit(graph).GetAtoms(), strict=True):
        if atom.GetNumRadicalElectrons() not in (0, copy.GetNumRadicalElectrons()):
            raise InputError(
                f"the radical on {atom.GetSymbol()} cannot be kept: its valence implies another"
            )


@contextmanager
def _as_input_error() -> Iterator[None]:
    try:
        with rdBase.BlockLogs():
            yield
    except Chem.MolSanitizeException as error:
        raise InputError(f"RDKit refuses this molecule: {error}") from None
