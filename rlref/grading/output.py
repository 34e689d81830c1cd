"""Fill the output folder, and lose nothing that someone else has put or changed there."""

from collections.abc import Sequence
from pathlib import Path

from rlref.grading import pages
from rlref.grading.assignment import Assignment
from rlref.grading.outcomes import Graded
from rlref.grading.storage import fingerprint, write_text

GRADES, CLASS_PAGE, FEEDBACK, RECORDS = "grades.csv", "index.html", "feedback", ".results"


def write_all(assignment: Assignment, rows: Sequence[Graded], out: Path) -> list[Path]:
    """Write the grades and pages. Return where the files that had been edited are now kept."""
    links = [f"{FEEDBACK}/{name}" for name in pages.page_names(rows)]
    texts = {out / link: pages.student_page(row) for link, row in zip(links, rows, strict=True)}
    texts[out / CLASS_PAGE] = pages.class_page(assignment, rows, links)
    texts[out / GRADES] = pages.grades_csv(assignment, rows)
    (out / FEEDBACK).mkdir(parents=True, exist_ok=True)
    ours = _all_written(out / RECORDS, [fingerprint(text.encode()) for text in texts.values()])
    kept = []
    for path in filter(Path.is_file, sorted({*texts, *(out / FEEDBACK).glob("*.html")})):
        mark = fingerprint(path.read_bytes())
        if path in texts and mark not in ours:
            kept.append(path.replace(out / f"{path.stem}.edited-{mark[:8]}{path.suffix}"))
        elif path not in texts and mark in ours:
            path.unlink()  # Its submission has gone or has another name, and its score is stale.
    grades = texts.pop(out / GRADES)
    for path, text in texts.items():
        path.write_bytes(text.encode())
    write_text(out / GRADES, grades)
    return kept


def _all_written(records: Path, marks: Sequence[str]) -> set[str]:
    """Add to the fingerprints of all that has been written here, and return them."""
    records.mkdir(exist_ok=True)
    ledger = records / "written.txt"
    known = {*marks, *(ledger.read_text("latin-1").split() if ledger.exists() else ())}
    write_text(ledger, "\n".join(sorted(known)))
    return known
