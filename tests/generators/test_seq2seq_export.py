"""A pretrained encoder-decoder under onnxruntime."""

from itertools import chain

import pytest
import torch

import latentgen
from latentgen import Responder, UserError
from latentgen.decoding.strategies import NOISE, Beam, Sample
from tests.toy import decode, toy_bags

POSTS = ["Do you like tea?", "Any more soup or rice? " * 3, "Tea", "Is the door open?"]


@pytest.mark.parametrize("family", ["t5", "bart"])
def test_in_fp32_it_writes_the_eager_replies_and_int8_is_refused(family, pretrained, tmp_path):
    settings = {"generator.pretrained": pretrained(family), "generator.max_reply_words": 5, "latent": "none"}
    eager = latentgen.train(
        data=toy_bags()[:12], out=tmp_path, steps=1, quiet=True, decoding={"method": "greedy"}, **settings
    )
    fp32 = Responder.from_pretrained(tmp_path, runtime="fp32")
    assert fp32.model.generator.graph and not eager.model.generator.graph
    noise = torch.rand(6 * len(POSTS), NOISE, generator=torch.Generator().manual_seed(0))
    for each, strategy in ((1, Beam(1)), (1, Beam(5)), (6, Sample(1.0, noise))):
        found, expected = (
            dict(chain(*decode(responder, POSTS, each, [()] * each * len(POSTS), strategy)))
            for responder in (fp32, eager)
        )
        assert found and found == pytest.approx(expected, abs=1e-3)
    with pytest.raises(UserError, match="cannot run as int8"):
        Responder.from_pretrained(tmp_path, runtime="int8")
