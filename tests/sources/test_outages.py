"""What a failed download is called, which decides whether a run tries again."""

import pytest

from tests.http_server import serving
from tests.processes import free_port
from tests.sources.helpers import project_of
from weekcast.core.errors import SourceError, TransientError
from weekcast.sources.fetching.remote import download

ROWS = b"customer,time\na,2025-01-07\n"


@pytest.fixture(params=["http", "s3"])
def fetch(request, tmp_path, monkeypatch):
    """Downloads one object from a server at the given address."""
    if request.param == "http":
        return lambda server: download(project_of(tmp_path), f"{server}/shop/1.csv", tmp_path)
    monkeypatch.setattr(pytest.importorskip("s3fs").S3FileSystem, "retries", 1)
    for name in ("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY"):
        monkeypatch.setenv(name, "testing")
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
    monkeypatch.setenv("AWS_MAX_ATTEMPTS", "1")

    def from_s3(server):
        monkeypatch.setenv("AWS_ENDPOINT_URL", server)
        return download(project_of(tmp_path), "s3://shop/1.csv", tmp_path)

    return from_s3


@pytest.fixture(autouse=True)
def no_proxy(monkeypatch):
    for name in ("no_proxy", "NO_PROXY"):
        monkeypatch.setenv(name, "127.0.0.1")


@pytest.mark.parametrize(
    ("status", "kind", "words"),
    [
        *((n, TransientError, f"cannot be reached: .* {n}") for n in (429, 500, 502, 503)),
        (403, SourceError, "Check the credentials"),
        (404, SourceError, "There is nothing at"),
    ],
)
def test_a_status_is_named_for_what_it_is(fetch, status, kind, words):
    with serving(status) as server, pytest.raises(kind, match=words):
        fetch(server.url)


def test_a_refused_connection_is_a_passing_fault(fetch):
    with pytest.raises(TransientError, match="cannot be reached"):
        fetch(f"http://127.0.0.1:{free_port()}")


def test_a_download_that_breaks_off_is_a_passing_fault(fetch):
    cut = (200, {"Content-Length": "1000"}, ROWS)
    with serving(cut) as server, pytest.raises(TransientError, match="cannot be reached"):
        fetch(server.url)


def test_a_web_source_is_fetched_through_the_companys_proxy(tmp_path, monkeypatch):
    url = f"http://127.0.0.1:{free_port()}/1.csv"
    with serving((200, {}, ROWS)) as proxy:
        monkeypatch.setenv("http_proxy", proxy.url)
        monkeypatch.delenv("no_proxy")
        monkeypatch.delenv("NO_PROXY")
        [file] = download(project_of(tmp_path), url, tmp_path)
    assert file.path.read_bytes() == ROWS
    assert {path for _, path, _ in proxy.requests} == {url}
