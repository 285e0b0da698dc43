import subprocess
import sys

import numpy as np
import pytest
import torch
import transformers
from tokenizers import Tokenizer, decoders, models, pre_tokenizers

import latentgen
from latentgen import UserError, judging
from latentgen.corpus.bags import Bag
from latentgen.judging.causal import CausalModel
from latentgen.judging.logistic import judgement
from latentgen.judging.next_sentence import NextSentenceModel
from latentgen.judging.words import word_features
from latentgen.text.languages import get_language

SIZES = {"hidden_size": 16, "intermediate_size": 16, "num_hidden_layers": 2, "num_attention_heads": 2}
DIALOGUES = {
    "en": (
        [Bag("Do you like tea?", context=("Hello.",)), Bag("Where is the cat?"), Bag("")],
        [["I prefer coffee.", "No", "Green tea, please!"], ["No", "Under the bed."], ["Fine."]],
    ),
    "zh": (
        [Bag("你喜欢茶吗？", context=("你好",)), Bag("猫在哪里"), Bag("")],
        [["我更喜欢咖啡", "不", "绿茶，谢谢！"], ["不", "在床底下"], ["好"]],
    ),
}


def save(folder, model, tokenizer):
    model.save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return str(folder)


def byte_tokenizer():
    alphabet = sorted(pre_tokenizers.ByteLevel.alphabet())
    tokenizer = Tokenizer(models.BPE({token: place for place, token in enumerate(["<s>", *alphabet])}, []))
    tokenizer.pre_tokenizer, tokenizer.decoder = pre_tokenizers.ByteLevel(False), decoders.ByteLevel()
    return transformers.PreTrainedTokenizerFast(tokenizer_object=tokenizer, bos_token="<s>")


@pytest.fixture(scope="module")
def folders(tmp_path_factory):
    """Random models, with weights large enough that every input matters."""
    root, made = tmp_path_factory.mktemp("judges"), {}
    torch.manual_seed(0)
    for family in ("llama", "qwen2", "gpt2", "roberta"):
        sizes = SIZES | ({"num_key_value_heads": 2} if family == "qwen2" else {})
        config = transformers.AutoConfig.for_model(family, vocab_size=257, initializer_range=0.3, **sizes)
        made[family] = save(root / family, transformers.AutoModelForCausalLM.from_config(config), byte_tokenizer())
    tokens = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *sorted(set(repr(DIALOGUES) + "。"))]
    tokenizer = transformers.BertTokenizer({token: place for place, token in enumerate(tokens)})
    config = transformers.BertConfig(vocab_size=len(tokens), initializer_range=0.3, **SIZES)
    made["bert"] = save(root / "bert", transformers.BertForPreTraining(config), tokenizer)
    made["encoder"] = save(root / "encoder", transformers.BertModel(config), tokenizer)
    return made


@pytest.fixture(autouse=True)
def tiny_defaults(folders, monkeypatch):
    for language, model in (("en", "llama"), ("zh", "bert")):
        monkeypatch.setitem(judging.DEFAULTS, language, judging.Default(folders[model], folders["encoder"], 0.5))


@pytest.mark.parametrize(("language", "model"), [("en", "llama"), ("en", "gpt2"), ("zh", "qwen2"), ("zh", "bert")])
def test_a_replys_features_do_not_depend_on_what_is_judged_with_it(folders, language, model):
    extractor, (bags, replies) = judging.load_judge(language, folders[model]).features, DIALOGUES[language]
    bags, replies = bags * 12, [replies[0] * 30, *replies[1:], *replies * 11]  # more than one row holds
    together = extractor.extract(bags, replies)
    for place in (0, 1, 2, 34):
        for reply, found in list(zip(replies[place], together[place], strict=True))[-3:]:
            assert found == pytest.approx(extractor.extract([bags[place]], [[reply]])[0][0], abs=1e-3)


@pytest.mark.parametrize("language", ["en", "zh"])
def test_in_8_bits_a_reply_is_judged_nearly_the_same_whatever_is_beside_it_and_the_name_says_so(language, monkeypatch):
    (bags, replies), eager = DIALOGUES[language], judging.load_judge(language)
    monkeypatch.setenv("LATENTGEN_RUNTIME", "int8")
    int8, replies = judging.load_judge(language), [replies[0] * 7, *replies[1:]]
    assert int8.name == f"{eager.name}-int8"
    found, expected = (each.features.extract(bags, replies) for each in (int8, eager))
    for bag, group, own, others in zip(bags, replies, found, expected, strict=True):
        assert own[-1] == pytest.approx(int8.features.extract([bag], [group[-1:]])[0][0], abs=1e-4)
        assert 0 < abs(own[-1]["likelihood_alone"] - others[-1]["likelihood_alone"]) < 0.1


