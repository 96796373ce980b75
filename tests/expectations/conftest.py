import pytest

from benchmarks.faults_logs import demo_shop


@pytest.fixture(scope="package")
def shop(tmp_path_factory):
    """Sixteen weeks from Monday 2025-01-06."""
    return demo_shop(tmp_path_factory.mktemp("shop"), customers=6_000, weeks=16)
