import openai
import pytest
from openai.types.chat import ChatCompletion, ChatCompletionChunk

from tests.server.running import KEY, serving

MESSAGES = [
    {"role": "system", "content": "Be brief."},
    {"role": "user", "content": "Any more tea?"},
    {"role": "assistant", "content": "I want rice."},
    {"role": "user", "content": [{"type": "text", "text": "How about soup?"}]},
]
CONTEXT = ["Any more tea?", "I want rice."]


@pytest.fixture(scope="module")
def official(responder):
    with serving(responder, api_key=KEY) as client:
        direct = openai.DefaultHttpxClient(trust_env=False)
        with openai.OpenAI(base_url=f"{client.url}/v1", api_key=KEY, max_retries=0, http_client=direct) as official:
            yield official


def test_choices_are_the_candidates_whole_or_streamed(official, responder):
    (model,) = official.models.list()
    assert official.models.retrieve(model.id).id == model.id
    request = {"model": model.id, "messages": MESSAGES, "n": 3, "seed": 5, "stop": None, "user": "someone"}
    expected = responder.generate("How about soup?", 3, context=CONTEXT, seed=5)

    choices = official.chat.completions.create(**request).choices
    assert [(each.message.content, each.pattern) for each in choices] == [(x.text, x.pattern) for x in expected]

    with official.chat.completions.stream(**request) as stream:
        streamed = stream.get_final_completion().choices
    assert [(each.message.content, each.finish_reason) for each in streamed] == [(x.text, "stop") for x in expected]


def test_openais_options_and_our_own_reach_the_model(official, responder):
    own = {"banned": ["the"], "settings": {"method": "sample"}}
    choices = official.chat.completions.create(
        model="any", messages=MESSAGES, n=4, temperature=2, top_p=0.9, seed=0, extra_body=own
    ).choices
    own["settings"] |= {"temperature": 2, "top_p": 0.9}
    expected = responder.generate("How about soup?", 4, context=CONTEXT, **own)
    assert [each.message.content for each in choices] == [each.text for each in expected]
    assert official.chat.completions.create(model="any", messages=MESSAGES, temperature=0).choices


def contents(official, **options):
    choices = official.chat.completions.create(model="any", messages=MESSAGES, n=4, **options).choices
    return tuple(each.message.content for each in choices)


def test_samples_differ_without_a_seed_unless_only_the_likeliest_is_wanted(official):
    sampling = {"extra_body": {"settings": {"method": "sample"}}}
    assert len({contents(official, seed=None, **sampling) for _ in range(3)}) > 1
    for fixed in ({"seed": 3}, {"top_p": 0}, {"temperature": 0}):
        assert len({contents(official, **fixed, **sampling) for _ in range(3)}) == 1


def test_max_tokens_and_stop_cut_the_reply_and_say_why(official, responder):
    request = {"model": "any", "messages": MESSAGES, "seed": 0}
    whole = official.chat.completions.create(**request).choices[0].message.content
    first, *_ = responder.language.split(whole)
    for options, expected in (
        ({"max_tokens": 1}, (first.strip(), "length", 1)),
        ({"max_completion_tokens": 99}, (whole, "stop", len(responder.language.split(whole)))),
        ({"stop": whole[len(first.strip()) :]}, (first.strip(), "stop", 1)),
    ):
        answer = official.chat.completions.create(**request, **options)
        (choice,) = answer.choices
        assert (choice.message.content, choice.finish_reason, answer.usage.completion_tokens) == expected


def test_answers_fit_the_clients_schema_and_a_stream_ends_with_usage_on_request(official):
    request = {"model": "any", "messages": MESSAGES, "n": 2, "seed": 0, "max_tokens": 1}
    usage = ChatCompletion.model_validate(official.chat.completions.create(**request).to_dict()).usage
    assert (usage.prompt_tokens, usage.completion_tokens, usage.total_tokens) == (12, 2, 14)

    stream = official.chat.completions.create(**request, stream=True, stream_options={"include_usage": True})
    *parts, last = (ChatCompletionChunk.model_validate(chunk.to_dict()) for chunk in stream)
    assert (last.choices, last.usage) == ([], usage) and all(part.to_dict()["usage"] is None for part in parts)
    assert [part.choices[0].finish_reason for part in parts] == [None, "length"] * 2
    assert all(chunk.choices for chunk in official.chat.completions.create(**request, stream=True))


def test_faults_become_the_clients_own_errors(official):
    with pytest.raises(openai.AuthenticationError, match="API key"):
        official.with_options(api_key="wrong").models.list()
    with pytest.raises(openai.BadRequestError, match="last message must be the user's"):
        official.chat.completions.create(model="toy", messages=MESSAGES[:3], stream=True)
    with pytest.raises(openai.BadRequestError, match="only text"):
        official.chat.completions.create(model="toy", messages=[{"role": "user", "content": [{"type": "image_url"}]}])
