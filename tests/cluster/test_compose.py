"""docker-compose.yml as docker-compose reads it. There is no Docker engine, so its commands run
as processes, with loopback ports and this machine's paths in place of the containers'."""

import json
import re
import shutil
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import httpx
import pytest
import yaml

from cyberine.settings import load_settings
from support.cluster import free_port, running
from support.product import until
from support.world import FACT, QUESTION

pytestmark = pytest.mark.system
ROOT = Path(__file__).parents[2]
SECRETS = {
    "CYBERINE_REDIS_PASSWORD": "sesame0for0redis",
    "CYBERINE_TOKEN": "sesame0for0the0pages",
    "SEARXNG_SECRET": "sesame0for0searxng",
    "CYBERINE_GATEWAY_KEY": "sesame0for0models",
}


def resolve(folder, values):
    """`docker-compose config`, with the example filled in as `.env`."""
    shutil.copy(ROOT / "docker-compose.yml", folder)
    filled = "".join(f"{name}={value}\n" for name, value in values.items())
    (folder / ".env").write_text((ROOT / "config/cyberine.env.example").read_text() + filled)
    program = shutil.which("docker-compose")
    assert program, "Install docker-compose, such as conda-forge's."
    command = [program, "config", "--format", "json"]
    return subprocess.run(
        command, cwd=folder, env={"HOME": str(folder)}, capture_output=True, text=True
    )


def services_of(folder, values):
    done = resolve(folder, values)
    assert (done.returncode, done.stderr) == (0, "")
    return json.loads(done.stdout.replace(str(folder), str(ROOT)).replace("$$", "$"))["services"]


def test_it_refuses_to_start_without_its_secrets(tmp_path):
    done = resolve(tmp_path, {})
    assert done.returncode and "set it in .env" in done.stderr


def test_the_example_as_it_stands_sets_nothing(tmp_path):
    shutil.copy(ROOT / "config/cyberine.env.example", tmp_path / "cyberine.env")
    assert list(load_settings({"CYBERINE_HOME": str(tmp_path)}).environ) == ["CYBERINE_HOME"]


def test_services_are_private_unprivileged_and_checked(tmp_path):
    services = services_of(tmp_path, SECRETS)
    assert set(services) == {"redis", "fetch", "llm", "beat", "serve", "flower", "searxng"}
    for name, service in services.items():
        assert service["healthcheck"]["test"] and service["cap_drop"] == ["ALL"]
        published = [port["host_ip"] for port in service.get("ports", ())]
        assert published == ["127.0.0.1"] * (name in ("serve", "flower"))
        assert ("CYBERINE_GATEWAY_KEY" in service["environment"]) == (name in ("fetch", "llm"))
        assert "sesame" not in json.dumps([service["command"], service["healthcheck"]])
        assert "container_name" not in service  # It would forbid scaling.
        if build := service.get("build"):
            recipe = Path(build["context"], build["dockerfile"]).read_text()
            assert re.findall(r"(?m)^USER (.*)", recipe) == ["cyberine"]
        else:
            assert service["user"] in ("redis", "977:977")
    assert {volume["target"] for volume in services["redis"]["volumes"]} >= {"/data"}
    [mounted] = services["searxng"]["volumes"]
    assert "json" in yaml.safe_load(Path(mounted["source"]).read_text())["search"]["formats"]


class Processes:
    def __init__(self, services, folder, stack):
        self.services, self.folder, self.stack = services, folder, stack
        self.ports = {port: str(free_port()) for port in ("6379", "8321", "5555")}
        mounted = services["redis"]["volumes"][0]
        self.conf = mounted["target"], folder / "redis.conf"
        self.conf[1].write_text(
            self._local(Path(mounted["source"]).read_text()) + "bind 127.0.0.1\n"
        )

    def _local(self, text):
        text = re.sub(r"(?<![\w])(6379|8321|5555)\b", lambda port: self.ports[port[0]], text)
        text = text.replace("0.0.0.0", "127.0.0.1").replace("@redis:", "@127.0.0.1:")
        return text.replace(self.conf[0], str(self.conf[1]))

    def _inside(self, name):
        (home := self.folder / name).mkdir(exist_ok=True)
        env = {key: self._local(value) for key, value in self.services[name]["environment"].items()}
        path = [home, Path(sys.executable).parent, Path(shutil.which("redis-cli")).parent, "/bin"]
        env |= {"HOME": str(home), "PATH": ":".join(map(str, path)), "CYBERINE_BROWSER": "off"}
        return {"cwd": home, "env": env}

    def up(self, name):
        command = list(map(self._local, self.services[name]["command"]))
        return self.stack.enter_context(running(command, **self._inside(name)))

    def execute(self, name, *command):
        return subprocess.run(
            command, capture_output=True, text=True, timeout=120, **self._inside(name)
        )

    def healthy(self, name):
        kind, *command = map(self._local, self.services[name]["healthcheck"]["test"])
        return not self.execute(name, *["sh", "-c"] * (kind == "CMD-SHELL"), *command).returncode


def test_its_commands_make_a_cluster_that_researches(tmp_path, world):
    local = {"CYBERINE_PROVIDERS": "searxng", "CYBERINE_FETCH_ALLOW": "127.0.0.0/8"}
    local |= {"CYBERINE_WEB_SEARCH_BACKEND": "chain"}
    services = services_of(tmp_path, SECRETS | world.env | local)
    with ExitStack() as stack:
        cluster = Processes(services, tmp_path, stack)
        redis = cluster.up("redis")
        until(lambda: cluster.healthy("redis"))
        ping = ["env", "-u", "REDISCLI_AUTH", "redis-cli", "-p", cluster.ports["6379"], "ping"]
        assert "NOAUTH" in cluster.execute("redis", *ping).stdout
        up = {name: cluster.up(name) for name in ("fetch", "llm", "beat", "serve", "flower")}
        for name in up:
            until(lambda name=name: cluster.healthy(name))

        done = cluster.execute("serve", "cyberine", "research", QUESTION, "--json")
        result = json.loads(done.stdout)
        assert result["verified"][0]["claim"] == FACT
        assert all(process.poll() is None for process in up.values())

        # Another container's worker must not vouch for this one.
        (hostname := tmp_path / "llm/hostname").write_text("#!/bin/sh\necho elsewhere\n")
        hostname.chmod(0o755)
        assert not cluster.healthy("llm")

        redis.kill()
        redis.wait()
        assert not cluster.healthy("redis")
        cluster.up("redis")
        until(lambda: cluster.healthy("redis"))
        page = f"http://127.0.0.1:{cluster.ports['8321']}/runs/{result['runId']}"
        token = {"Authorization": f"Bearer {SECRETS['CYBERINE_TOKEN']}"}
        assert FACT in httpx.get(page, headers=token, timeout=60).text
