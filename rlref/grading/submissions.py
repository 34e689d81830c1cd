"""Sort a folder or a platform's export into submissions."""

import re
import zipfile
from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass, field, replace
from pathlib import Path, PurePosixPath

from rlref.errors import InputError
from rlref.grading.archives import (
    CODE,
    Source,
    archive_listing,
    folder_listing,
    open_archive,
    read_files,
    suffix,
)

_CANVAS = re.compile(
    r"(?:(?=(?:LATE_)?anon_)|(?P<who>.*?)_)(?P<late>LATE_|late_)?(?P<id>\d+|anon_[^\W_]+)_"
    r"(?:(?P<upload>\d+)_(?P<file>.+)|(?:text|link)\.html)"
)
_MOODLE = re.compile(r"(?P<who>.*?)(?:_(?P<id>\d+))?_assignsubmission_[a-z]+(?:_(?P<file>.*))?")
_GRADESCOPE = re.compile(r"submission_\d+")
_METADATA = "submission_metadata.yml"
_METADATA_BYTES = 1 << 30  # It holds the results of every earlier try too.
_RESUBMITTED = re.compile(r"(?:-\d+| ?\(\d+\))+(?=\.\w+$)")

Listing = dict[str, Source | None]


@dataclass(frozen=True)
class Submission:
    """One student's or one group's files. `name` is that of the file or folder."""

    name: str
    sources: dict[str, Source] = field(default_factory=dict)
    student_id: str = ""
    student: str = ""
    late: bool = False


def first_name_of(file: str) -> str:
    """Return a file's name without what a platform or a browser adds to a second copy.

    >>> first_name_of("hw-1.py"), first_name_of("hw (2).ipynb")
    ('hw.py', 'hw.ipynb')
    """
    return _RESUBMITTED.sub("", file)


def one_submission(path: Path) -> Submission:
    """Return a file, a zip or a folder as a single submission."""
    if not path.exists():
        raise InputError(f"there is no file or folder {path}")
    listing = folder_listing(path) if path.is_dir() else [(path.name, Source(path.resolve()))]
    return Submission(path.name, {name: source for name, source in listing if source})


def find_submissions(path: Path, ours: Collection[Path] = ()) -> list[Submission]:
    """Return the submissions in a folder or a zip, by name. The paths in `ours` are not any."""
    if not path.exists() or (path.is_file() and suffix(path.name) in CODE):
        return [one_submission(path)]
    listing = _unwrapped(_listing(path, ours), always=path.is_file())
    metadata = listing.pop(_METADATA, None)
    tops: dict[str, dict[str, Source]] = {}
    for name, source in listing.items():
        top, _, below = name.partition("/")
        tops.setdefault(top, {}).update({below: source} if source else {})
    canvas = _canvas_names([top for top, files in tops.items() if "" in files])
    found: dict[tuple[str, ...], Submission] = {}
    for top, files in sorted(tops.items()):
        match = _MOODLE.fullmatch(top) or canvas.get(top)
        own = {name or (match and match["file"]) or top: source for name, source in files.items()}
        if match is None:
            found[top,] = Submission(top, own)
            continue
        key = match["who"] or "", match["id"] or ""
        late = bool(match.groupdict().get("late"))
        earlier = found.get(key, Submission(top))
        # Two uploads may have one name, and neither must hide the other.
        own = {f"{top}/{n}" if n in earlier.sources else n: source for n, source in own.items()}
        found[key] = Submission(earlier.name, earlier.sources | own, key[1], key[0], late)
    submissions = list(found.values())
    if not submissions:
        raise InputError(f"there are no submissions in {path}")
    return _with_submitters(submissions, metadata) if metadata else submissions


def _canvas_names(files: list[str]) -> dict[str, re.Match[str]]:
    """Return the names that Canvas gave. Others look like them, and must not be joined."""
    found = {file: match for file in files if (match := _CANVAS.fullmatch(file))}
    names, ids = {m["who"] or m["id"] for m in found.values()}, {m["id"] for m in found.values()}
    if len(found) > 1 and 1 in (len(names), len(ids)):
        return {}  # In hw_1_ID_NAME.py the word, or the first number, is everyone's.
    # The members of a group share an upload's number, but no one has it twice.
    uploads = Counter(match.group("id", "upload") for match in found.values())
    return {
        file: match for file, match in found.items() if uploads[match.group("id", "upload")] == 1
    }


def _listing(path: Path, ours: Collection[Path]) -> Listing:
    if path.is_dir():
        root = path.resolve()
        inside = [each.resolve() for each in ours if root in each.resolve().parents]
        skipped = tuple(f"{each.relative_to(root).as_posix()}/" for each in inside)
        return {n: source for n, source in folder_listing(root) if not f"{n}/".startswith(skipped)}
    try:
        with open_archive(path) as archive:
            listing: Listing = {}
            for name, number in archive_listing(archive):
                if number is not None and name in listing:  # Neither must hide the other.
                    name = str(
                        PurePosixPath(name).with_stem(f"{PurePosixPath(name).stem} ({number})")
                    )
                listing.setdefault(name, None if number is None else Source(path, number))
            return listing
    except (zipfile.BadZipFile, NotImplementedError, ValueError):
        raise InputError(f"{path} is not a folder, a zip, a .py file or a notebook") from None


def _is_platform_name(name: str) -> bool:
    return name == _METADATA or any(p.fullmatch(name) for p in (_MOODLE, _CANVAS, _GRADESCOPE))


def _unwrapped(listing: Listing, always: bool) -> Listing:
    """Look inside a lone folder, if it is an export's wrapping and not one student's work."""
    tops = {name.partition("/")[0] for name in listing}
    inner = {name.partition("/")[2]: source for name, source in listing.items() if "/" in name}
    if len(tops) != 1 or not inner or _is_platform_name(*tops):
        return listing
    wraps = always or _METADATA in inner or all(_is_platform_name(n.split("/")[0]) for n in inner)
    return inner if wraps else listing


def _with_submitters(submissions: list[Submission], metadata: Source) -> list[Submission]:
    """Add who made each of Gradescope's submissions. A group's members are joined with "; "."""
    import yaml

    try:
        # This loader makes only strings, so an id such as 0123 stays as it is.
        loader = getattr(yaml, "CBaseLoader", yaml.BaseLoader)
        text = read_files({_METADATA: metadata}, _METADATA_BYTES).files[_METADATA]
        entries = yaml.load(text, loader)
        people = {name: entry[":submitters"] for name, entry in entries.items()}
        return [
            replace(
                each,
                student="; ".join(p.get(":name", "") for p in people.get(each.name, ())),
                student_id="; ".join(
                    p.get(":sid") or p.get(":email", "") for p in people.get(each.name, ())
                ),
            )
            for each in submissions
        ]
    except (yaml.YAMLError, AttributeError, KeyError, TypeError) as error:
        raise InputError(f"{_METADATA} is not Gradescope's: {error!r:.200}") from None
