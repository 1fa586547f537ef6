"""Keys, certificates and retries, against mock servers on loopback."""

import ssl
from datetime import UTC, datetime, timedelta
from ipaddress import ip_address
from uuid import uuid4

import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

import firstread as fr
from firstread.models.remote_client import RemoteClient, ServerAddress, check_key_scope
from firstread.synthetic.models import RemoteGenerator
from tests.remote.test_mock_servers import NOUL
from tests.servers import respond_with_hash, start_mock_server
from tests.support import write_csv


@pytest.fixture
def default_key(monkeypatch):
    """Set a new key for each test, because a value stays bound to its origin for the process."""
    monkeypatch.setenv("FIRSTREAD_REMOTE_KEY", key := uuid4().hex)
    return key


def collect_keys(server):
    return {request.headers["authorization"] for request in server.requests}


def test_the_default_key_goes_to_one_origin(default_key):
    with (
        start_mock_server(respond_with_hash) as first,
        start_mock_server(respond_with_hash) as second,
    ):
        for url in (first.url, second.url, f"{first.url}/v1/systemone"):
            fr.load(url).ask("Text.", NOUL)
        RemoteGenerator(f"{second.url}#writer")
    assert (collect_keys(first), collect_keys(second)) == ({f"Bearer {default_key}"}, {None})


@pytest.mark.parametrize(
    "command",
    [
        ("label", "in.csv", "--task", "cxr", "--model", "{first}", "--escalate", "{second}"),
        ("eval", "in.csv", "--task", "cxr", "--model", "{first}", "--model", "{second}", "-o", "r"),
        (
            "curate",
            "contrastive",
            "--generator",
            "{first}",
            "--verifier",
            "{second}",
            "-o",
            "p.jsonl",
        ),
    ],
)
def test_a_command_with_two_origins_sends_the_default_key_to_neither(run, default_key, command):
    write_csv("in.csv", [("report", "cardiomegaly"), ("The heart is enlarged.", 1), ("Clear.", 0)])
    with (
        start_mock_server(respond_with_hash) as first,
        start_mock_server(respond_with_hash) as second,
    ):
        result = run(*(part.format(first=first.url, second=second.url) for part in command))
    assert (result.code, first.requests, second.requests) == (1, [], [])
    assert "FIRSTREAD_REMOTE_KEYS" in result.err
    assert default_key not in result.err


def test_a_withheld_key_is_explained(default_key):
    with (
        start_mock_server(respond_with_hash) as first,
        start_mock_server(lambda *_: (401, {}, {})) as second,
    ):
        fr.load(first.url)
        with pytest.raises(fr.FirstreadError, match=f"{second.url}=KEY to FIRSTREAD_REMOTE_KEYS"):
            fr.load(second.url)


def test_each_origin_gets_its_own_key(monkeypatch, default_key):
    with (
        start_mock_server(respond_with_hash) as first,
        start_mock_server(respond_with_hash) as second,
    ):
        monkeypatch.setenv("FIRSTREAD_REMOTE_KEYS", f"{first.url}/v1=one== https://b.invalid=two")
        check_key_scope([first.url, second.url, "chest-en", None])
        for server in (first, second):
            fr.load(server.url).ask("Text.", NOUL)
    assert collect_keys(first) == {"Bearer one=="}
    assert collect_keys(second) == {f"Bearer {default_key}"}


@pytest.mark.parametrize(
    ("url", "expected"),
    [
        ("HTTPS://A.invalid:443/v1#name", "one"),
        ("http://a.invalid", None),
        ("https://a.invalid:8443", None),
        ("https://a.invalid.invalid", None),
    ],
)
def test_an_origin_is_its_scheme_host_and_port(monkeypatch, url, expected):
    monkeypatch.setenv("FIRSTREAD_REMOTE_KEYS", "https://a.invalid=one")
    assert ServerAddress.from_url(url).claim_key() == expected


@pytest.mark.parametrize(
    "value", ["SECRET", "a.invalid=SECRET", "https://a.invalid=one,https://b.invalid=SECRET"]
)
def test_a_malformed_key_list_is_refused_without_being_printed(monkeypatch, value):
    monkeypatch.setenv("FIRSTREAD_REMOTE_KEYS", value)
    with pytest.raises(fr.FirstreadError, match="Entry 1") as exception_info:
        ServerAddress.from_url("https://a.invalid").claim_key()
    assert "SECRET" not in str(exception_info.value)


