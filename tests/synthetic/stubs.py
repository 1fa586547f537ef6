"""One scenario, with a scripted generator and a keyword verifier for it."""

from firstread.synthetic.contrastive import CONTEXT_PROMPT, EDIT_PROMPT
from firstread.synthetic.models import ClaimProbabilities, ModelIdentity

SHOP = """
scenarios:
  shop:
    subjects: [a kettle, a coat, a lamp]
    facts:
      receipt: {true: the customer has a receipt, false: the customer has no receipt}
      damaged: {true: the item is damaged, false: the item is undamaged}
    rule: {all: [receipt, {not: damaged}]}
    outcome: {true: the refund is granted, false: the refund is refused}
    question: Is the refund granted?
"""
RESTATED = {
    "The customer has a receipt.": "The buyer of {} came with a receipt.",
    "The customer has no receipt.": "The buyer of {} came without a receipt.",
    "The item is damaged.": "It is a broken thing, {}.",
    "The item is undamaged.": "It is a flawless thing, {}.",
}
CUES = {
    "the customer has a receipt": ("with a receipt", "without a receipt"),
    "the item is damaged": ("broken", "flawless"),
    "the refund is granted": ("refunded", "refused"),
}


def build_valid_reply(request):
    first, *lines = request.removeprefix("Write the opposite: ").splitlines()
    if first.startswith("Subject: "):
        subject = first.removeprefix("Subject: ")
        return "\n".join(line[:3] + RESTATED[line[3:]].format(subject) for line in lines)
    one, other = next(cues for cues in CUES.values() if any(cue in first for cue in cues))
    return first.replace(one, other) if one in first else first.replace(other, one)


class StubGenerator:
    identity = ModelIdentity("scripted", "scripted")

    def __init__(self, context=None, edit=None):
        self._replies, self.call_count = {CONTEXT_PROMPT: context, EDIT_PROMPT: edit}, 0

    def generate_replies(self, prompt, requests):
        self.call_count += len(requests)
        return [self._replies[prompt] or build_valid_reply(request.text) for request in requests]


class StubVerifier:
    identity = ModelIdentity("cues", "cues")

    def __init__(self):
        self.call_count = 0

    def verify_claims(self, claims):
        self.call_count += len(claims)
        found = [[cue in text for cue in CUES[fact.true]] for text, fact in claims]
        return [
            ClaimProbabilities(float(yes), float(no), float(not (yes or no))) for yes, no in found
        ]
