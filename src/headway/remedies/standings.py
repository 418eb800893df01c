"""Which system is the best so far, and which one the knobs are turned on."""

from collections.abc import Callable
from dataclasses import dataclass

from headway.metrics.estimate import Estimate
from headway.metrics.scorer import Scorer
from headway.remedies.evidence import Contender, Evidence
from headway.remedies.fitting import Failure
from headway.remedies.planner import PROBE, Proposal
from headway.systems.training import Trained

NEVER_AGAIN = 2  # misses, after which a knob is left alone
_HOPELESS = -4  # standard errors


@dataclass(frozen=True)
class Try:
    proposal: Proposal
    trained: Trained | None = None
    gain: Estimate | None = None  # over the best at the time; for a probe, over the model that it halves
    outcome: str = "failed"  # or "kept", "built on", "not kept", "breaks a limit", "leaks" or "measured"
    misses: int = NEVER_AGAIN  # what it counts against its knob
    failure: Failure | None = None

    @property
    def kept(self) -> bool:
        return self.outcome == "kept"


class Standings:
    """`best` is what would be handed over. `lead` is a single model, chosen less strictly. `pool` is for ensembles."""

    def __init__(
        self, scorer: Scorer, start: Trained, lead: Contender,
        admits: Callable[[Trained], bool], can_save: Callable[[Trained], bool],
    ) -> None:  # fmt: skip
        self.scorer, self._admits, self._can_save = scorer, admits, can_save
        self.trained, self.best, self.lead = start, self._contender(start), lead
        self.within_limits = admits(start)
        self.pool = {start.recipe.key: self.best} if self.within_limits else {}

    def judge(self, proposal: Proposal, parent: Contender, trained: Trained) -> Try:
        """`parent` was the lead when the proposal was made."""
        new, recipe = self._contender(trained), trained.recipe
        if proposal.knob.name == PROBE:
            return Try(proposal, trained, Evidence.of(self.scorer, parent, new).gain, "measured")
        over_best, over_lead = (Evidence.of(self.scorer, old, new) for old in (self.best, self.lead))
        is_clean, was_clean = (one.uses("drop_copies") for one in (recipe, self.best.recipe))
        if was_clean and not is_clean:  # it began before the leak was known
            return Try(proposal, trained, over_best.gain, "leaks", 0)

        # A leak's score was never real, and a system that breaks a limit was never an option.
        admitted = self._admits(trained)
        displaces = (is_clean and not was_clean) or (admitted and not self.within_limits)
        kept = (displaces or (admitted and over_best.confirms)) and self._can_save(trained)
        leads = (kept and (displaces or not self.best.recipe.blend)) or (admitted and over_lead.promises)
        if kept:
            self.pool = {} if displaces else self.pool
            self.best, self.trained, self.within_limits = new, trained, admitted
        if admitted and proposal.knob.name not in ("ensemble", "threshold"):
            self.pool[recipe.key] = new
        if leads := leads and not recipe.blend:
            self.lead = new
        outcome = "kept" if kept else "built on" if leads else "not kept" if admitted else "breaks a limit"
        # A knob that beat its parent, and lost only to a later one, is worth turning on that one too.
        helped = kept or leads or (admitted and not recipe.blend and Evidence.of(self.scorer, parent, new).promises)
        misses = 0 if helped else NEVER_AGAIN if over_lead.smooth_clarity < _HOPELESS else 1
        return Try(proposal, trained, over_best.gain, outcome, misses)

    def _contender(self, trained: Trained) -> Contender:
        return Contender.of(self.scorer, trained.recipe, trained.chosen, trained.dev)
