"""The labels are checked by solving each example again from its words alone."""

import operator
import re
from collections import Counter
from datetime import datetime, timedelta

import pytest

from firstread.formats.labels import read_examples, serialize_example
from firstread.schema.states import content_to_text, hash_json
from firstread.synthetic.contrastive import split_words
from firstread.synthetic.examples import GENERATORS, HARD_SUITES
from firstread.synthetic.grammar import load_lexicon

ALL_GENERATORS = GENERATORS | HARD_SUITES
# Frozen suites and trained models rely on these. They must hold on every platform.
CHECKSUMS = {
    "policies": "7181eb83f4a9181d",
    "none_of_the_above": "6b96b02e599070f5",
    "date_arithmetic": "d61207c18beb4dce",
    "multi_hop": "026a1175e41cb769",
    "paraphrase": "198815859ab51404",
}
COMPARISONS = {
    "no more than|at most": operator.le,
    "at least": operator.ge,
    "more than|over|above": operator.gt,
    "less than|under|below": operator.lt,
}
DATES = {
    r"\d+ [A-Z]\w+ \d{4}": "%d %B %Y",
    r"[A-Z]\w+ \d+, \d{4}": "%B %d, %Y",
    r"\d{4}-\d\d-\d\d": "%Y-%m-%d",
}


def list_texts(example):
    questions = example.questions.values()
    return [
        content_to_text(example.state),
        *(f"{q.instructions} {q.criteria or ''}" for q in questions),
    ]


@pytest.mark.parametrize("name", ALL_GENERATORS)
def test_output_is_fixed_by_the_seed(name):
    examples = list(ALL_GENERATORS[name](200, 0))
    assert hash_json(list(map(serialize_example, examples)))[:16] == CHECKSUMS[name]
    assert list(ALL_GENERATORS[name](10, 0)) == examples[:10]
    assert [e.state for e in ALL_GENERATORS[name](10, 1)] != [e.state for e in examples[:10]]
    assert not any(re.search("[<|>]", text) for e in examples for text in list_texts(e))


def evaluate_clause(clause, case):
    for domain in load_lexicon("policies")["domains"].values():
        for key, entry in domain["attributes"].items():
            if key in case and clause in entry.get("clauses", []):
                return case[key] == (clause == entry["clauses"][0])
    key, claim = re.fullmatch("the (.+?) is (.+)", clause).groups()
    for wording, compare in COMPARISONS.items():
        if re.match(wording, claim):
            return compare(*(int(re.search(r"\d+", text)[0]) for text in (case[key], claim)))
    return (case[key] == claim.removeprefix("not ")) != claim.startswith("not ")


def evaluate_rule_text(text, case):
    while inner := re.search(r"\(([^()]*)\)", text):
        text = text.replace(inner[0], str(evaluate_rule_text(inner[1], case)))
    if text in ("True", "False"):
        return text == "True"
    if text.startswith("it is not the case that "):
        return not evaluate_rule_text(text.split()[-1], case)
    if text.startswith("at least 2 of"):
        return sum(evaluate_rule_text(part, case) for part in text.split(": ")[1].split("; ")) >= 2
    for word, join in ((" or ", any), (" and ", all)):
        if word in text:
            return join(evaluate_rule_text(part, case) for part in text.split(word))
    return evaluate_clause(text, case)


def test_policy_labels_follow_from_the_text():
    examples = [
        example for example in GENERATORS["policies"](1500, 0) if isinstance(example.state, dict)
    ]
    assert len(examples) > 300
    refusals = "|".join(d["verbs"][1] for d in load_lexicon("policies")["domains"].values())
    for example in examples:
        case = list(example.state.values())[-1]
        instructions = {name: question.instructions for name, question in example.questions.items()}
        policy = example.state.get("policy", instructions["decision"])
        start = r"(\w+) (?:exactly when|if and only if|provided that|whenever|when|if) ([^.]+)\."
        verb, rule = re.search(start, policy).groups()
        refuses = bool(re.fullmatch(f"{refusals}|down", verb))
        assert example.get_label_index("decision") == (evaluate_rule_text(rule, case) != refuses)
        clause = re.search("(?:that|whether|:) ([^.?]+)", instructions["condition"])[1]
        assert example.get_label_index("condition") == evaluate_clause(clause, case)
        if "count" in instructions:
            clauses = instructions["count"][:-1].split(": ")[1].split("; ")
            assert example.get_label_index("count") == sum(
                evaluate_clause(c, case) for c in clauses
            )
        else:
            options = example.questions["route"].options
            routes = re.findall(
                rf"(?:choose|:|;|else|ick|is) ({'|'.join(options)})", instructions["route"]
            )
            clauses = re.findall(r"\b(?:[Ii]f|when) ([^,;.]+)", instructions["route"])
            step = [*(evaluate_clause(clause, case) for clause in clauses), True].index(True)
            assert options[example.get_label_index("route")] == routes[step]


