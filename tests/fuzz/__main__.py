"""Fuzz with atheris: make fuzz ARGS="SECONDS TARGET..."

Each target gets that many seconds. Its corpus, and any input that breaks it, go in reports/fuzz.
"""

import subprocess
import sys
from pathlib import Path
from random import Random

import atheris

with atheris.instrument_imports(include=["unfurld"]):
    from tests.fuzz.seeds import SEEDS, spliced
    from tests.fuzz.targets import TARGETS

FOLDER = Path("reports/fuzz")


def mutate(data, max_size, seed):
    random = Random(seed)
    if random.random() < 0.25:
        return atheris.Mutate(data, max_size)
    for _ in range(random.randint(1, 4)):
        data = spliced(data, random)[:max_size]
    return data


def fuzz(name, seconds):
    corpus = FOLDER / name
    corpus.mkdir(parents=True, exist_ok=True)
    for number, seed in enumerate(SEEDS[name]):
        (corpus / f"seed-{number}").write_bytes(seed)
    flags = [f"-max_total_time={seconds}", f"-artifact_prefix={corpus}-", "-timeout=20"]
    atheris.Setup(
        [name, str(corpus), "-max_len=16384", *flags], TARGETS[name], custom_mutator=mutate
    )
    atheris.Fuzz()


seconds, *names = sys.argv[1:] or ["60"]
if len(names) == 1:
    fuzz(names[0], seconds)
# libFuzzer ends the process when it is done, so each target needs one of its own.
command = [sys.executable, "-m", "tests.fuzz", seconds]
broken = [name for name in names or TARGETS if subprocess.call([*command, name])]
sys.exit(f"Broken: {', '.join(broken)}" if broken else 0)
