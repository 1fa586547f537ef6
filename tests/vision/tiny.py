"""Tiny random vision models of real architectures, and plain transformers to compare with."""

import numpy as np
import torch
import transformers as hf
from PIL import Image
from tokenizers import Tokenizer, decoders, models, pre_tokenizers

import firstread as fr
from firstread.models import prompts
from firstread.schema.states import RenderedImage
from tests.engine.tiny import ARCHITECTURES, BASE_CONFIG

VISION_MODEL = "HuggingFaceTB/SmolVLM-256M-Instruct"
QUESTIONS = {
    "mass": fr.Noul(instructions="Is there a mass?"),
    "side": fr.Choice(criteria={"neither": None, "left": None, "right": "Not left"}),
    "size": fr.Score(instructions="Is there much?", criteria=["little", "much"]),
}

_TOWER = {"hidden_size": 32, "intermediate_size": 48, "patch_size": 4, "initializer_range": 0.15}
_SIGLIP = {**_TOWER, "num_hidden_layers": 2, "num_attention_heads": 2, "image_size": 24}
_QWEN_TOWER = {**_TOWER, "depth": 2, "num_heads": 2, "out_hidden_size": 64}
_AXES = {"rope_theta": 100.0, "partial_rotary_factor": 1.0, "mrope_section": [3, 3, 2]}
_TILES = {"size": {"longest_edge": 96}, "max_image_size": {"longest_edge": 24}}
_PATCHES = {"patch_size": 4, "size": {"shortest_edge": 64, "longest_edge": 40_000}}
_QWEN_TOKENS = ["<|image_pad|>", "<|vision_start|>", "<|vision_end|>"]
_TILE_TOKENS = ["<image>", "<fake_token_around_image>", "<global-img>"]
_GEMMA_TOKENS = ["<image_soft_token>", "<start_of_image>", "<end_of_image>"]
_TEMPLATE = (
    "{% for m in messages %}<|turn|>{{ m.role }}\n{% for p in m.content %}"
    "{{ p.text if p.type == 'text' else 'PICTURE' }}{% endfor %}<|end|>{% endfor %}"
    "{{ '<|turn|>assistant\n' if add_generation_prompt }}"
)
KINDS = ("qwen3_5", "qwen3_5_moe", "gemma3", "smolvlm")


def _get_components(kind):
    """Return the text model's name, other config fields, the image processor and its tokens."""
    if kind == "gemma3":
        fields = {"vision_config": _SIGLIP, "mm_tokens_per_image": 9}
        processor = hf.Gemma3ImageProcessorPil(size={"height": 24, "width": 24})
        return "gemma3_text", fields, processor, _GEMMA_TOKENS
    if kind == "smolvlm":
        fields = {"vision_config": _SIGLIP, "scale_factor": 2, "pad_token_id": 0}
        return "llama", fields, hf.SmolVLMImageProcessorPil(**_TILES), _TILE_TOKENS
    fields = {"vision_config": _QWEN_TOWER | {"num_position_embeddings": 16}}
    return f"{kind}_text", fields, hf.Qwen2VLImageProcessorPil(**_PATCHES), _QWEN_TOKENS


def save_tiny_model(kind, directory):
    name, fields, processor, image_tokens = _get_components(kind)
    merges = [("Y", "e"), ("Ye", "s"), ("N", "o")]
    words = [*sorted(pre_tokenizers.ByteLevel.alphabet()), *map("".join, merges)]
    backend = Tokenizer(models.BPE({word: index for index, word in enumerate(words)}, merges))
    backend.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    backend.decoder = decoders.ByteLevel()
    backend.add_special_tokens([*image_tokens, "<|turn|>", "<|end|>"])
    tokenizer = hf.PreTrainedTokenizerFast(tokenizer_object=backend, eos_token="<|end|>")
    image_text = {"gemma3": image_tokens[1], "smolvlm": image_tokens[0]}.get(
        kind, image_tokens[1] + image_tokens[0] + image_tokens[2]
    )
    tokenizer.chat_template = _TEMPLATE.replace("PICTURE", image_text)

    text = BASE_CONFIG | ARCHITECTURES[name][1] | {"vocab_size": len(tokenizer), "model_type": name}
    text |= {"max_position_embeddings": 512}
    text |= {"rope_parameters": _AXES | {"rope_type": "default"}} if "qwen" in kind else {}
    token = {"image_token_index" if kind == "gemma3" else "image_token_id": len(words)}
    config = hf.AutoConfig.for_model(kind, text_config=text, **token, **fields)
    torch.manual_seed(0)
    model = hf.AutoModelForImageTextToText.from_config(config)
    for parameter_name, parameter in model.named_parameters():
        if parameter.dim() == 1 or "mm_input_projection" in parameter_name:
            parameter.data += 0.1 * torch.randn_like(parameter)
    for part in (model, tokenizer, processor):
        part.save_pretrained(directory)
    return directory


