"""The models that accept images: vision-language models, and specialists fitted on slices."""

from __future__ import annotations

import json
import math
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import torch
from PIL.Image import Image, fromarray
from torch import Tensor, nn
from transformers import AutoModelForImageTextToText

from firstread.engine.branches import Tokens
from firstread.engine.core import Engine
from firstread.engine.forward import EmbeddingInserts
from firstread.engine.inference import get_weights_dtype, optimize_vision_tower
from firstread.models.base import (
    NOT_FINITE,
    OUT_OF_MEMORY,
    Capabilities,
    ModelInput,
    pool_image_outputs,
)
from firstread.models.chat import ChatFormat
from firstread.models.checkpoint import (
    Checkpoint,
    ModelSource,
    find_base_checkpoint,
    load_component,
    load_pretrained,
    wrap_loading_errors,
)
from firstread.models.encoder import ImageEncoder
from firstread.models.llm import LanguageModel, QuestionPlan
from firstread.models.prompts import add_image_instructions, get_system_prompt
from firstread.models.specialist import (
    FittedModel,
    QuestionHeads,
    compute_grouped_logsumexp,
    read_weights,
)
from firstread.schema.errors import ModelError, StateError, StateTooLong
from firstread.schema.outputs import Caveat, Failure, ModelOutput, QuestionOutput
from firstread.schema.questions import Question, Questions
from firstread.schema.states import ImagePrompt, ImageState, Pooling, RenderedImage, View, hash_json

# Increment this if image preparation or pooling changes. That invalidates calibrations.
_VERSION = 1


