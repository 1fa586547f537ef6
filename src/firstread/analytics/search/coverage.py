"""Find the questions for which a "no" implies a "no" for a searched finding, or overlaps it."""

from collections.abc import Iterable

from firstread.models.mention.model import MentionModel
from firstread.schema.questions import Finding, Questions


class Coverage:
    """Compares the catalogue concepts of a finding's names with those of some questions."""

    def __init__(self, finding: Finding, questions: Questions, model: MentionModel) -> None:
        self._parser = model.parser
        names = (finding.name, *finding.synonyms)
        parsed_names = [parsed for name in names for parsed in self._parser.parse_name(name)]
        self._concepts = {concept for name in parsed_names for concept in name.concepts}
        self.concepts_by_question: dict[str, set[int]] = {}
        """The finding's concepts that each question includes. Other questions have no entry."""
        self._findings = {
            question_id: other
            for question_id, question in questions.items()
            if isinstance(
                other := model.manifest.findings.get(question.meaning_hash, question), Finding
            )
        }
        if not all(name.concepts for name in parsed_names):
            return
        for question_id, other in self._findings.items():
            if not (other.side or other.change):
                included = self._select_concepts((other.name, *other.synonyms))
                if concepts := included - self._select_concepts(other.exclusions):
                    self.concepts_by_question[question_id] = concepts

    def list_related_questions(self) -> list[str]:
        """Return the questions with a concept of the finding, or a broader or a narrower one."""
        select_descendants = self._parser.lexicon.select_descendants
        is_narrower, related = select_descendants(self._concepts), []
        for question_id, other in self._findings.items():
            concepts = [
                concept
                for name in (other.name, *other.synonyms)
                for parsed in self._parser.parse_name(name)
                for concept in parsed.concepts
            ]
            is_included = select_descendants(concepts)
            if any(is_narrower[c] for c in concepts) or any(is_included[c] for c in self._concepts):
                related.append(question_id)
        return related

    def _select_concepts(self, names: Iterable[str]) -> set[int]:
        """Return the finding's concepts that are-a catalogue name in `names` with no attribute."""
        is_selected = self._parser.lexicon.select_descendants(
            concept
            for name in names
            for parsed in self._parser.parse_name(name)
            if parsed.is_known and not parsed.attributes
            for concept in parsed.concepts
        )
        return {concept for concept in self._concepts if is_selected[concept]}

    def is_covered_by(self, question_ids: Iterable[str]) -> bool:
        """Return whether these questions together include every concept of the finding."""
        covered = {c for name in question_ids for c in self.concepts_by_question.get(name, ())}
        return bool(covered) and covered == self._concepts
