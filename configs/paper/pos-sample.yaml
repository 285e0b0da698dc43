# The paper's choices for its pos-sample model. At this size it wants a GPU and millions of pairs.
#   latentgen train configs/paper/pos-sample.yaml --data FILE --minutes M
latent: pos-sample
generator:
  width: 512
  layers: 6
  heads: 8
  append_tags: true
predictor:
  candidates: 500
  by_length: false
joint:
  reward: max_f1
  kl_weight: 0
  sampled_loss: 1
decoding:
  method: beam
