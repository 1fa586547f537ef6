"""Generate labeled examples without a model.

`GENERATORS` produce training data. `HARD_SUITES` are for testing only, and share no wording or
domain with them. Each is a function of `(count, seed)`.
"""

import operator
from collections.abc import Callable, Iterator, Mapping
from datetime import date, timedelta
from functools import partial
from itertools import pairwise, product
from random import Random
from typing import Any, NamedTuple

from firstread.schema.cases import Example, encode_one_hot
from firstread.schema.questions import Choice, Noul, Question, Score
from firstread.schema.states import Content, hash_json
from firstread.synthetic import grammar
from firstread.synthetic.grammar import capitalize_first, cycle_shuffled, fill_pattern, load_lexicon

_Generator = Callable[[int, int], Iterator[Example]]
_LabeledQuestion = tuple[Question, int]
"""A question and the index of its correct option."""
_ProblemBuilder = Callable[[bool, Random], tuple[str, str]]
"""Returns a state and a yes/no question that has the given answer."""

_ATTRIBUTE_COUNT = 4
_JSON_PROBABILITY = 0.25
_POLICY_IN_STATE_PROBABILITY = 0.5
_MAX_LIMIT_OFFSET_STEPS = 6
_COMPARISONS = {
    "{more than|over|above}": operator.gt,
    "{less than|under|below}": operator.lt,
    "at least": operator.ge,
    "{at most|no more than}": operator.le,
}
_FIRST_DATE, _DATE_RANGE_DAYS = date(2019, 1, 1), 9 * 365
# From 2, so that the answer is the same whether one or both end dates are counted.
_MARGIN_DAYS = range(2, 13)


def build_example(
    name: str, state: Content, labeled: Mapping[str, _LabeledQuestion], family: str, group: str
) -> Example:
    questions = {key: question for key, (question, _) in labeled.items()}
    labels = {key: encode_one_hot(*pair) for key, pair in labeled.items()}
    return Example(name, state, questions, labels, family, group)


def _generate_policy_examples(count: int, seed: int = 0) -> Iterator[Example]:
    """Yield cases with a decision, one condition, and either a routing choice or a count.

    A rule's shape is sampled independently of its answer, so connectives do not predict the label.
    """
    random, lexicon = Random(f"policies {seed}"), load_lexicon("policies")
    domains = cycle_shuffled(list(lexicon["domains"].values()), random)
    decisions, conditions, has_route = (cycle_shuffled([False, True], random) for _ in range(3))
    routes, counts = cycle_shuffled(range(3), random), cycle_shuffled(range(4), random)
    for number in range(count):
        case = _PolicyCase(next(domains), random)
        labeled = {
            "decision": case.build_decision(next(decisions)),
            "condition": case.build_condition(next(conditions)),
        }
        if next(has_route):
            labeled["route"] = case.build_route(next(routes))
        else:
            labeled["count"] = case.build_count(next(counts))
        name = f"policy-{seed}-{number}"
        yield build_example(name, case.build_state(), labeled, "policies", name)


