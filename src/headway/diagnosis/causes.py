"""The causes, in the order of the ladder, and the knobs that belong to each alone."""

TITLES = {
    "leakage": "leakage",
    "label_noise": "label noise",
    "avoidable_bias": "avoidable bias",
    "variance": "variance",
    "data_mismatch": "data mismatch",
    "dev_overfit": "overfitting the dev set",
    "real_world": "the wrong target",
}
GATES = (*TITLES, "undetermined", "any")  # what --fail-on takes

# By cause, or by cause and kind.
KNOBS = {
    "avoidable_bias": (
        "Use a bigger model or another family, or regularise less.",
        "Train longer, or with a better optimiser.",
        "Add better features. More rows alone will not help.",
    ),
    "variance": (
        "Regularise: L1, L2, dropout, shallower trees or an ensemble.",
        "Get more training rows, augment them, or start from a pretrained model.",
        "Try early stopping last: it also moves the bias.",
    ),
    "data_mismatch": (
        "Read some wrong dev rows beside train rows to find how they differ.",
        "Collect or synthesise training rows like dev's.",
    ),
    "data_mismatch/inputs": (
        "Find out why {columns} changed: a new source, pipeline or unit.",
        "Collect or synthesise training rows like dev's, or reweight train towards dev.",
    ),
    "data_mismatch/content": (
        "Compare rows of dev and train, which --report shows, to find what changed in {columns}.",
        "Collect training rows like dev's, or synthesise them by altering train the same way.",
    ),
    "data_mismatch/many_inputs": (
        "Look at dev rows beside train rows to find what altered them all.",
        "Collect training rows like dev's, or synthesise them by altering train the same way.",
    ),
    "data_mismatch/new_words": (
        "Tag some text like dev's and train on it too: even a few hundred sentences help.",
        "Give the tagger knowledge of words beyond train, such as word vectors or a pretrained model.",
    ),
    "data_mismatch/lost_column": (
        "Restore {columns} in the dev data.",
        "If that cannot be done for real inputs either, train without it.",
    ),
    "data_mismatch/class_shares": (
        "Reweight train, or correct the predictions, to dev's shares.",
        "Check that dev's shares are those that the product will meet.",
    ),
    "data_mismatch/rule": (
        "Check that train and dev were labelled by the same rule.",
        "Train on rows labelled as dev's are. Reweighting the old rows will not help.",
    ),
    "data_mismatch/unseen_class": (
        "Collect training rows of the missing classes.",
        "If they are other names for known classes, merge them.",
    ),
    "data_mismatch/dev_and_test": ("Draw dev and test at random from the data that the product will meet.",),
    "dev_overfit": (
        "Get a bigger or fresh dev set, and choose the model again on it.",
        "Make no choices on the test rows.",
    ),
    "real_world": (
        "Rebuild dev and test from live rows.",
        "Check that the metric still measures what users care about.",
    ),
    "label_noise": (
        "Have a person review about 100 rows, both ones the model got wrong and ones it got right.",
        "If labels are wrong, fix dev and test by one process. Train tolerates random errors.",
    ),
    "label_noise/one_way": (
        "Have a person review about 100 rows of the classes named, and check the labelling guide for them.",
        "If labels are wrong, fix every split: a model learns systematic errors.",
    ),
    "label_noise/measured": (
        "Correct dev and test by one process: the third queue of headway review.",
        "Train tolerates random errors. For systematic ones, fix the labelling guide and relabel.",
    ),
    "leakage": (
        "Remove the copies from train, then train and diagnose again.",
        "Split before any oversampling or augmentation.",
    ),
    "leakage/groups": ("Split by group, so that each lies in one split, then train and diagnose again.",),
}


def knobs(cause: str, kind: str | None = None, columns: str = "") -> tuple[str, ...]:
    steps = KNOBS.get(f"{cause}/{kind}", KNOBS[cause])
    return tuple(step.replace("{columns}", columns or "the inputs") for step in steps)
