import textwrap

import pytest

from rlref.running import Call
from rlref.running.remote import Worker


@pytest.fixture(scope="module")
def worker():
    with Worker(memory=2**30) as shared:
        yield shared


@pytest.fixture
def call(worker, tmp_path):
    def run(source, name="hw.py", expression="f", seconds=1.0, **fields):
        path = tmp_path / name
        path.write_bytes(source if isinstance(source, bytes) else textwrap.dedent(source).encode())
        runner = worker.function(path, expression, list(fields.get("injected", ())))
        return runner.run(Call({}, seconds=seconds, **fields))

    return run
