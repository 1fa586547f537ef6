"""The training corpus of the mention model. It is not part of the wheel."""
