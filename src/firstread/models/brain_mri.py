"""The encoder and the network of the shipped brain MRI specialists. `mri_training` fits them."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn

from firstread.images.heads import normalize_head_slice
from firstread.models.encoder import ImageEncoder
from firstread.models.vision import ImageSpecialist, SliceEmbeddings, SliceNetwork
from firstread.schema.questions import Question
from firstread.schema.states import Pooling, RenderedImage

_TEXTURE_LAYERS = (2, 5, 8)
CLASS_TOKEN_SIZE = 384
EXEMPLAR_COUNT = 600


class BrainEncoder(ImageEncoder):
    """Embeds a normalized slice, with statistics of the early layers, which retain fine texture."""

    def _pad_to_square(self, rendered: RenderedImage) -> np.ndarray:
        return normalize_head_slice(rendered.pixels, self._side)[..., None]

    def _embed_pixels(self, pixels: Tensor) -> Tensor:
        """Return (images, 9 * width), starting with the class token."""
        output = self._model(pixels, output_hidden_states=True)
        states = output.last_hidden_state.float()
        parts = [states[:, 0], states[:, 1:].mean(1), states[:, 1:].amax(1)]
        for layer in _TEXTURE_LAYERS:
            parts += torch.std_mean(output.hidden_states[layer][:, 1:].float(), 1)
        return torch.cat(parts, 1)


class BrainNetwork(SliceNetwork):
    """Adds two tests of scope, because a linear head is confident on any input.

    The distance from the exemplars rejects other anatomy. `scope_head` rejects a brain in another
    contrast, such as CT or diffusion imaging, whose class token is close to an exemplar.
    """

    exemplars: Tensor
    """Class tokens of training images, as unit vectors."""

    def __init__(self, size: int, questions: Sequence[Question], pool: Pooling) -> None:
        super().__init__(size, questions, pool)
        self.scope_head = nn.Linear(size, 1)
        exemplars = torch.zeros(EXEMPLAR_COUNT, CLASS_TOKEN_SIZE, dtype=torch.float16)
        self.register_buffer("exemplars", exemplars)

    def compute_exemplar_similarities(self, vectors: Tensor) -> Tensor:
        """Return the (images, exemplars) cosines."""
        return nn.functional.normalize(vectors[:, :CLASS_TOKEN_SIZE]) @ self.exemplars.float().T

    def compute_training_similarity(self, record: SliceEmbeddings) -> float:
        """Return the mean cosine between each slice and its nearest exemplar."""
        return float(self.compute_exemplar_similarities(record.vectors).amax(1).mean())

    def is_in_scope(self, record: SliceEmbeddings, min_scope_score: float) -> bool:
        # The pixels of an echo-planar image can pass both tests.
        if not record.may_be_structural_mri:
            return False
        log_odds = self.scope_head((record.vectors - self.centre) / self.spread).mean()
        return bool(log_odds > 0) and super().is_in_scope(record, min_scope_score)


class BrainSpecialist(ImageSpecialist):
    _encoder_class = BrainEncoder

    def _create_network(self, size: int) -> SliceNetwork:
        return BrainNetwork(size, self._manifest.questions, self._view.pool)
