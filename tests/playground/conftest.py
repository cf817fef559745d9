import pytest

from tests.support.browser import Visitor, chromium, visitor  # noqa: F401


@pytest.fixture
def page(visitor, service):  # noqa: F811
    """The playground at "Ask data", on the sample shop."""
    page = visitor.open(service.url)
    page.locator(".starter").first.wait_for()
    return page


@pytest.fixture(scope="module")
def kept_page(chromium, shared_service):  # noqa: F811
    """One page for a module's many small cases, each of which replaces what it shows."""
    guest = Visitor(chromium)
    page = guest.open(shared_service.url)
    page.locator(".starter").first.wait_for()
    yield page
    guest.close()
    assert guest.faults == []
