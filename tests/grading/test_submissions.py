import stat
import zipfile

import pytest

from rlref.errors import InputError
from rlref.grading import archives
from rlref.grading.archives import read_files
from rlref.grading.submissions import find_submissions, one_submission
from tests.grading.course import write, zipped

METADATA = """---
submission_11:
  :submitters:
  - :name: Student 01
    :sid: 0123
    :email: student-01@example.edu
  - :name: Student 02
    :sid:
    :email: student-02@example.edu
  :created_at: 2026-01-05 10:00:00.000000000 Z
  :results: !ruby/hash:ActiveSupport::HashWithIndifferentAccess
    score: 0.0
"""
LAYOUTS = {
    "flat": (
        {"a.py": "1", "b c.ipynb": "2", "学生.py": "3", ".DS_Store": "", "__MACOSX/._a.py": ""},
        [("a.py", "", ["a.py"]), ("b c.ipynb", "", ["b c.ipynb"]), ("学生.py", "", ["学生.py"])],
    ),
    "folders and zips": (
        {"a/hw.py": "", "a/lib/x.py": "", "b.zip": zipped({"in/hw.py": ""}), "c/": ""},
        [("a", "", ["hw.py", "lib/x.py"]), ("b.zip", "", ["b/in/hw.py"]), ("c", "", [])],
    ),
    "canvas": (
        {
            "student01_101_9001_hw-1.py": "",
            "student01_101_9002_util.py": "",
            "student02_LATE_102_9003_work.zip": zipped({"hw.py": ""}),
        },
        [
            ("student01_101_9001_hw-1.py", "101", ["hw-1.py", "util.py"]),
            ("student02_LATE_102_9003_work.zip", "102", ["work/hw.py"]),
        ],
    ),
    "numbers that are not canvas's": (
        {"hw_1_2_a.py": "", "hw_1_2_b.py": ""},
        [("hw_1_2_a.py", "", ["hw_1_2_a.py"]), ("hw_1_2_b.py", "", ["hw_1_2_b.py"])],
    ),
    "a group on canvas, whose members share their uploads": (
        {f"{who}_{upload}": "" for who in ("a_101", "b_102") for upload in ("7_hw.py", "8_x.py")},
        [("a_101_7_hw.py", "101", ["hw.py", "x.py"]), ("b_102_7_hw.py", "102", ["hw.py", "x.py"])],
    ),
    "sections that are not canvas's users": (
        {"lab_1_71_a.py": "", "lab_1_72_b.py": "", "lab_2_73_c.py": ""},
        [(name, "", [name]) for name in ("lab_1_71_a.py", "lab_1_72_b.py", "lab_2_73_c.py")],
    ),
    "a student with one name": (
        {". Student_7_assignsubmission_file/hw.py": "", ".git/config": ""},
        [(". Student_7_assignsubmission_file", "7", ["hw.py"])],
    ),
    "moodle": (
        {
            "Student 01_7_assignsubmission_file/hw.py": "",
            "Student 01_7_assignsubmission_onlinetext/onlinetext.html": "",
            "Student 02_8_assignsubmission_file_my_hw.py": "",
            "Student 03_9_assignsubmission_file_/hw.py": "",
        },
        [
            ("Student 01_7_assignsubmission_file", "7", ["hw.py", "onlinetext.html"]),
            ("Student 02_8_assignsubmission_file_my_hw.py", "8", ["my_hw.py"]),
            ("Student 03_9_assignsubmission_file_", "9", ["hw.py"]),
        ],
    ),
    "gradescope": (
        {"export/submission_11/hw.py": "", "export/submission_metadata.yml": METADATA},
        [("submission_11", "0123; student-02@example.edu", ["hw.py"])],
    ),
}


@pytest.mark.parametrize("as_zip", [False, True], ids=["folder", "zip"])
@pytest.mark.parametrize("layout", LAYOUTS)
def test_each_layout_is_sorted_by_student(tmp_path, layout, as_zip):
    files, expected = LAYOUTS[layout]
    path = write(tmp_path, {"x.zip": zipped(files)}) / "x.zip" if as_zip else write(tmp_path, files)
    found = find_submissions(path)
    assert [(s.name, s.student_id, sorted(read_files(s.sources).files)) for s in found] == expected


def test_a_class_of_one_folder_is_one_submission(tmp_path):
    (only,) = find_submissions(write(tmp_path, {"a/hw.py": "", "a/util.py": ""}))
    assert only.name == "a"


def test_work_beside_a_virtual_environment_is_kept(tmp_path):
    files = {"a/pyvenv.cfg": "", "a/bin/tool.py": "", "a/hw.py": ""}
    files |= {"a/env/pyvenv.cfg": "", "a/env/Scripts/tool.py": ""}
    (only,) = find_submissions(write(tmp_path, files))
    assert list(only.sources) == ["hw.py"]


def test_members_of_one_name_are_both_graded(tmp_path):
    write(tmp_path, {"x.zip": zipped({"a:1.py": "1", "a_1.py": "2"})})
    found = [read_files(each.sources).files for each in find_submissions(tmp_path / "x.zip")]
    assert sorted(content for files in found for content in files.values()) == [b"1", b"2"]


