format: 1
base: fixtures/decoder
kind: pointer
score_head: ordinal
name_prior: true
rank: 4
alpha: 8
objective: log-loss
learning_rate: 0.01
epochs: 1
batch_size: 8
hold_out: 0.2
shuffle_options: true
max_tokens: 2048
seed: 3
checkpoint_seconds: 0
data:
  - examples: box_examples.jsonl
    repeat: 2
  - table: boxes.csv
    name: table
    task: box_task.yaml
    id: id
    text: [text]
    group: group
    rows: 12
    balance: true
    hold_out_first: 6
    wordings:
      colour:
        instructions: ["What is its colour?"]
        synonyms: {red: [scarlet], green: [lime], blue: [navy]}
    derived:
      blue:
        of: colour
        question: {type: noul, instructions: "Is it blue?"}
        answers: {red: "no", green: "no", blue: "yes"}
        share: 0.5
  - generate: none_of_the_above
    rows: 2
