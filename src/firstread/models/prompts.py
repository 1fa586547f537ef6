"""The prompts for a chat model, and the sample on which int8 is fitted."""

from collections.abc import Sequence
from dataclasses import astuple, dataclass
from functools import cache
from string import ascii_letters, ascii_uppercase

from firstread.schema.errors import QuestionError
from firstread.schema.options import PromptStyle
from firstread.schema.questions import (
    Choice,
    Finding,
    Noul,
    Question,
    Questions,
    Score,
    require_decision,
)
from firstread.schema.states import Content, content_to_text, hash_json

SYSTEM_PROMPT = "You answer questions about a text, using only what it says."
IMAGE_SYSTEM_PROMPT = "You answer questions about an image, using only what it shows."
QUESTION_PREFIX = "\n\nQuestion:"
LETTER_COUNT = len(ascii_uppercase)

_MAX_ROTATIONS = 8
_DEFAULT_INSTRUCTIONS = "Which of these fits the text best?"
_IMAGE_INSTRUCTIONS = "Which of these fits the image best?"
# Calibration files store the name that a release gave to its prompts.
_RELEASED_PROMPT_NAMES = {"6ff02585c70b": "v1"}


@dataclass(frozen=True)
class QuestionPrompt:
    text: str
    """The text that follows `QUESTION_PREFIX`."""
    replies: Sequence[str]
    """The reply that represents each of the question's options, in the question's order."""
    uses_option_names: bool = False
    """Whether the replies are names of any length, and not single tokens."""


def get_system_prompt(style: PromptStyle, images: bool = False) -> str | None:
    """Return None for `letters`, because that published protocol has no system prompt."""
    return None if style == "letters" else IMAGE_SYSTEM_PROMPT if images else SYSTEM_PROMPT


def add_image_instructions(questions: Questions) -> Questions:
    """Replace the default and derived instructions, which mention a text or a report."""
    return {name: _adapt_to_images(question) for name, question in questions.items()}


def _adapt_to_images(question: Question) -> Question:
    if isinstance(question, Finding):
        return question.to_noul(is_about_image=True)
    if question.instructions:
        return question
    return question.model_copy(update={"instructions": _IMAGE_INSTRUCTIONS})


def get_instructions(question: Question) -> str:
    return content_to_text(question.instructions or _DEFAULT_INSTRUCTIONS).strip()


def build_question_prompts(
    question: Question, style: PromptStyle, rotate: bool
) -> list[QuestionPrompt]:
    """Return one prompt or, with `rotate`, one for each rotation of unordered options."""
    if isinstance(question, Noul) and style == "yes-no":
        return [build_yes_no_prompt(question, "Answer Yes or No.")]
    count, names, request = len(format_options(question)), None, "\nAnswer with one letter."
    if count > LETTER_COUNT:
        if style == "letters":
            raise QuestionError(f"Letters cover 26 options, not {count}. Use the default readout.")
        names = [name.strip() for name in question.options]
        request = "\nAnswer with one option's name, exactly as it is written."
    indices = [1, 0] if isinstance(question, Noul) else list(range(count))
    orders = list_rotations(indices) if rotate and not isinstance(question, Score) else [indices]
    return [build_list_prompt(question, order, names, request) for order in orders]


