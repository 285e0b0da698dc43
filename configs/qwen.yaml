# Chinese with Qwen, which read far more Chinese in pretraining than the default base did.
# This recipe has not been run: the tests cover only a tiny model of the same architecture.
#   latentgen train configs/qwen.yaml --data FILE --minutes 30
language: zh
generator:
  pretrained: Qwen/Qwen2.5-1.5B-Instruct
