"""States, questions, tasks, model outputs, results and errors. Nothing here imports torch."""
