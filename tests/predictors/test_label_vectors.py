import gzip
import pickle
import shutil

import numpy as np
import pytest
import torch
from predictor_samples import QUICK, rebuilt

import raam
from raam import FormatError, Graph, InputError, RecursiveClassifier
from raam.predictors.features import Features
from raam.predictors.pretrained import language, words
from raam.predictors.pretrained.label_vectors import LabelVectors

transformers = pytest.importorskip("transformers")
CPU = torch.device("cpu")
GLOVE = "cat 1 0.1\ndog 0.9 0\ncar -1 0\nbus -0.9 0.2\nemu 1.1 0.1\nvan -1.1 0.1\n. . . 0 1\n"
SEEN, KINDS = [Graph([word]) for word in ("cat", "dog", "car", "bus")], [1, 1, 0, 0]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("glove.txt", GLOVE.encode()),
        ("word2vec.vec", ("\ufeff7 2\n\n" + GLOVE).replace("\n", " \r\n").encode()),
        ("glove.txt.gz", gzip.compress(GLOVE.encode())),
    ],
    ids=["glove", "word2vec", "compressed"],
)
def test_word_vectors_carry_a_task_to_new_words_and_live_in_the_model(tmp_path, name, content):
    (tmp_path / name).write_bytes(content)
    model = RecursiveClassifier(**QUICK, label_vectors=tmp_path / name).fit(SEEN, KINDS)
    model.save(tmp_path / "m.raam")
    (tmp_path / name).unlink()
    model = raam.load(tmp_path / "m.raam")
    new = [Graph([word]) for word in ("Emu", "van", "yak")]
    chances = model.predict_proba(new)[:, 1]
    assert chances[0] > chances[2] + 0.02 > chances[1] + 0.04
    model.encoder.projection.data.zero_()
    assert np.ptp(model.predict_proba(new)[:, 1]) < 1e-6


def test_late_words_are_kept_only_if_training_has_them(tmp_path, monkeypatch):
    monkeypatch.setattr(words, "_COMMON_WORDS", 2)
    (tmp_path / "v.txt").write_text(GLOVE)
    assert words.WordVectors.read(tmp_path / "v.txt", {"van"}).words == ["cat", "dog", "van"]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("cat 1 2\ndog 1\n", "v.txt:2: expected a word and 2 numbers"),
        ("cat 1 2\ndog 1 nan\n", "v.txt:2: expected"),
        ("1 3\ncat 1 2\n", "v.txt:2: expected a word and 3 numbers"),
        ("cat\n", "v.txt:1: expected"),
        ("", "no word vectors"),
        ("yak 1 2\n", "none of the labels"),
    ],
)
def test_a_bad_file_is_refused(tmp_path, content, message):
    (tmp_path / "v.txt").write_text(content)
    with pytest.raises((FormatError, InputError), match=message):
        RecursiveClassifier(label_vectors=tmp_path / "v.txt").fit(SEEN, KINDS)


def test_a_mistyped_path_is_not_taken_for_a_name_on_the_hub(tmp_path):
    with pytest.raises(InputError, match=r"no file or folder 'glove\.txt'"):
        RecursiveClassifier(label_vectors="glove.txt").fit(SEEN, KINDS)
    with pytest.raises(InputError, match="cannot be opened as a Hugging Face model"):
        RecursiveClassifier(label_vectors=tmp_path).fit(SEEN, KINDS)


def tiny_model(folder, seed):
    """Save a BERT with random weights and a window of eight pieces."""
    pieces = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "a", "cat", "dog", "##s", "sat"]
    sizes = {"hidden_size": 8, "intermediate_size": 8, "max_position_embeddings": 8}
    settings = transformers.BertConfig(
        vocab_size=len(pieces), num_hidden_layers=1, num_attention_heads=1, **sizes
    )
    torch.manual_seed(seed)
    transformers.BertModel(settings).save_pretrained(folder)
    (folder / "vocab.txt").write_text("\n".join(pieces))
    return folder


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tiny_model(tmp_path_factory.mktemp("bert"), 0)


