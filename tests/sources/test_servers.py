"""PostgreSQL and S3, each on a real server on loopback."""

import socket
import sys

import pytest

from tests.sources.helpers import project_of, require_only_changed_days_are_fetched, seen
from weekcast.core.cache import clear
from weekcast.core.errors import SourceError, TransientError, UsageError
from weekcast.core.record.erasures import begin_erasure
from weekcast.sources.canonical.read import read_events


@pytest.fixture
def closed_port():
    """Held by this test and not listened on, so that a connection is refused."""
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield held.getsockname()[1]


@pytest.fixture(scope="module")
def database(postgres_url):
    psycopg = pytest.importorskip("psycopg")
    with psycopg.connect(postgres_url, autocommit=True) as db:
        db.execute("""
            create schema reading;
            create table reading."Sales"
                (customer numeric, time timestamptz, amount numeric, about jsonb);
            insert into reading."Sales" values
                (90071992547409931, '2025-01-12 23:30+00', 1.234, '{"item": "a,\\n\\"b"}'),
                (7, '2025-01-07 10:00+00', null, null)
        """)
        yield db
        db.execute("drop schema reading cascade")


def test_a_postgres_table_is_read_and_a_correction_noticed(tmp_path, postgres_url, database):
    settings = {"table": "reading.sales", "amount": "amount", "item": "about.item"}
    project = project_of(tmp_path, postgres_url, timezone="Europe/Paris", **settings)
    columns = "customer_id, time::varchar, amount::double, item"
    assert seen(read_events(project), columns) == [
        ("7", "2025-01-07 11:00:00", None, None),
        ("90071992547409931", "2025-01-13 00:30:00", 1.234, 'a,\n"b'),
    ]
    database.execute('update reading."Sales" set amount = 4.321 where amount = 1.234')
    assert seen(read_events(project), "max(amount)::double") == [(4.321,)]


def test_postgres_is_asked_only_for_changed_days(tmp_path, monkeypatch, postgres_url, database):
    table = "reading.days"
    database.execute(f"create table {table} (customer text, time timestamptz, amount numeric)")
    require_only_changed_days_are_fetched(
        tmp_path, monkeypatch, postgres_url, table, database.execute
    )


def test_a_postgres_query_only_reads(tmp_path, postgres_url, database):
    query = """select customer, time from reading."Sales" where customer::text like '7%';"""
    store = read_events(project_of(tmp_path, postgres_url, query=query))
    assert seen(store, "customer_id") == [("7",)]
    for wrong in ({"query": 'delete from reading."Sales" returning *'}, {"table": "nope"}):
        with pytest.raises(SourceError, match="`table`"):
            read_events(project_of(tmp_path, postgres_url, **wrong))
    assert database.execute('select count(*) from reading."Sales"').fetchone() == (2,)


def test_postgres_away_is_a_passing_fault_without_the_password(tmp_path, monkeypatch, closed_port):
    pytest.importorskip("psycopg")
    monkeypatch.setenv("SHOP_PASSWORD", "s3cr3t/pass")
    url = f"postgresql://shop:${{SHOP_PASSWORD}}@127.0.0.1:{closed_port}/shop"
    with pytest.raises(TransientError, match="cannot be reached") as caught:
        read_events(project_of(tmp_path, url, table="sales"))
    assert "s3cr3t" not in str(caught.value)


def test_a_missing_driver_names_its_install_command(tmp_path, monkeypatch, closed_port):
    monkeypatch.setitem(sys.modules, "psycopg", None)
    with pytest.raises(UsageError, match=r"pip install '.\[postgres\]'"):
        read_events(project_of(tmp_path, f"postgresql://127.0.0.1:{closed_port}/shop"))


@pytest.fixture
def bucket(monkeypatch):
    s3fs = pytest.importorskip("s3fs")
    server = pytest.importorskip("moto.server").ThreadedMotoServer("127.0.0.1", 0, verbose=False)
    server.start()
    environment = {
        "AWS_ENDPOINT_URL": f"http://127.0.0.1:{server.get_host_and_port()[1]}",
        "AWS_ACCESS_KEY_ID": "testing",
        "AWS_SECRET_ACCESS_KEY": "testing",
        "AWS_EC2_METADATA_DISABLED": "true",
        "AWS_MAX_ATTEMPTS": "1",
        "NO_PROXY": "127.0.0.1",
        "no_proxy": "127.0.0.1",
    }
    for name, value in environment.items():
        monkeypatch.setenv(name, value)
    monkeypatch.setattr(s3fs.S3FileSystem, "retries", 1)
    storage = s3fs.S3FileSystem(skip_instance_cache=True)
    storage.mkdir("shop")
    yield storage
    # The objects outlive the server, in this process.
    storage.rm("shop", recursive=True)
    server.stop()


def test_objects_in_s3(tmp_path, monkeypatch, bucket, closed_port):
    def customers(url):
        return [name for (name,) in seen(read_events(project_of(tmp_path, url)), "customer_id")]

    bucket.pipe("shop/exports/1.csv", b"customer,time\na,2025-01-07\n")
    assert customers("s3://shop/exports/") == ["a"]
    bucket.pipe("shop/exports/late/2.jsonl", b'{"customer": "b", "time": "2025-01-08"}\n')
    assert customers("s3://shop/exports") == ["a", "b"]
    assert customers("s3://shop/exports/*.csv") == customers("s3://shop/exports/1.csv") == ["a"]
    with pytest.raises(SourceError, match="nothing at s3://shop/none"):
        customers("s3://shop/none")

    monkeypatch.setenv("AWS_ENDPOINT_URL", f"http://127.0.0.1:{closed_port}")
    with pytest.raises(TransientError):
        customers("s3://shop/exports/1.csv")


def test_only_new_objects_are_downloaded(tmp_path, monkeypatch, bucket):
    project, downloaded, get_file = (
        project_of(tmp_path, "s3://shop/weeks/"),
        [],
        type(bucket)._get_file,
    )

    async def counting(self, key, *others, **options):
        downloaded.append(key.rpartition("/")[2])
        await get_file(self, key, *others, **options)

    def read():
        downloaded.clear()
        return "".join(name for (name,) in seen(read_events(project), "customer_id")), downloaded

    def put(name, customer, day):
        bucket.pipe(f"shop/weeks/{name}", f"customer,time\n{customer},2025-01-{day}\n".encode())

    monkeypatch.setattr(type(bucket), "_get_file", counting)
    put("1.csv", "a", 10)
    put("2.csv", "b", 17)
    assert read() == ("ab", ["1.csv", "2.csv"])
    put("3.csv", "c", 24)
    assert read() == ("abc", ["3.csv"])
    put("2.csv", "d", 17)
    assert read() == ("acd", ["2.csv"])

    # Beside its rows, this one has what is never read.
    wrapped = '{"orders": [{"customer": "e", "time": "2025-01-25"}], "people": {"c": "c,2025"}}'
    bucket.pipe("shop/weeks/4.json", wrapped.encode())
    read()
    assert read() == ("acde", ["4.json"])

    # No copy stays of an object with someone who was forgotten.
    begin_erasure(project, "c")
    clear(project.cache)
    read()
    assert read()[0] == "ade"
    assert "3.csv" in downloaded
    assert not any(b"c,2025" in path.read_bytes() for path in project.cache.glob("downloads/*/*"))
