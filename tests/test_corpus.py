"""Test the corpus parser, the catalogue's consistency and every corpus file."""

import re
from pathlib import Path

import pytest
import yaml

from corpus import markup
from corpus.markup import Catalogue, Concept, Label, MarkupError

TASK_DIRECTORY = markup.CORPUS_DIRECTORY.parent / "src" / "firstread" / "tasks"
HEADER = "=== en CT chest\n"


def get_spans(item):
    return [item.text[mention.start : mention.end] for mention in item.mentions]


def create_concept(concept_id, *parents):
    return Concept(concept_id, "general", concept_id, None, True, parents=parents)


def test_passage_has_offsets_attributes_and_names():
    first, second = markup.parse_passages(
        "# A comment.\n"
        + HEADER
        + "A \\{1\\} {cyst|cyst uncertain left new mild 12.5mm @seminal_vesicle}.\n\n=====\n"
        "{Effusions|pleural_effusion left; pleural_effusion right severe}\n"
        ">> yes: cyst; pleural fluid\n>> no: renal cyst\n\n"
        "=== es XR chest\nSin {neumotórax|pneumothorax negated}.\n"
    )
    assert first.text == "A {1} cyst.\n\n=====\nEffusions"
    assert get_spans(first) == ["cyst", "Effusions"]
    assert list(markup.iterate_labels(first)) == [
        Label("cyst", "uncertain", "left", "new", "mild", 12.5, "seminal_vesicle"),
        Label("pleural_effusion", side="left"),
        Label("pleural_effusion", side="right", severity="severe"),
    ]
    assert (first.yes_names, first.no_names) == (("cyst", "pleural fluid"), ("renal cyst",))
    assert (second.language, second.line_number, get_spans(second)) == ("es", 10, ["neumotórax"])


def test_template_has_placeholders_and_referring_phrases():
    first, second = markup.parse_templates(
        "Left {A left resolved} gone;\\n{the right|A right} persists. {Cyst|cyst}.\n"
        "=== es\nSin {T negated}.\n"
    )
    assert first.text == "Left A gone;\nthe right persists. Cyst."
    assert get_spans(first) == ["A", "the right", "Cyst"]
    assert [mention.is_placeholder for mention in first.mentions] == [True, False, False]
    assert first.mentions[1].labels == (Label("A", side="right"),)
    assert (first.language, second.language, second.line_number) == ("en", "es", 3)


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        (HEADER + "x\n{x|plural_effusion}", ":3: unknown concept .* ids: pleural_effusion"),
        (HEADER + "{x|hiatus_hernia}", "nearest ids: hiatal_hernia"),
        (HEADER + "{x|cyst big}", "unknown attribute 'big'"),
        (HEADER + "{x|cyst left right}", "sets side twice"),
        (HEADER + "{x|cardiomegaly left}", "takes no side"),
        (HEADER + "{x|A}", "unknown concept 'A'"),
        (HEADER + "{cyst}", "has no '\\|'"),
        (HEADER + "{x |cyst}", "surrounding whitespace"),
        (HEADER + "{x {y|cyst}|mass}", "nested brace"),
        (HEADER + "x\n>> yes: a\ny", ":4: expected '>> yes:'"),
        (HEADER + "x\n>> yes: a\n>> no: a", "both yes and no"),
        (HEADER, "has no text"),
        ("x\n" + HEADER + "x", ":1: text precedes"),
        ("=== en CT\nx", "header must be"),
        ("=== en MRI chest\nx", "modality 'MRI'"),
    ],
)
def test_invalid_passage_is_rejected(source, expected):
    with pytest.raises(MarkupError, match=expected):
        markup.parse_passages(source)


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("{A}\\n{it|B}", ":1: slot B is referred to"),
        ("{cyst}", "exactly one slot"),
        ("{A; B}", "exactly one slot"),
        ("=== fr", "language 'fr'"),
    ],
)
def test_invalid_template_is_rejected(source, expected):
    with pytest.raises(MarkupError, match=expected):
        markup.parse_templates(source)


