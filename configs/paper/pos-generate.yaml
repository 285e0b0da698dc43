# The paper's choices for its pos-generate model. At this size it wants a GPU and millions of pairs.
#   latentgen train configs/paper/pos-generate.yaml --data FILE --minutes M
latent: pos-generate
generator:
  width: 512
  layers: 6
  heads: 8
  append_tags: true
joint:
  reward: max_f1
  kl_weight: 0
  sampled_loss: 1
decoding:
  method: beam
