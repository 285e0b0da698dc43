"""The prompt of a `DialogueTokenizer`, without examples, as a chat template for `transformers`."""

import json
from functools import partial

import tokenizers

from latentgen.text.dialogue_tokenizer import DialogueTokenizer

_TEMPLATE = """\
{{- OPENING -}}
{%- for message in (messages | rejectattr("role", "eq", "system") | list)[FIRST:] -%}
    {%- set text = message["content"].split() | join(" ") -%}
    {%- if text -%}
        {{- ("B" if message["role"] == "assistant" else "A") + CUE + text + "\\n" -}}
    {%- endif -%}
{%- endfor -%}
{%- if add_generation_prompt -%}
    {%- if latent -%}{{- "(" + latent + ")\\n" -}}{%- endif -%}
    {{- "B" + COLON -}}
{%- endif -%}
"""


def chat_template(tokenizer: DialogueTokenizer, reads_context: bool) -> str:
    """The user is A and the assistant is B. System messages are left out, and so is a context that is not read."""
    literal = partial(json.dumps, ensure_ascii=False)
    template = _TEMPLATE.replace("FIRST", "0" if reads_context else "-1").replace("COLON", literal(tokenizer.colon))
    return template.replace("CUE", literal(tokenizer.colon + tokenizer.gap)).replace(
        "OPENING", literal(_opening(tokenizer))
    )


def _opening(tokenizer: DialogueTokenizer) -> str:
    """SentencePiece puts a space before a text, but perhaps not after `<s>`. The template then has to."""
    backend = tokenizers.Tokenizer.from_str(tokenizer.source)
    backend.no_padding()
    backend.no_truncation()
    marks = "".join(backend.id_to_token(token) or "" for token in tokenizer.opening)
    plain, spaced = (f"{marks}{space}{tokenizer.heading}\n\n" for space in ("", " "))
    needs_space = backend.encode(f"{spaced}B{tokenizer.colon}", add_special_tokens=False).ids == tokenizer.prompt([])
    return spaced if marks and needs_space else plain
