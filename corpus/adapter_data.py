"""Write the examples files of `recipes/adapter.yaml`, from the text in `corpus/adapter`.

    python -m corpus.adapter_data DATA

The pairs come from the planner and the pipeline of `firstread curate contrastive`, with prepared
sentences as the generator. No verifier runs, so only the gates that need no model apply.
"""

import argparse
import re
from collections.abc import Iterator, Mapping, Sequence
from itertools import cycle, islice
from pathlib import Path
from random import Random

import yaml

from firstread.formats.labels import write_examples
from firstread.schema.cases import Example
from firstread.schema.questions import parse_questions
from firstread.schema.states import hash_json
from firstread.synthetic.contrastive import (
    EDIT_PROMPT,
    PairPipeline,
    build_edit_request,
    open_pipeline,
)
from firstread.synthetic.examples import build_example
from firstread.synthetic.models import (
    Claim,
    ClaimProbabilities,
    FewShotPrompt,
    GenerationRequest,
    ModelIdentity,
)
from firstread.synthetic.scenarios import Scenario, load_scenarios, plan_pairs

TEXT_DIRECTORY = Path(__file__).with_name("adapter")
_HELD_OUT_SCENARIO_COUNT = 3
_TRAINING_PLAN_COUNT, _HELD_OUT_PLAN_COUNT = 119, 81
_ALTERNATIVES = re.compile(r"\{(.*?)\|(.*?)\}")


class _PreparedGenerator:
    """Replies with a random sentence of `sentences.yaml` for each fact, or with its opposite."""

    def __init__(self, scenarios: Mapping[str, Scenario]) -> None:
        templates = yaml.safe_load((TEXT_DIRECTORY / "sentences.yaml").read_bytes())
        self.identity = ModelIdentity("prepared sentences", hash_json(templates))
        self._sentences: dict[str, list[str]] = {}
        self._edits: dict[str, str] = {}
        for scenario_name, scenario in scenarios.items():
            for fact_name, fact in scenario.facts.items():
                for template in templates[scenario_name][fact_name]:
                    true, false = (_ALTERNATIVES.sub(group, template) for group in (r"\1", r"\2"))
                    for value, sentence, edit in ((True, true, false), (False, false, true)):
                        self._sentences.setdefault(fact.format_sentence(value), []).append(sentence)
                        self._edits[build_edit_request(sentence).text] = edit

    def generate_replies(
        self, prompt: FewShotPrompt, requests: Sequence[GenerationRequest]
    ) -> list[str | None]:
        if prompt == EDIT_PROMPT:
            return [self._edits[request.text] for request in requests]
        return list(map(self._sample_text, requests))

    def _sample_text(self, request: GenerationRequest) -> str:
        random = Random(request.seed)
        statements = re.findall(r"^(\d+\.) (.+)$", request.text, re.MULTILINE)
        return "\n".join(f"{n} {random.choice(self._sentences[text])}" for n, text in statements)


class _NullVerifier:
    """Has no verdict. With `confidence` 0, the verifier's gates pass every draft."""

    identity = ModelIdentity("no verifier", "no verifier")

    def verify_claims(self, claims: Sequence[Claim]) -> list[ClaimProbabilities]:
        return [ClaimProbabilities(0, 0, 0)] * len(claims)


def generate_pairs(scenarios: Mapping[str, Scenario], plan_count: int) -> PairPipeline:
    """Process `plan_count` plans, and return the pipeline with its accepted and rejected drafts."""
    plans = islice(plan_pairs(scenarios, seed=0), plan_count)
    with open_pipeline(_PreparedGenerator(scenarios), _NullVerifier(), confidence=0) as pipeline:
        pipeline.generate_pairs(plans, plan_count, lambda *_: None)
    return pipeline


def read_decisions() -> Iterator[Example]:
    """Yield an example for each text of `decisions.yaml`."""
    for entry in yaml.safe_load((TEXT_DIRECTORY / "decisions.yaml").read_bytes()):
        answers, wordings = entry["answers"], cycle(entry["instructions"])
        criteria = {"noul": None, "choice": dict.fromkeys(answers), "score": list(answers)}
        fields = {"type": entry["type"], "criteria": criteria[entry["type"]]}
        for index, (answer, texts) in enumerate(answers.items()):
            for text in texts:
                question = parse_questions({"q": fields | {"instructions": next(wordings)}})["q"]
                label = index if entry["type"] == "score" else question.options.index(answer)
                name = hash_json(text)[:8]
                yield build_example(name, text, {"decision": (question, label)}, "decisions", name)


def write_data(output_directory: Path) -> None:
    """Write `decisions.jsonl`, `pairs.jsonl` and, from the last scenarios, `held_out.jsonl`."""
    output_directory.mkdir(parents=True, exist_ok=True)
    print("decisions:", write_examples(output_directory / "decisions.jsonl", read_decisions()))
    scenarios = list(load_scenarios().items())
    for name, selection, plan_count in (
        ("pairs", scenarios[:-_HELD_OUT_SCENARIO_COUNT], _TRAINING_PLAN_COUNT),
        ("held_out", scenarios[-_HELD_OUT_SCENARIO_COUNT:], _HELD_OUT_PLAN_COUNT),
    ):
        pipeline = generate_pairs(dict(selection), plan_count)
        examples = (example for draft in pipeline.accepted for example in draft.build_examples())
        example_count = write_examples(output_directory / f"{name}.jsonl", examples)
        rejected = {gate: len(drafts) for gate, drafts in pipeline.rejected.items() if drafts}
        print(f"{name}: {example_count}, rejected plans: {rejected}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("output_directory", type=Path, metavar="DATA")
    write_data(parser.parse_args().output_directory)
