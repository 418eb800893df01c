"""Which remedies belong to which finding, the likeliest to help first."""

from collections.abc import Iterator, Sequence

from headway.diagnosis.result import Finding
from headway.remedies import (
    adaptation,
    backbones,
    families,
    labels,
    mismatch,
    model_knobs,
    networks,
    synthesis,
    taggers,
)
from headway.remedies.situation import Knob, Remedy, Situation

_BIAS = (
    families.boosted_trees, model_knobs.more_capacity, model_knobs.weaker_penalty, model_knobs.longer_training,
    networks.easier_training, networks.depth, families.other_families, families.better_features,
    backbones.other_backbones, backbones.fine_tuning,
)  # fmt: skip
_VARIANCE = (
    backbones.class_names, backbones.other_backbones, adaptation.self_training, synthesis.augmentation,
    synthesis.more_copies, families.boosted_trees, families.other_families, networks.dropout, model_knobs.l2,
    model_knobs.less_capacity, model_knobs.subsampling, families.bagging, model_knobs.l1, mismatch.dev_rows,
    model_knobs.early_stopping,
)  # fmt: skip
_INPUTS = (
    synthesis.like_dev, mismatch.mere_damage, mismatch.align, mismatch.target_rows, mismatch.damage,
    mismatch.drop_unstable, mismatch.class_shares, adaptation.standardising, mismatch.reweight, adaptation.coral,
    adaptation.self_training, synthesis.second_guess, adaptation.adversarial,
)  # fmt: skip
_LABELS = (
    mismatch.class_shares, labels.confusion, mismatch.corrector, families.calm_forest, mismatch.target_rows,
    labels.confused_labels,
)  # fmt: skip

# By cause, or by cause and kind.
_REMEDIES: dict[str, Sequence[Remedy]] = {
    "leakage": (labels.copies,),
    "avoidable_bias": _BIAS,
    "variance": _VARIANCE,
    "data_mismatch": (synthesis.like_dev, mismatch.align, *_LABELS, *_INPUTS),
    "data_mismatch/inputs": (*_INPUTS, mismatch.corrector),
    "data_mismatch/many_inputs": _INPUTS,
    "data_mismatch/lost_column": (mismatch.drop_unstable, *_INPUTS),
    "data_mismatch/class_shares": (*_LABELS, mismatch.align, mismatch.reweight),
    "data_mismatch/rule": (*_LABELS, labels.suspects),
    "data_mismatch/unseen_class": (backbones.class_names, mismatch.target_rows, mismatch.class_shares),
    "label_noise": (labels.suspects, families.calm_forest, model_knobs.less_capacity),
    "label_noise/train_only": (labels.systematic, labels.suspects, *_LABELS),
    "label_noise/dev_only": (),
}
# With no finding, since the floor is only an estimate and a small dev set hides much. The first three cost nothing.
_PORTFOLIO = (
    mismatch.align, mismatch.class_shares, labels.confusion, synthesis.like_dev, backbones.class_names,
    backbones.other_backbones, adaptation.self_training, families.constant, families.boosted_trees,
    families.other_families, families.other_trees, families.better_features, model_knobs.more_capacity,
    mismatch.dev_rows, model_knobs.l2, model_knobs.less_capacity, model_knobs.longer_training,
    model_knobs.weaker_penalty, networks.dropout, networks.easier_training, networks.depth, synthesis.augmentation,
    backbones.fine_tuning,
)  # fmt: skip

# The same for taggers. Of the steps on rows, only those that keep sentences whole apply.
_NEW_TEXT = (mismatch.target_rows, mismatch.class_shares, taggers.stronger_penalty)
_OF_TAGGERS: dict[str, Sequence[Remedy]] = {
    "leakage": (labels.copies,),
    "avoidable_bias": (taggers.usual_tagger, taggers.weaker_penalty, taggers.longer_training, taggers.other_columns),
    "variance": (
        taggers.usual_tagger, taggers.stronger_penalty, taggers.l1, taggers.other_taggers, mismatch.dev_rows,
        families.bagging,
    ),
    "data_mismatch": _NEW_TEXT,
    "data_mismatch/rule": (*_NEW_TEXT, labels.confusion),
    "label_noise": (taggers.stronger_penalty, taggers.l1),
    "label_noise/train_only": (labels.systematic, taggers.stronger_penalty, *_NEW_TEXT),
    "label_noise/dev_only": (),
}  # fmt: skip
_TAGGERS_PORTFOLIO = (
    taggers.usual_tagger, taggers.other_columns, taggers.longer_training, taggers.stronger_penalty, mismatch.dev_rows,
    taggers.other_taggers, taggers.l1, taggers.weaker_penalty, mismatch.class_shares,
)  # fmt: skip


def knobs_for(situation: Situation, finding: Finding | None) -> Iterator[Knob]:
    """Yield recipes that differ from the situation's by one knob."""
    remedies: Sequence[Remedy]
    table, remedies = (
        (_OF_TAGGERS, _TAGGERS_PORTFOLIO) if situation.course.task.has_sentences else (_REMEDIES, _PORTFOLIO)
    )
    if finding is not None:
        remedies = table.get(f"{finding.cause}/{finding.kind}", table.get(finding.cause, ()))
    if finding is None or finding.cause != "leakage":
        remedies = (networks.mend_training, *remedies)
    seen = set[str]()
    for remedy in dict.fromkeys(remedies):
        for knob in remedy(situation.about(finding)):
            if knob.recipe.key not in seen:
                seen.add(knob.recipe.key)
                yield knob
