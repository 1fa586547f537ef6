"""Small pretrained encoders of sentences and of images."""

import json
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property
from itertools import takewhile

import numpy as np
import torch
from PIL import Image, ImageOps
from tokenizers import Tokenizer
from torch import Tensor, nn

from firstread.engine.cpu import CPU_LOCK
from firstread.models.checkpoint import (
    Checkpoint,
    load_component,
    load_pretrained,
    wrap_loading_errors,
)
from firstread.schema.errors import ModelError
from firstread.schema.options import Precision
from firstread.schema.questions import Choice, Noul, Question, Score
from firstread.schema.states import RenderedImage, View, content_to_text

DEFAULT_ENCODER = "sentence-transformers/all-MiniLM-L6-v2@1110a243fdf4706b3f48f1d95db1a4f5529b4d41"
DEFAULT_IMAGE_ENCODER = "facebook/dinov2-small@ed25f3a31f01632728cabb09d1542f84ab7b0056"

# A longer sentence is encoded in overlapping windows, so that nothing is truncated.
_WINDOW_TOKENS, _OVERLAP_TOKENS = 128, 48
_MAX_PASSAGE_TOKENS = 512
_SENTENCES_PER_CHUNK = 1024
_CPU_BATCH_TOKENS, _GPU_BATCH_TOKENS = 768, 16_384
_CPU_BATCH_IMAGES, _GPU_BATCH_IMAGES = 4, 64
_IMAGE_SIDE, _LARGE_IMAGE_SIDE = 224, 448


class TextEncoder(nn.Module):
    """An encoder such as BERT, run on many texts in batches of similar length."""

    def __init__(self, checkpoint: Checkpoint) -> None:
        # transformers takes seconds to import, which a run with stored outputs does not need.
        from transformers import AutoModel, AutoTokenizer

        super().__init__()
        self.checkpoint = checkpoint
        # For a sentence's few tokens, eager attention is faster than the CPU's fused kernel.
        self.model = load_pretrained(
            AutoModel, checkpoint, torch.float32, attn_implementation="eager"
        )
        if not hasattr(self.model, "embeddings"):
            raise ModelError(f"'{checkpoint.name}' is not a text encoder such as BERT.")
        self.model.pooler = None
        tokenizer = load_component(AutoTokenizer, checkpoint)
        self._pad_token_id: int = tokenizer.pad_token_id
        self.max_tokens: int = min(tokenizer.model_max_length, _MAX_PASSAGE_TOKENS)
        self.tokenizer: Tokenizer = tokenizer.backend_tokenizer
        self.tokenizer.no_padding()
        self.tokenizer.enable_truncation(_WINDOW_TOKENS, stride=_OVERLAP_TOKENS)
        self.tokenizer.encode_special_tokens = True

    def embed_sentences(self, sentences: Sequence[str]) -> Tensor:
        """Return unit vectors, as sentence-transformers computes them."""
        return nn.functional.normalize(self(sentences, compute_masked_mean), dim=-1)

    def forward(
        self, sentences: Sequence[str], reduce: Callable[[Tensor, Tensor], Tensor]
    ) -> Tensor:
        """Return a row for each sentence: the maximum of `reduce` over the sentence's windows.

        `reduce` maps (windows, tokens, width) states and a (windows, tokens) mask to one row each.
        """
        starts = range(0, len(sentences), _SENTENCES_PER_CHUNK)
        chunks = [list(sentences[start : start + _SENTENCES_PER_CHUNK]) for start in starts]
        rows = []
        # The tokenizer releases the GIL, so it runs ahead while the model computes.
        with ThreadPoolExecutor(1) as executor:
            for windows, sentence_indices in executor.map(self._tokenize_windows, chunks):
                values = torch.cat([reduce(*batch) for batch in self._encode_batches(windows)])
                index = torch.tensor(sentence_indices, device=values.device)[:, None]
                empty = values.new_zeros(max(sentence_indices) + 1, values.shape[1])
                index = index.expand_as(values)
                rows.append(empty.scatter_reduce(0, index, values, "amax", include_self=False))
        return torch.cat(rows)

    def _tokenize_windows(self, sentences: list[str]) -> tuple[list[list[int]], list[int]]:
        """Return the windows' token ids, shortest first, and the index of each one's sentence."""
        encodings = self.tokenizer.encode_batch_fast(sentences)
        windows = [(w.ids, index) for index, e in enumerate(encodings) for w in (e, *e.overflowing)]
        windows.sort(key=lambda window: len(window[0]))
        return [ids for ids, _ in windows], [index for _, index in windows]

    def score_tokens(
        self, passages: Sequence[str], head: nn.Module
    ) -> tuple[Tensor, list[np.ndarray]]:
        """Return `head` of every token, and for each passage its tokens' (row, start, end).

        A passage that has `max_tokens` tokens may have been truncated.
        """
        distinct = list(dict.fromkeys(passages))
        pairs = zip(distinct, self._passage_tokenizer.encode_batch(distinct), strict=True)
        encodings = dict(sorted(pairs, key=lambda pair: len(pair[1])))
        scores = []
        for states, mask in self._encode_batches([e.ids for e in encodings.values()]):
            with torch.autocast(states.device.type, enabled=False):
                scores.append(head(states)[mask])
        offsets, end = {}, 0
        for text, encoding in encodings.items():
            rows = np.arange(end, end := end + len(encoding))
            offsets[text] = np.column_stack([rows, encoding.offsets])
        return torch.cat(scores), [offsets[text] for text in passages]

    @cached_property
    def _passage_tokenizer(self) -> Tokenizer:
        tokenizer = Tokenizer.from_str(self.tokenizer.to_str())
        tokenizer.enable_truncation(self.max_tokens)
        tokenizer.encode_special_tokens = True
        return tokenizer

    def _encode_batches(self, sequences: list[list[int]]) -> Iterator[tuple[Tensor, Tensor]]:
        """Yield the hidden states and the mask of each batch. `sequences` are shortest first."""
        device = self.model.device
        max_tokens = _CPU_BATCH_TOKENS if device.type == "cpu" else _GPU_BATCH_TOKENS
        for batch in _split_by_token_budget(sequences, max_tokens):
            lengths = np.array([len(ids) for ids in batch])
            is_token = np.arange(lengths[-1]) < lengths[:, None]
            ids = np.full(is_token.shape, self._pad_token_id)
            ids[is_token] = np.concatenate(batch)
            mask = torch.from_numpy(is_token).to(device)
            output = self.model(input_ids=torch.from_numpy(ids).to(device), attention_mask=mask)
            yield output.last_hidden_state.float(), mask


