"""Read the class's paper answers from one CSV, and match its rows with the submissions."""

import csv
import io
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import islice
from pathlib import Path, PurePath

from rlref.errors import InputError
from rlref.formats.cells import read_label, trimmed
from rlref.formats.disk import naming
from rlref.formats.sheets import DELIMITERS, HEADER_ROWS
from rlref.grading.outcomes import Outcome, for_review
from rlref.grading.paper import Key, mark
from rlref.grading.storage import read_text
from rlref.grading.submissions import Submission
from rlref.grading.tables import require

WHO = ("submission", "student_id", "sid", "id", "student", "name", "email")
Answers = dict[str, list[dict[str, str]]]  # Each student's rows, by question.


def _plain(text: str) -> str:
    return re.sub(r"[\s_-]+", "", trimmed(text).casefold())


def _reader(text: str, delimiter: str, strict: bool = False) -> Iterator[list[str]]:
    lines = io.StringIO(text, newline="")
    return csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=strict)


def _header(text: str, questions: Sequence[str]) -> tuple[str, int, list[str]]:
    """Return the delimiter, and the number and cells of the row that names most questions."""
    best: tuple[list[str], str, int, list[str]] = (list(questions), ",", 0, [])
    for delimiter in DELIMITERS:
        with suppress(csv.Error):
            for number, row in enumerate(islice(_reader(text, delimiter), HEADER_ROWS), 1):
                cells = list(map(_plain, row))
                missing = [name for name in questions if _plain(name) not in cells]
                if len(missing) < len(best[0]):
                    best = missing, delimiter, number, cells
    require(not best[0], f"no row has a heading for {', '.join(best[0])}")
    return best[1:]


def read_answers(path: Path, questions: Sequence[str]) -> Answers:
    """Return the answers. A row has one column that says whose it is, and one a question."""
    with naming(path):
        text = read_text(path)
        delimiter, first, header = _header(text, questions)
        who = next((name for name in WHO if _plain(name) in header), "")
        require(bool(who), f"one column must be headed {' or '.join(WHO)}")
        for name in who, *questions:
            require(header.count(_plain(name)) == 1, f"two columns are headed {name}")
        width = max(place for place, cell in enumerate(header) if cell) + 1
        answers: Answers = {}
        number = 0
        try:
            for number, row in enumerate(_reader(text, delimiter, strict=True), 1):
                cells = [*map(trimmed, row), *[""] * width]
                if number <= first or not any(cells) or list(map(_plain, row)) == header:
                    continue
                quoting = f"an answer that holds {delimiter!r} needs double quotes"
                require(not any(cells[width:]), f"row {number} has too many cells; {quoting}")
                given = {name: cells[header.index(_plain(name))] for name in questions}
                student = read_label(cells[header.index(_plain(who))])
                require(bool(student) or not any(given.values()), f"row {number} has no {who}")
                if any(given.values()) or any(map(str.isalnum, student)):  # Not a rule or a fence.
                    answers.setdefault(student, []).append(given)
        except csv.Error as error:
            raise InputError(f"row {number + 1}: a quote is misplaced ({error})") from None
        require(bool(answers), "there is nothing under the header")
        return answers


def match(answers: Answers, submissions: Sequence[Submission]) -> tuple[Answers, list[str]]:
    """Return the answers by submission, and those names in them that fit no one submission."""
    owners: dict[str, set[str]] = {}
    for each in submissions:
        people = [*each.student_id.split("; "), *each.student.split("; ")]
        for name in each.name, PurePath(each.name).stem, *people:
            owners.setdefault(trimmed(name).casefold(), set()).add(each.name)
    matched: Answers = {}
    names, strangers = {each.name for each in submissions}, []
    for student, rows in answers.items():
        fitting = {student} & names or owners.get(student.casefold(), set())
        strangers += [student] * (len(fitting) != 1)
        matched.setdefault(min(fitting) if len(fitting) == 1 else student, []).extend(rows)
    return matched, strangers


def mark_rows(keys: Mapping[str, Key], rows: Sequence[Mapping[str, str]]) -> dict[str, Outcome]:
    """Mark one student's answers, which may be spread over several rows."""
    outcomes = {}
    for name, key in keys.items():
        cells = {row[name] for row in rows} - {""}
        twice = for_review("the answers have several rows for this student, and they differ")
        outcomes[name] = twice if len(cells) > 1 else mark(key, min(cells, default=""))
    return outcomes
