"""Every kind of model, behind `base.Model`. `loader` selects the kind from a model's name."""