def _split_by_token_budget(sequences: list[list[int]], budget: int) -> Iterator[list[list[int]]]:
    start = 0
    for end, ids in enumerate(sequences):
        if end > start and (end - start + 1) * len(ids) > budget:
            yield sequences[start:end]
            start = end
    yield sequences[start:]


def compute_masked_mean(values: Tensor, mask: Tensor) -> Tensor:
    return (values * mask[..., None]).sum(dim=1) / mask.sum(dim=1, keepdim=True)


def get_question_topics(questions: Sequence[Question]) -> list[str]:
    """Return texts to embed: the instructions without any opening words that all of them share."""
    words = [_get_question_text(question).split() for question in questions]
    shared = list(takewhile(lambda column: len(set(column)) == 1, zip(*words, strict=False)))
    return [" ".join(question[len(shared) :] or question).strip("¿?") for question in words]


def get_option_topics(question: Choice | Score) -> list[str]:
    if isinstance(question, Score):
        return [content_to_text(level) for level in question.criteria]
    return [f"{name} {content_to_text(text or '')}" for name, text in question.criteria.items()]


def _get_question_text(question: Question) -> str:
    if question.instructions:
        return content_to_text(question.instructions)
    if isinstance(question, Noul):
        return " ".join(content_to_text(text or "") for text in (question.criteria or {}).values())
    return " ".join(get_option_topics(question)) if isinstance(question, Choice | Score) else ""


class ImageEncoder:
    """A frozen vision transformer that embeds each image as one vector."""

    def __init__(
        self, checkpoint: Checkpoint, view: View, precision: Precision, device: torch.device
    ) -> None:
        from transformers import AutoModel

        from firstread.engine.inference import optimize_encoder

        config = checkpoint.config
        if "patch_size" not in config:
            raise ModelError(f"'{checkpoint.name}' is not a vision transformer such as DINOv2.")
        if precision == "int8":
            raise ModelError("int8 is not built for image encoders. Use another dtype.")
        self.checkpoint = checkpoint
        self._model = load_pretrained(AutoModel, checkpoint, torch.float32).to(device)
        optimize_encoder(self._model, precision, lambda: None)
        with wrap_loading_errors(checkpoint.name):
            settings = json.loads((checkpoint.directory / "preprocessor_config.json").read_bytes())
        self._mean, self._std = (
            torch.tensor(settings.get(key, 0.5), device=device).view(-1, 1, 1)
            for key in ("image_mean", "image_std")
        )
        # DINOv2 takes any size, and a task that renders large images needs their detail.
        side = _LARGE_IMAGE_SIDE if view.size > 2 * _LARGE_IMAGE_SIDE else _IMAGE_SIDE
        self._side: int = (
            side if config["model_type"].startswith("dinov2") else config["image_size"]
        )

    @torch.no_grad()
    def __call__(self, images: Sequence[RenderedImage]) -> Tensor:
        """Return a row for each image."""
        device, rows = self._model.device, []
        size = _CPU_BATCH_IMAGES if device.type == "cpu" else _GPU_BATCH_IMAGES
        for start in range(0, len(images), size):
            squares = np.stack(list(map(self._pad_to_square, images[start : start + size])))
            pixels = torch.from_numpy(squares).to(device).permute(0, 3, 1, 2) / 255
            with CPU_LOCK:
                rows.append(self._embed_pixels((pixels - self._mean) / self._std))
        return torch.cat(rows).cpu()

    def _embed_pixels(self, pixels: Tensor) -> Tensor:
        """Return (images, 3 * width): the class token, and the patches' mean and maximum."""
        states = self._model(pixels).last_hidden_state.float()
        return torch.cat([states[:, 0], states[:, 1:].mean(1), states[:, 1:].amax(1)], 1)

    def _pad_to_square(self, rendered: RenderedImage) -> np.ndarray:
        # The usual center crop would silently drop the edges.
        image = Image.fromarray(rendered.pixels).convert("RGB")
        return np.asarray(ImageOps.pad(image, (self._side, self._side), Image.Resampling.BICUBIC))
