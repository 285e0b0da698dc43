# A keyword model, the approach of the paper's rivals HGFU and GMDR, with the size and choices of the paper's own models.
#   latentgen train configs/paper/word.yaml --data FILE --minutes M
latent: word
generator:
  width: 512
  layers: 6
  heads: 8
joint:
  reward: max_f1
  kl_weight: 0
  sampled_loss: 1
decoding:
  method: beam
