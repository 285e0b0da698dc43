# LCCC-base (Wang et al., 2020): 6.8 million Chinese dialogues. It needs a GPU and plenty of memory.
# The files are named one by one, because `datasets` no longer runs the repository's loading script.
data:
  - hf:silver/lccc/lccc_base_train.jsonl.gz
dev:
  - hf:silver/lccc/lccc_base_valid.jsonl.gz
language: zh
minutes: 240
generator:
  pretrained: none
out: runs/lccc
