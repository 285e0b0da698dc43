# The paper's choices for its sentence model. At this size it wants a GPU and millions of pairs.
#   latentgen train configs/paper/sentence.yaml --data FILE --minutes M
latent: sentence
generator:
  width: 512
  layers: 6
  heads: 8
predictor:
  candidates: 50000
joint:
  reward: max_f1
  kl_weight: 0
  sampled_loss: 1
decoding:
  method: beam