class _PolicyCase:
    """Random attributes from one domain, and questions on them that have given answers."""

    def __init__(self, domain: dict[str, Any], random: Random) -> None:
        self._domain, self._random = domain, random
        entries = random.sample(list(domain["attributes"].items()), _ATTRIBUTE_COUNT)
        self._attributes = {key: _sample_attribute(key, entry, random) for key, entry in entries}
        self._policy = ""

    def build_state(self) -> Content:
        title, attributes = self._domain["title"], self._attributes
        if self._random.random() < _JSON_PROBABILITY:
            case = {title.lower(): {key: attribute.value for key, attribute in attributes.items()}}
            return {"policy": self._policy, **case} if self._policy else case
        facts = self._random.choice([" ", " ", "\n"]).join(a.sentence for a in attributes.values())
        template = "state with policy" if self._policy else "state"
        return self._fill_template(template, title=title, facts=facts, policy=self._policy)

    def build_decision(self, answer: bool) -> _LabeledQuestion:
        random = self._random
        keys = random.sample(list(self._attributes), random.choice([2, 2, 3, 3, 4]))
        rule, grants = _sample_rule(keys, random), random.random() < 0.7
        assignments = grammar.iterate_assignments(rule)
        facts = random.choice(
            [a for a in assignments if (grammar.evaluate_rule(rule, a) == grants) == answer]
        )
        clauses = {key: self._attributes[key].sample_clause(value) for key, value in facts.items()}
        allow, refuse = self._domain["verbs"]
        slots = {"subject": self._domain["subject"], "allow": allow, "refuse": refuse}
        template, text = "granting" if grants else "refusing", grammar.describe_rule(rule, clauses)
        policy = capitalize_first(self._fill_template(template, rule=text, **slots))
        question = self._fill_template("decision", **slots)
        if random.random() < _POLICY_IN_STATE_PROBABILITY:
            self._policy = policy
            return Noul(instructions=question), answer
        return Noul(instructions=f"{policy} {question}"), answer

    def build_condition(self, answer: bool) -> _LabeledQuestion:
        (clause,) = self._sample_clauses(answer)
        return Noul(instructions=self._fill_template("condition", clause=clause)), answer

    def build_route(self, rule_index: int) -> _LabeledQuestion:
        """Build ordered rules. The first that applies decides, even if a later one applies too."""
        second_applies = rule_index == 1 or (rule_index == 0 and self._random.random() < 0.5)
        first, second = self._sample_clauses(rule_index == 0, second_applies)
        a, b, c = routes = self._random.sample(self._domain["routes"], 3)
        instructions = self._fill_template("route", first=first, second=second, a=a, b=b, c=c)
        options = self._random.sample(routes, 3)
        question = Choice(instructions=instructions, criteria=dict.fromkeys(options))
        return question, options.index(routes[rule_index])

    def build_count(self, answer: int) -> _LabeledQuestion:
        clauses = self._sample_clauses(*(index < answer for index in range(3)))
        self._random.shuffle(clauses)
        levels: list[Content] = [*self._fill_template("levels").split(", ")]
        instructions = self._fill_template("count", clauses="; ".join(clauses))
        return Score(instructions=instructions, criteria=levels), answer

    def _sample_clauses(self, *truth_values: bool) -> list[str]:
        attributes = self._random.sample(list(self._attributes.values()), len(truth_values))
        return [a.sample_clause(value) for a, value in zip(attributes, truth_values, strict=True)]

    def _fill_template(self, name: str, **slots: str) -> str:
        return fill_pattern(load_lexicon("policies")["wording"][name], self._random, **slots)


def _sample_rule(facts: list[str], random: Random) -> grammar.Rule:
    """Sample a rule tree that uses each of `facts` once."""
    if len(facts) == 1:
        return facts[0]
    if len(facts) == 3 and random.random() < 0.4:
        return grammar.AtLeast(random.randint(1, 3), tuple(facts))
    split = random.randrange(1, len(facts))
    operands = (_sample_rule(facts[:split], random), _sample_rule(facts[split:], random))
    rule = grammar.AtLeast(random.randint(1, 2), operands)
    return grammar.Not(rule) if random.random() < 0.08 else rule


class _Attribute(NamedTuple):
    """A property of a case: `value` goes in a JSON state, and `sentence` in a prose state."""

    value: bool | str
    sentence: str
    sample_clause: Callable[[bool], str]
    """Returns a condition with the given truth value, which its wording alone does not reveal."""


def _sample_attribute(key: str, entry: dict[str, Any], random: Random) -> _Attribute:
    """Sample a value for a lexicon entry, which describes a flag, a number or a category."""
    if "clauses" in entry:
        flag = random.random() < 0.5
        clause, paraphrase = entry["clauses"][not flag], entry["paraphrases"][not flag]
        sentence = capitalize_first(fill_pattern([clause, paraphrase, paraphrase], random))
        return _Attribute(flag, f"{sentence}.", lambda is_true: entry["clauses"][is_true != flag])

    if "range" in entry:
        low, high, step = entry["range"]
        number = random.randrange(low, high + 1, step)
        value = fill_pattern([entry["unit"]], random, n=number)
        max_offset = step * _MAX_LIMIT_OFFSET_STEPS
        limits = range(number - max_offset, number + max_offset + 1, step)

        def sample_clause(is_true: bool) -> str:
            wording, compare = random.choice(list(_COMPARISONS.items()))
            limit = random.choice([n for n in limits if n > 1 and compare(number, n) == is_true])
            return fill_pattern([f"the {key} is {wording} {entry['unit']}"], random, n=limit)
    else:
        value, *others = random.sample(entry["values"], len(entry["values"]))

        def sample_clause(is_true: bool) -> str:
            is_negated = random.random() < 0.3
            category = value if is_true != is_negated else random.choice(others)
            return f"the {key} is {'not ' * is_negated}{category}"

    patterns = ["the <key> is {|||given as |listed as }<value>.", "<key>: <value>."]
    sentence = capitalize_first(fill_pattern(patterns, random, key=key, value=value))
    return _Attribute(value, sentence, sample_clause)


