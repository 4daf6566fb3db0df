from tests.scan.conftest import checker  # noqa: F401
