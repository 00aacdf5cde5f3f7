"""Key stores, made with the commands that Kafka's guides give."""

import shlex
from pathlib import Path

from compat.harness import builds

STORE_PASSWORD = "store-secret"
KEY_PASSWORD = "key-secret"
CLIENT_SUBJECT = "CN=client,OU=Shop,C=SE"

STORE = f"-storepass {STORE_PASSWORD} -noprompt"
SIGN = "openssl x509 -req -CA ca.pem -CAkey ca.key -CAcreateserial -days 3650"
NEW_KEY = "openssl req -newkey rsa:2048 -nodes"
# OpenSSL before 3.2 makes X.509 version 1 when it is given no extensions, as it is here.
COMMANDS = f"""
{NEW_KEY} -x509 -days 3650 -subj /CN=authority -keyout ca.key -out ca.pem
{NEW_KEY} -x509 -days 3650 -subj /CN=authority -keyout other-ca.key -out other-ca.pem
{NEW_KEY} -subj /CN=localhost -keyout broker.key -out broker.csr
{SIGN} -in broker.csr -out broker.pem
{NEW_KEY} -subj /C=SE/OU=Shop/CN=client -keyout client.key -out client.csr
{SIGN} -in client.csr -out client.pem
{SIGN.replace("ca.", "other-ca.")} -in client.csr -out forged.pem
openssl pkcs8 -topk8 -v1 PBE-SHA1-3DES -in broker.key -passout pass:{KEY_PASSWORD} -out java-encrypted.key
openssl pkcs12 -export -inkey broker.key -in broker.pem -certfile ca.pem -passout pass:{STORE_PASSWORD} -out broker.p12
openssl pkcs12 -export -inkey client.key -in client.pem -passout pass:{STORE_PASSWORD} -out client.p12
openssl pkcs12 -export -inkey client.key -in forged.pem -passout pass:{STORE_PASSWORD} -out forged.p12
keytool -importkeystore -srckeystore client.p12 -srcstorepass {STORE_PASSWORD} -srcalias 1 \
  -destkeystore client.jks -deststoretype JKS -destkeypass {KEY_PASSWORD} {STORE}
keytool -importcert -alias ca -file ca.pem -keystore trust.p12 -storetype PKCS12 {STORE}
keytool -importcert -alias ca -file ca.pem -keystore trust.jks -storetype JKS {STORE}
keytool -importcert -alias ca -file ca.pem -keystore broker.jks -storetype JKS {STORE}
keytool -genkeypair -alias b -keyalg RSA -dname CN=localhost -keystore broker.jks {STORE} -keypass {KEY_PASSWORD}
keytool -certreq -alias b -file jks.csr -keystore broker.jks {STORE} -keypass {KEY_PASSWORD}
{SIGN} -in jks.csr -out jks.pem
keytool -importcert -alias b -file jks.pem -keystore broker.jks {STORE} -keypass {KEY_PASSWORD}
"""


def folder() -> Path:
    def make(folder: Path) -> None:
        for command in COMMANDS.strip().splitlines():
            builds.output_of(shlex.split(command), folder)
        (folder / "broker-all.pem").write_text(
            (folder / "broker.key").read_text() + (folder / "broker.pem").read_text()
        )

    return builds.cached("stores", [Path(__file__)], make)


def listeners(stores: Path) -> dict[str, dict[str, str]]:
    """The `ssl.*` settings of a listener for each format."""

    def inline(name: str) -> str:
        return " ".join((stores / name).read_text().splitlines())

    def files(kind: str, keys: str, trust: str) -> dict[str, str]:
        types = {"ssl.keystore.type": kind, "ssl.truststore.type": kind}
        return types | {"ssl.keystore.location": str(stores / keys), "ssl.truststore.location": str(stores / trust)}

    passwords = {"ssl.keystore.password": STORE_PASSWORD, "ssl.truststore.password": STORE_PASSWORD}
    return {
        # A JKS trust store needs no password.
        "JKS": files("JKS", "broker.jks", "trust.jks")
        | {"ssl.keystore.password": STORE_PASSWORD, "ssl.key.password": KEY_PASSWORD},
        "PKCS12": files("PKCS12", "broker.p12", "trust.p12") | passwords,
        "MISNAMED": files("JKS", "broker.p12", "trust.p12") | passwords,
        "PEM": files("PEM", "broker-all.pem", "ca.pem") | {"ssl.enabled.protocols": "TLSv1.2"},
        "INLINE": {
            "ssl.keystore.type": "PEM",
            "ssl.truststore.type": "PEM",
            "ssl.keystore.key": inline("java-encrypted.key"),
            "ssl.key.password": KEY_PASSWORD,
            "ssl.keystore.certificate.chain": inline("broker.pem"),
            "ssl.truststore.certificates": inline("ca.pem"),
        },
    }
