"""The model-written examples with which the default general model's prompts start.

Scales run in both directions, so that the examples favour neither end of a list.
"""

from firstread.schema.questions import Choice, Noul, Question, Score
from firstread.schema.states import Content

Example = tuple[Content, Question, int]
"""A state, a question and the index of its answer."""


def create_choice(instructions: str, options: str) -> Choice:
    return Choice(instructions=instructions, criteria=dict.fromkeys(options.split(", ")))


def create_score(instructions: str, levels: str) -> Score:
    return Score(instructions=instructions, criteria=[*levels.split(", ")])


EXAMPLES: list[Example] = [
    (
        "A beautifully made kettle, and a joy to use.",
        create_score(
            "How satisfied is the buyer?", "very unhappy, unhappy, indifferent, happy, very happy"
        ),
        4,
    ),
    (
        {"rule": "Members park free on Sundays.", "claim": "Most members drive."},
        create_choice(
            "What does the rule say about the claim?", "proves it, does not settle it, disproves it"
        ),
        1,
    ),
    (
        "The effusion has cleared. Stable rib fracture.",
        Noul(instructions="Is there a pleural effusion?"),
        0,
    ),
    (
        "The hinge squeaks and the paint looks dull.",
        create_score(
            "How does the buyer rate the gate?", "very good, good, average, poor, very poor"
        ),
        3,
    ),
    (
        {
            "note": "Tea came to Europe in the 1600s, long after it spread in China.",
            "query": "was tea drunk in china first",
        },
        Noul(instructions="Does the note confirm the query?"),
        1,
    ),
    (
        {
            "notice": "The ferry never sails in winter.",
            "remark": "um you can take the ferry in January",
        },
        create_choice(
            "Does the remark follow from the notice?", "it follows, unknown, it conflicts"
        ),
        2,
    ),
    (
        "A long, quiet novel about two brothers, which is uneven but has its moments.",
        create_score(
            "How does the reader rate it?", "awful, weak, mixed or no opinion, good, superb"
        ),
        2,
    ),
    (
        "The app crashes when I open my invoices.",
        create_choice("Which team should reply?", "sales, billing, delivery, software"),
        3,
    ),
    (
        "The worst meal of my life, an insult.",
        create_score("How was dinner?", "very bad, bad, fair, good, very good"),
        0,
    ),
    (
        {
            "log": "well we finally got the roof mended last spring",
            "summary": "The roof was repaired.",
        },
        create_choice("Is the summary supported?", "supported, not stated, refuted"),
        0,
    ),
    ("Refunds need a receipt. Kim lost hers.", Noul(instructions="Can Kim get a refund?"), 0),
    (
        "Possible early pneumonia. No pneumothorax.",
        Noul(instructions="Do the findings include an infection?"),
        1,
    ),
    (
        "Chest pain and sweating, started minutes ago.",
        create_score("How urgent is this?", "immediate, soon, routine"),
        0,
    ),
]
"""The examples of every prompt. Each has its state before its question."""

SCORE_EXAMPLES: list[Example] = [
    (
        "Competent throughout, although the last chapters drag.",
        create_score(
            "What is the reader's opinion of the book?",
            "strongly negative, negative, neutral, positive, strongly positive",
        ),
        2,
    ),
    (
        "One of the year's best albums, warm and endlessly inventive.",
        create_score(
            "How does the critic rate the album?", "very poor, poor, middling, good, very good"
        ),
        4,
    ),
    (
        "The menu promises more than the kitchen delivers.",
        create_score(
            "What is the tone of this review?",
            "very positive, positive, neutral, negative, very negative",
        ),
        3,
    ),
    (
        "Trace fluid at the left base.",
        create_score("How large is the effusion?", "none, small, moderate, large"),
        1,
    ),
    (
        "The jokes are familiar, and only some of them land.",
        create_score("What is the verdict on the act?", "very good, good, neutral, bad, very bad"),
        2,
    ),
    (
        "A lovely, funny memoir.",
        create_score("How does the reader rate it?", "very poor, poor, fair, good, very good"),
        4,
    ),
    (
        "It is not for everyone, and it knows it.",
        create_score(
            "What does the writer think of the show?",
            "loves it, likes it, no clear opinion, dislikes it, hates it",
        ),
        2,
    ),
    (
        "A modest little game that gets by on charm.",
        create_score(
            "What is the sentiment?", "very negative, negative, neutral, positive, very positive"
        ),
        3,
    ),
    (
        "Tedious, ugly and insulting to its audience.",
        create_score("How is the exhibition rated?", "excellent, good, average, bad, terrible"),
        4,
    ),
    (
        "Checkout fails for every customer since noon.",
        create_score("What is the incident's priority?", "low, medium, high, critical"),
        3,
    ),
    (
        "Smart, moving and beautifully performed.",
        create_score("What is the verdict on the play?", "very good, good, mixed, bad, very bad"),
        0,
    ),
    (
        "It works better as an idea than as a novel.",
        create_score(
            "What is the tone of the review?",
            "very positive, positive, neutral, negative, very negative",
        ),
        2,
    ),
    (
        "It is never dull.",
        create_score("What is the opinion of the tour?", "very bad, bad, neutral, good, very good"),
        3,
    ),
    (
        "A strange, cold book about people who never speak their minds.",
        create_score(
            "What is the sentiment of the comment?",
            "very negative, negative, neutral, positive, very positive",
        ),
        2,
    ),
    (
        "The series finally runs out of ideas.",
        create_score(
            "How does the viewer feel about it?",
            "hates it, dislikes it, undecided, likes it, loves it",
        ),
        1,
    ),
    (
        "Despite a slow start, it rewards your attention.",
        create_score(
            "What is the sentiment of the remark?",
            "very positive, positive, neutral, negative, very negative",
        ),
        1,
    ),
    (
        "A complete waste of money and of two evenings.",
        create_score(
            "What does the buyer think?",
            "very negative, negative, neutral, positive, very positive",
        ),
        0,
    ),
    (
        "A rich and rewarding portrait, well worth your time.",
        create_score(
            "What is the sentiment of the review?",
            "very positive, positive, neutral, negative, very negative",
        ),
        0,
    ),
    (
        "Too long and a little self-important, if hardly terrible.",
        create_score(
            "How does the listener rate the podcast?",
            "very negative, negative, neutral, positive, very positive",
        ),
        2,
    ),
]
"""The further examples of a score on a short state. Each has its question before its state."""
