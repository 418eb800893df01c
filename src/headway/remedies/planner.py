"""What to try next."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass

from headway.diagnosis.result import Finding
from headway.remedies.brief import Brief
from headway.remedies.catalogue import knobs_for
from headway.remedies.evidence import Contender
from headway.remedies.situation import Knob, Situation
from headway.systems.course import Course
from headway.systems.recipe import Recipe

PROBE = "half the rows"
_SPENT = 0.25  # of a finding's cost: with less left to gain, its remedies wait until after the portfolio
_MEMBERS = 6


@dataclass(frozen=True)
class Proposal:
    knob: Knob
    finding: Finding | None = None
    expected: float | None = None  # what is left of the finding's cost


@dataclass
class Planner:
    course: Course
    may_change_model: bool
    tried: set[str]  # recipes' keys
    misses: Counter[str]  # by knob, the times that it was turned in vain

    def proposals(self, lead: Contender, best: Contender, briefs: Sequence[Brief], folds: int) -> Iterator[Proposal]:
        """The dearest finding's remedies, then the portfolio. A knob that has missed gets its second turn last."""
        brief = briefs[-1] if briefs else Brief()
        leak = next((finding for finding in brief.findings if finding.cause == "leakage"), None)
        plain = lead.recipe.stepping(threshold=None)
        situation = Situation(
            self.course, plain, lead.chosen, brief.drift, None, folds, self.may_change_model, lead.loss
        )
        # Nothing else can be measured until it is gone, unless it cost nothing and could not be removed.
        if leak and not best.recipe.uses("drop_copies") and (leak.cost > 0 or not self.misses["copies"]):
            yield from self._unseen(Proposal(knob, leak, -leak.cost) for knob in knobs_for(situation, leak))
            return
        yield from self.threshold(best)
        stages = brief.left(min(lead.loss, best.loss))
        urgent = [stage for stage in stages if stage[1] > _SPENT * stage[0].cost]
        order: list[tuple[Finding | None, float | None]] = [
            *urgent,
            (None, None),
            *(stage for stage in stages if stage not in urgent),
            # A finding that one remedy has put out of sight may still have something to give to the next.
            *((finding, 0.0) for earlier in briefs[:-1] for finding, _ in earlier.left(0)),
        ]
        for missed in (0, 1):
            for cause, expected in order:
                knobs = (knob for knob in knobs_for(situation, cause) if self.misses[knob.name] == missed)
                yield from self._unseen(Proposal(_as(best, knob), cause, expected) for knob in knobs)
            if not self.misses[PROBE] and "subsample" not in plain.steps:
                probe = Knob(
                    PROBE, "half the rows, to see what more would buy", lead.recipe.stepping(subsample=0.5), 0.5
                )
                yield from self._unseen([Proposal(probe)])

    def threshold(self, best: Contender) -> list[Proposal]:
        scorer = self.course.scorer
        if scorer is None or best.dev.proba is None or "threshold" in best.recipe.steps:
            return []
        # A user's own metric may care as well.
        if not (scorer.metric.follows_threshold or (scorer.metric.read_loss and not scorer.metric.needs_proba)):
            return []
        knob = Knob("threshold", f"tune the threshold for {scorer.metric.title}", best.recipe.stepping(threshold=True))
        return list(self._unseen([Proposal(knob)]))

    def ensembles(
        self, pool: Iterable[Contender], best: Contender, latencies: Mapping[str, float]
    ) -> Iterator[Proposal]:
        """The best of each family and the next best of any; then without the slowest, in case it breaks a limit."""
        ranked = sorted(pool, key=lambda one: one.smooth_loss)
        ranked = [one for one in ranked if one.smooth_loss <= 1.8 * ranked[0].smooth_loss]
        firsts = {one.chosen.get("model"): one.recipe.key for one in reversed(ranked)}
        members = sorted(ranked, key=lambda one: one.recipe.key not in firsts.values())[:_MEMBERS]
        recipes = [one.recipe.stepping(threshold=None) for one in sorted(members, key=lambda one: one.smooth_loss)]
        while len(recipes) > 1:
            knob = Knob("ensemble", f"an ensemble of the best {len(recipes)}", Recipe("ensemble", blend=tuple(recipes)))
            yield Proposal(_as(best, knob))
            recipes.remove(max(recipes, key=lambda recipe: latencies[recipe.key]))

    def _unseen(self, proposals: Iterable[Proposal]) -> Iterator[Proposal]:
        return (proposal for proposal in proposals if proposal.knob.recipe.key not in self.tried)


def _as(best: Contender, knob: Knob) -> Knob:
    """Once a threshold has proved its worth, every try has one."""
    return knob._replace(recipe=knob.recipe.stepping(threshold=best.recipe.steps.get("threshold")))