class VisionLanguageModel(LanguageModel):
    """A chat model that also takes images. Each image is encoded once for all questions."""

    capabilities = Capabilities(accepts_images=True, gives_evidence=True)

    def __init__(self, source: ModelSource) -> None:
        super().__init__(source)
        tokenizer, self.image_token = self.chat.tokenizer, self._config.image_token_id
        self._processor = _IMAGE_PROCESSORS[self.checkpoint.config["model_type"]](
            self.checkpoint, self._config, tokenizer.convert_ids_to_tokens(self.image_token)
        )
        system = get_system_prompt(source.options.prompt_style, images=True)
        self._image_chat = ChatFormat(tokenizer, system, in_parts=True)
        settings_hash = hash_json([self._image_chat.image_head, self._processor.settings, _VERSION])
        protocol = f"{self.fingerprint.protocol}, images v{_VERSION} {settings_hash[:12]}"
        self.fingerprint = replace(self.fingerprint, protocol=protocol)

    @cached_property
    def engine(self) -> Engine:
        engine = self._create_engine(self._image_chat.prefix_tokens)
        if self._processor.is_bidirectional and engine.sharing != "tree":
            raise ModelError(
                f"Images are not supported with the config of {self.fingerprint.name}."
            )
        is_mixed_precision = self._precision != "float32" and engine.sharing != "none"
        optimize_vision_tower(engine.model, is_mixed_precision)
        return engine

    def predict_batch(self, inputs: Sequence[ModelInput]) -> list[ModelOutput | Failure]:
        texts = [item for item in inputs if not isinstance(item.state, ImageState)]
        text_outputs = iter(super().predict_batch(texts))
        images = [(s, questions) for s, questions, _ in inputs if isinstance(s, ImageState)]
        by_prompt = self._predict_prompts(
            [(state, self.get_plan(add_image_instructions(q))) for state, q in images]
        )
        image_outputs = (
            pool_image_outputs(state, questions, outputs)
            for (state, questions), outputs in zip(images, by_prompt, strict=True)
        )
        return [
            next(image_outputs if isinstance(s, ImageState) else text_outputs) for s, *_ in inputs
        ]

    def _predict_prompts(
        self, states: Sequence[tuple[ImageState, QuestionPlan]]
    ) -> list[list[ModelOutput | Failure]]:
        """Return the outputs of each state's prompts, with one pass's image vectors in memory."""
        outputs: list[list[ModelOutput | Failure]] = [[] for _ in states]
        is_bidirectional = self._processor.is_bidirectional

        def iterate_passes() -> Iterator[tuple[EmbeddingInserts, list[tuple[int, Tokens]]]]:
            inserts, batch, size = EmbeddingInserts(is_bidirectional), [], 0
            for index, (state, plan) in enumerate(states):
                for prompt in state.prompts:
                    try:
                        tokens = self._encode_prompt(prompt, plan, inserts)
                    except StateError as error:
                        outputs[index].append(Failure.from_error(error))
                        break
                    batch.append((index, tokens))
                    if (size := size + len(tokens) + plan.token_count) >= self.engine.pass_tokens:
                        yield inserts, batch
                        inserts, batch, size = EmbeddingInserts(is_bidirectional), [], 0
            if batch:
                yield inserts, batch

        for inserts, batch in iterate_passes():
            pairs = [(tokens, states[index][1]) for index, tokens in batch]
            for (index, _), output in zip(batch, self._predict_tokens(pairs, inserts), strict=True):
                outputs[index].append(output)
        return outputs

    def _encode_prompt(
        self, prompt: ImagePrompt, plan: QuestionPlan, inserts: EmbeddingInserts
    ) -> Tokens:
        """Add the prompt's image vectors to `inserts`, and return tokens that refer to them."""
        if self._precision == "int8":
            raise StateError("int8 is fitted to text. Use another dtype for images.")
        tokens, images = self.prepare_prompt(prompt, plan)
        network: Any = self.engine.model
        insert_ids = [tokens[:0]]
        for image in images:
            inputs = {name: value.to(self._device) for name, value in image.inputs.items()}
            try:
                with self.engine.lock, torch.inference_mode():
                    features = network.get_image_features(**inputs, return_dict=True)
            except torch.OutOfMemoryError:
                raise StateTooLong(OUT_OF_MEMORY.reason) from None
            insert_ids.append(
                inserts.add_vectors(features.pooler_output[0].float(), image.positions)
            )
        tokens[tokens == self.image_token] = np.concatenate(insert_ids)
        return tokens

    def prepare_prompt(
        self, prompt: ImagePrompt, plan: QuestionPlan
    ) -> tuple[Tokens, list[PreparedImage]]:
        """Return the prompt's tokens, and its inputs for the vision tower. Raises `StateError`."""
        pieces: list[tuple[str, bool]] = []
        images: list[PreparedImage] = []
        for part in prompt:
            if isinstance(part, str):
                pieces.append((part, True))
                continue
            images.append(self._processor.prepare_image(part))
            pieces.append((images[-1].text, False))
            # Checked after each image, because the tiles of many images could exhaust the memory.
            self._check_length(sum(image.token_count for image in images), plan)
        tokens = self._image_chat.encode_image_prompt(pieces)
        self._check_length(len(tokens), plan)
        if (tokens == self.image_token).sum() != sum(image.token_count for image in images):
            raise ModelError(f"The tokenizer of {self.fingerprint.name} lacks its image token.")
        return tokens, images

    def _create_chat_format(self, tokenizer: Any) -> ChatFormat:
        # Older checkpoints have their template only in the processor's file.
        path = self.checkpoint.directory / "chat_template.json"
        if not tokenizer.chat_template and path.is_file():
            with wrap_loading_errors(self.checkpoint.name):
                tokenizer.chat_template = json.loads(path.read_bytes()).get("chat_template")
        return ChatFormat(tokenizer, get_system_prompt(self._options.prompt_style), in_parts=True)

    def _load_network(self) -> Any:
        dtype = get_weights_dtype(self._precision)
        return load_pretrained(AutoModelForImageTextToText, self.checkpoint, dtype)


def is_vision_language_model(checkpoint: Checkpoint) -> bool:
    """Return False also for a fine-tune that was saved without its image processor."""
    is_supported = checkpoint.config.get("model_type") in _IMAGE_PROCESSORS
    return is_supported and bool(_list_processor_configs(checkpoint))


def _list_processor_configs(checkpoint: Checkpoint) -> list[Path]:
    return sorted(checkpoint.directory.glob("*processor_config.json"))


@dataclass(frozen=True)
class PreparedImage:
    inputs: dict[str, Tensor]
    """The arguments of the model's `get_image_features`."""
    text: str
    """The text that represents the image in a prompt, with an image token for each vector."""
    token_count: int
    positions: Tensor | None = None


