import datetime
import ipaddress
import subprocess
from urllib.parse import quote

import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from support.cluster import free_port, listens, running, start_workers
from support.product import Product, until
from support.world import World


def issue(path, extension, issuer=None):
    """Write a certificate and its key. With no issuer it signs itself."""
    key = ec.generate_private_key(ec.SECP256R1())
    name = x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, path.stem)])
    signer_name, signer = issuer or (name, key)
    now, day = datetime.datetime.now(datetime.UTC), datetime.timedelta(days=1)
    builder = x509.CertificateBuilder(signer_name, name, key.public_key(), 1, now - day, now + day)
    certificate = builder.add_extension(extension, critical=True).sign(signer, hashes.SHA256())
    pem, plain = serialization.Encoding.PEM, serialization.NoEncryption()
    path.write_bytes(certificate.public_bytes(pem))
    secret = key.private_bytes(pem, serialization.PrivateFormat.PKCS8, plain)
    path.with_suffix(".key").write_bytes(secret)
    return name, key


@pytest.fixture(scope="session")
def secured(tmp_path_factory, redis_program):
    """The command on a cluster whose Redis speaks only TLS and has an awkward password."""
    root, port = tmp_path_factory.mktemp("secured"), free_port()
    ca, password = root / "our ca.pem", "sesame @:/?#%41+;&é"
    authority = issue(ca, x509.BasicConstraints(ca=True, path_length=0))
    address = x509.IPAddress(ipaddress.ip_address("127.0.0.1"))
    issue(root / "server.pem", x509.SubjectAlternativeName([address]), authority)
    options = f"""--port 0 --bind 127.0.0.1 127.0.0.2 --tls-port {port} --tls-auth-clients no
                  --tls-cert-file server.pem --tls-key-file server.key""".split()
    url = f"rediss://:{quote(password, safe='')}@127.0.0.1:{port}/3?ssl_ca_certs={quote(str(ca))}"
    command = [redis_program, *options, "--requirepass", password]
    with running(command, cwd=root, stdout=subprocess.DEVNULL), World() as world:
        until(lambda: listens(port))
        env = world.env | {"CYBERINE_REDIS_URL": url, "CYBERINE_GATEWAY_KEY": "sesame-for-models"}
        with Product(root, redis_program, **env) as product:
            start_workers(product, "fetch,llm")
            yield product
