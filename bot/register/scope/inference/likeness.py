"""Find the places whose names, or whose rare words, are those of a record.

The weights were tuned with benchmarks/scopes, and docs/trials.md has what they achieve.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Sequence
from functools import cache

from bot.register.scope.inference.code_facts import CodeFacts
from bot.register.scope.inference.places import Places, list_places_down_to, split_name
from bot.register.scope.inference.subjects import Subject
from bot.register.scope.inference.terms import EMPTY_TERMS, join_neighbours

Evidence = dict[str, float]
"""How strongly each term ties a place to a record."""

_MIN_SCORE = 0.5
_MIN_SHARE_OF_BEST = 0.55
_MAX_PLACES = 20
_MAX_CANDIDATES = 200
_MAX_FOLDERS_OF_RARE_WORD = 5
_MAX_SHARE_OF_RARE_WORD = 0.15

# What each kind of evidence is worth, against a term of the title in a place's own name.
_IN_TEXT_ONLY = 0.6
_IN_FOLDER_ABOVE = 0.7
_AS_PAIR = 0.7
_AS_WHOLE_NAME = 1.3
_IN_CONTENT = 0.7
_IN_IMPORT = 0.9
_EACH_FURTHER_TERM = 0.7


class Likeness:
    """Compares records with places. A term counts for less the more records and places have it."""

    def __init__(self, subjects: Sequence[Subject], places: Places, facts: CodeFacts) -> None:
        self._places = places
        self._facts = facts
        self._record_count = len(subjects)
        self._records_with: Counter[str] = Counter()
        for subject in subjects:
            self._records_with.update(subject.counts.keys())
        self._measure_rarity = cache(self._compute_rarity)

    def find_places(self, subject: Subject) -> list[str]:
        """Find the few places that are most like a record, the best first."""
        contents = self._weigh_contents(subject)
        weigh_name = cache(lambda name: self._weigh_name(subject, name))
        scores = {}
        for place in {*self._list_namesakes(subject), *contents}:
            if self._is_eligible(subject, place):
                *folders, name = place.split("/")
                above = [_scale(weigh_name(folder), _IN_FOLDER_ABOVE) for folder in folders]
                scores[place] = _add_up([weigh_name(name), contents.get(place, {}), *above])
        least = max(_MIN_SCORE, max(scores.values(), default=0) * _MIN_SHARE_OF_BEST)
        best_first = sorted(scores, key=lambda place: (-scores[place], place))
        return self._merge_into_folders([place for place in best_first if scores[place] >= least])[:_MAX_PLACES]

    def _list_namesakes(self, subject: Subject) -> Iterator[str]:
        """List the places that have a term of the title in their name, or whose whole name the text repeats."""
        by_whole_name = self._places.by_whole_name
        repeated = {term for term in subject.counts.keys() & by_whole_name.keys() if subject.counts[term] > 1}
        groups = [self._places.by_term.get(term, []) for term in sorted(subject.title_terms)]
        groups += [by_whole_name.get(term, []) for term in sorted(subject.title_terms)]
        groups.sort(key=len)
        groups += sorted((by_whole_name[term] for term in sorted(repeated - EMPTY_TERMS)), key=len)
        room = _MAX_CANDIDATES
        for group in groups:
            if len(group) <= room:
                room -= len(group)
                yield from group

    def _is_eligible(self, subject: Subject, place: str) -> bool:
        """Whether a place may be chosen for its words. Tests are, by a record about tests, and then nothing else is."""
        if self._places.is_big(place):
            return False
        is_about_tests = "test" in subject.title_terms
        return self._places.is_beside_source(place) == is_about_tests or place.endswith(("/migrations", "/migrate"))

    def _weigh_name(self, subject: Subject, name: str) -> Evidence:
        terms = list(split_name(name))
        weights = {term: self._weigh_term(subject, term) for term in terms if term not in EMPTY_TERMS}
        shared = {term: weight for term, weight in weights.items() if weight}
        if not shared:
            return {}
        evidence = _scale(shared, 0.4 + 0.6 * len(shared) / len(weights))
        evidence |= {pair: self._weigh_term(subject, pair) * _AS_PAIR for pair in join_neighbours(terms)}
        if "".join(terms) in subject.title_terms:
            evidence = _scale(evidence, _AS_WHOLE_NAME)
        if len(terms) == 1 and terms[0] in subject.title_pairs:  # `fluentbit` is two words of the title.
            evidence = _scale(evidence, _AS_WHOLE_NAME)
        return evidence

    def _weigh_term(self, subject: Subject, term: str) -> float:
        count = subject.counts[term]
        if term in subject.title_terms:
            return self._measure_rarity(term) * (0.8 + min(count, 6) / 15)
        if not count:
            return 0
        return self._measure_rarity(term) * _IN_TEXT_ONLY * min(1, math.log(1 + count, 9))

    def _compute_rarity(self, term: str) -> float:
        """Compute how well a term tells places apart, and records too, from 0 to 1."""
        places = self._places
        named = {*places.by_term.get(term, []), *places.by_whole_name.get(term, [])}
        spread = math.fsum(math.sqrt(places.sizes[place]) for place in named if not places.is_beside_source(place))
        among_places = 0.2 + 0.8 / (1 + spread / 40)
        among_records = 1 - 0.7 * max(0, self._records_with[term] - 1) / max(self._record_count, 8)
        return among_places * among_records

    def _weigh_contents(self, subject: Subject) -> dict[str, Evidence]:
        """Weigh the files that use a rare word of the title, or import what the decision names, such as a library."""
        contents: dict[str, Evidence] = defaultdict(dict)
        for term in subject.title_terms:
            for file in self._keep_if_rare(term, self._facts.using_term.get(term, ())):
                contents[file][term] = self._weigh_term(subject, term) * _IN_CONTENT
        own = {term for term in subject.decision_terms if subject.counts[term] > 1 and self._records_with[term] <= 2}
        for term in subject.title_terms | own:
            for file in self._keep_if_rare(term, self._facts.importing_term.get(term, ())):
                contents[file][term] = self._measure_rarity(term) * _IN_IMPORT
        return contents

    def _keep_if_rare(self, term: str, files: Collection[str]) -> Collection[str]:
        """Keep the files that have a term, unless it is all over the code, or names of files already point at it."""
        most = min(_MAX_CANDIDATES, max(1, len(self._places.sources) * _MAX_SHARE_OF_RARE_WORD))
        if len(files) > most or len(self._places.by_term.get(term, ())) > 2:
            return ()
        if len({file.rpartition("/")[0] for file in files}) > _MAX_FOLDERS_OF_RARE_WORD:
            return ()
        return files

    def _merge_into_folders(self, chosen: list[str]) -> list[str]:
        """Put a folder in the place of its files if most of them were chosen, so that a new one there is governed."""
        chosen_in = Counter(place.rpartition("/")[0] for place in chosen)
        merged: dict[str, None] = {}
        for place in chosen:
            folder = place.rpartition("/")[0]
            if (
                folder
                and chosen_in[folder] >= max(3, self._places.sizes[folder] / 2)
                and not self._places.is_big(folder)
            ):
                place = folder
            if merged.keys().isdisjoint(list_places_down_to(place)):
                merged[place] = None
        return list(merged)


def _scale(evidence: Evidence, factor: float) -> Evidence:
    return {term: weight * factor for term, weight in evidence.items()}


def _add_up(all_evidence: list[Evidence]) -> float:
    """Add up a place's evidence. Each term counts once, and the strongest counts most."""
    strongest: Evidence = {}
    for evidence in all_evidence:
        for term, weight in evidence.items():
            strongest[term] = max(weight, strongest.get(term, 0))
    weights = sorted(strongest.values(), reverse=True)
    return sum(weight * _EACH_FURTHER_TERM**rank for rank, weight in enumerate(weights))
