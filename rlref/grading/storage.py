"""Read, write and fingerprint the instructor's files."""

import hashlib
import json
from collections.abc import Mapping
from pathlib import Path

from rlref.errors import InputError
from rlref.formats.disk import naming, replacing
from rlref.grading.tables import require

MAX_BYTES = 64 << 20


def read_text(path: Path) -> str:
    require(path.stat().st_size <= MAX_BYTES, f"it is larger than {MAX_BYTES >> 20} MB")
    data = path.read_bytes()
    require(not data.startswith(b"PK\x03\x04"), "this is a workbook or an archive, not text")
    try:
        return data.decode(json.detect_encoding(data))
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise InputError(f"line {line} is not UTF-8; save the file as UTF-8") from None


def write_text(path: Path, text: str) -> None:
    """Write a file whole or not at all."""
    with naming(path), replacing(path) as file:
        file.write(text.encode())


def require_version(found: object, known: int) -> None:
    advice = ". Upgrade rlref" if isinstance(found, int) and found > known else ""
    require(found == known, f"its version is {found!r:.60}; this rlref reads {known}{advice}")


def fingerprint(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:32]


def digest(*parts: object) -> str:
    """Return the fingerprint of JSON data. Stored cases are named by it, so it must not change."""
    return fingerprint(json.dumps(parts, sort_keys=True, default=str).encode())


def digest_files(files: Mapping[str, bytes]) -> str:
    return digest({name: fingerprint(content) for name, content in files.items()})
