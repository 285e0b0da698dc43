"""The README of an exported folder."""

from latentgen.generators.standalone import Standalone
from latentgen.model import Model

EXPORTED_PAIRS = "pairs.jsonl"

_CHAT = """\
messages = [{"role": "user", "content": "POST"}]
inputs = tokenizer.apply_chat_template(messages, add_generation_prompt=True, return_tensors="pt", return_dict=True)
output = model.generate(**inputs)[0, inputs["input_ids"].shape[1] :]"""
_PLAIN = """\
inputs = tokenizer("POST", return_tensors="pt")
output = model.generate(**inputs)[0]"""
_ENDING = """
latentgen ends a reply when all the tokens that end a line are together likelier than any other, and `generate` takes
them one by one, so it may write on. To end as latentgen does:

```python
ends = model.generation_config.begin_suppress_tokens


def add_up_ends(input_ids, scores):
    scores[:, ends[0]] = scores[:, ends].logsumexp(1)
    return scores


output = model.generate(**inputs, logits_processor=[add_up_ends])[0, inputs["input_ids"].shape[1] :]
```
"""


def export_card(model: Model, standalone: Standalone, with_pairs: bool) -> str:
    blueprint, is_chat = model.blueprint, bool(standalone.chat_template)
    config = blueprint.config
    language = "" if config.tagger == "given" else f"language: {config.language}\n"
    usage = (_CHAT if is_chat else _PLAIN).replace(
        "POST", "你喜欢喝茶吗？" if config.language == "zh" else "Do you like tea?"
    )
    pairs = "The training pairs are not in this folder."
    if with_pairs:
        pairs = f"`{EXPORTED_PAIRS}` holds {config.indexed_posts:,} training posts with their replies, word for word."
    masking = "Private details were masked in training, where rules could find them, so a reply may hold a mask."
    if blueprint.masker is None:
        masking = "They were not masked in training either."
    return f"""---
library_name: transformers
{language}tags: [conversational, latentgen]
---

# A reply model, exported from latentgen

The generator ({model.generator.description}), as one set of weights.
It needs only `transformers`.

```python
from transformers import {standalone.auto_class}, AutoTokenizer

tokenizer = AutoTokenizer.from_pretrained("path/to/this/folder")
model = {standalone.auto_class}.from_pretrained("path/to/this/folder")
{usage}
print(tokenizer.decode(output, skip_special_tokens=True).strip())
```

This writes the greedy reply, without a latent or examples. {_inputs(model, is_chat)}
A greedy reply can be dull, or repeat itself; `do_sample=True` samples instead.
In bf16, rounding can turn a close choice of token the other way.
{_ENDING if is_chat else ""}
## What `transformers` does not do

- **Mask private details** in a post, or put them back into the reply. {masking}
- **Keep spans exact.** latentgen drops a reply with a link, price or identifier that is in neither the post nor the
  corpus. Here the model may invent one.
- **Choose a latent or hold a reply to a pattern**, or select training pairs as examples.
- **Rank.** latentgen writes many drafts, and keeps the best that differ.
- Apply the model's banned words, word limits and penalties for repeats; tidy spacing and punctuation; cut a post to
  {config.generator.max_post_pieces} tokens; or read a special token's name in a post as plain text.

{pairs} The model can repeat anything in its corpus or its base model, including
private or offensive text. The base model's licence applies.
"""


def _inputs(model: Model, is_chat: bool) -> str:
    """How to give the context and the latent, if the generator reads them."""
    blueprint, lines = model.blueprint, []
    if not blueprint.config.reads_context:
        lines.append("The model was trained without earlier turns, and reads only the last message.")
    elif is_chat:
        lines.append("Earlier turns go in `messages`. A system message is not read.")
    else:
        lines.append("Earlier turns follow the post, latest first, each after ` Before: `.")
    if blueprint.latent.form and model.generator.reads_latent:
        text = blueprint.latent.as_text(["..."])
        how = f'give `latent="{text.strip()}"` to `apply_chat_template`' if is_chat else f"end the input with `{text}`"
        lines.append(f"It was trained to follow a latent: {how}.")
    return "\n".join(lines)
