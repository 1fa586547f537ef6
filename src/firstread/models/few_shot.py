"""The default general model, with the worked examples and the corrections that ship for it.

Every prompt starts with the same examples, which the engine computes once. They show how to reply,
so that each question needs fewer tokens. The model favours the last options of a list, so a list is
asked in both directions. Fixed corrections then calibrate the logits, and a linear head estimates
the model's bias towards each option of a choice. None of these depends on a batch.

A score is more accurate on a short state if its scale precedes that state. Such a prompt cannot
share the state with other questions, so a long state always comes first.
"""

import re
from collections.abc import Sequence
from dataclasses import astuple, dataclass, replace
from pathlib import Path
from string import ascii_letters
from typing import Any, Literal

import numpy as np
import torch
from numpy.typing import NDArray

from firstread.engine.branches import NO_TOKENS, Branch, Tokens
from firstread.engine.forward import EngineOutput
from firstread.models import prompts
from firstread.models.chat import ChatFormat
from firstread.models.checkpoint import ModelSource
from firstread.models.llm import LanguageModel, OptionCells, QuestionPlan, QuestionScores
from firstread.models.prompts import QUESTION_PREFIX, SYSTEM_PROMPT, QuestionPrompt
from firstread.models.worked_examples import (
    EXAMPLES,
    SCORE_EXAMPLES,
    Example,
    create_choice,
    create_score,
)
from firstread.schema.questions import Choice, Noul, Question, Questions, Score
from firstread.schema.states import content_to_text, hash_json

_USER_TURN = "<|im_start|>user\n"
# The template would add an empty reasoning block, which the examples make unnecessary.
_ASSISTANT_TURN = "<|im_end|>\n<|im_start|>assistant\n"
_END_OF_REPLY = "<|im_end|>\n"
_TEXT_PREFIX = "\n\nText:"
_MAX_REPEATED_STATE_TOKENS = 64

# A longer level is a description, which a reply would not repeat.
_MAX_LEVEL_NAME_CHARACTERS = 60
_NEIGHBOUR_TEMPERATURE = 2
# A token with only part of a character decodes to U+FFFD.
_WORD_CHARACTER = re.compile(r"[^\W_]|\ufffd")

ReplyForm = Literal["yes-no", "letters", "names", "levels", "numbers"]
CORRECTIONS: dict[ReplyForm, tuple[float, ...]] = {
    "yes-no": (0.74, 0.25),
    "letters": (0.73,),
    "levels": (0.1, 1.32),
    "names": (0.33,),
    "numbers": (0.73,),
}
"""The weights of `compute_features` for each form of reply.

`python -m corpus.corrections` fits the first three. Names take the scale that levels have without
other features, since both are words. Numbers take that of letters, since both are symbols.
"""
BIAS_WEIGHTS_PATH = Path(__file__).with_name("option_bias.npy")
"""Weights that map the hidden state at an option's last word to the model's bias towards it.

The model favours broad options, such as "may be true". `python -m corpus.option_bias` fits the
weights to the corrected logits, so run it again after a change to `CORRECTIONS["letters"]`.
"""


class FewShotModel(LanguageModel):
    """A model with a ChatML template, whose prompts start with `EXAMPLES`."""

    chat: "_FewShotChatFormat"

    def __init__(self, source: ModelSource) -> None:
        super().__init__(source)
        self._bias_weights = torch.from_numpy(np.load(BIAS_WEIGHTS_PATH))
        version = hash_json([_describe_forms(), self._describe_branches()])[:12]
        protocol = f"examples {version}, {self.fingerprint.protocol}"
        self.fingerprint = replace(self.fingerprint, protocol=protocol)

    def _describe_branches(self) -> list[object]:
        """Return the tokens and output positions of a sample, and the constants that apply."""
        choice, score = create_choice("?", "a b., (c), d"), create_score("?", "a, b")
        plan = self._create_plan({"choice": choice, "score": score}, rotate=False)
        branches = plan.build_branches(self.chat.encode_state("x"))
        sample = [(branch.tokens.tolist(), branch.output_positions) for branch in branches]
        return [sample, self._bias_weights.tolist(), _MAX_REPEATED_STATE_TOKENS]

    @property
    def cached_prefix(self) -> Tokens:
        return self.chat.score_prefix_tokens

    def _load_network(self) -> Any:
        self._bias_weights = self._bias_weights.to(self._device)
        return super()._load_network()

    def _create_chat_format(self, tokenizer: Any) -> ChatFormat:
        return _FewShotChatFormat(tokenizer)

    def _create_plan(self, questions: Questions, rotate: bool) -> QuestionPlan:
        return _FewShotPlan(self.chat, questions, rotate)

    def _compute_scores(self, plan: QuestionPlan, output: EngineOutput) -> list[QuestionScores]:
        assert isinstance(plan, _FewShotPlan)
        all_biases = (output.hidden @ self._bias_weights).view(-1, plan.row_count).cpu()
        all_scores = super()._compute_scores(plan, output)
        for scores, row_biases in zip(all_scores, all_biases.numpy(), strict=True):
            for name, (logits, label_mass) in scores.items():
                corrected = compute_corrected_logits(plan.reply_forms[name], logits)
                if plan.option_cells[name][0].end_rows:
                    corrected -= average_option_rows(plan.option_cells[name], row_biases)
                scores[name] = (corrected, label_mass)
        return all_scores


