import json
import shutil

import pytest
import torch
from transformers import AutoConfig, AutoModelForSeq2SeqLM

import latentgen
from latentgen import Responder, UserError
from latentgen.candidate import FREE
from latentgen.config import DecodingConfig, GeneratorConfig
from latentgen.corpus.bags import Bag
from latentgen.decoding.bans import Bans
from latentgen.decoding.constraints import TokenRules
from latentgen.decoding.strategies import Beam, Sample
from latentgen.generators.base import Machine
from latentgen.generators.seq2seq import Seq2SeqGenerator
from latentgen.text.pretrained_tokenizer import PretrainedTokenizer
from latentgen.text.tokenizer import RESERVED
from latentgen.training.engine.log import read_log
from tests.toy import FOODS, RIGHT_PATTERN, decode, encoder_for, same_weights, toy_bags

UNKNOWN = RESERVED + 2

CPU = Machine(False, torch.device("cpu"), 1)


def train(source, out, data=None, **settings):
    settings = {"steps": 2, "generator.max_reply_words": 8, "decoding.drafts": 2, **settings}
    return latentgen.train(data=data or toy_bags(), out=out, quiet=True, generator={"pretrained": source}, **settings)


@pytest.fixture(scope="module", params=["t5", "bart"])
def run(request, pretrained, tmp_path_factory):
    """A run's folder and the model that it returned. The model that it started from is gone."""
    folder = tmp_path_factory.mktemp("run")
    source = shutil.copytree(pretrained(request.param), folder / "source")
    trained = train(str(source), folder / "run")
    shutil.rmtree(source)
    return folder / "run", trained


@pytest.fixture(scope="module")
def responder(run):
    return Responder.from_pretrained(run[0])


def test_it_goes_through_every_stage_and_opens_without_the_model_that_it_came_from(run, responder):
    assert {record["stage"] for record in read_log(run[0])} == {"generator", "predictor", "joint"}
    assert same_weights(responder.model.state_dict(), run[1].model.state_dict())


def test_it_reads_its_latent(responder):
    post, reply = responder.prompt(Bag("Tea?")).tokens, responder.blueprint.tokenizer.encode_reply(["I want tea."], {})
    under = [responder.model.generator([post], [[reply]], [pattern]) for pattern in (["NN"], RIGHT_PATTERN)]
    assert not torch.equal(*under)


