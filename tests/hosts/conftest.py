from tests.hosts.kit import project, scratch_home  # noqa: F401
