"""Rebuild the shipped specialists from generated text, for `firstread curate specialist`."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from itertools import islice
from pathlib import Path
from random import Random
from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits

from firstread.models.checkpoint import SpecialistManifest, find_checkpoint
from firstread.models.encoder import DEFAULT_ENCODER, TextEncoder
from firstread.models.extraction import build_span_candidate
from firstread.models.specialist import SentenceNetwork, pack_weights
from firstread.models.specialist_values import rank_candidates
from firstread.schema.questions import Extraction, Text, select_extractions
from firstread.synthetic.follow_up import Passage, generate_passages
from firstread.synthetic.sentences import Sentence, generate_sentences
from firstread.tasks import load_task
from firstread.text.vocabulary import build_vocabulary
from firstread.training.loop import ProgressCallback, train_network
from firstread.training.saving import save_specialist


class _Recipe(NamedTuple):
    language: str | None
    """The language of the chest sentences, or None to train on follow-up passages."""
    tasks: dict[str, str]
    """Each task's report kind in the lexicon's meanings.yaml."""
    step_count: int
    temperature: float
    """Above 1, because generated text is easier than real reports."""
    min_scope_score: float


_RECIPES = {
    "chest-en": _Recipe("en", {"ct-chest": "ct", "cxr": "cxr"}, 3800, 1.25, 0.55),
    "chest-es": _Recipe("es", {"cxr-es": "cxr"}, 1600, 1.25, 0.55),
    "follow-up-en-es": _Recipe(None, {"follow-up": ""}, 2200, 1.5, 0.3),
}
_BATCH_SIZE, _BATCHES_PER_POOL = 32, 16
_LEARNING_RATE = 2.5e-4
_HISTORY_BIAS = -20.0
_VOCABULARY_TEXT_COUNT = 30_000

_CARD = """# {name}

A firstread specialist for `{tasks}`. It holds 8-bit differences from `{base}` (Apache-2.0).

It was trained only on model-written text: {count:,} {units} generated from the lexicon in
`firstread/synthetic`, and labelled by code. It has seen no real report, and no clinician checked
the lexicon. Validate it on your own reports. It is not a medical device.

Rebuild it with `firstread curate specialist {name} --seed {seed} -o DIR`. The measurements are in
`docs/measurements.md`.
"""


def build_shipped_specialist(
    name: str, directory: Path, seed: int, step_count: int | None, on_progress: ProgressCallback
) -> None:
    recipe = _RECIPES[name]
    step_count, is_chest = step_count or recipe.step_count, recipe.language is not None
    # Questions with the same wording share a column, which has the later task's meaning.
    by_wording = {
        question.wording_hash: (question, (kind, question_id))
        for task, kind in recipe.tasks.items()
        for question_id, question in load_task(task).questions.items()
    }
    questions, findings = zip(*by_wording.values(), strict=True)
    torch.manual_seed(seed)
    checkpoint = find_checkpoint(DEFAULT_ENCODER)
    network = SentenceNetwork(TextEncoder(checkpoint), questions)
    generate_texts: Callable[[Sequence[str]], Iterator[Any]]
    if recipe.language:
        network.initialize_from_topics()
        generate_texts = partial(generate_sentences, recipe.language, findings, seed)
        compute_loss = partial(_compute_sentence_loss, network)
        sentences = islice(generate_texts([""]), _VOCABULARY_TEXT_COUNT)
        vocabulary_texts = (sentence.text for sentence in sentences if sentence.is_chest != 0)
    else:
        generate_texts = partial(generate_passages, seed)
        fields = select_extractions(load_task("follow-up").questions)
        compute_loss = partial(_compute_passage_loss, network, fields)
        vocabulary_texts = (p.text for p in islice(generate_texts(["the"]), _VOCABULARY_TEXT_COUNT))
    batches = _iterate_batches(generate_texts(_sample_distractors(network.encoder, seed)), seed)
    train_network(network, batches, compute_loss, step_count, _LEARNING_RATE, on_progress)
    if is_chest:
        network.history_bias.data.fill_(_HISTORY_BIAS)

    manifest = SpecialistManifest(
        tasks=list(recipe.tasks),
        questions=list(questions),
        base=DEFAULT_ENCODER,
        base_weights=checkpoint.weights,
        temperature=recipe.temperature,
        accept_from=0.9,
        has_denial_scores=is_chest,
        has_domain_score=is_chest,
        min_scope_score=recipe.min_scope_score,
        vocabulary=build_vocabulary(vocabulary_texts, min_texts=3),
    )
    tasks, count = "` and `".join(recipe.tasks), step_count * _BATCH_SIZE
    units = "sentences" if is_chest else "passages"
    card = _CARD.format(
        name=name, tasks=tasks, base=manifest.base, count=count, units=units, seed=seed
    )
    save_specialist(directory, manifest, pack_weights(network), None, card)


def _sample_distractors(encoder: TextEncoder, seed: int) -> list[str]:
    """Return common words, and pairs of word pieces that imitate unknown medical terms."""
    pieces, random = sorted(encoder.tokenizer.get_vocab()), Random(seed)
    words = [piece for piece in pieces if piece.isalpha() and piece.isascii() and len(piece) > 4]
    suffixes = [piece[2:] for piece in pieces if piece.startswith("##") and piece.isascii()]
    return words + [random.choice(words)[:4] + random.choice(suffixes) for _ in words]


def _iterate_batches(examples: Iterator[Any], seed: int) -> Iterator[list[Any]]:
    """Batch sentences or passages of similar length, which halves the padding."""
    random = Random(seed)
    while True:
        pool = sorted(islice(examples, _BATCH_SIZE * _BATCHES_PER_POOL), key=lambda e: len(e.text))
        batches = [pool[start : start + _BATCH_SIZE] for start in range(0, len(pool), _BATCH_SIZE)]
        yield from random.sample(batches, len(batches))


def _compute_sentence_loss(network: SentenceNetwork, batch: Sequence[Sentence]) -> Tensor:
    scores = network.score_sentences([sentence.text for sentence in batch])
    targets = torch.tensor([[*s.assertions, *s.negations, s.is_chest or 0] for s in batch])
    weights = torch.ones_like(targets)
    weights[:, network.width : -1] = 0.3
    weights[:, -1] = torch.tensor([sentence.is_chest is not None for sentence in batch])
    return binary_cross_entropy_with_logits(scores, targets, weights, reduction="sum") / len(batch)


def _compute_passage_loss(
    network: SentenceNetwork, fields: Mapping[str, Extraction], batch: Sequence[Passage]
) -> Tensor:
    """Supervise every mention, which is a stronger signal than the final value alone."""
    mentions = [
        {name: [build_span_candidate(p.text, *span) for span in p.spans[name]] for name in fields}
        for p in batch
    ]
    span_losses, log_odds, labels = [], [], []
    scored_batch = network.score_candidates([passage.text for passage in batch], fields, mentions)
    for scored, expected in zip(scored_batch, mentions, strict=True):
        for name, question in fields.items():
            if isinstance(question, Text):
                candidates, logits = rank_candidates(scored[name], question)
                correct = [1 + candidates.index(mention) for mention in expected[name]]
                span_losses.append(-logits[correct or [0]].logsumexp(dim=0))
            else:
                log_odds.append(scored[name].log_odds)
                for c in scored[name].candidates:
                    labels.append(any(c.start < m.end and m.start < c.end for m in expected[name]))
    logits = torch.cat(log_odds)
    targets = logits.new_tensor(labels)
    value_loss = binary_cross_entropy_with_logits(logits, targets, reduction="sum")
    return (value_loss + torch.stack(span_losses).sum()) / len(batch)