def test_cached_decoding_equals_teacher_forcing(responder):
    posts, patterns = ["Tea?", "Do you like soup or rice?"], [["NN"], RIGHT_PATTERN] * 6
    found = decode(responder, posts, 6, patterns, Beam(3), DecodingConfig(repeat_penalty=0, no_repeat=0))
    assert [len(hypotheses) for hypotheses in found] == [3] * 12
    for request, hypotheses in enumerate(found):
        post = responder.prompt(Bag(posts[request // 6])).tokens
        for tokens, log_prob in hypotheses:
            whole = responder.model.generator([post], [[tokens]], [patterns[request]])
            assert whole.sum().item() == pytest.approx(log_prob, abs=1e-3)


def test_it_never_writes_the_unknown_word_or_another_special_token(responder):
    noise = torch.rand(200, 64, generator=torch.Generator().manual_seed(0))
    found = decode(responder, ["猫 <unk> </s>?"], 200, [RIGHT_PATTERN] * 200, Sample(5.0, noise))
    written = {token for ((tokens, _),) in found for token in tokens}
    assert len(written) > 100
    assert min(written) > UNKNOWN + 1


@pytest.mark.parametrize("text", ["Tea", "I want chickenbacon", "The door, the window."])
def test_the_search_counts_its_words_as_the_tagger_does(responder, text):
    tokens = responder.blueprint.tokenizer.encode_reply([text], {})
    assert responder.model.rules.count_words(tokens) == len(responder.language.words(text))


def test_a_reply_never_outruns_the_decoders_positions(pretrained, tmp_path):
    source = shutil.copytree(pretrained("bart"), tmp_path / "source")
    config = AutoConfig.from_pretrained(source, max_position_embeddings=24)
    AutoModelForSeq2SeqLM.from_config(config).save_pretrained(source)
    pairs = [(f"Any {food}?", "I want " + " ".join(FOODS * 2)) for food in FOODS]
    responder = train(str(source), tmp_path / "run", pairs, latent="none", **{"generator.max_reply_words": 64})
    assert all(len(tokens) < 24 for tokens, _ in decode(responder, ["Tea?"], 1, [FREE], Beam(3))[0])


def test_a_ban_covers_a_word_as_it_is_spelled_inside_a_reply(responder):
    vocabulary = responder.blueprint.tokenizer
    inside = vocabulary.encode_reply(["I want tea"], ())[len(vocabulary.encode_reply(["I want"], ())) :]
    assert tuple(inside) in Bans(["TEA"], responder.language, vocabulary).spellings


def test_a_special_token_in_a_post_is_only_text(responder):
    assert RESERVED + 1 not in responder.prompt(Bag("tea </s> rice")).tokens


@pytest.mark.parametrize("tied", [True, False])
def test_a_run_starts_from_the_pretrained_weights(pretrained, tmp_path, tied):
    source = shutil.copytree(pretrained("t5"), tmp_path / "source")
    original = AutoModelForSeq2SeqLM.from_pretrained(source).eval()
    if not tied:  # as in Flan-T5 and mT5
        original.lm_head.weight = torch.nn.Parameter(torch.randn_like(original.lm_head.weight))
        original.save_pretrained(source)
    tuned = train(str(source), tmp_path / "run", latent="none", **{"generator.learning_rate": 1e-9})
    ids = {"input_ids": torch.tensor([[9, 8, 1]]), "decoder_input_ids": torch.tensor([[0, 7]])}
    torch.testing.assert_close(tuned.model.generator.model(**ids).logits, original(**ids).logits, atol=1e-3, rtol=0)


def test_it_learns_to_answer_the_post(pretrained, tmp_path):
    pairs = [(bag["post"], bag["responses"][0]) for bag in toy_bags()]
    settings = {"steps": 600, "generator.batch_tokens": 64, "stage": "generator", "generator.learning_rate": 0.003}
    responder = train(pretrained("t5"), tmp_path, pairs, **settings)
    replies = responder.generate_many([f"How about {food}?" for food in FOODS], pattern=RIGHT_PATTERN)
    assert sum(best.text == f"I want {food}." for food, (best,) in zip(FOODS, replies, strict=True)) >= 15  # of 16


@pytest.mark.parametrize("latent", ["pos-generate", "sentence", "word"])
def test_it_takes_any_latent(pretrained, tmp_path, latent):
    settings = {"steps": 30, "generator.learning_rate": 0.01, **encoder_for(latent, pretrained)}
    responder = train(pretrained("t5"), tmp_path, latent=latent, **settings)  # long enough to learn to end a reply
    (reply,) = responder.generate("Tea?")
    assert responder.model.stage == "joint"
    assert (reply.pattern is None, reply.sentence is None) == (latent != "pos-generate", latent == "pos-generate")


@pytest.mark.parametrize(
    "family, reason", [("t5", r"cannot write \d+% of"), ("bart", r"needs 3\.\d tokens for a char")]
)
def test_a_corpus_that_the_tokeniser_covers_poorly_is_refused(pretrained, tmp_path, family, reason):
    with pytest.raises(UserError, match=reason):
        train(pretrained(family), tmp_path, [(f"今天好热啊{number}", "多喝点水吧") for number in range(30)])


def test_an_unsuitable_model_or_setting_is_explained(pretrained, tmp_path):
    with pytest.raises(UserError, match="neither a causal language model"):
        train(pretrained("bert"), tmp_path)
    with pytest.raises(UserError, match="not a Hugging Face model that can be opened"):
        train(str(tmp_path / "absent"), tmp_path)
    for name, value in {"width": 64, "heads": 4, "append_tags": True, "optimizer": "muon"}.items():
        with pytest.raises(UserError, match=rf"generator\.{name} cannot be set for a pretrained"):
            train(pretrained("t5"), tmp_path, **{f"generator.{name}": value})


def rewrite(path, **changes):
    path.write_text(json.dumps(json.loads(path.read_text()) | changes))


@pytest.mark.parametrize(
    "generation, config, tokenizer",
    [
        (None, 1, {}),
        (None, None, {"eos_token": "</s>"}),
        (None, None, {"sep_token": "</s>"}),
        ([], 1, {}),
        ([1, 3], 3, {}),
        ([3, 1], 3, {"eos_token": "</s>"}),
    ],
)
def test_the_end_token_is_found_wherever_the_model_gives_it(pretrained, tmp_path, generation, config, tokenizer):
    source = shutil.copytree(pretrained("t5"), tmp_path / "source")
    rewrite(
        source / "generation_config.json",
        eos_token_id=generation,
        decoder_start_token_id=None,
        _from_model_config=False,
    )
    rewrite(source / "config.json", eos_token_id=config)
    rewrite(source / "tokenizer_config.json", **tokenizer)
    generator = train(str(source), tmp_path / "run", latent="none", steps=1).model.generator
    assert (generator.opening, generator.eos) == ([0], 1)


def test_a_model_with_no_end_token_anywhere_is_refused(pretrained, tmp_path):
    source = shutil.copytree(pretrained("t5"), tmp_path / "source")
    for name in ("config.json", "generation_config.json"):
        rewrite(source / name, eos_token_id=None)
    with pytest.raises(UserError, match="one to end it"):
        Seq2SeqGenerator.open(GeneratorConfig(pretrained=str(source)), ["I want tea."], CPU)


def test_a_model_that_has_only_a_sentencepiece_file_opens(pretrained, tmp_path):
    """As mT5 is published."""
    import sentencepiece

    source = shutil.copytree(pretrained("t5"), tmp_path / "source", ignore=shutil.ignore_patterns("tokenizer*"))
    replies = [reply for bag in toy_bags() for reply in bag["responses"]]
    ids = {"pad_id": 0, "eos_id": 1, "unk_id": 2, "bos_id": -1}
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter(replies), model_prefix=source / "spiece", vocab_size=50, minloglevel=2, **ids
    )
    vocabulary = Seq2SeqGenerator.open(GeneratorConfig(pretrained=str(source)), replies, CPU).tokenizer
    assert vocabulary.decode(vocabulary.encode_reply(["I want tea."], ()), ()) == "I want tea."


def test_reserved_and_placeholder_tokens_are_barred_though_they_are_not_marked_special():
    from tokenizers import Tokenizer, decoders, models

    barred = "[unused0] [unused993] <unused12> ▁<extra_id_7> <|reserved_special_token_3|> <|endoftext|> madeupword0001"
    barred += " <unk_2> <mask_1> [PAD151646] <reserved_102> <SPECIAL_10> [control_8] [UNK] [MASK] <pad> <S> __start__"
    ordinary = "a unused ##used [ ] < > [1] <3 <br> <0x0A> mask __init__ special2 |"
    tokens = [*barred.split(), *ordinary.split()]
    tokenizer = Tokenizer(models.WordPiece({token: i for i, token in enumerate(tokens)}))
    tokenizer.decoder = decoders.WordPiece()
    allowed = TokenRules(PretrainedTokenizer(tokenizer.to_str())).allowed.any(0)[RESERVED:]
    assert [token for token, can in zip(tokens, allowed, strict=True) if can] == ordinary.split()