def test_a_word_gets_the_mean_of_its_pieces_and_a_long_text_is_read_whole(folder):
    model = language.LanguageModel(str(folder), None, CPU)
    short, long = model([("a", "cats", "sat"), ("dog",) * 6 + ("a", "cats", "sat")])
    network = transformers.AutoModel.from_pretrained(folder)
    states = network(torch.tensor([[2, 4, 5, 7, 8, 3]])).last_hidden_state[0].detach().numpy()
    np.testing.assert_allclose(short, [states[1], states[2:4].mean(0), states[4]], atol=2e-3)
    np.testing.assert_allclose(long[6:], short, atol=2e-3)


def test_the_cache_spares_the_work_only_for_the_same_weights(folder, tmp_path, monkeypatch):
    monkeypatch.setenv(language.CACHE_VARIABLE, str(tmp_path / "cache"))
    texts = [("a", "cat"), ("dogs",)]
    model = language.LanguageModel(str(tiny_model(tmp_path / "bert", 0)), None, CPU)
    first = np.concatenate(model(texts))
    model._network = None
    np.testing.assert_array_equal(np.concatenate(model(texts)), first)
    other = language.LanguageModel(str(tiny_model(tmp_path / "bert", 1)), None, CPU)
    assert not np.allclose(np.concatenate(other(texts)), first, atol=0.1)


def test_which_labels_are_read_together():
    class Reader:
        width = 1

        def __call__(self, texts):
            asked.extend(" ".join(text) for text in texts)
            return [np.arange(len(text), dtype=np.float16)[:, None] for text in texts]

    rows = ["1\tdogs\t_\t_\t_\t_\t2\tnsubj\t_\t_", "2\tbark\t_\t_\t_\t_\t0\troot\t_\t_"]
    graphs = [
        *raam.loads("(S (NP a cat) sat)", "penn"),
        *raam.loads("\n".join(rows), "conllu"),
        *raam.loads("one two three", "tokens"),
        Graph(["x", "y"], [(0, 1)], directed=False),
    ]
    asked = []
    Features.learn(graphs, vectors=LabelVectors("", None, {}, Reader()))
    assert asked == ["a cat sat", "S", "NP", "dogs bark", "one two three", "x", "y"]


def test_a_model_knows_its_language_model_again_and_hides_node_targets_from_it(folder, tmp_path):
    own = shutil.copytree(folder, tmp_path / "bert")
    trees = raam.loads("(cat (a cats) (a sat)) (dog (a dogs)) (dog sat)", "penn")
    model = RecursiveClassifier(**QUICK, node_targets=True, label_vectors=own).fit(trees)
    expected = model.embed(trees)
    others = [
        rebuilt(tree, ["sat" if tree.children(n) else x for n, x in enumerate(tree.labels)])
        for tree in trees
    ]
    np.testing.assert_array_equal(model.embed(others), expected)
    model.save(tmp_path / "m.raam")
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(model)).embed(trees), expected)
    tiny_model(own, 1)
    with pytest.raises(InputError, match="has other weights"):
        raam.load(tmp_path / "m.raam").predict(trees)
    moved = raam.load(tmp_path / "m.raam").move_label_vectors(folder)
    np.testing.assert_array_equal(moved.embed(trees), expected)


def test_a_real_model_carries_meaning_to_new_words():
    name = "sentence-transformers/all-MiniLM-L6-v2"
    if not isinstance(
        pytest.importorskip("huggingface_hub").try_to_load_from_cache(name, "model.safetensors"),
        str,
    ):
        pytest.skip(f"run `hf download {name}` first")
    animals, vehicles = "cat dog horse sheep lion mouse", "car bus train truck ship bicycle"
    trees = [Graph.tree("", "the", word) for word in f"{animals} {vehicles}".split()]
    model = RecursiveClassifier(**QUICK, label_vectors=name).fit(trees, [0] * 6 + [1] * 6)
    new = [Graph.tree("", "the", word) for word in ("goat", "tiger", "tram", "motorbike")]
    assert model.predict(new).tolist() == [0, 0, 1, 1]
    assert len(model._state()[0]["vectors"]["revision"]) == 40