class _ImageProcessor(ABC):
    """How one architecture splits an image, and writes it in a prompt.

    transformers' processors do this too, but several of them need torchvision.
    """

    is_bidirectional = False
    """Whether an image's tokens attend to its later tokens."""

    def __init__(self, checkpoint: Checkpoint, config: Any, token: str) -> None:
        # The loader imports this module for text models too, and this import is slow.
        from transformers.models.auto.image_processing_auto import AutoImageProcessor

        self._config, self._token = config, token
        # torchvision resizes a little differently, and installing it must change no answer.
        self._processor = load_component(AutoImageProcessor, checkpoint, backend="pil")
        with wrap_loading_errors(checkpoint.name):
            self.settings = [
                json.loads(f.read_bytes()) for f in _list_processor_configs(checkpoint)
            ]

    def prepare_image(self, rendered: RenderedImage) -> PreparedImage:
        image = fromarray(rendered.pixels).convert("RGB")
        try:
            return self._process_image(image)
        except ValueError:
            size = f"{image.width:,} x {image.height:,}"
            raise StateError(f"The model cannot take an image of {size} pixels.") from None

    @abstractmethod
    def _process_image(self, image: Image) -> PreparedImage: ...


class _Idefics3Processor(_ImageProcessor):
    """Square tiles, and then the whole image as one more tile. SmolVLM uses this too."""

    def _process_image(self, image: Image) -> PreparedImage:
        tile_edge = self._processor.max_image_size["longest_edge"]
        # By default the processor enlarges every image to its maximum, which is 17 tiles.
        max_edge = self._processor.size["longest_edge"]
        edge = min(max_edge, math.ceil(max(image.size) / tile_edge) * tile_edge)
        tiles = self._processor(
            [[image]], size={"longest_edge": edge}, return_row_col_info=True, return_tensors="pt"
        )
        vision, delimiter = self._config.vision_config, "<fake_token_around_image>"
        per_tile = (vision.image_size // vision.patch_size // self._config.scale_factor) ** 2
        rows, columns, tokens = (
            int(tiles["rows"][0][0]),
            int(tiles["cols"][0][0]),
            self._token * per_tile,
        )
        grid = "".join(
            "".join(f"{delimiter}<row_{r + 1}_col_{c + 1}>{tokens}" for c in range(columns)) + "\n"
            for r in range(rows)
        )
        text = (grid and f"{grid}\n") + f"{delimiter}<global-img>{tokens}{delimiter}"
        token_count = per_tile * (rows * columns + 1)
        return PreparedImage({"pixel_values": tiles["pixel_values"]}, text, token_count)


class _QwenProcessor(_ImageProcessor):
    """Patches at the image's original size, each with a position in time, height and width."""

    def _process_image(self, image: Image) -> PreparedImage:
        inputs = dict(self._processor([image], return_tensors="pt"))
        merge_size = self._config.vision_config.spatial_merge_size
        _, rows, columns = (int(side) // merge_size for side in inputs["image_grid_thw"][0])
        positions = torch.cartesian_prod(*map(torch.arange, (1, rows, columns))).T
        text = f"<|vision_start|>{self._token * rows * columns}<|vision_end|>"
        return PreparedImage(inputs, text, rows * columns, positions)


class _Gemma3Processor(_ImageProcessor):
    """One square of a fixed size. MedGemma uses this too."""

    is_bidirectional = True

    def _process_image(self, image: Image) -> PreparedImage:
        square = self._processor([image], do_pan_and_scan=False, return_tensors="pt")
        token_count = self._config.mm_tokens_per_image
        text = f"\n\n<start_of_image>{self._token * token_count}<end_of_image>\n\n"
        return PreparedImage({"pixel_values": square["pixel_values"]}, text, token_count)


# Each has a parity test. Other architectures may feed images into their layers in other ways.
_IMAGE_PROCESSORS: dict[str, type[_ImageProcessor]] = {
    "idefics3": _Idefics3Processor,
    "smolvlm": _Idefics3Processor,
    "qwen3_5": _QwenProcessor,
    "qwen3_5_moe": _QwenProcessor,
    "gemma3": _Gemma3Processor,
}


class ImageSpecialist(FittedModel):
    """A frozen image encoder with a `SliceNetwork` that `firstread fit` trained."""

    batch_size = 16
    _encoder_class = ImageEncoder

    def __init__(self, source: ModelSource) -> None:
        super().__init__(source)
        self._view = view = self._manifest.images or View()
        self.capabilities = replace(self.capabilities, accepts_images=True, fitted_view=view)

    @cached_property
    def _networks(self) -> tuple[ImageEncoder, SliceNetwork]:
        manifest = self._manifest
        base = find_base_checkpoint(self._directory, manifest.base, manifest.base_weights)
        tensors = read_weights(self._directory, manifest.weights_file)
        network = self._create_network(len(tensors["centre"]))
        network.load_state_dict(tensors)
        return self._encoder_class(base, self._view, self._precision, self._device), network

    def _create_network(self, size: int) -> SliceNetwork:
        return SliceNetwork(size, self._manifest.questions, self._view.pool)

    def load_weights(self) -> None:
        self._networks  # noqa: B018

    def predict_batch(self, inputs: Sequence[ModelInput]) -> list[ModelOutput | Failure]:
        (encoder, network), minimum = self._networks, self._manifest.min_scope_score
        outputs: list[ModelOutput | Failure] = []
        for state, questions, _ in inputs:
            self.check_questions(questions)
            if isinstance(state, ImageState):
                embeddings = SliceEmbeddings.from_state(encoder, state)
                outputs += network.predict_embeddings([embeddings], questions, minimum)
            else:
                name = self.fingerprint.name
                outputs.append(Failure(f"{name} reads images, and the record is not one."))
        return outputs


@dataclass(frozen=True)
class SliceEmbeddings:
    """One state's images, each as a vector with its caption."""

    vectors: Tensor
    captions: list[str]
    may_be_structural_mri: bool = True

    @classmethod
    def from_state(cls, encoder: ImageEncoder, state: ImageState) -> SliceEmbeddings:
        images = [p for prompt in state.prompts for p in prompt if isinstance(p, RenderedImage)]
        captions = [image.caption for image in images]
        return cls(encoder(images), captions, all(image.may_be_structural_mri for image in images))


class SliceNetwork(QuestionHeads):
    """A linear head on each slice's standardized vector, pooled over a record's slices."""

    centre: Tensor
    spread: Tensor

    def __init__(self, size: int, questions: Sequence[Question], pool: Pooling) -> None:
        super().__init__(questions)
        self.head, self._pooling = nn.Linear(size, self.width), pool
        self.register_buffer("centre", torch.zeros(size))
        self.register_buffer("spread", torch.ones(size))

    def score_slices(self, records: Sequence[SliceEmbeddings]) -> Tensor:
        vectors = torch.cat([record.vectors for record in records])
        with torch.autocast("cpu", enabled=False):
            scores: Tensor = self.head((vectors - self.centre) / self.spread)
        return scores

    def pool_scores(self, scores: Tensor, records: Sequence[SliceEmbeddings]) -> Tensor:
        """Pool (slices, columns) scores to (records, columns)."""
        counts = torch.tensor([len(record.captions) for record in records])
        record_indices = torch.arange(len(records)).repeat_interleave(counts)
        if self._pooling == "mean":
            sums = scores.new_zeros(len(records), self.width).index_add(0, record_indices, scores)
            return sums / counts[:, None]
        # Thinner slices give no more evidence, so the result is normalized by their count.
        pooled = compute_grouped_logsumexp(scores, record_indices, len(records))
        return pooled - counts.log()[:, None]

    def compute_training_similarity(self, record: SliceEmbeddings) -> float:
        """Return the cosine between the mean class tokens of `record` and of the training set."""
        size = len(self.centre) // 3
        mean = record.vectors[:, :size].mean(0)
        return float(torch.cosine_similarity(mean, self.centre[:size], 0))

    def is_in_scope(self, record: SliceEmbeddings, min_scope_score: float) -> bool:
        return self.compute_training_similarity(record) >= min_scope_score

    @torch.no_grad()
    def predict_embeddings(
        self, records: Sequence[SliceEmbeddings], questions: Questions, min_scope_score: float
    ) -> list[ModelOutput | Failure]:
        outputs: list[ModelOutput | Failure] = []
        for record in records:
            scores = self.score_slices([record])
            pooled, by_question = self.pool_scores(scores, [record]), {}
            is_in_scope = self.is_in_scope(record, min_scope_score)
            caveats: tuple[Caveat, ...] = () if is_in_scope else ("out_of_scope",)
            for name, question in questions.items():
                column = self.get_deciding_columns(pooled, question)[0]
                caption = record.captions[int(scores[:, column].argmax())] or None
                logits = self.select_logits(pooled, question)[0].numpy()
                by_question[name] = QuestionOutput(logits, 1.0, evidence=caption, caveats=caveats)
            outputs.append(ModelOutput(by_question) if scores.isfinite().all() else NOT_FINITE)
        return outputs
