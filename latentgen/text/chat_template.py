"""The prompt of a `DialogueTokenizer`, without examples, as a chat template for `transformers`."""

import json
import re

import tokenizers

from latentgen.text.dialogue_tokenizer import CONTEXT_HEADING, DialogueTokenizer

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
_FRAMED = """\
{%- set turns = (messages | rejectattr("role", "eq", "system") | list)[FIRST:] -%}
{{- OPENING -}}
{%- for message in turns[:-1] if message["content"].strip() -%}
    {{- (CONTEXT if loop.first else "\\n") + ("B" if message["role"] == "assistant" else "A") + CUE -}}
    {{- message["content"].split() | join(" ") -}}
{%- endfor -%}
{%- if latent -%}{{- "\\n\\n(" + latent + ")" -}}{%- endif -%}
{{- BETWEEN + (turns[-1]["content"].split() | join(" ")) + AFTER -}}
"""


def chat_template(tokenizer: DialogueTokenizer, reads_context: bool) -> str:
    """The user is A and the assistant is B. System messages are left out, and so is a context that is not read."""
    values = {"FIRST": 0 if reads_context else -1, "COLON": tokenizer.colon, "CUE": tokenizer.colon + tokenizer.gap}
    if tokenizer.frame:
        before, between, after = (text for text, _ in tokenizer.frame)
        values |= {
            "OPENING": before + tokenizer.heading,
            "CONTEXT": CONTEXT_HEADING,
            "BETWEEN": between,
            "AFTER": after,
        }
    else:
        values["OPENING"] = _opening(tokenizer)
    template = _FRAMED if tokenizer.frame else _TEMPLATE
    return re.sub("[A-Z]{3,}", lambda name: json.dumps(values[name[0]], ensure_ascii=False), template)


def _opening(tokenizer: DialogueTokenizer) -> str:
    """SentencePiece puts a space before a text, but perhaps not after `<s>`. The template then has to."""
    backend = tokenizers.Tokenizer.from_str(tokenizer.source)
    backend.no_padding()
    backend.no_truncation()
    marks = "".join(backend.id_to_token(token) or "" for token in tokenizer.opening)
    plain, spaced = (f"{marks}{space}{tokenizer.heading}\n\n" for space in ("", " "))
    needs_space = backend.encode(f"{spaced}B{tokenizer.colon}", add_special_tokens=False).ids == tokenizer.prompt([])
    return spaced if marks and needs_space else plain
