# A small model that is trained from scratch. It downloads nothing and answers in milliseconds, but needs a large or
# narrow corpus to make sense.
#   latentgen train configs/scratch.yaml --data FILE
generator:
  pretrained: none
