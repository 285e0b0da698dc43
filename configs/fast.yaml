# English replies in a quarter of the default's time, from a base of 0.7 GB. They make sense less often.
#   latentgen train configs/fast.yaml --data FILE
generator:
  pretrained: HuggingFaceTB/SmolLM2-360M-Instruct
