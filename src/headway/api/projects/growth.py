"""A run's learning curve."""

from dataclasses import replace

from headway.api.projects.recording import open_course
from headway.api.projects.workspace import Workspace
from headway.data.arrays import Booleans
from headway.data.errors import InputError
from headway.data.ordering import independent_units
from headway.data.rows import Rows, join
from headway.diagnosis.curves.curve import fit_curve
from headway.diagnosis.curves.run_curve import RunCurve
from headway.metrics.scorer import Scorer, UndefinedError
from headway.remedies.crew import open_crew
from headway.store.records import Run
from headway.systems.course import Course
from headway.systems.folds import back_in_order, spread_over_folds
from headway.systems.recipe import Recipe
from headway.systems.resampling import growing_sizes
from headway.systems.training import train

_DRAWS = 3
_FEWEST = 40
_MANY = 50_000  # rows, beyond which a size is trained on once: the luck of a draw is then far less than dev's


def curve_of(work: Workspace, run: Run, cluster: str | None) -> RunCurve:
    """Each size is trained three times on different rows, and each model answers a third of dev."""
    assert run.recipe is not None
    course = open_course(work, work.tables[run.table], run.recipe)
    assert course.scorer is not None
    folds = 0 if course.fold is None else int(course.fold.max()) + 1
    most = len(course.train) + (len(course.dev) * (folds - 1) // folds if folds else 0)
    if most < _FEWEST:
        raise InputError(f"A learning curve needs at least {_FEWEST} training {course.task.row_name}s.")
    sizes = growing_sizes(most, len(course.task.class_names))
    part = spread_over_folds(independent_units(course.dev), _DRAWS) if course.fold is None else course.fold
    draws = 1 if folds else int(part.max()) + 1
    recipe, noun = run.resolved, course.task.row_name

    scorer, answers, on_train = course.scorer, [], []
    counts = {size: 1 if size > _MANY else draws for size in reversed(sizes)}  # the slowest first
    plan = [(size, draw) for size, count in counts.items() for draw in range(count)]
    jobs = [(recipe, size / most, draw, (part == draw) | (counts[size] == 1)) for size, draw in plan]
    with open_crew(course, cluster) as crew:
        done = crew.map(grown, jobs, lambda job: work.progress(f"Training on {plan[job][0]:,} {noun}s"))
    for size in sizes:
        results = [result for (own, _), result in zip(plan, done, strict=True) if own == size]
        pieces = [dev for dev, _ in results]
        answers.append(join(pieces).take(back_in_order(part)) if len(pieces) > 1 else pieces[0])
        on_train.append(_score(scorer, join([own for _, own in results])))
    try:
        curve = fit_curve(scorer, sizes, answers, part, course.size)
    except UndefinedError as error:
        raise InputError(f"{run.name} cannot be scored: {error}.") from error
    return RunCurve(
        **vars(replace(curve, row_name=noun)), run=run.name, on_train=tuple(on_train), notes=tuple(work.notes)
    )


def grown(course: Course, recipe: Recipe, share: float, draw: int, asked: Booleans, threads: int) -> tuple[Rows, Rows]:
    """Train on a share of the rows. Return the answers for the dev rows asked, and for some of the rows trained on."""
    course = replace(course, share=share, draw=draw)
    if not (recipe.steps or recipe.blend or asked.all()):  # nothing learns from dev, so the rest needs no answer
        course, asked = replace(course, dev=course.dev.take(asked), cache={}), asked[asked]
    trained = train(course, replace(recipe, seed=recipe.seed + draw), threads=threads)
    own = course.sampled(course.train if len(course.train) else course.dev).head(3000)
    return trained.dev.with_features(()).take(asked), trained.system.answer(own, source=True).with_features(())


def _score(scorer: Scorer, rows: Rows) -> float | None:
    return scorer.metric.value_at(scorer.value(rows)) if scorer.is_defined(rows) else None
