import pytest

from cyberine.errors import UsageError
from cyberine.settings import load_settings
from cyberine.text import decode

ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "cp1252"]


@pytest.fixture
def settings(tmp_path):
    return lambda **environ: load_settings({"CYBERINE_HOME": str(tmp_path), **environ})


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("The café costs €5 – it’s open.", "cp1252"),
        ("Le pont mesure 412 mètres.", "cp1252"),
        ("Мост имеет длину 412 метров.", "cp1251"),
        ("この橋の長さは四百十二メートルです。", "shift_jis"),
        ("x " * 150_000 + "café", "cp1252"),
    ],
    ids=range(5),
)
def test_short_texts_in_old_encodings_get_their_own_letters(text, encoding):
    assert decode(text.encode(encoding)) == text


@pytest.mark.parametrize("encoding", ENCODINGS)
def test_the_env_file_as_people_save_it(settings, tmp_path, encoding):
    lines = '# Clé de l’équipe\r\nexport deepseek_api_key = "sk-1"\r\n\r\nCYBERINE_MODE=Swarm \r\n'
    (tmp_path / "cyberine.env").write_bytes(lines.encode(encoding))
    assert settings().access.key("deepseek") == "sk-1"
    assert settings().choices.mode == "swarm"
    assert settings(CYBERINE_MODE="compete").choices.mode == "compete"


@pytest.mark.parametrize("encoding", ENCODINGS)
def test_the_fleet_file_as_people_save_it(settings, tmp_path, encoding):
    text = '{\r\n"seats": [{"id": "work", "configDir": "/home/Müller/équipe"}]\r\n}\r\n'
    (tmp_path / "fleet.json").write_bytes(text.encode(encoding))
    assert str(settings().fleet().seats[0].config_dir) == "/home/Müller/équipe"


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('{"workers": [],\n}', "line 2: not JSON"),
        ('{"workers": [{"id": "a", "model": "m", "enable": false}]}', r"workers\.0\.enable"),
        ('{"workers": [{"id": "a", "kind": "cli"}]}', 'needs a "command"'),
        ("[]", "the file"),
    ],
)
def test_a_wrong_fleet_file_is_refused_with_its_place(settings, tmp_path, text, cause):
    (tmp_path / "fleet.json").write_text(text)
    with pytest.raises(UsageError, match=cause):
        settings()


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("CYBERINE_REDIS_URL", "localhost:6379"),
        ("CYBERINE_REDIS_URL", "redis://:hunter2@host:port"),
        ("CYBERINE_REDIS_URL", "redis://:hunter2/x@host:6379"),
        ("CYBERINE_REDIS_URL", "redis://host?foo=1"),
        ("CYBERINE_REDIS_URL", "redis://host?hunter2=1"),
        ("CYBERINE_REDIS_URL", "redis://host?db=hunter2"),
        ("CYBERINE_REDIS_URL", "redis://host?ssl_ca_certs=/ca.pem"),
        ("CYBERINE_REDIS_URL", "rediss://host?ssl_cert_reqs=maybe"),
        ("CYBERINE_GATEWAY_URL", "gateway/v1"),
        ("CYBERINE_FETCH_ALLOW", "intranet"),
        ("CYBERINE_DEPTH", "8"),
        ("CYBERINE_MODEL_PRICE", "-1/2"),
    ],
)
def test_a_bad_setting_is_named_and_no_password_is_shown(settings, name, value):
    with pytest.raises(UsageError, match=f"^{name}: ") as refusal:
        settings(**{name: value})
    assert "hunter2" not in str(refusal.value)


def test_workers_get_only_the_keys_that_something_asks_for(settings):
    keys = dict.fromkeys(
        ["DEEPSEEK_API_KEY", "OPENAI_API_KEY", "ANTHROPIC_API_KEY", "NPM_TOKEN"], "k"
    )
    assert settings(**keys).worker_environment().keys() & keys == {"DEEPSEEK_API_KEY"}
    asked = settings(**keys, CYBERINE_MODEL="claude-haiku-5-5").worker_environment()
    assert asked.keys() & keys == {"DEEPSEEK_API_KEY", "ANTHROPIC_API_KEY"}


@pytest.mark.parametrize(
    "url",
    [
        "unix:///run/redis?password=hunter%402&db=2",
        "rediss://:hunter%402@host/0?ssl_ca_certs=/ca.pem&ssl_cert_reqs=required",
    ],
)
def test_a_redis_url_keeps_its_options_and_hides_its_password(settings, url):
    loaded = settings(CYBERINE_REDIS_URL=url)
    assert loaded.redis_url == url
    assert loaded.redact("AUTH hunter@2") == "AUTH [hidden]"
