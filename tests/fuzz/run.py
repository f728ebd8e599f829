"""Fuzz one parser with atheris: python -m tests.fuzz.run NAME [LIBFUZZER FLAGS, such as -max_total_time=60]"""

import sys
import tempfile
from pathlib import Path

import atheris

with atheris.instrument_imports(include=["fleetgen"]):
    from tests.fuzz.targets import TARGETS

target, seeds = TARGETS[sys.argv[1]]
with tempfile.TemporaryDirectory() as corpus:
    for number, seed in enumerate(seeds):
        Path(corpus, str(number)).write_bytes(seed)
    atheris.Setup([sys.argv[0], corpus, "-timeout=5", *sys.argv[2:]], target)
    atheris.Fuzz()
