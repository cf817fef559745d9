from tests.support.browser import chromium, visitor  # noqa: F401
