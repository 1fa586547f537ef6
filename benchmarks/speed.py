"""Measure the speed of models in this process, on text and on images."""

import sys
from collections.abc import Callable
from contextlib import ExitStack
from functools import partial
from itertools import cycle, islice
from statistics import median
from typing import Any

import torch
from transformers import AutoModelForImageTextToText

from benchmarks.servers import run_clients, score_prompts, start_llama_server
from benchmarks.throughput import measure_throughput
from benchmarks.workload import (
    ResultTable,
    Workload,
    format_durations,
    measure_interleaved,
    measure_seconds,
)
from firstread.engine import hardware
from firstread.engine.branches import Branch, count_new_tokens
from firstread.engine.int8 import ActivationQuantizer, Int8Linear, fit_grid
from firstread.engine.kernels import Bfloat16Linear
from firstread.models.checkpoint import load_pretrained
from firstread.models.llm import LanguageModel
from firstread.models.mention.model import MentionModel
from firstread.models.prompts import add_image_instructions
from firstread.models.specialist import Specialist
from firstread.models.vision import VisionLanguageModel
from firstread.pipeline.api import Labeller
from firstread.schema.errors import InputError, ModelError
from firstread.schema.questions import Question, Questions
from firstread.schema.states import ImagePrompt, ImageState, content_to_text

_QUESTION_COUNTS = (1, 5, 18, 100)
_STATE_TOKEN_COUNTS = (50, 500, 2000, 7000)
_MAX_CHARACTERS_PER_TOKEN = 8


def measure_speed(workload: Workload) -> ResultTable:
    """Measure the latency of a general model, or the throughput of any other text model."""
    model = workload.load_model()
    if isinstance(model, MentionModel | Specialist) and not workload.llama_servers:
        return measure_throughput(workload)
    return _measure_latency(workload.check_language_model(model), workload)


def _measure_latency(model: LanguageModel, workload: Workload) -> ResultTable:
    """Time one record at a time, interleaved with each llama-server."""
    texts, task = workload.read_texts(default_count=6), workload.task
    if workload.llama_servers and len(set(texts)) < 2:
        raise InputError("Give at least two different records, or llama-server reuses its cache.")
    load_seconds = measure_seconds(model.load_weights)
    plan, labeller = model.get_plan(task.questions), Labeller(model)
    groups = {text: plan.build_branches(model.chat.encode_state(text)) for text in texts}
    context = max(len(branch.tokens) for group in groups.values() for branch in group) + 1
    name = f"firstread {model.fingerprint.precision}"
    methods: dict[str, Callable[[str], object]] = {name: lambda text: labeller.ask(text, task)}

    def ask_llama_server(port: int, text: str) -> None:
        run_clients(port, 1, [groups[text]], score_prompts)

    with ExitStack() as stack:
        for server in workload.llama_servers:
            port = stack.enter_context(start_llama_server(server, context))
            methods[f"llama-server {server.gguf.name}"] = partial(ask_llama_server, port)
        measure_interleaved(methods, texts[-1:])
        durations = measure_interleaved(methods, texts * workload.repeats)

    token_count = median(count_new_tokens(group, model.cached_prefix) for group in groups.values())
    sizes = f"{median(map(len, texts)):,.0f} characters, {len(task.questions)} questions"
    table = format_durations(durations)
    table.append(("Tokens after sharing", f"{token_count:.0f}", sizes))
    table.append(("Loading", f"{load_seconds:.1f} s", ""))
    if sys.platform == "linux":
        import resource

        peak_memory = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024
        table.append(("Peak memory", f"{peak_memory / 1e9:.2f} GB", "resident, loading included"))
    if model.device == "cpu" and model.engine.sharing == "tree":
        peak = _measure_matrix_peak(model.fingerprint.precision)
        config = model.engine.model.config.get_text_config()
        rate = _count_operations(config, token_count, plan.row_count) / median(durations[name])
        note = f"{rate / 1e9:,.0f} of {peak / 1e9:,.0f} G operations a second"
        table.append(("Share of matrix peak", f"{rate / peak:.0%}", note))
    return table


@torch.inference_mode()
def _measure_matrix_peak(precision: str, row_count: int = 768, size: int = 2048) -> float:
    """Return the operations per second of the fastest of 50 products that fit the cache."""
    linear, inputs = torch.nn.Linear(size, size, bias=False), torch.randn(row_count, size)
    if precision == "int8":
        weight = linear.weight.detach()
        quantizer = ActivationQuantizer(fit_grid(inputs, [weight]), consumer_count=1)
        product = partial(Int8Linear(weight, None, quantizer).multiply_quantized, quantizer(inputs))
    elif precision == "bfloat16":
        packed = Bfloat16Linear(linear.bfloat16())
        packed.prepack_weight()
        product = partial(packed, inputs)
    else:
        product = partial(linear, inputs)
    return 2 * row_count * size**2 / min(measure_seconds(product) for _ in range(50))


def _count_operations(config: Any, token_count: float, output_row_count: int) -> float:
    """Count the operations in the linear layers of a tree pass. Attention is not counted."""
    width, head_count = config.hidden_size, config.num_attention_heads
    head_size = getattr(config, "head_dim", None) or width // head_count
    mlp_size = getattr(config, "moe_intermediate_size", config.intermediate_size)
    mlp_size *= getattr(config, "num_experts_per_tok", 1)
    before_attention = width * head_size * (head_count + 2 * config.num_key_value_heads)
    after_attention = width * (head_size * head_count + 3 * mlp_size)
    layer_count = config.num_hidden_layers
    per_token = layer_count * before_attention + (layer_count - 1) * after_attention
    return float(2 * (token_count * per_token + output_row_count * after_attention))