def test_policy_labels_are_balanced_and_independent_of_connectives():
    examples = list(GENERATORS["policies"](2400, 0))
    for name, size in (("decision", 2), ("condition", 2), ("count", 4)):
        counts = Counter(e.get_label_index(name) for e in examples if name in e.labels)
        assert len(counts) == size
        assert len(set(counts.values())) == 1
    for word in (" or ", " and ", "by default", "not the case"):
        with_word = [
            e.get_label_index("decision") for e in examples if word in " ".join(list_texts(e)[:2])
        ]
        assert sum(with_word) / len(with_word) == pytest.approx(0.5, abs=0.07)


def test_a_none_pair_differs_in_one_edit_that_makes_none_correct():
    examples, none_options = (
        list(GENERATORS["none_of_the_above"](599, 0)),
        load_lexicon("none_of_the_above")["none"],
    )
    edits = Counter()
    for first, second in zip(examples[::2], examples[1::2], strict=True):
        options, edited_options = (
            example.questions["answer"].options for example in (first, second)
        )
        correct = options[first.get_label_index("answer")]
        assert first.group == second.group
        assert correct not in none_options
        assert edited_options[second.get_label_index("answer")] in none_options
        changed = [one for one, other in zip(options, edited_options, strict=True) if one != other]
        assert changed == ([correct] if first.state == second.state else [])
        edits[bool(changed)] += 1
    assert edits == {True: 150, False: 150}


def solve_dates(state, question):
    pattern, form = next(item for item in DATES.items() if re.search(item[0], state))
    days = [datetime.strptime(text, form) for text in re.findall(pattern, state)]
    spans = [timedelta(int(n)) for n in re.findall(r"(\d+) day", state + question)]
    if "batch" in state:
        return (days[0] + spans[0] < days[1] + spans[1]) == bool(
            re.search("first.*second", question)
        )
    if "oday" in state:
        today, start = days if state.startswith("Today") else days[::-1]
        weeks = timedelta(weeks=int(re.search(r"(\d+) weeks", state)[1]))
        return today > start + sum(spans, weeks)
    if "than" in question:
        return (abs(days[1] - days[0]) > spans[0]) == ("more" in question)
    assert days[0].strftime("%A") in state
    return (days[0] + spans[0] if spans else days[1]).strftime("%A") in question


def solve_chain(state, question):
    domain = next(
        d for d in load_lexicon("hard")["multi_hop"]["domains"] if f" {d['kind']} " in state
    )
    name = next(name for name in domain["names"] if f" {name} " in question)
    known = set(re.findall(rf"(?:^|\. ){name} ([^.]+)", state))
    for predicate in list(known):
        if overriding := re.search(rf"all that: any \w+ that {predicate} ([^.]+)", state):
            known = {overriding[1]}
    while True:
        for predicate in list(known):
            if rule := re.search(rf"(\w+) \w+ that {predicate} ([^.]+)", state):
                if domain["action"] in rule[2]:
                    return rule[1] != "No" and "never" not in rule[2]
                known = {rule[2]}


@pytest.mark.parametrize(
    ("name", "solve"), [("date_arithmetic", solve_dates), ("multi_hop", solve_chain)]
)
def test_hard_labels_follow_from_the_text(name, solve):
    examples = list(HARD_SUITES[name](800, 0))
    answers = [solve(e.state, e.questions["answer"].instructions) for e in examples]
    assert answers == [example.get_label_index("answer") for example in examples]
    assert sum(answers) == 400


def test_word_overlap_does_not_predict_a_paraphrase():
    correct = 0
    for example in HARD_SUITES["paraphrase"](2000, 0):
        first, second = (
            set(split_words(line.split(": ")[1])) for line in example.state.splitlines()
        )
        correct += (len(first & second) / len(first | second) > 0.5) == example.get_label_index(
            "answer"
        )
    assert correct / 2000 == pytest.approx(0.5, abs=0.05)


def test_hard_suites_share_no_four_gram_with_training_data():
    def collect_four_grams(names):
        examples = (example for name in names for example in ALL_GENERATORS[name](1500, 0))
        texts = (split_words(text) for example in examples for text in list_texts(example))
        return {tuple(text[i : i + 4]) for text in texts for i in range(len(text) - 3)}

    assert collect_four_grams(HARD_SUITES) & collect_four_grams(GENERATORS) == set()


@pytest.mark.parametrize("name", ALL_GENERATORS)
def test_each_generator_has_a_command(run, tmp_path, name):
    command = ["hard", name] if name in HARD_SUITES else [name.replace("_", "-")]
    assert run("curate", *command, "--count", 6, "--seed", 3, "-o", "out.jsonl").code == 0
    assert list(read_examples(tmp_path / "out.jsonl")) == list(ALL_GENERATORS[name](6, 3))
    assert ".jsonl" in run("curate", *command, "-o", "out.csv").err