def _generate_none_of_the_above_pairs(count: int, seed: int = 0) -> Iterator[Example]:
    """Yield `count` examples, rounded up to whole pairs, in which one edit makes "none" correct.

    A pair differs in one option or in the state. Both examples offer "none" among equally many
    options, so neither property predicts the label.
    """
    random, lexicon = Random(f"none of the above {seed}"), load_lexicon("none_of_the_above")
    topics = cycle_shuffled(lexicon["topics"], random)
    edits_state = cycle_shuffled([False, True], random)
    for number in range((count + 1) // 2):
        topic, group = next(topics), f"none-{seed}-{number}"
        correct, unlisted, *incorrect = random.sample(list(topic["options"]), random.randint(3, 6))
        none = random.choice(lexicon["none"])
        instructions = fill_pattern(topic["questions"], random)
        options = [*random.sample([correct, *incorrect], len(incorrect) + 1), none]
        if "above" not in none:
            random.shuffle(options)
        # With a shared seed, two states differ only in the answer that they imply.
        state_seed, distractor = random.random(), random.choice(incorrect)
        state = _build_topic_state(topic, correct, distractor, Random(state_seed))
        if next(edits_state):
            edited = (_build_topic_state(topic, unlisted, distractor, Random(state_seed)), options)
        else:
            edited = (state, [unlisted if option == correct else option for option in options])
        for suffix, text, offered, answer in (("a", state, options, correct), ("b", *edited, none)):
            question = Choice(instructions=instructions, criteria=dict.fromkeys(offered))
            labeled = {"answer": (question, offered.index(answer))}
            yield build_example(group + suffix, text, labeled, "none_of_the_above", group)


def _build_topic_state(topic: dict[str, Any], answer: str, distractor: str, random: Random) -> str:
    # `options` lists values that the state names, or maps each option to phrases that imply it.
    options = topic["options"]
    phrases = options[answer] if isinstance(options, dict) else [answer]
    slots = {"answer": phrases, "distractor": [distractor]}
    return grammar.expand_pattern(topic["states"], slots, random)


def _generate_hard_suite(family: str, count: int, seed: int = 0) -> Iterator[Example]:
    """Yield one yes/no question per example. Each kind of problem is half yes, so chance is 0.5."""
    random, problems = Random(f"{family} {seed}"), _PROBLEMS[family]
    plans = cycle_shuffled(list(product(problems, [False, True])), random)
    for number, (kind, answer) in zip(range(count), plans, strict=False):
        state, instructions = problems[kind](answer, random)
        name, group = f"{family}-{seed}-{number}-{kind}", hash_json(state)[:16]
        labeled = {"answer": (Noul(instructions=instructions), answer)}
        yield build_example(name, state, labeled, family, group)


class _DatePeriod:
    """A process with a random start date and duration, for problems in date arithmetic."""

    def __init__(self, random: Random) -> None:
        self._random, self._lexicon = random, load_lexicon("hard")["dates"]
        self._process = random.choice(self._lexicon["processes"])
        self._format = random.choice(self._lexicon["formats"])
        self._start = _FIRST_DATE + timedelta(random.randrange(_DATE_RANGE_DAYS))
        self.days, self.margin = random.randint(15, 120), random.choice(_MARGIN_DAYS)

    def format_date(self, offset_days: int) -> str:
        day = self._start + timedelta(offset_days)
        # The month names of strftime depend on the locale.
        slots = {"d": day.day, "month": self._lexicon["months"][day.month - 1], "y": day.year}
        return fill_pattern([self._format], self._random, iso=day, **slots)

    def format_weekday(self, offset_days: int) -> str:
        return str(self._lexicon["weekdays"][(self._start.weekday() + offset_days) % 7])

    def format_problem(self, kind: str, **slots: object) -> tuple[str, str]:
        slots = {**self._process, "start": self.format_date(0), "days": self.days, **slots}
        state = fill_pattern(self._lexicon[kind]["states"], self._random, **slots)
        question = fill_pattern(self._lexicon[kind]["questions"], self._random, **slots)
        return " ".join(map(capitalize_first, state.split(" / "))), question


def _build_elapsed_problem(answer: bool, random: Random) -> tuple[str, str]:
    period, asks_longer = _DatePeriod(random), random.random() < 0.5
    end = period.format_date(period.days + period.margin * (1 if answer == asks_longer else -1))
    return period.format_problem("elapsed", end=end, more="more" if asks_longer else "fewer")


def _build_due_problem(answer: bool, random: Random) -> tuple[str, str]:
    period = _DatePeriod(random)
    today = period.format_date(period.days + period.margin * (1 if answer else -1))
    weeks, days = divmod(period.days, 7)
    span = f"{weeks} weeks" + (f" and {days} day{'s' * (days > 1)}" if days else "")
    return period.format_problem("due", today=today, span=span)


def _build_weekday_problem(answer: bool, random: Random) -> tuple[str, str]:
    period = _DatePeriod(random)
    weekday = period.format_weekday(period.days + (0 if answer else random.randint(1, 6)))
    end, first = period.format_date(period.days), period.format_weekday(0)
    return period.format_problem("weekday", end=end, first=first, asked=weekday)


def _build_earlier_deadline_problem(answer: bool, random: Random) -> tuple[str, str]:
    """Build two periods, of which the later is shorter, so that neither fact decides alone."""
    period, asks_first, delay = _DatePeriod(random), random.random() < 0.5, random.randint(14, 50)
    return period.format_problem(
        "race",
        days=period.days + delay - period.margin * (1 if answer == asks_first else -1),
        later_start=period.format_date(delay),
        later_days=period.days,
        asked="first" if asks_first else "second",
        other="second" if asks_first else "first",
    )


def _build_chain_problem(
    hop_count: int, answer: bool, random: Random, has_exception: bool = False
) -> tuple[str, str]:
    """Build two chains of rules with opposite conclusions. The question follows the first."""
    lexicon = load_lexicon("hard")["multi_hop"]
    domain = random.choice(lexicon["domains"])

    def fill_template(key: str, **slots: str) -> str:
        slots |= {"kind": domain["kind"], "action": domain["action"]}
        return fill_pattern(lexicon[key], random, **slots)

    # Each layer contains two mutually exclusive properties, one for each chain.
    layers = [random.sample(layer, 2) for layer in random.sample(domain["layers"], hop_count)]
    names = random.sample(domain["names"], 2)
    facts = [fill_template("fact", name=names[chain], has=layers[0][chain]) for chain in (0, 1)]
    rules = [
        fill_template("link", has=layer[chain], then=next_layer[chain])
        for layer, next_layer in pairwise(layers)
        for chain in (0, 1)
    ]
    final_chain, exceptions = 0, []
    if has_exception:
        # The exception always leads to the second chain, so only its subject decides the answer.
        subject, (has, lacks) = random.randrange(2), domain["exception"]
        exceptions.append(fill_template("exception", has=has, then=layers[-1][1]))
        for index, name in enumerate(names):
            facts.append(fill_template("fact", name=name, has=has if index == subject else lacks))
        final_chain = 1 - subject
    allowed = final_chain if answer else 1 - final_chain
    rules.append(fill_template("allow", has=layers[-1][allowed]))
    rules.append(fill_template("forbid", has=layers[-1][1 - allowed]))
    random.shuffle(rules)
    random.shuffle(facts)
    return " ".join([*rules, *exceptions, *facts]), fill_template("question", name=names[0])


def _build_roles_problem(answer: bool, random: Random) -> tuple[str, str]:
    """State a relation twice. The second has the same words even if its roles are swapped."""
    lexicon = load_lexicon("hard")["paraphrase"]
    relation = random.choice(lexicon["relations"])
    a, b = random.sample(lexicon["parties"][relation["of"]], 2)
    first, second = random.sample(relation["wordings"], 2)
    first = fill_pattern([first], random, a=a, b=b)
    second = fill_pattern([second], random, a=a if answer else b, b=b if answer else a)
    return _format_paraphrase(first, second, random)


def _build_logic_problem(answer: bool, random: Random) -> tuple[str, str]:
    """State one meaning twice, or state each of two meanings that are easily confused."""
    lexicon = load_lexicon("hard")["paraphrase"]
    meaning, contrast = random.sample(random.choice(lexicon["contrasts"]), 2)
    slots = random.choice(lexicon["subjects"])
    first_index, second_index = random.sample(range(len(meaning)), 2)
    first = fill_pattern([meaning[first_index]], random, **slots)
    second = fill_pattern([(meaning if answer else contrast)[second_index]], random, **slots)
    return _format_paraphrase(first, second, random)


def _format_paraphrase(first: str, second: str, random: Random) -> tuple[str, str]:
    lexicon = load_lexicon("hard")["paraphrase"]
    slots = {"first": capitalize_first(first), "second": capitalize_first(second)}
    state = fill_pattern(lexicon["states"], random, **slots)
    return state, fill_pattern(lexicon["questions"], random)


_PROBLEMS: dict[str, dict[str, _ProblemBuilder]] = {
    "date_arithmetic": {
        "elapsed": _build_elapsed_problem,
        "due": _build_due_problem,
        "weekday": _build_weekday_problem,
        "race": _build_earlier_deadline_problem,
    },
    "multi_hop": {
        "two_hops": partial(_build_chain_problem, 2),
        "three_hops": partial(_build_chain_problem, 3),
        "four_hops": partial(_build_chain_problem, 4),
        "exception": partial(_build_chain_problem, 2, has_exception=True),
    },
    "paraphrase": {"roles": _build_roles_problem, "logic": _build_logic_problem},
}
HARD_SUITES: dict[str, _Generator] = {
    family: partial(_generate_hard_suite, family) for family in _PROBLEMS
}
GENERATORS: dict[str, _Generator] = {
    "policies": _generate_policy_examples,
    "none_of_the_above": _generate_none_of_the_above_pairs,
}
