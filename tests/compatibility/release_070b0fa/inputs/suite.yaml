format: 1
families:
  boxes:
    development: {file: box_examples.jsonl, sha256: "1160e8b72c019fd196faad60e5e326050e02c800cf4ad1fdb128bd8fff9eeab2"}
    test: {file: box_examples.jsonl, rows: 12, sha256: "1160e8b72c019fd196faad60e5e326050e02c800cf4ad1fdb128bd8fff9eeab2"}
  colours:
    section: out-of-domain
    question: {type: choice, instructions: "Which colour?", criteria: {red, green, blue}}
    reworded: {type: choice, instructions: "What colour?", criteria: {scarlet, lime, navy}}
    test: {file: colours.csv, rows: 12, sha256: "47ab052a0f1d437ed7dd9c5a1c5a8e3da48e01dbfafc9fc592a7c8c358f8cbb9"}
