"""The dev loss by which both fine-tuned language models are judged."""

import torch
from torch.nn.utils.rnn import pad_sequence


@torch.no_grad()
def reply_loss(model: torch.nn.Module, bags: list, ends: list[int], bf16: bool) -> float:
    """For each token of the replies in `bags`, which are (prompt, replies). Any of the `ends` may end a reply."""
    model, device, losses = model.eval(), model.device, []
    ending = torch.tensor(ends, device=device)
    for prompt, replies in bags:
        targets = pad_sequence(list(map(torch.tensor, replies)), batch_first=True, padding_value=-1).to(device)
        written = targets.clamp(min=0)
        ids = torch.cat([written.new_tensor([prompt] * len(replies)), written[:, :-1]], 1)
        with torch.autocast(device.type, torch.bfloat16, enabled=bf16):
            logits = model(input_ids=ids, logits_to_keep=targets.shape[1], use_cache=False).logits
        log_probs = logits.log_softmax(-1, torch.float32)
        own, ended = log_probs.gather(2, written[..., None])[..., 0], log_probs[..., ending].logsumexp(-1)
        losses.append(-torch.where(torch.isin(targets, ending), ended, own)[targets >= 0])
    return float(torch.cat(losses).mean())