@pytest.mark.parametrize("language", ["en", "zh"])
def test_sense_reads_the_post_and_context_but_fluency_does_not(language):
    (first, second, _), ((reply, *_), *_) = DIALOGUES[language]
    found = judging.load_judge(language).judge([first, second, Bag(first.post)], [[reply]] * 3)
    assert min(np.diff(np.log(sorted(each.sense for (each,) in found)))) > 1e-4
    assert [each.fluency for (each,) in found] == pytest.approx([found[0][0].fluency] * 3)


@pytest.mark.parametrize("language", ["en", "zh"])
def test_the_post_again_and_a_reply_without_words_make_no_sense(language):
    (bag, *_), ((reply, *_), *_) = DIALOGUES[language]
    (found,) = judging.load_judge(language).judge([bag], [["", reply, " ?!", bag.post, bag.context[0]]])
    assert [each.sense > 0 for each in found] == [False, True, False, False, False]
    assert found[0] == found[2] == (0, 0)


def test_spacing_and_a_final_stop_change_nothing():
    ((plain, tokenised),) = judging.load_judge("en").judge([Bag("Tea?")], [["No, I don't.", "No , I do n't"]])
    assert plain == pytest.approx(tokenised)


def test_very_long_texts_are_judged():
    for language, text in (("en", "tea and cake " * 9000), ("zh", "你喜欢茶" * 9000)):
        ((found,),) = judging.load_judge(language).judge([Bag(text, context=(text,) * 9)], [[text[1:]]])
        assert 0 <= found.sense < 0.1


@pytest.mark.parametrize(
    ("language", "post", "specific", "stock", "borrowed", "loop"),
    [
        ("en", "Is it raining?", "Take an umbrella.", "I do not know.", "It is raining, I know.", "so wet " * 5),
        ("zh", "外面下雨了吗", "记得带雨伞", "我也是", "我也是下雨了", "好大的雨" * 5),
    ],
)
def test_stock_replies_borrowed_words_and_loops_are_seen(language, post, specific, stock, borrowed, loop):
    def measure(reply):
        return word_features([post], reply, get_language(language))

    assert measure(specific)["blandness"] < 0.4 < 0.8 < min(measure(stock)["blandness"], measure(borrowed)["blandness"])
    assert measure(specific)["repetition"] == 0 < 0.5 < measure(loop)["repetition"]


@pytest.mark.parametrize("model", [CausalModel, NextSentenceModel])
def test_the_coefficients_reward_likelihood_and_relevance_and_mark_down_blandness(model):
    usual = dict.fromkeys([*model.SENSE, *model.FLUENCY, "copying", "repetition"], 0.2) | {"likelihood_alone": -3}

    def moved(name):
        before, after = (
            judgement(each, model.SENSE, model.FLUENCY) for each in (usual, usual | {name: usual[name] + 0.5})
        )
        return after.sense - before.sense, after.fluency - before.fluency

    assert moved("likelihood_alone")[1] > 0
    assert moved("similarity")[0] > 0 > moved("blandness")[0]
    assert moved("pmi" if model is CausalModel else "next_sentence")[0] > 0


def test_the_scorecard_names_the_judge_and_knows_only_the_defaults_agreement(folders):
    def row(**options):
        return latentgen.score(["I prefer coffee.", "Under the bed."], posts=["Tea?", "Cat?"], **options).rows[0]

    default, other = row(), row(judge=folders["gpt2"])
    assert "judge:llama-" in default["signature"] and default["judge_agreement"] == 0.5
    assert "judge:gpt2-" in other["signature"] and other["judge_agreement"] is None
    assert default["sense"] != other["sense"]


@pytest.mark.parametrize(("model", "cause"), [("encoder", "lacks its next-sentence"), ("roberta", "causal language")])
def test_a_model_that_cannot_judge_is_refused(folders, model, cause):
    with pytest.raises(UserError, match=cause):
        judging.load_judge("en", folders[model])


def test_a_judge_that_cannot_be_fetched_leaves_torch_unimported():
    code = (
        "import sys, latentgen; card = latentgen.score(['No thanks.'], posts=['Do you like tea?']);"
        "print(card.verdict, 'torch' in sys.modules)"
    )
    printed = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
    assert printed.startswith("Sense was not measured") and printed.endswith("False\n")
