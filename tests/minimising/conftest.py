from tests.client.conftest import evopool  # noqa: F401
