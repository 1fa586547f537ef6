# An experiment: a small pointer model, trained only on text that may be redistributed.
# `python -m corpus.adapter_data DATA` writes its data. docs/measurements.md has the results.
format: 1
base: HuggingFaceTB/SmolLM2-135M-Instruct@12fd25f77366fa6b3b4b768ec3050bf629380bac
kind: pointer
learning_rate: 5e-4
batch_size: 4
hold_out: 0

data:
  - examples: decisions.jsonl
  - examples: pairs.jsonl
