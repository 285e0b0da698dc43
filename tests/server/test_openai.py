import openai
import pytest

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
        model="any", messages=MESSAGES, n=4, temperature=2, top_p=0.9, max_tokens=2, seed=None, extra_body=own
    ).choices
    own["settings"] |= {"temperature": 2, "top_p": 0.9, "max_words": 2}
    expected = responder.generate("How about soup?", 4, context=CONTEXT, **own)
    assert [each.message.content for each in choices] == [each.text for each in expected]
    assert official.chat.completions.create(model="any", messages=MESSAGES, temperature=0).choices


def test_faults_become_the_clients_own_errors(official):
    with pytest.raises(openai.AuthenticationError, match="API key"):
        official.with_options(api_key="wrong").models.list()
    with pytest.raises(openai.BadRequestError, match="last message must be the user's"):
        official.chat.completions.create(model="toy", messages=MESSAGES[:3], stream=True)
    with pytest.raises(openai.BadRequestError, match="only text"):
        official.chat.completions.create(model="toy", messages=[{"role": "user", "content": [{"type": "image_url"}]}])