def test_a_redirect_forwards_neither_the_key_nor_a_report(default_key):
    with start_mock_server(respond_with_hash) as other:

        def respond_with_redirect(path, body):
            return (
                (307, {}, {"Location": other.url + path}) if body else respond_with_hash(path, body)
            )

        with (
            start_mock_server(respond_with_redirect) as server,
            pytest.raises(fr.FirstreadError, match="HTTP 307"),
        ):
            fr.load(server.url).ask("Text.", NOUL)
    assert other.requests == []


def write_certificate(path, host):
    """Write a self-signed certificate for `host`, and return a server context that presents it."""
    key, now = ec.generate_private_key(ec.SECP256R1()), datetime.now(UTC)
    name = x509.Name.from_rfc4514_string("CN=Private authority")
    validity = (now - timedelta(days=1), now + timedelta(days=1))
    certificate = (
        x509.CertificateBuilder(name, name, key.public_key(), 1, *validity)
        .add_extension(x509.SubjectAlternativeName([x509.IPAddress(ip_address(host))]), False)
        .sign(key, hashes.SHA256())
    )
    pem, key_path = serialization.Encoding.PEM, path.with_suffix(".key")
    path.write_bytes(certificate.public_bytes(pem))
    key_path.write_bytes(
        key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    )
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(path, key_path)
    return context


@pytest.mark.parametrize("variable", ["FIRSTREAD_CA_BUNDLE", "SSL_CERT_FILE"])
def test_a_private_ca_can_be_configured(tmp_path, monkeypatch, variable):
    with start_mock_server(
        respond_with_hash, write_certificate(tmp_path / "ca.pem", "127.0.0.1")
    ) as server:
        with pytest.raises(fr.FirstreadError, match=r"not trusted.*FIRSTREAD_CA_BUNDLE"):
            fr.load(server.url)
        monkeypatch.setenv(variable, str(tmp_path / "ca.key"))
        with pytest.raises(fr.FirstreadError, match=f"{variable}.*not a readable PEM file"):
            fr.load(server.url)
        assert server.requests == []
        monkeypatch.setenv(variable, str(tmp_path / "ca.pem"))
        assert fr.load(server.url).ask("Text.", NOUL).answers


def test_a_configured_ca_does_not_disable_the_host_check(tmp_path, monkeypatch):
    monkeypatch.setenv("FIRSTREAD_CA_BUNDLE", str(tmp_path / "ca.pem"))
    context = write_certificate(tmp_path / "ca.pem", "127.0.0.2")
    with (
        start_mock_server(respond_with_hash, context) as server,
        pytest.raises(fr.FirstreadError, match="TLS"),
    ):
        fr.load(server.url)
    assert server.requests == []


@pytest.fixture
def retry_delays(monkeypatch):
    delays = []
    monkeypatch.setattr(RemoteClient, "wait_for_retry", lambda _, seconds: delays.append(seconds))
    return delays


def ask_overloaded_server(headers):
    def respond_to_request(path, body):
        return (429, {}, headers) if body else respond_with_hash(path, body)

    with (
        start_mock_server(respond_to_request) as server,
        pytest.raises(fr.FirstreadError, match="HTTP 429"),
    ):
        fr.load(server.url).ask("Text.", NOUL)


@pytest.mark.parametrize(
    "headers",
    [
        {"retry-after-ms": 0},
        *({"Retry-After": v} for v in (0, -1, "nan", "inf", "Wed, 21 Oct 2015 07:28:00 GMT")),
    ],
)
def test_a_retry_after_that_requests_no_wait_keeps_the_backoff(retry_delays, headers):
    ask_overloaded_server(headers)
    assert retry_delays == pytest.approx([0.5, 1, 2, 4, 8, 16, 30], abs=0.25)


def test_a_short_retry_after_is_retried_with_backoff_until_the_timeout(retry_delays):
    ask_overloaded_server({"retry-after-ms": 1})
    assert retry_delays[:7] == pytest.approx([0.5, 1, 2, 4, 8, 16, 30], abs=0.25)
    assert 860 < sum(retry_delays) <= 900