def get_reply_form(question: Question) -> ReplyForm:
    """Names distinguish the levels of a scale better than letters do, and choices no better."""
    options = prompts.format_options(question)
    # The model weighs a noul's criteria only if they are options to choose between.
    if isinstance(question, Noul) and options == ["No", "Yes"]:
        return "yes-no"
    if isinstance(question, Score):
        names = {level.strip().casefold() for level in options}
        are_names = all(0 < len(name) <= _MAX_LEVEL_NAME_CHARACTERS for name in names)
        if are_names and len(names) == len(options):
            return "numbers" if all(map(str.isdecimal, names)) else "levels"
    return "letters" if len(options) <= prompts.LETTER_COUNT else "names"


def compute_features(form: ReplyForm, logits: NDArray[np.float32]) -> NDArray[np.float64]:
    """Return (options, features): each option's logit, and any feature that `form` adds.

    The model says No too often, which a constant corrects. It also skips levels, so a level gets
    half the probability of each neighbour: evidence for one level is evidence for those beside it.
    """
    features: list[NDArray[Any]] = [logits]
    if form == "yes-no":
        features.append(np.array([-1, 1]))
    elif form == "levels":
        padded = np.pad(logits / _NEIGHBOUR_TEMPERATURE, 1, mode="edge")
        neighbours = np.logaddexp(padded[:-2], padded[2:]) - np.log(2)
        features.append(np.logaddexp(padded[1:-1], neighbours))
    return np.column_stack(features).astype(np.float64)


def compute_corrected_logits(form: ReplyForm, logits: NDArray[np.float32]) -> NDArray[np.float32]:
    return (compute_features(form, logits) @ CORRECTIONS[form]).astype(np.float32)


def average_option_rows(
    orders: Sequence[OptionCells], rows: NDArray[np.float32]
) -> NDArray[np.float32]:
    """Return each option's value in one state's `rows`, averaged over `orders` and centred."""
    values: NDArray[np.float32] = rows[[cells.end_rows for cells in orders]].mean(axis=0)
    values -= values.mean(axis=0)
    return values


@dataclass(frozen=True)
class _ChoicePrompt(QuestionPrompt):
    last_lines: Sequence[int] = ()
    """The index of each option's last line in `text`, in the question's order."""


class _LevelsPrompt(QuestionPrompt):
    """A score whose replies are its levels' names. It precedes a short state."""


def _build_choice_prompt(question: Choice, order: list[int]) -> QuestionPrompt:
    """Return a `_ChoicePrompt`, unless an option has no word at which to estimate its bias."""
    prompt, options = prompts.build_list_prompt(question, order), prompts.format_options(question)
    if not all(map(_WORD_CHARACTER.search, options)):
        return prompt
    line_counts = [options[index].count("\n") + 1 for index in order]
    last_lines = prompts.get_instructions(question).count("\n") + np.cumsum(line_counts)
    return _ChoicePrompt(
        prompt.text, prompt.replies, last_lines=last_lines[np.argsort(order)].tolist()
    )


class _FewShotPlan(QuestionPlan):
    """A plan that can put a score before its state, and has rows for the options of a choice."""

    def __init__(self, chat: "_FewShotChatFormat", questions: Questions, rotate: bool) -> None:
        super().__init__(chat, {name: _build_prompts(q, rotate) for name, q in questions.items()})
        self.reply_forms = {name: get_reply_form(q) for name, q in questions.items()}
        self._chat = chat
        self._leading_questions = {
            index: chat.encode_leading_question(tail.prompt.text)
            for index, tail in enumerate(self._tails)
            if isinstance(tail.prompt, _LevelsPrompt)
        }

    def build_branches(self, state: Tokens) -> list[Branch]:
        branches = super().build_branches(state)
        if self._leading_questions and self._chat.is_short_state(state):
            examples, text = self._chat.score_prefix_tokens, self._chat.encode_trailing_state(state)
            for index, question in self._leading_questions.items():
                branches[index] = self._tails[index].complete_branch(examples, question, text)
        return branches

    def _find_option_ends(
        self, chat: ChatFormat, prompt: QuestionPrompt, tokens: Tokens
    ) -> list[int]:
        if not isinstance(prompt, _ChoicePrompt):
            return []
        texts = chat.tokenizer.backend_tokenizer.decode_batch(tokens[:, None].tolist())
        # Punctuation is skipped, since it shares a token with any line break that follows it.
        word_positions = np.flatnonzero([bool(_WORD_CHARACTER.search(text)) for text in texts])
        word_lines = np.cumsum([text.count("\n") for text in texts])[word_positions]
        indices = np.searchsorted(word_lines, prompt.last_lines, side="right") - 1
        return [int(position) for position in word_positions[indices]]