def list_rotations(indices: list[int]) -> list[list[int]]:
    """Return up to `_MAX_ROTATIONS` evenly spaced rotations, starting with `indices` itself."""
    count = min(len(indices), _MAX_ROTATIONS)
    shifts = (rotation * len(indices) // count for rotation in range(count))
    return [indices[shift:] + indices[:shift] for shift in shifts]


def build_yes_no_prompt(question: Noul, request: str) -> QuestionPrompt:
    criteria = "".join(f"\n{line}" for line in reversed(format_options(question)) if ":" in line)
    separator = "\n" if criteria else " "
    text = f" {get_instructions(question)}{criteria}{separator}{request}"
    return QuestionPrompt(text, ("No", "Yes"))


def build_list_prompt(
    question: Question, order: list[int], names: list[str] | None = None, request: str = ""
) -> QuestionPrompt:
    """List the options whose indices are in `order`. The replies are `names`, or else letters."""
    options = format_options(question)
    markers = ["-"] * len(order) if names else [f"{c}." for c in ascii_uppercase[: len(order)]]
    lines = "".join(f"\n{marker} {options[i]}" for marker, i in zip(markers, order, strict=True))
    replies = names or [ascii_uppercase[order.index(index)] for index in range(len(order))]
    return QuestionPrompt(f" {get_instructions(question)}{lines}{request}", replies, bool(names))


def format_options(question: Question) -> list[str]:
    """Return a line for each option. Raises `QuestionError` for an extraction question."""
    decision = require_decision(question)
    if isinstance(decision, Score):
        return [content_to_text(level) for level in decision.criteria]
    if isinstance(decision, Choice):
        return [_format_option(name, meaning) for name, meaning in decision.criteria.items()]
    criteria = decision.criteria or {}
    return [
        _format_option("No", criteria.get("false")),
        _format_option("Yes", criteria.get("true")),
    ]


def _format_option(name: str, meaning: Content | None) -> str:
    return f"{name.strip()}: {content_to_text(meaning)}" if meaning else name.strip()


def describe_protocol(style: PromptStyle, rotate: bool) -> str:
    """Return the start of `Fingerprint.protocol`. It changes with any word of the prompts."""
    prompt_hash = _hash_prompts()
    version = _RELEASED_PROMPT_NAMES.get(prompt_hash, prompt_hash)
    return f"{style}{' rotated' * rotate} {version}"


@cache
def _hash_prompts() -> str:
    """Hash the fixed texts, the int8 sample, and the prompts of a question of every form."""
    questions = [
        *(question for _, questions in INT8_SAMPLE for question in questions),
        Noul(criteria={"true": "a", "false": "b"}),
        Choice(criteria={"a": "b", "c": None}),
    ]
    prompts = [
        *(build_question_prompts(q, "yes-no", rotate=True) for q in questions),
        *(build_question_prompts(q, "letters", rotate=True) for q in questions),
        build_question_prompts(
            Choice(criteria=dict.fromkeys(ascii_letters)), "yes-no", rotate=True
        ),
    ]
    texts = [SYSTEM_PROMPT, IMAGE_SYSTEM_PROMPT, QUESTION_PREFIX, _IMAGE_INSTRUCTIONS]
    return hash_json([texts, INT8_SAMPLE_TEXT, [list(map(astuple, p)) for p in prompts]])[:12]


def _build_nouls(*instructions: str) -> list[Question]:
    return [Noul(instructions=text) for text in instructions]


# Model-written. int8 quantization is fitted to the activations of these prompts.
INT8_SAMPLE: list[tuple[str, list[Question]]] = [
    (
        "CT CHEST\nINDICATION: 67-year-old with cough and weight loss.\nFINDINGS: A 14 x 9 mm"
        " spiculated nodule lies in the left upper lobe. Patchy ground-glass opacity and linear"
        " scarring at both bases. No pleural effusion or pneumothorax. The heart is not enlarged."
        " Coronary and aortic calcification. Healed rib fractures.\nIMPRESSION: 1. Nodule"
        " suspicious for malignancy; PET/CT is recommended.",
        _build_nouls(
            "Do the findings include a mass?",
            "Do the findings include an enlarged heart?",
            "Does the patient have ascites?",
            "Do the findings include a fracture?",
            "Is follow-up advised?",
        ),
    ),
    (
        "Heart size is normal. The lungs are clear. No focal consolidation. Stable right chest"
        " port. Mild thoracic spondylosis. No acute cardiopulmonary disease.",
        _build_nouls(
            "Do the findings include a catheter?",
            "Does the patient have an infection?",
            "Do the findings include arthritis?",
            "Does the report describe heart failure?",
        ),
    ),
    (
        "I was charged twice for order #48213 and nobody answers my emails! Please refund me.",
        [
            *_build_nouls("Is this a complaint?"),
            Choice(instructions="Which team?", criteria={"billing": None, "delivery": None}),
            Score(instructions="How angry is the writer?", criteria=["calm", "upset", "furious"]),
        ],
    ),
]

INT8_SAMPLE_TEXT = " ".join(state for state, _ in INT8_SAMPLE)
"""The sample for encoders, as one text whose windows fill a single batch."""
