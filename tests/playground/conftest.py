import pytest

from tests.support.browser import chromium, visitor  # noqa: F401


@pytest.fixture
def page(visitor, service):  # noqa: F811
    """The playground at "Ask data", on the sample shop."""
    page = visitor.open(service.url)
    page.locator(".starter").first.wait_for()
    return page
