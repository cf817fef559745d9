import pytest

from tests.support.service import ROOT


@pytest.mark.parametrize(
    ("path", "kind"),
    [("js/main.js", "text/javascript"), ("css/theme.css", "text/css"), ("icon.svg", "image/svg")],
)
def test_a_file_is_sent_whole_and_then_only_if_it_differs(service, path, kind):
    url, content = f"/playground/{path}", (ROOT / "app/playground" / path).read_bytes()
    sent = service.http.get(url)
    assert sent.content == content and sent.headers["content-type"].startswith(kind)
    assert service.http.head(url).headers["content-length"] == str(len(content))
    # A proxy that compresses makes the tag a weak one.
    for tag in (sent.headers["etag"], f"W/{sent.headers['etag']}"):
        again = service.http.get(url, headers={"If-None-Match": tag})
        assert (again.status_code, again.headers["cache-control"]) == (304, "no-cache")
    another = service.http.get("/playground").headers["etag"]
    assert service.http.get(url, headers={"If-None-Match": another}).content == content


@pytest.mark.parametrize("path", ["js", "js/absent.js", "%2e%2e/server.py", "js/%00"])
def test_nothing_else_is_sent(service, path):
    refused = service.http.get(f"/playground/{path}")
    assert (refused.status_code, refused.json()["code"]) == (404, "not_found")