def test_check_command_reports_every_error(tmp_path, capsys):
    path = tmp_path / "sample.txt"
    path.write_text(HEADER + "{x|cist}\n{y|cyst big}\n")
    assert markup.main(["check", str(path)]) == 1
    assert re.findall(r"sample\.txt:(\d+):", capsys.readouterr().out) == ["2", "3"]
    path.write_text(HEADER + "{x|cyst}\n")
    assert markup.main(["check", str(path)]) == 0
    assert "1 passages, 0 templates, 1 labels" in capsys.readouterr().out


def test_concepts_command_prints_only_the_given_region(capsys):
    assert markup.main(["concepts", "neck"]) == 0
    output = capsys.readouterr().out
    assert "thyroid_nodule" in output
    assert "pneumothorax" not in output


def test_readme_examples_parse():
    readme = (markup.CORPUS_DIRECTORY / "README.md").read_text(encoding="utf-8")
    _, passage_source, template_source = readme.split("```\n")[1::2]
    assert len(markup.parse_passages(passage_source)) == 1
    assert len(markup.parse_templates(template_source)) == 3


@pytest.mark.parametrize(
    ("concepts", "expected"),
    [
        ([create_concept("a"), create_concept("a")], "defined twice"),
        ([create_concept("a", "b")], "unknown id 'b'"),
        ([create_concept("a", "b"), create_concept("b", "a")], "cycle"),
    ],
)
def test_inconsistent_catalogue_is_rejected(concepts, expected):
    with pytest.raises(ValueError, match=expected):
        Catalogue(concepts)


def test_catalogue_is_consistent():
    catalogue = markup.load_catalogue()
    concepts = catalogue.concepts.values()
    assert len(concepts) >= 750
    assert len({concept.name for concept in concepts}) == len(concepts)
    for concept in concepts:
        assert re.fullmatch(r"[a-z0-9]+(_[a-z0-9]+)*", concept.id)
        assert concept.spanish, concept.id
        assert catalogue.ancestors[concept.id].isdisjoint(concept.confusable), concept.id
        assert not any(catalogue.concepts[parent].held_out for parent in concept.parents)


@pytest.mark.parametrize("task", ["cxr", "cxr-es", "ct-chest"])
def test_every_task_question_has_a_filter(task):
    definition = yaml.safe_load((TASK_DIRECTORY / f"{task}.yaml").read_text(encoding="utf-8"))
    assert set(markup.load_task_filters()[task]) == set(definition["questions"])


def test_task_filters_name_known_concepts_and_match_no_held_out_concept():
    catalogue = markup.load_catalogue()
    held_out_ids = [concept.id for concept in catalogue.concepts.values() if concept.held_out]
    for filters in markup.load_task_filters().values():
        for concept_filter in filters.values():
            assert {*concept_filter.concepts, *concept_filter.exclusions} <= set(catalogue.concepts)
            assert not [i for i in held_out_ids if concept_filter.matches_concept(i, catalogue)]


@pytest.mark.parametrize(
    ("task", "question", "concept_id", "expected"),
    [
        ("whole-body", "intracranial_hemorrhage", "subdural_hematoma", True),
        ("whole-body", "intracranial_hemorrhage", "spinal_epidural_hematoma", False),
        ("whole-body", "hydrocephalus", "ex_vacuo_dilatation", False),
        ("whole-body", "tendon_tear", "acl_tear", True),
        ("whole-body", "gallstones", "choledocholithiasis", False),
        ("cxr", "pneumothorax", "hydropneumothorax", True),
        ("cxr", "emphysema", "subcutaneous_emphysema", False),
        ("ct-chest", "arterial_wall_calcification", "aortic_calcification", True),
        ("ct-chest", "arterial_wall_calcification", "coronary_calcification", False),
    ],
)
def test_task_filter_agrees_with_definition(task, question, concept_id, expected):
    concept_filter = markup.load_task_filters()[task][question]
    assert concept_filter.matches_concept(concept_id, markup.load_catalogue()) is expected


def test_every_corpus_file_parses(capsys):
    paths: list[Path] = [
        path
        for kind in ("passages", "templates")
        for split in markup.SPLITS
        for path in markup.list_files(kind, split)
    ]
    assert sorted(paths) == sorted(markup.CORPUS_DIRECTORY.rglob("*.txt"))
    assert markup.check_files(paths) == 0, capsys.readouterr().out
