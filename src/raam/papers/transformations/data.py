"""Paired structures for the transformation experiments. The words and grammars are ours."""

import random
from itertools import product

from raam.formats import loads
from raam.graph import Graph

Pairs = tuple[list[Graph], list[Graph]]

_NAMES = ("JOHN", "MICHAEL", "HELEN", "DIANE", "CHRIS")
_VERBS = ("LOVE", "HIT", "BETRAY", "KILL", "HUG")


def passives() -> Pairs:
    """Return 125 active sentences over five nouns and five verbs, and their passives."""
    triples = list(product(_NAMES, _VERBS, _NAMES))
    active = "".join(f"({a} {verb} {b})" for a, verb, b in triples)
    passive = "".join(f"({b} (IS {verb} NIL) (BY {a} NIL))" for a, verb, b in triples)
    return loads(active, "sexpr"), loads(passive, "sexpr")


# Each subject has an English and a Spanish form, a place in the verbs' tables, and 1 if it is
# plural. Spanish drops its pronouns.
_SUBJECTS = (
    ("I", "", 0, 0),
    ("you", "", 1, 0),
    ("Luis", "Luis", 2, 0),
    ("Pablo", "Pablo", 2, 0),
    ("we", "", 3, 1),
    ("they", "", 4, 1),
)
_FORMS = {
    "be": "am are is are are",
    "do": "do do does do do",
    "have": "have have has have have",
    "want": "want want wants want want",
    "estar": "estoy estás está estamos están",
    "ser": "soy eres es somos son",
    "tener": "tengo tienes tiene tenemos tienen",
    "querer": "quiero quieres quiere queremos quieren",
}
_PREDICATES = (
    "be happy estar contento contentos",
    "be tired estar cansado cansados",
    "be here estar aquí",
    "be fine estar bien",
    "be young ser joven jóvenes",
    "be tall ser alto altos",
    "be kind ser amable amables",
    "be hungry tener hambre",
    "be thirsty tener sed",
    "be right tener razón",
    "be cold tener frío",
    "be afraid tener miedo",
    "have money tener dinero",
    "have time tener tiempo",
    "have it tener lo",
    "want money querer dinero",
    "want water querer agua",
    "want it querer lo",
)


def translations() -> Pairs:
    """Return 216 English sentences and their Spanish, as chains: a corpus after Chrisman."""
    english, spanish = [], []
    for subject, predicate, denied in product(_SUBJECTS, _PREDICATES, (False, True)):
        name, nombre, person, agreement = subject
        verb, word, verbo, *palabras = predicate.split()
        form, do, forma = (_FORMS[each].split()[person] for each in (verb, "do", verbo))
        negative = f"{form} not" if verb == "be" else f"{do} not {verb}"
        english.append(f"{name} {negative if denied else form} {word}")
        palabra = palabras[agreement % len(palabras)]
        rest = f"lo {forma}" if palabra == "lo" else f"{forma} {palabra}"
        spanish.append(f"{nombre} {'no' if denied else ''} {rest}")
    return loads("\n".join(english), "tokens"), loads("\n".join(spanish), "tokens")


# Noun phrases hold noun phrases and verb phrases, and verb phrases hold sentences.
_RULES = {
    "S": ("NP VP",),
    "NP": ("NAME", "NAME", "DET NOM", "DET NOM", "DET NOM"),
    "NOM": ("NOUN", "NOUN", "NOUN", "ADJ NOM", "NOUN PP", "NOUN REL"),
    "PP": ("PREP NP",),
    "REL": ("WHO VP",),
    "VP": ("ACTS", "MEETS NP", "MEETS NP", "SAYS S"),
}
_WORDS = {
    "NAME": "Ana Luis Pat",
    "DET": "the a",
    "NOUN": "dog cat bird child",
    "ADJ": "old small",
    "PREP": "near with",
    "WHO": "that",
    "ACTS": "sleeps sings",
    "MEETS": "sees follows",
    "SAYS": "thinks says",
}


def parses(count: int, longest: int = 9, seed: int = 0) -> Pairs:
    """Return distinct sentences of a recursive grammar, as chains, and their parse trees.

    Fewer than `count` come back if the grammar yields no more within `longest` words.
    """
    chance, found = random.Random(seed), dict[str, str]()
    for _ in range(200 * count):
        words, text, pending = list[str](), "", ["S"]
        while pending and len(words) <= longest:
            if (symbol := pending.pop()) in _RULES:
                text += f" ({symbol}"
                pending += [")", *reversed(chance.choice(_RULES[symbol]).split())]
            elif symbol in _WORDS:
                words.append(chance.choice(_WORDS[symbol].split()))
                text += f" {words[-1]}"
            else:
                text += symbol
        if len(words) <= longest:
            found[" ".join(words)] = text
        if len(found) == count:
            break
    return loads("\n".join(found), "tokens"), loads("\n".join(found.values()), "penn")


# Each operator's form and its derivative, in terms of its operands u, v and their derivatives.
_DERIVATIVES = {
    "(+ {u} {v})": "(+ {du} {dv})",
    "(- {u} {v})": "(- {du} {dv})",
    "(* {u} {v})": "(+ (* {du} {v}) (* {u} {dv}))",
    "(/ {u} {v})": "(/ (- (* {du} {v}) (* {u} {dv})) (^ {v} 2))",
    "(^ {u} {n})": "(* (* {n} (^ {u} {m})) {du})",
    "(sin {u})": "(* (cos {u}) {du})",
    "(cos {u})": "(* (- (sin {u})) {du})",
    "(exp {u})": "(* (exp {u}) {du})",
}


def derivatives(count: int, depth: int = 3, seed: int = 0) -> Pairs:
    """Return distinct random formulas of up to this depth, and their derivatives by x.

    The derivatives are not simplified. Fewer than `count` come back if there are no more.
    """
    chance, found = random.Random(seed), dict[str, str]()

    def formula(levels: int) -> tuple[str, str]:
        if levels == 0 or (levels < depth and chance.random() < 0.2):
            leaf = chance.choice("xxxyab123")
            return leaf, str(int(leaf == "x"))
        form, power = chance.choice(list(_DERIVATIVES)), chance.randint(2, 5)
        u, du = formula(levels - 1)
        v, dv = formula(levels - 1) if "{v}" in form else ("", "")
        parts = {"u": u, "du": du, "v": v, "dv": dv, "n": power, "m": power - 1}
        return form.format(**parts), _DERIVATIVES[form].format(**parts)

    for _ in range(20 * count):
        if len(found) < count:
            found.update([formula(depth)])
    return loads("\n".join(found), "penn"), loads("\n".join(found.values()), "penn")


def split(pairs: Pairs, seen: int, seed: int, unseen: int | None = None) -> tuple[Pairs, Pairs]:
    """Return `seen` random pairs to train on, and `unseen` others; by default all the rest."""
    order = random.Random(seed).sample(range(len(pairs[0])), len(pairs[0]))
    first, second = (
        ([pairs[0][item] for item in items], [pairs[1][item] for item in items])
        for items in (order[:seen], order[seen:][:unseen])
    )
    return first, second
