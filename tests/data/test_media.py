import shutil
from pathlib import Path

import polars as pl
import pytest

import headway
from headway import InputError
from headway.data.loading import load_dataset
from headway.data.media import contents, paths_of, showable
from headway.data.roles import Choices
from tests.made_media import pictures


@pytest.fixture
def table(tmp_path):
    whole = pictures(tmp_path / "data" / "photos", 12)
    return whole.with_columns(pl.col("file").str.replace(f"{tmp_path / 'data'}/", "", literal=True))


def read(source, label="label"):
    return load_dataset(source, Choices(label=label))[0]


def labels_by_content(dataset):
    return dict(zip(contents(dataset.rows.features["file"]), dataset.task.written(dataset.rows.labels), strict=True))


@pytest.mark.parametrize(
    "written", [lambda path: path, lambda path: path.replace("/", "\\"), lambda path: f" ./{path}"]
)
def test_paths_count_from_the_table_wherever_the_command_runs(tmp_path, table, written):
    table.with_columns(file=pl.Series(list(map(written, table["file"])))).write_csv(tmp_path / "data" / "t.csv")
    dataset = read(tmp_path / "data" / "t.csv")
    assert dataset.layout.kinds == {"file": "image"}
    assert paths_of(dataset.rows.features["file"]) == [tmp_path / "data" / path for path in table["file"]]


def test_a_folder_for_each_class_is_the_same_data_as_a_table(tmp_path, table):
    table.write_csv(tmp_path / "data" / "t.csv")
    for k, (path, label) in enumerate(table.rows()):
        (folder := tmp_path / "sorted" / ("train", "val")[k >= 8] / label).mkdir(parents=True, exist_ok=True)
        shutil.copy(tmp_path / "data" / path, folder / f"IMG {k}.PNG")
        (folder / ".DS_Store").write_text("x")
        (folder / "Thumbs.db").write_text("x")
    dataset = read(tmp_path / "sorted", None)
    assert labels_by_content(dataset) == labels_by_content(read(tmp_path / "data" / "t.csv"))
    assert dataset.marking("dev").sum() == 4 and not dataset.layout.notes


def test_a_missing_file_is_named_with_its_line(tmp_path, table):
    table.write_csv(tmp_path / "data" / "t.csv")
    (tmp_path / "data" / table["file"][4]).unlink()
    with pytest.raises(InputError, match=r"line 6.*0-4\.png\" is not there"):
        read(tmp_path / "data" / "t.csv")


def test_a_missing_file_counts_once_however_many_rows_name_it(tmp_path, table):
    pl.concat([table] * 3).write_csv(tmp_path / "data" / "t.csv")
    for name in table["file"][:2]:
        (tmp_path / "data" / name).unlink()
    with pytest.raises(InputError, match=r" 1 more file cannot be used: photos/0-1\.png\."):
        read(tmp_path / "data" / "t.csv")


def test_names_of_files_that_are_nowhere_are_no_input_and_fit_says_where_it_looked(tmp_path, table):
    table.write_csv(tmp_path / "elsewhere.csv")
    with pytest.raises(InputError, match=r"no features.*are not in"):
        headway.Project(tmp_path / "project").fit(tmp_path / "elsewhere.csv", "label")


def test_only_files_under_the_tables_folder_may_be_shown(tmp_path, table):
    outside = Path(pictures(tmp_path / "private", 2, seed=1)["file"][0])
    (tmp_path / "data" / "link.png").symlink_to(outside)
    more = pl.DataFrame({"file": ["link.png", f"../private/{outside.name}", str(outside)], "label": "down"})
    pl.concat([table, more]).write_csv(tmp_path / "data" / "t.csv")
    cells = read(tmp_path / "data" / "t.csv").rows.features["file"]
    assert [showable(cell) is not None for cell in cells] == [True] * 12 + [False] * 3
    shutil.copy(outside, tmp_path / "data" / table["file"][0])
    assert showable(cells[0]) is None


def test_a_split_that_is_written_elsewhere_still_finds_its_files(tmp_path, table):
    table.write_csv(tmp_path / "data" / "t.csv")
    headway.split(tmp_path / "data" / "t.csv", "label", tmp_path / "split.csv")
    assert labels_by_content(read(tmp_path / "split.csv")) == labels_by_content(read(tmp_path / "data" / "t.csv"))


def test_folders_side_by_side_are_two_classes_however_alike_their_names(tmp_path, table):
    places = ["train/a", "train/A", "train/Cat", "val/cat"]
    for k, path in enumerate(table["file"]):
        (tmp_path / "sorted" / places[k % 4]).mkdir(parents=True, exist_ok=True)
        shutil.copy(tmp_path / "data" / path, tmp_path / "sorted" / places[k % 4])
    if len(list((tmp_path / "sorted" / "train").iterdir())) < 3:
        pytest.skip("this file system takes a and A for one name")
    assert [name.lower() for name in read(tmp_path / "sorted", None).task.class_names] == ["a", "a", "cat"]
