import bert_score
import pytest
import torch
import transformers

from latentgen.judging import bertscore

WORDS = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *"i like tea cats no . 今 天 很 好".split()]
REPLIES = ["I like tea.", "no", "今天很好", "cats " * 40]
REFERENCES = [["i like cats.", "no tea"], ["No."], ["天很好", "很好 no", "今天"], ["cats like tea"]]


@pytest.fixture
def model(tmp_path, monkeypatch):
    """A random BERT of three layers, to be read at its second."""
    torch.manual_seed(0)
    sizes = {"hidden_size": 16, "intermediate_size": 16, "num_hidden_layers": 3, "num_attention_heads": 2}
    config = transformers.BertConfig(vocab_size=len(WORDS), initializer_range=0.3, **sizes)
    transformers.BertModel(config).save_pretrained(tmp_path)
    vocabulary = {word: place for place, word in enumerate(WORDS)}
    transformers.BertTokenizer(vocabulary, model_max_length=24).save_pretrained(tmp_path)
    monkeypatch.setitem(bertscore.MODELS, "en", (str(tmp_path), 2))
    monkeypatch.chdir(tmp_path)  # bert-score takes any path with "t5" in it for a T5
    return bertscore.load_bertscore("en", "cpu")


def test_it_equals_the_bert_score_package(model):
    _, _, expected = bert_score.score(REPLIES, REFERENCES, model_type=".", num_layers=2, batch_size=1)
    matrices = model.compare([[reply] for reply in REPLIES], REFERENCES)
    assert [matrix.max() for matrix in matrices] == pytest.approx(expected.tolist(), abs=1e-5)


def test_an_empty_reply_scores_0_and_the_reference_itself_1(model):
    (matrix,) = model.compare([["", " ", "no tea"]], [["no tea"]])
    assert matrix[:, 0] == pytest.approx([0, 0, 1], abs=1e-5)
