"""Convert logits to probabilities, decisions and review flags."""
