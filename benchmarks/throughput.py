"""Time `fr.label` against runtimes that only encode the reports' distinct sentences."""

import sys
import warnings
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from importlib import import_module
from itertools import islice
from statistics import median
from typing import Any

import numpy as np
from huggingface_hub import hf_hub_download
from numpy.typing import NDArray
from tokenizers import Tokenizer

import firstread as fr
from benchmarks.workload import ResultTable, Workload, measure_seconds
from firstread.engine.cpu import get_thread_count
from firstread.models.loader import load_model
from firstread.text import document

_PEER, _PEER_REVISION = "Xenova/all-MiniLM-L6-v2", "751bff37182d3f1213fa05d7196b954e230abad9"
_BATCH_TOKENS = 512
_CALIBRATION_BATCH_COUNT = 16
_WARM_UP_TEXT = "FINDINGS: A 6 mm nodule. No pleural effusion."

_Batch = dict[str, NDArray[np.int64]]
_Encoder = Callable[[_Batch], NDArray[np.float32]]

_download_peer_file = partial(hf_hub_download, _PEER, revision=_PEER_REVISION)


def measure_throughput(workload: Workload) -> ResultTable:
    """Time text to rows with empty caches. The peers get their sentences split and deduplicated."""
    texts = workload.read_texts(default_count=1000)
    sentences = [sentence.text for text in texts for sentence in document.split_report(text)]
    distinct = list(dict.fromkeys(sentences))
    tokenizer = Tokenizer.from_file(_download_peer_file("tokenizer.json"))
    tokenizer.no_padding()
    tokenizer.enable_truncation(_BATCH_TOKENS)
    peers = {"ONNX Runtime int8": _load_onnx_peer()}
    if workload.with_openvino:
        # The sample spans the range of lengths.
        batches = list(_iterate_batches(tokenizer, distinct))
        sample = batches[:: max(len(batches) // _CALIBRATION_BATCH_COUNT, 1)]
        peers["OpenVINO int8"] = _load_openvino_peer(sample)

    timers = {"firstread": partial(_time_labelling, workload, texts)}
    for name, encode in peers.items():
        _encode_sentences(encode, tokenizer, distinct[:100])
        run = partial(_encode_sentences, encode, tokenizer, distinct)
        timers[name] = partial(measure_seconds, run)
    rounds = [[timer() for timer in timers.values()] for _ in range(workload.repeats)]
    seconds, *peer_seconds = map(median, zip(*rounds, strict=True))

    repeated = 1 - len(distinct) / len(sentences)
    sizes = f"{median(map(len, texts)):,.0f} characters, {repeated:.0%} of sentences repeated"
    table: ResultTable = [("Measure", "Reports a second", "Note")]
    table.append(("firstread", f"{len(texts) / seconds:.1f}", sizes))
    for name, other in zip(peers, peer_seconds, strict=True):
        table.append((name, f"{len(texts) / other:.1f}", f"firstread is {other / seconds:.2f}x"))
    return table


def _time_labelling(workload: Workload, texts: Sequence[str]) -> float:
    """Time a newly loaded model, so that no cache has a sentence from an earlier round."""
    labeller = fr.Labeller(load_model(workload.model_options, workload.task))
    label = partial(fr.label, task=workload.task, model=labeller)
    with warnings.catch_warnings(action="ignore", category=UserWarning):
        label([_WARM_UP_TEXT])
        document.clear_caches()
        return measure_seconds(partial(label, texts))


def _encode_sentences(encode: _Encoder, tokenizer: Tokenizer, sentences: list[str]) -> None:
    for batch in _iterate_batches(tokenizer, sentences):
        mask = batch["attention_mask"].astype(np.float32)
        np.matmul((mask / mask.sum(axis=1, keepdims=True))[:, None], encode(batch))


def _iterate_batches(tokenizer: Tokenizer, sentences: list[str]) -> Iterator[_Batch]:
    """Yield batches of similar length, each of at most `_BATCH_TOKENS` tokens with padding."""
    encodings = tokenizer.encode_batch_fast(sentences)
    remaining = iter(sorted((encoding.ids for encoding in encodings), key=len, reverse=True))
    for longest in remaining:
        rows = [longest, *islice(remaining, _BATCH_TOKENS // len(longest) - 1)]
        mask = np.arange(len(longest)) < np.array([[len(row)] for row in rows])
        ids = np.zeros(mask.shape, np.int64)
        ids[mask] = np.concatenate(rows)
        yield {"input_ids": ids, "attention_mask": mask.astype(np.int64), "token_type_ids": 0 * ids}


def _load_onnx_peer() -> _Encoder:
    # Imported after firstread, which disables its telemetry.
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = get_thread_count()
    path = _download_peer_file("onnx/model_quantized.onnx")
    session = onnxruntime.InferenceSession(path, options, providers=["CPUExecutionProvider"])
    return lambda batch: session.run(None, batch)[0]


def _load_openvino_peer(sample: list[_Batch]) -> _Encoder:
    """Quantize the peer's float32 model with static scales, as OpenVINO recommends."""
    # Both packages skip their telemetry if its module cannot be imported.
    modules: dict[str, Any] = sys.modules
    modules["openvino_telemetry"] = None
    nncf, core = import_module("nncf"), import_module("openvino").Core()
    quantized = nncf.quantize(
        core.read_model(_download_peer_file("onnx/model.onnx")),
        nncf.Dataset(sample),
        model_type=nncf.ModelType.TRANSFORMER,
        subset_size=len(sample),
    )
    model = core.compile_model(quantized, "CPU", {"INFERENCE_NUM_THREADS": get_thread_count()})
    return lambda batch: model(batch, share_outputs=True)[0]