def test_gradescopes_metadata_may_be_larger_than_a_submission(tmp_path):
    metadata = f"{METADATA}# {'x' * archives.MAX_BYTES}\n"
    write(tmp_path, {"submission_11/hw.py": "", "submission_metadata.yml": metadata})
    assert find_submissions(tmp_path)[0].student == "Student 01; Student 02"


def test_the_graders_own_files_are_no_submissions(tmp_path):
    write(tmp_path, {"a.py": "", "out/grades.csv": "", "assignment.toml": ""})
    found = find_submissions(tmp_path, [tmp_path / "out", tmp_path / "assignment.toml"])
    assert [each.name for each in found] == ["a.py"]


@pytest.mark.parametrize(
    ("name", "message"), [("nothing", "there is no"), ("a.pdf", "not a folder")]
)
def test_what_is_no_class_is_refused(tmp_path, name, message):
    with pytest.raises(InputError, match=message):
        find_submissions(write(tmp_path, {"a.pdf": "x"}) / name)


def contents(tmp_path, data, name="a.zip"):
    return read_files(one_submission(write(tmp_path, {name: data}) / name).sources)


@pytest.mark.parametrize("name", ["../../x.py", "/x.py", "..\\..\\x.py", "./../x.py"])
def test_an_archive_cannot_name_a_place_outside(tmp_path, name):
    assert contents(tmp_path, zipped({name: "1"})).files == {"a/x.py": b"1"}


@pytest.mark.parametrize("name", ["s_1_2_...zip", "s_1_2_..", "s_1_assignsubmission_file_...zip"])
def test_nor_can_an_uploads_own_name(tmp_path, name):
    (only,) = find_submissions(write(tmp_path, {name: zipped({"x.py": ""})}))
    with pytest.raises(InputError, match="leads out"):
        read_files(only.sources)


def test_links_are_not_followed(tmp_path):
    link = zipfile.ZipInfo("hw.py")
    link.external_attr = (stat.S_IFLNK | 0o777) << 16
    write(tmp_path, {"secret/solution.py": "1", "a/b.zip": zipped({link: "../secret/solution.py"})})
    (tmp_path / "a/hw.py").symlink_to(tmp_path / "secret/solution.py")
    (tmp_path / "a/more").symlink_to(tmp_path / "secret")
    found = read_files(one_submission(tmp_path / "a").sources)
    assert (found.files, len(found.left_out)) == ({}, 3)


def nested(depth):
    return zipped({"x.zip": nested(depth - 1)}) if depth else zipped({"hw.py": ""})


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: zipped({"hw.py": bytes(archives.MAX_BYTES + 1)}), "past 64 MB"),
        (lambda: zipped({f"{n}.py": bytes(archives.MAX_BYTES // 2) for n in "ab"}), "past 64 MB"),
        (lambda: zipped({f"{n}.py": "" for n in range(1001)}), "more than 1000 files"),
        (lambda: nested(3), "nested more than 3"),
        (lambda: zipped({"hw.py": "x" * 100})[:-30], "cannot be read"),
        (lambda: zipped({"hw.py": "1", "./hw.py": "2"}), "two different"),
        (lambda: zipped({"hw.py": "1", "hw.py/x.py": "2"}), "two different"),
        (lambda: zipped({"x" * 300 + ".py": ""}), "too long"),
    ],
)
def test_a_hostile_archive_is_refused_by_name(tmp_path, make, message):
    with pytest.raises(InputError, match=message):
        contents(tmp_path, make())


def test_large_data_is_left_out_and_the_code_is_kept(tmp_path):
    found = contents(tmp_path, zipped({"a.npy": bytes(archives.MAX_BYTES), "hw.py": "1"}))
    assert (found.files, len(found.left_out)) == ({"a/hw.py": b"1"}, 1)


@pytest.mark.parametrize(
    ("names", "expected"),
    [
        (
            ["anon_aB3x9_71_hw.py", "anon_aB3x9_72_util.py", "LATE_anon_Zq001_73_hw.py"],
            [("anon_Zq001", True, ["hw.py"]), ("anon_aB3x9", False, ["hw.py", "util.py"])],
        ),
        (
            ["a_5_71_hw.py", "b_6_text.html", "c_LATE_7_link.html"],
            [
                ("5", False, ["hw.py"]),
                ("6", False, ["b_6_text.html"]),
                ("7", True, ["c_LATE_7_link.html"]),
            ],
        ),
        (
            ["hw_1_1001_a.py", "hw_1_1002_b.py"],
            [("", False, ["hw_1_1001_a.py"]), ("", False, ["hw_1_1002_b.py"])],
        ),
        (
            ["Default group_assignsubmission_file_hw.py", "Team_4_assignsubmission_file_hw.py"],
            [("", False, ["hw.py"]), ("4", False, ["hw.py"])],
        ),
    ],
    ids=["anonymous", "text and link", "not Canvas", "teams"],
)
def test_the_platforms_rarer_names(tmp_path, names, expected):
    found = find_submissions(write(tmp_path, dict.fromkeys(names, "")))
    assert [(each.student_id, each.late, sorted(each.sources)) for each in found] == expected
