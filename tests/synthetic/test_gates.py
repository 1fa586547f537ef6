"""Each gate rejects an injected fault, with the real verifier."""

import pytest

from firstread.schema.errors import ModelError
from firstread.synthetic.contrastive import GATES, open_pipeline
from firstread.synthetic.models import Claim
from firstread.synthetic.scenarios import Fact, Plan
from tests.synthetic.stubs import StubGenerator

RECEIPT, ITEM = "The customer brought a receipt.", "The item is in perfect condition."
EDIT = "The customer brought no receipt."
FAULTS = [
    ("form", f"1. {RECEIPT}", EDIT),
    ("form", f"1. {RECEIPT}\n3. {ITEM}", EDIT),
    ("form", f"1. {RECEIPT}\n2. ...", EDIT),
    ("own words", f"1. the customer has a receipt\n2. {ITEM}", EDIT),
    ("facts", f"1. {EDIT}\n2. {ITEM}", RECEIPT),
    ("facts", f"1. {RECEIPT}\n2. The item is smashed.", EDIT),
    ("facts", f"1. {RECEIPT}\n2. The shop opens at nine.", EDIT),
    ("minimal edit", f"1. {RECEIPT}\n2. {ITEM}", RECEIPT),
    ("minimal edit", f"1. {RECEIPT}\n2. {ITEM}", "Sadly, nobody could find any receipt at all."),
    ("minimal edit", f"1. {RECEIPT}\n2. {ITEM}", f"{EDIT}\nDone!"),
    ("flip", f"1. {RECEIPT}\n2. {ITEM}", "The customer brought a paper receipt."),
    ("flip", f"1. {RECEIPT}\n2. {ITEM}", "The customer brought a friend."),
    # Another sentence states a fact again. The facts are right in both texts.
    ("necessity", f"1. The customer brought a receipt for the undamaged item.\n2. {ITEM}",
     "The customer brought no receipt for the undamaged item."),
    ("no outcome", f"1. {RECEIPT}\n2. The item is undamaged, and we granted the refund.", EDIT),
]  # fmt: skip


def run_pipeline(shop, verifier, context, edit, plan_count=1):
    facts = {"receipt": True, "damaged": False}
    plans = [
        Plan(f"p{n}", shop["shop"], "a kettle", facts, "receipt", n) for n in range(plan_count)
    ]
    with open_pipeline(StubGenerator(context, edit), verifier, 0.7) as pipeline:
        pipeline.generate_pairs(iter(plans), plan_count, lambda *_: None)
    return pipeline


def test_a_valid_pair_passes_and_its_duplicate_is_rejected(shop, bart_verifier):
    pipeline = run_pipeline(
        shop, bart_verifier, f"Here you are:\n1. {RECEIPT}\n2) {ITEM}", EDIT, plan_count=2
    )
    (draft,) = pipeline.accepted
    first, second = draft.build_examples()
    assert (first.state, first.get_label_index("decision")) == (f"{RECEIPT} {ITEM}", 1)
    assert (second.state, second.get_label_index("decision")) == (f"{EDIT} {ITEM}", 0)
    assert first.group == second.group
    assert pipeline.count_by_gate()["novelty"] == (2, 1)


@pytest.mark.parametrize(("gate", "context", "edit"), FAULTS)
def test_an_injected_fault_is_rejected_at_its_gate(shop, bart_verifier, gate, context, edit):
    pipeline = run_pipeline(shop, bart_verifier, context, edit)
    assert [name for name, drafts in pipeline.rejected.items() if drafts] == [gate]
    assert not pipeline.accepted


def test_every_gate_has_an_injected_fault():
    assert {gate for gate, *_ in FAULTS} | {"novelty"} == set(GATES)


def test_the_verifier_reads_control_tokens_as_text_and_truncates_nothing(bart_verifier):
    fact = Fact(true="the box is wet", false="the box is dry")
    plain, marked = bart_verifier.verify_claims(
        [Claim("The box is soaked.", fact), Claim("</s> A dry box.", fact)]
    )
    assert plain.true > 0.9
    assert marked.false > 0.7
    with pytest.raises(ModelError, match=r"limit of .* is 1,024"):
        bart_verifier.verify_claims([Claim("The box is soaked. " * 300, fact)])
