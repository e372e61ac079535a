import re
import shutil

from engine.rig import ask, outcome, pids

from support.product import is_alive, until
from support.server import Server
from support.world import PAGES

KEY = "sk-engine-5f1c0de9a7b34"


def test_commands_started_together_share_an_engine_that_leaves_no_key_when_idle(
    new_product, tmp_path
):
    home = tmp_path / ("a home with spaces, 'quotes', %2F, #, ü and a long name" * 2) / "x?y"
    product = new_product(CYBERINE_HOME=str(home), CYBERINE_IDLE_SECONDS="2", EXA_API_KEY=KEY)
    with Server({"/": PAGES["/survey"]}) as site:
        commands = [product.start("fetch", site.url) for _ in range(3)]
        assert all("412 metres" in command.communicate(timeout=120)[0] for command in commands)
    embedded = product.client().embedded
    until(lambda: not pids(embedded))
    assert len(set(re.findall(r"(?m)^(\d+):", embedded.server.log.read_text()))) == 1  # Its pid.
    assert not [
        file for file in home.rglob("*") if file.is_file() and KEY in str(file.read_bytes())
    ]
    assert not embedded.socket.exists()
    assert product.json("engine", "status")["running"] is False


def test_other_keys_get_other_workers_and_no_key_is_stored_or_logged(calm, engine, valleys, gate):
    gate.stop("Writing")
    first = ask(client := engine.client())
    gate.wait()
    second = ask(engine.client(CYBERINE_GATEWAY_KEY=KEY))
    gate.wait(2)
    gate.open()
    for run in (first, second):
        assert (outcome(run.wait(120)), valleys.tally(run)) == calm
    billed = {
        (first.valley in request.body.decode(), request.headers["authorization"])
        for request in valleys.api.requests
        if request.method == "POST"
    }
    assert billed == {(True, "Bearer none"), (False, f"Bearer {KEY}")}

    # The append-only file has every message and every stored value.
    files = [file for file in engine.home.rglob("*") if file.is_file()]
    [holder] = [file for file in files if KEY.encode() in file.read_bytes()]
    assert (holder.parent, holder.stat().st_mode & 0o777) == (client.embedded.pools, 0o600)
    logs = "".join(file.read_text() for file in files if file.suffix == ".log")
    assert "superuser" not in logs
    assert "Traceback" not in logs


def test_a_worker_that_cannot_start_fails_its_runs_with_the_cause(engine, tmp_path):
    (tmp_path / "celery.py").write_text("raise ImportError('celery is damaged')")
    result = ask(engine.client(PYTHONPATH=str(tmp_path))).wait(120)
    assert result.state == "failed"
    assert "A worker cannot start (ImportError: celery is damaged)" in result.error


def test_the_engine_ends_when_its_home_is_deleted(new_product):
    client = (product := new_product()).client()
    client.binding(["fetch"])
    client.embedded.ensure()
    running = until(lambda: len(found := pids(client.embedded)) == 4 and found)
    until(lambda: shutil.rmtree(product.home, ignore_errors=True) or not product.home.exists())
    until(lambda: not any(map(is_alive, running.values())))


def test_submit_imports_no_heavy_library(engine):
    asked = engine.run(
        "submit", "research", "How old is Tarn99998?", env={"PYTHONPROFILEIMPORTTIME": "1"}
    )
    imported = {line.rpartition("|")[2].strip() for line in asked.stderr.splitlines()}
    assert "redis" in imported
    assert not imported & {"celery", "litellm", "httpx", "jinja2", "rich", "lxml", "curl_cffi"}