def create_image(seed, height=24, width=24):
    """Return a random image whose features are coarse enough to survive resizing."""
    coarse = np.random.default_rng(seed).integers(0, 256, (4, 4, 3), np.uint8)
    return RenderedImage(
        np.array(Image.fromarray(coarse).resize((width, height))), f"picture {seed}"
    )


class Reference:
    """transformers' own processor and forward pass, on one whole prompt at a time."""

    def __init__(self, directory):
        self.model = hf.AutoModelForImageTextToText.from_pretrained(directory, dtype=torch.float32)
        self.tokenizer = tokenizer = hf.AutoTokenizer.from_pretrained(directory)
        kind = self.model.config.model_type
        if kind == "idefics3":
            self.processor = hf.AutoProcessor.from_pretrained(directory, backend="pil")
        elif kind == "smolvlm":
            self.processor = hf.Idefics3Processor(
                hf.Idefics3ImageProcessorPil(**_TILES), tokenizer, 9
            )
        elif kind == "gemma3":
            tokenizer.image_token, tokenizer.boi_token, tokenizer.eoi_token = _GEMMA_TOKENS
            tokenizer.image_token_id = self.model.config.image_token_id
            tokenizer.boi_token_id = tokenizer.image_token_id + 1
            self.processor = hf.Gemma3Processor(
                _get_components(kind)[2], tokenizer, image_seq_length=9
            )
        else:
            self.processor = self._process_qwen

    def _process_qwen(self, text, images=None, **_):
        """Reimplement Qwen's processor, which needs torchvision."""
        inputs = dict(_get_components("qwen3_5")[2](images, return_tensors="pt")) if images else {}
        pad, counts = (
            _QWEN_TOKENS[0],
            [int(g.prod()) // 4 for g in inputs.get("image_grid_thw", ())],
        )
        text = "".join(a + pad * n for a, n in zip(text.split(pad), [*counts, 0], strict=True))
        ids = self.tokenizer(text, return_tensors="pt")["input_ids"]
        kinds = (ids == self.model.config.image_token_id).int()
        return {**inputs, "input_ids": ids, "mm_token_type_ids": kinds}

    @torch.no_grad()
    def compute_probabilities(self, prompt, question, space="", **settings):
        images = [Image.fromarray(p.pixels) for p in prompt if isinstance(p, RenderedImage)]
        question = prompts.add_image_instructions({"q": question})["q"] if images else question
        (question_prompt,) = prompts.build_question_prompts(question, "yes-no", rotate=False)
        content = [
            {"type": "text", "text": part} if isinstance(part, str) else {"type": "image"}
            for part in (*prompt, prompts.QUESTION_PREFIX + question_prompt.text)
        ]
        system = [
            {
                "type": "text",
                "text": prompts.IMAGE_SYSTEM_PROMPT if images else prompts.SYSTEM_PROMPT,
            }
        ]
        messages = [{"role": "system", "content": system}, {"role": "user", "content": content}]
        text = self.tokenizer.apply_chat_template(
            messages, tokenize=False, add_generation_prompt=True
        )
        inputs = self.processor(text=text, images=images or None, return_tensors="pt", **settings)
        labels = [self.tokenizer.encode(space + reply)[0] for reply in question_prompt.replies]
        return self.model(**inputs).logits[0, -1, labels].softmax(0).numpy()