def measure_sizes(workload: Workload) -> ResultTable:
    """Time one state, for several numbers of questions and lengths of state."""
    model = workload.check_language_model(workload.load_model(is_general=True))
    labeller, questions = Labeller(model), workload.task.questions
    text = "\n\n".join(workload.read_texts(default_count=50))
    labeller.ask(_resize_text(model, text, _STATE_TOKEN_COUNTS[0]), workload.task)
    table: ResultTable = [("State tokens", *(f"{n} questions" for n in _QUESTION_COUNTS))]
    for token_count in _STATE_TOKEN_COUNTS:
        if token_count + model.get_plan(questions).max_question_tokens >= model.context_length:
            break
        state, cells = _resize_text(model, text, token_count), []
        for question_count in _QUESTION_COUNTS:
            ask = partial(labeller.ask, state, _repeat_questions(questions, question_count))
            cells.append(f"{median(measure_seconds(ask) for _ in range(workload.repeats)):.3f} s")
        table.append((f"{token_count:,}", *cells))
    return table


def _resize_text(model: LanguageModel, text: str, token_count: int) -> str:
    """Repeat and truncate `text` to about `token_count` tokens."""
    text = "".join(islice(cycle(text), token_count * _MAX_CHARACTERS_PER_TOKEN))
    template_length = len(model.chat.encode_state(""))
    for _ in range(3):
        actual_count = len(model.chat.encode_state(text)) - template_length
        text = text[: len(text) * token_count // actual_count]
    return text


def _repeat_questions(questions: Questions, count: int) -> dict[str, Question]:
    """Return `count` questions. Each repetition starts with a number, so it shares no prefix."""
    repeated = {}
    for index, question in zip(range(count), cycle(questions.values())):
        if repetition := index // len(questions):
            instructions = f"{repetition}. {content_to_text(question.instructions or '')}"
            question = question.model_copy(update={"instructions": instructions})
        repeated[str(index)] = question
    return repeated


def measure_vision(workload: Workload) -> ResultTable:
    """Time each record's middle image, interleaved with plain transformers.

    transformers runs one question at a time. Only firstread's time includes preprocessing.
    """
    model = workload.load_model()
    if not isinstance(model, VisionLanguageModel):
        raise ModelError("This suite measures a local vision model. Name one with --model.")
    prompts, task = workload.read_images(default_count=2), workload.task
    labeller, load_seconds = Labeller(model), measure_seconds(model.load_weights)
    baseline, dtype_name = _load_fastest_baseline(model, prompts[0], task.questions)
    calls = {p: _create_baseline_calls(baseline, model, p, task.questions) for p in prompts}
    methods: dict[str, Callable[[ImagePrompt], object]] = {
        f"firstread {model.fingerprint.precision}": lambda p: labeller.ask(ImageState((p,)), task),
        f"transformers {dtype_name}": lambda prompt: [call() for call in calls[prompt]],
    }
    labeller.ask(ImageState((prompts[-1],)), task)
    table = format_durations(measure_interleaved(methods, prompts * workload.repeats))
    _, images = model.prepare_prompt(prompts[0], model.get_plan(task.questions))
    token_count = sum(image.token_count for image in images)
    table.append(("Image tokens", f"{token_count:,}", f"{len(task.questions)} questions"))
    return [*table, ("Loading", f"{load_seconds:.1f} s", "")]


def _load_fastest_baseline(
    model: VisionLanguageModel, prompt: ImagePrompt, questions: Questions
) -> tuple[Any, str]:
    """Return the plain transformers model in its faster dtype, and the name of that dtype."""
    device, candidates = torch.device(model.device), []
    for name in ("float32", "bfloat16") if hardware.has_bfloat16(device) else ("float32",):
        dtype = getattr(torch, name)
        baseline = load_pretrained(AutoModelForImageTextToText, model.checkpoint, dtype)
        call = _create_baseline_calls(baseline.to(device).eval(), model, prompt, questions)[0]
        candidates.append((min(measure_seconds(call), measure_seconds(call)), baseline, name))
    return min(candidates, key=lambda candidate: candidate[0])[1:]


def _create_baseline_calls(
    baseline: Any, model: VisionLanguageModel, prompt: ImagePrompt, questions: Questions
) -> list[Callable[[], object]]:
    """Return a forward pass for each branch, with firstread's pixels and tokens."""
    plan = model.get_plan(add_image_instructions(questions))
    tokens, (image,) = model.prepare_prompt(prompt, plan)
    pixels = {
        name: value.to(baseline.device, baseline.dtype if value.is_floating_point() else None)
        for name, value in image.inputs.items()
    }

    @torch.inference_mode()
    def run_branch(branch: Branch) -> object:
        ids = torch.from_numpy(branch.tokens[None]).long().to(baseline.device)
        inputs = {"input_ids": ids, **pixels}
        if image.positions is not None:
            inputs["mm_token_type_ids"] = (ids == model.image_token).long()
        return baseline(**inputs, use_cache=False, logits_to_keep=1).logits.cpu()

    return [partial(run_branch, branch) for branch in plan.build_branches(tokens)]
