"""Improve the automaton: split ambiguous sights, move entrances, and merge needless states."""

from collections import Counter, defaultdict
from itertools import combinations, count, product
from string import ascii_lowercase

from fcqldb.learners.memory.automaton import Automaton, Entrance
from fcqldb.learners.memory.comparing import Comparison, Contrast
from fcqldb.learners.memory.experience import Experience

SWEEPS = 8
"""The most times that a round changes the automaton. Each change sharpens the next one's counts."""
KEEPING = 0.4
"""The share of the evidence for a split that a state needs in order to stay."""
CLEAR_RATIO = 0.2
CLEAR_SHARE = 0.25
"""Where the world repeats itself exactly, this share of the evidence does for a clear ratio."""
WELL_KNOWN = 10
"""The repeated actions after which a place counts toward judging that."""


class Splitter:
    """One round of changes."""

    def __init__(self, experience: Experience, comparison: Comparison, evidence: float) -> None:
        self._comparison = comparison
        self._evidence = evidence
        self._exact = _repeats_itself(experience, comparison.places)

    def improve(self, automaton: Automaton) -> Automaton:
        """Sweep until nothing changes. The comparison is left scoring the result."""
        comparison = self._comparison
        for sweep in range(SWEEPS):
            known = {e: place for e, place in comparison.owners.items() if place != e.sight}
            self._automaton = automaton = Automaton(known, dict(automaton.sights))
            by_sight = defaultdict(list)
            for entrance in comparison.owners:
                by_sight[entrance.sight].append(entrance)
            self._copies: list[tuple[str, str]] = []
            self._reassigned: set[Entrance] = set()
            changes = [self._revise(entrances, sweep == 0) for entrances in by_sight.values()]
            if not any(changes):
                break
            self._copy_exits()
            comparison.rescore(automaton)
        return automaton

    def _is_real(self, difference: Contrast, share: float = 1.0) -> bool:
        if self._exact and difference.gain_ratio > CLEAR_RATIO:
            share *= CLEAR_SHARE
        return difference.evidence > share * self._evidence

    def _revise(self, entrances: list[Entrance], first_sweep: bool) -> bool:
        """Change one sight's states, and say whether anything changed."""
        comparison, sight = self._comparison, entrances[0].sight
        places = sorted(
            {comparison.owners[entrance] for entrance in entrances},
            key=lambda place: (-comparison.support[place], place),
        )
        if places != [sight]:
            self._automaton.usual[sight] = places[0]
        if self._merge(places, sight):
            return True
        moved, misfits = False, []
        # To split off the only way into a state would merely rename the state.
        ways_in = Counter(
            comparison.owners[e] for e in entrances if e.origin != comparison.owners[e]
        )
        for entrance in entrances:
            owner = comparison.owners[entrance]
            if comparison.support[entrance] == comparison.support[owner]:
                continue
            unlike = {place: comparison.difference(entrance, place) for place in places}
            nearest = min(places, key=lambda place: (unlike[place].gain_ratio, place != owner))
            # A step that shows no change is taken to make none, unless the evidence says so.
            idle = entrance.origin in unlike and not self._is_real(unlike[entrance.origin])
            nearest = entrance.origin if idle else nearest
            if not self._is_real(unlike[nearest]):
                if nearest != owner and (idle or unlike[owner].evidence > 0):
                    self._automaton.owners[entrance] = nearest
                    self._reassigned.add(entrance)
                    moved = True
            elif self._is_real(unlike[owner]) and (entrance.origin == owner or ways_in[owner] > 1):
                misfits.append((unlike[nearest].gain_ratio, entrance))
        # Moves may make a split needless, so it waits for them, but not for ever.
        if misfits and (first_sweep or not moved):
            self._split(max(misfits)[1], entrances)
            return True
        return moved

    def _merge(self, places: list[str], sight: str) -> bool:
        """Join the two most alike states, if the evidence does not keep them apart."""
        alike = [
            (difference, smaller, larger)
            for larger, smaller in combinations(places, 2)
            if not self._is_real(
                difference := self._comparison.difference(smaller, larger), KEEPING
            )
        ]
        if not alike:
            return False
        _, smaller, larger = min(alike)
        owners = self._automaton.owners
        owners.update({entrance: larger for entrance, owner in owners.items() if owner == smaller})
        self._copies.append((smaller, larger))
        return True

    def _split(self, misfit: Entrance, entrances: list[Entrance]) -> None:
        """Give an entrance a state of its own."""
        automaton, sight = self._automaton, misfit.sight
        parent = self._comparison.owners[misfit]
        if parent == sight:
            automaton.usual[sight] = rest = self._new_label(sight)
            automaton.owners.update(dict.fromkeys(entrances, rest))
            self._copies.append((parent, rest))
        automaton.owners[misfit] = label = self._new_label(sight)
        self._reassigned.add(misfit)
        self._copies.append((parent, label))

    def _new_label(self, sight: str) -> str:
        """A number for the sight and a letter for the state, as in the paper's `4a` and `4b`."""
        sights = self._automaton.sights
        numbers = {known: label.rstrip(ascii_lowercase) for label, known in sights.items()}
        free = (str(n) for n in count(1) if str(n) not in numbers.values())
        number = numbers.get(sight) or next(free)
        endings = (letters for n in count(1) for letters in product(ascii_lowercase, repeat=n))
        labels = (number + "".join(letters) for letters in endings)
        label = next(label for label in labels if label not in sights)
        sights[label] = sight
        return label

    def _copy_exits(self) -> None:
        """Let each new or merged state lead on as its source did, until there is evidence."""
        owners = self._automaton.owners
        heirs = defaultdict(list)
        for source, heir in self._copies:
            heirs[source].append(heir)
        for entrance, owner in list(owners.items()):
            stayed = self._comparison.owners[entrance] == entrance.origin
            for heir in heirs[entrance.origin]:
                # A step that stayed in the source stays in the heir, unless it was just reassigned.
                kept = stayed and entrance not in self._reassigned
                owners.setdefault(entrance._replace(origin=heir), heir if kept else owner)


def _repeats_itself(experience: Experience, places: list[str]) -> bool:
    """Whether, in most of the well-known places, each action has always had one result."""
    results = Counter(
        (place, move.action, move.reward, move.next_sight)
        for place, move in zip(places, experience.moves, strict=True)
    )
    kinds = Counter((place, action) for place, action, _, _ in results)
    repeats = Counter(places)
    repeats.subtract(place for place, _ in kinds)
    well_known = {place for place, repeated in repeats.items() if repeated >= WELL_KNOWN}
    exact = well_known - {place for (place, _), different in kinds.items() if different > 1}
    return len(exact) > max(2, len(well_known) / 2)
