from tests.frameworks.conftest import server

__all__ = ["server"]