def _build_prompts(question: Question, rotate: bool = False) -> list[QuestionPrompt]:
    form, options = get_reply_form(question), prompts.format_options(question)
    if isinstance(question, Noul) and form == "yes-no":
        return [prompts.build_yes_no_prompt(question, "Yes or No?")]
    if form == "names":
        return prompts.build_question_prompts(question, "yes-no", rotate)
    indices = list(range(len(options)))
    # Numbers in descending order move probability to the lowest one, whatever the state.
    orders = [indices] if form == "numbers" else [indices, indices[::-1]]
    if isinstance(question, Choice):
        orders = prompts.list_rotations(indices) if rotate else orders
        return [_build_choice_prompt(question, order) for order in orders]
    names = None if form == "letters" else [level.strip() for level in options]
    lists = [prompts.build_list_prompt(question, order, names) for order in orders]
    return [_LevelsPrompt(**vars(prompt)) for prompt in lists] if form == "levels" else lists


def _describe_forms() -> list[object]:
    """Return the prompts and the correction of each form, so that a calibration depends on them."""
    questions: list[Question] = [
        Noul(instructions="?"),
        Noul(criteria={"true": "a"}),
        create_choice("?", "a, b, c"),
        create_choice("?", ", ".join(ascii_letters)),
        create_score("?", "a, b, c"),
        create_score("?", "1, 2, 3"),
    ]
    logits = np.array([1, 3], np.float32)
    return [
        [
            astuple(p)
            for q in questions
            for rotate in (False, True)
            for p in _build_prompts(q, rotate)
        ],
        [
            [compute_features(form, logits).round(4).tolist(), weights]
            for form, weights in CORRECTIONS.items()
        ],
    ]


class _FewShotChatFormat(ChatFormat):
    """The examples end at a control token, so they are tokenized once for all states."""

    def __init__(self, tokenizer: Any) -> None:
        self._example_tokens = NO_TOKENS
        super().__init__(tokenizer, SYSTEM_PROMPT)
        text = self.head.removesuffix(_USER_TURN)
        text += _format_examples(EXAMPLES, f"{{state}}{QUESTION_PREFIX}{{question}}")
        self.head, self.tail = _USER_TURN, _ASSISTANT_TURN
        self._placeholder_state = self.encode_state("x")
        self._example_tokens = self._encode_pieces((text, False))
        self._template_length = len(self.encode_state("x")) - 1  # "x" is one token.
        text += _format_examples(SCORE_EXAMPLES, f"Question:{{question}}{_TEXT_PREFIX} {{state}}")
        self.score_prefix_tokens = self._encode_pieces((f"{text}{_USER_TURN}Question:", False))
        """The tokens before a question that precedes its state. They start with `prefix_tokens`."""

    def encode_state(self, state: str) -> Tokens:
        return np.concatenate([self._example_tokens, super().encode_state(state)])

    def is_short_state(self, state: Tokens) -> bool:
        """Return whether the text in `state`, a result of `encode_state`, may be repeated."""
        return len(state) - self._template_length <= _MAX_REPEATED_STATE_TOKENS

    def encode_leading_question(self, question: str) -> Tokens:
        return self._encode_pieces((question, True), (_TEXT_PREFIX, False))

    def encode_trailing_state(self, state: Tokens) -> Tokens:
        """Return the text in `state` as it follows a leading question, up to the reply."""
        # The text is tokenized again, since its first and last tokens depend on their neighbours.
        tokens = state[len(self._example_tokens) :].tolist()
        text = self.tokenizer.backend_tokenizer.decode(tokens, skip_special_tokens=False)
        text = text.removeprefix(self.head).removesuffix(QUESTION_PREFIX)
        return self._encode_pieces((f" {text}", True), (self.tail, False))


def _format_examples(examples: Sequence[Example], message_template: str) -> str:
    """Return a user's turn and the assistant's reply for each of `examples`."""
    text = ""
    for state, question, answer in examples:
        prompt = _build_prompts(question)[0]
        message = message_template.format(state=content_to_text(state), question=prompt.text)
        text += f"{_USER_TURN}{message}{_ASSISTANT_TURN}{prompt.replies[answer]}{_END_OF_REPLY}"
    return text
