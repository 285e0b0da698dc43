# Circa (Louis, Roth and Radlinski, 2020): English yes/no questions, each with about ten indirect answers.
# It has one split, so whole questions are held out for validation. Its `context` column describes the scene
# and is not a turn, so it is left out.
data:
  - hf:google-research-datasets/circa#train
columns:
  post: question-X
  response: answer-Y
language: en
minutes: 5
generator:
  pretrained: none
out: runs/circa
