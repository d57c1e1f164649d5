import subprocess
import sys

import pytest


@pytest.mark.slow
def test_the_benchmark_reports_claims_and_deliveries():
    small = ["--watches", "2000", "--subscribers", "20", "--rounds", "2"]
    command = [sys.executable, "-m", "unfurld.ops.bench.watches", *small]

    report = subprocess.run(command, capture_output=True, text=True, check=True).stdout

    assert "claim 32 of 2,000 watches, SQLite" in report
    assert "20 subscribers of 2 URLs, SQLite" in report
