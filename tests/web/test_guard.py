"""Verdicts only: nothing here connects or looks up a name."""

from ipaddress import IPv6Address, ip_address, ip_network

import pytest
from hypothesis import given
from hypothesis import strategies as st

from cyberine.web.guard import Blocked, permitted, target


def verdict(host, *allow):
    address = ip_address(target(f"http://{host}/").host)
    return permitted(address, [ip_network(network) for network in allow])


@pytest.mark.parametrize(
    "host",
    [
        *("127.0.0.1", "127.1", "2130706433", "0x7f000001", "0177.0.0.1", "0x7F.0.0.01", "0"),
        *("127.0.0.1.", "１２７。０。０。１", "①②⑦.0.0.1", "0.0.0.0", "10.1.2.3", "172.16.0.1"),
        *("192.168.1.1", "169.254.169.254", "0xa9fea9fe", "100.64.0.1", "100.100.100.200"),
        *("168.63.129.16", "192.0.0.192", "198.18.0.1", "224.0.0.1", "240.0.0.1"),
        *("255.255.255.255", "[::1]", "[::]", "[::127.0.0.1]", "[::ffff:127.0.0.1]"),
        *("[::ffff:a9fe:a9fe]", "[::ffff:0:7f00:1]", "[64:ff9b::a9fe:a9fe]", "[64:ff9b:1::1]"),
        *("[2002:7f00:1::]", "[2001:0:1::]", "[fe80::1]", "[fec0::1]", "[fd00:ec2::254]"),
        *("[ff0e::1]", "[2001:db8::1]"),
    ],
)
def test_addresses_that_are_not_public_are_refused_in_every_spelling(host):
    assert not verdict(host)


@pytest.mark.parametrize(
    "host", ["8.8.8.8", "0x08080808", "[2606:4700::1111]", "[::ffff:8.8.8.8]", "[64:ff9b::808:808]"]
)
def test_public_addresses_pass(host):
    assert verdict(host)


def test_the_allow_list_opens_its_networks_and_no_others():
    assert verdict("10.1.2.3", "10.0.0.0/8")
    assert verdict("[::ffff:10.1.2.3]", "10.0.0.0/8")
    assert not verdict("169.254.169.254", "10.0.0.0/8", "fd00::/8")


@pytest.mark.parametrize(
    "url",
    [
        *("file:///etc/hostname", "gopher://example.org/", "example.org", "", "http:///a"),
        *("http://example.org@127.0.0.1/", "http://127.0.0.1\\@example.org/", "http://a\\.org/"),
        *("http://[fe80::1%25eth0]/", "http://%31%32%37.0.0.1/", "http://1.2.3.4.5/", "http://[/"),
        *("http://example.org:99999/", "http://a b/", "http://a..org/", "http://a.org/\ud800"),
        pytest.param("http://example.org/" + "a" * 9000, id="long"),
    ],
)
def test_urls_that_are_not_plain_http_are_refused(url):
    with pytest.raises(Blocked):
        target(url)


def test_a_url_is_written_anew_in_ascii():
    url = target("HTTPS://Bücher.example:443/a b/ü%20\r\n?q=<é>#part").url
    assert url == "https://xn--bcher-kva.example/a%20b/%C3%BC%20?q=%3C%C3%A9%3E"


@given(st.ip_addresses(v=4), st.sampled_from(["{:d}", "0x{:x}", "0{:o}"]))
def test_an_address_has_one_verdict_in_all_its_forms(address, form):
    expected = permitted(address, ())
    assert verdict(form.format(int(address))) == expected
    assert verdict(".".join(map(form.format, address.packed))) == expected
    for prefix in ("::ffff:", "64:ff9b::"):
        assert permitted(IPv6Address(f"{prefix}{address}"), ()) == expected


@given(st.text("ab.:/@\\[]%#?01x \té", max_size=15))
def test_what_is_checked_is_what_is_fetched(tail):
    try:
        checked = target(f"http://{tail}")
    except Blocked:
        return
    assert target(checked.url) == checked
