import numpy as np

from raam.codecs import neighbours


def test_blocks_agree_with_brute_force(monkeypatch):
    monkeypatch.setattr(neighbours, "_STORED_BLOCK", 3)
    monkeypatch.setattr(neighbours, "_QUERY_BLOCK", 2)
    random = np.random.default_rng(0)
    stored, queries = random.normal(size=(20, 4)), random.normal(size=(5, 4))
    rows, distances = neighbours.nearest(stored, lambda block: block, queries, 7)
    all_distances = np.linalg.norm(queries[:, None] - stored, axis=2)
    np.testing.assert_array_equal(rows, all_distances.argsort()[:, :7])
    np.testing.assert_allclose(distances, np.sort(all_distances)[:, :7])


def test_earlier_rows_win_ties():
    rows, _ = neighbours.nearest(np.ones((9000, 4)), lambda block: block, np.zeros((1, 4)), 3)
    assert rows.tolist() == [[0, 1, 2]]
