import pytest

from cyberine.evidence.independence import Independence, site_of


def independent(sources, urls):
    return list(dict.fromkeys(Independence(sources).origins(urls).values()))


def story(name, sentences):
    return [
        f"The {name} report makes its point number {n} at some length." for n in range(sentences)
    ]


@pytest.mark.parametrize(
    ("url", "site"),
    [
        ("https://News.Example.co.uk:8443/a", "example.co.uk"),
        ("https://www.example.com./", "example.com"),
        ("https://one.github.io/x", "one.github.io"),
        ("https://www.bücher.de/", "xn--bcher-kva.de"),
        ("http://docs.first.test/", "first.test"),
        ("http://127.0.0.2:8000/a", "127.0.0.2"),
        ("http://[::1]/a", "::1"),
        ("http://localhost/a", "localhost"),
        ("file:///notes/a.md#top", "file:///notes/a.md"),
        ("http://[broken", "http://[broken"),
    ],
)
def test_site_of(url, site):
    assert site_of(url) == site


def test_pages_of_one_site_count_once():
    urls = ["https://a.example.com/1", "https://example.org/", "https://b.example.com/2"]
    assert independent([], urls) == urls[:2]


def test_one_press_release_on_five_sites(source):
    release = story("maker’s", 8)
    layouts = [release, [" ".join(release)], release[:6], [s.replace("’", "'") for s in release]]
    layouts.append([sentence.upper() for sentence in release])
    pages = [
        source(f"https://site{n}.com/", *story(f"top{n}", 3), *layout, *story(f"end{n}", 4))
        for n, layout in enumerate(layouts)
    ]
    own = source("https://own.com/", *story("own", 12), release[0])
    urls = [page.url for page in (*pages, own)]
    assert independent([*pages, own], urls) == [urls[0], own.url]


def test_a_shared_text_does_not_join_two_sites(source):
    pages = [
        source("https://a.com/copy", *story("wire", 6)),
        source("https://b.com/copy", *story("wire", 6)),
        source("https://b.com/own", *story("own", 6)),
    ]
    kept = independent(pages, [page.url for page in pages])
    assert kept == ["https://a.com/copy", "https://b.com/own"]


def test_a_common_footer_makes_no_copy(source):
    pages = [source(f"file:///{n}", *story(f"own{n}", 5), *story("legal", 1)) for n in range(50)]
    assert len(independent(pages, [page.url for page in pages])) == 50


@pytest.mark.parametrize(
    "text", ["It costs $5.", "公司今天宣布推出新的产品，价格将在下个月正式公布。"]
)
def test_short_copies(source, text):
    pages = [source("file:///a", text), source("file:///b", text), source("file:///c", "No.")]
    assert independent(pages, [page.url for page in pages]) == ["file:///a", "file:///c"]
