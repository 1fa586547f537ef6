"""Review queues, agreement and audits."""
