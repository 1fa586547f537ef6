"""The training code of the default brain MRI models. It is not part of the wheel."""
