from tests.support.pages import browser  # noqa: F401
