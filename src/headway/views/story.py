"""The story of `improve`, in words that the terminal and the report share."""

from itertools import groupby

from rich.text import Text

from headway.diagnosis.causes import TITLES
from headway.metrics.units import show, show_gain, show_gap
from headway.remedies.story import Improvement, Step
from headway.views import words
from headway.views.projects import whole
from headway.views.terminal import fitting, wrapped

_ENDINGS = {
    "budget": "The budget has no room for more; the next call goes on from here.",
    "exhausted": "Nothing is left to try.",
    "interrupted": "It was interrupted; the next call goes on from here.",
}
_IN_VAIN = 2  # tries of each chapter that are shown though they were not kept


def chapters(story: Improvement) -> list[tuple[str, list[Step]]]:
    """The tries of each finding, in the order in which the findings were taken up."""
    causes = list(dict.fromkeys(step.cause for step in story.steps))
    ordered = sorted(story.steps, key=lambda step: (step.cause is None, causes.index(step.cause)))
    found = [list(steps) for _, steps in groupby(ordered, lambda step: step.cause)]
    return [(_heading(steps[0], story), steps) for steps in found]


def _heading(step: Step, story: Improvement) -> str:
    if step.cause is None or step.expected is None:
        return "Other tries, which no finding called for."
    if step.cause == "leakage" and not step.expected:
        return f"Leakage. {step.finding}"
    amount = show_gap(abs(step.expected), story.is_rate)
    stake = f"expect to lose {amount} that were never real" if step.expected < 0 else f"expect up to {amount}"
    return f"{TITLES[step.cause].capitalize()}: {stake}. {step.finding}"


def measured(step: Step, story: Improvement) -> str:
    if step.gain is None:
        return step.reason or ""
    gain, rate = step.gain, story.is_rate
    return f"{'+' * (gain.value > 0)}{show_gain(gain, rate)}"


def ending(story: Improvement) -> str:
    done = f"{words.tries(len(story.steps))} in {story.seconds:.1f} s"
    return f"{done}. {_ENDINGS[story.stopped]} The best run is {story.best}."


def render(story: Improvement, width: int, verbose: bool = False) -> Text:
    width = fitting(width)
    lines = wrapped(story.summary, width, style="bold")
    for heading, steps in chapters(story):
        lines += [Text(), *wrapped(heading, width, hanging=2, style="bold")]
        in_vain = [step for step in steps if not step.kept]
        hidden = [] if verbose else in_vain[_IN_VAIN if steps[0].cause else 0 :]
        for step in (step for step in steps if step not in hidden):
            score = f", to {show(step.dev, story.is_rate)}" if step.kept and step.dev is not None else ""
            text = f"{step.run}, {step.outcome}: {step.knob}: {measured(step, story)}{score}"
            lines += wrapped(text, width, indent=2, hanging=2, style="green" if step.kept else "")
        if hidden:
            more = " more" if len(hidden) < len(steps) else ""
            lines += wrapped(f"{len(hidden):,}{more} not kept (--verbose shows them).", width, indent=2, style="dim")
    if story.advice:
        lines += [Text(), Text("What only a person can do", "bold")]
        lines += [line for one in story.advice for line in wrapped(f"-> {one.summary}", width, indent=2, hanging=3)]
    return whole([*lines, Text(), *wrapped(ending(story), width)], story.notes, width)
