"""TLS, each SASL mechanism and ACLs, with the Java client and librdkafka."""

import re
import shlex
from collections.abc import Mapping
from functools import partial
from itertools import takewhile
from pathlib import Path

from compat.cli.commands import ottla
from compat.harness import Broker, Run, Scenario, builds, check, check_equal
from compat.harness.tools import Tools
from compat.security import stores

HERE = Path(__file__).parent
TOPIC = "guarded"
MODULES = "org.apache.kafka.common.security"
AUTHORIZER = {
    "authorizer.class.name": "org.apache.kafka.metadata.authorizer.StandardAuthorizer",
    "super.users": "User:ANONYMOUS",
}
LOGIN_MODULES = {
    "PLAIN": 'plain.PlainLoginModule required user_ann="secret" user_bo="secret";',
    "SCRAM-SHA-256": "scram.ScramLoginModule required;",
    "SCRAM-SHA-512": "scram.ScramLoginModule required;",
    "OAUTHBEARER": 'oauthbearer.OAuthBearerLoginModule required unsecuredLoginStringClaim_sub="broker";',
}
SESSION_MS = 3000

Settings = Mapping[str, object]


class Clients:
    """One program for each library. They take turns to write and read with the settings that they are given."""

    def __init__(self, run: Run) -> None:
        self._file = run.folder / "client.properties"
        java = builds.java(builds.kafka_jars(), HERE / "Echo.java")
        python = builds.python(HERE.parent / "confluent_kafka" / "requirements.txt", HERE / "echo.py")
        self._programs = [run.start("Java", [*java, "Echo"]), run.start("librdkafka", python)]

    def expect(self, outcome: str, address: str, settings: tuple[Settings, Settings], duration_ms: int = 0) -> None:
        for program, own in zip(self._programs, settings, strict=True):
            self._file.write_text("".join(f"{k}={v}\n" for k, v in {"bootstrap.servers": address, **own}.items()))
            program.send(f"{self._file} {TOPIC} {duration_ms}")
            check_equal(program.expect("outcome ").text, f"outcome {outcome}", f"{program.name} with {own}")


def start(run: Run, protocols: Mapping[str, str], settings: Mapping[str, str]) -> tuple[Broker, dict[str, str], Tools]:
    """A broker with an authorizer and the topic, and the addresses of its further listeners. The usual one is open."""
    every = {"PLAINTEXT": "PLAINTEXT", **protocols}
    mapped = ",".join(f"{name}:{protocol}" for name, protocol in {"CONTROLLER": "PLAINTEXT", **every}.items())
    bound = ",".join(f"{name}://localhost:0" for name in every)
    flags = [f"--listener={name}" for name in protocols] if run.on_kafka else [f"--set=listeners={bound}"]
    broker = run.broker({**AUTHORIZER, "listener.security.protocol.map": mapped, **settings}, flags=flags)
    addresses = {name: broker.process.expect("  address  ").text.split()[1] for name in protocols}
    tools = Tools(run, broker)
    tools.call("TopicCommand", "--create", "--topic", TOPIC)
    return broker, addresses, tools


def allow(tools: Tools, user: str) -> None:
    rights = ["--operation=Read", "--operation=Write", f"--topic={TOPIC}", f"--group={TOPIC}"]
    tools.call("AclCommand", "--add", f"--allow-principal=User:{user}", *rights[:3])
    tools.call("AclCommand", "--add", f"--allow-principal=User:{user}", rights[0], rights[3])
    check(f"User:{user}" in tools.call("AclCommand", "--list"), "the ACL is listed")


def of_listener(name: str, settings: Mapping[str, str]) -> dict[str, str]:
    return {f"listener.name.{name.lower()}.{key}": value for key, value in settings.items()}


def over_tls(folder: Path, protocol: str, certificate: str = "") -> tuple[Settings, Settings]:
    java: dict[str, object] = {"ssl.truststore.location": folder / "trust.jks"}
    librdkafka: dict[str, object] = {"ssl.ca.location": folder / "ca.pem"}
    if certificate:
        java |= {"ssl.keystore.location": folder / f"{certificate}.p12", "ssl.keystore.password": stores.STORE_PASSWORD}
        librdkafka |= {
            "ssl.key.location": folder / "client.key",
            "ssl.certificate.location": folder / f"{certificate}.pem",
        }
    return java | {"security.protocol": protocol}, librdkafka | {"security.protocol": protocol}


def logging_in(base: tuple[Settings, Settings], mechanism: str, user: str, password: str) -> tuple[Settings, Settings]:
    if mechanism == "OAUTHBEARER":
        jaas = f'{MODULES}.oauthbearer.OAuthBearerLoginModule required unsecuredLoginStringClaim_sub="{user}";'
        own = {"enable.sasl.oauthbearer.unsecure.jwt": "true", "sasl.oauthbearer.config": f"principal={user}"}
    else:
        module = "plain.Plain" if mechanism == "PLAIN" else "scram.Scram"
        jaas = f'{MODULES}.{module}LoginModule required username="{user}" password="{password}";'
        own = {"sasl.username": user, "sasl.password": password}
    chosen = {"sasl.mechanism": mechanism}
    return {**base[0], **chosen, "sasl.jaas.config": jaas}, {**base[1], **chosen, **own}


def mutual_tls(run: Run) -> None:
    folder, clients = stores.folder(), Clients(run)
    formats = stores.listeners(folder)
    settings = {key: value for name, own in formats.items() for key, value in of_listener(name, own).items()}
    _, addresses, tools = start(run, dict.fromkeys(formats, "SSL"), settings | {"ssl.client.auth": "required"})
    clients.expect("denied", addresses["JKS"], over_tls(folder, "SSL", "client"))
    allow(tools, stores.CLIENT_SUBJECT)
    for address in addresses.values():
        clients.expect("served", address, over_tls(folder, "SSL", "client"))
    # Under TLS 1.2 the refusal is part of the handshake, so clients can tell it from a lost connection.
    for certificate in ("", "forged"):
        clients.expect("rejected", addresses["PEM"], over_tls(folder, "SSL", certificate))


def command_line_stores(run: Run) -> None:
    """Ottla's commands take Java's stores, for Kafka's protocol and for HTTP."""
    folder = stores.folder()
    own = of_listener("SEALED", stores.listeners(folder)["JKS"] | {"ssl.client.auth": "required"})
    everybody = {"super.users": f"User:ANONYMOUS;User:{stores.CLIENT_SUBJECT}"}
    _, addresses, _ = start(run, {"SEALED": "SSL"}, own | everybody)
    file = run.folder / "client.properties"
    for kind, suffix, key_password in [("JKS", "jks", stores.KEY_PASSWORD), ("PKCS12", "p12", stores.STORE_PASSWORD)]:
        settings = {"security.protocol": "SSL", "ssl.key.password": key_password}
        for store, name in {"keystore": "client", "truststore": "trust"}.items():
            values = {"type": kind, "location": f"{folder / name}.{suffix}", "password": stores.STORE_PASSWORD}
            settings |= {f"ssl.{store}.{key}": value for key, value in values.items()}
        file.write_text("".join(f"{key}={value}\n" for key, value in settings.items()))
        call = partial(ottla, run.ottla(), addresses["SEALED"])
        call(f"produce {TOPIC} -F {file}", f"{kind}\n")
        check_equal(call(f"consume {TOPIC} --last 1 -F {file}"), f"{kind}\n", "what is read back")
        check_equal(call(f"doctor -F {file}"), "No findings.\n", "the doctor's report")


def sasl_settings(listener: str) -> dict[str, str]:
    """Turns every mechanism on."""
    jaas = {f"{name.lower()}.sasl.jaas.config": f"{MODULES}.{module}" for name, module in LOGIN_MODULES.items()}
    return {"sasl.enabled.mechanisms": ",".join(LOGIN_MODULES), **of_listener(listener, jaas)}


def sasl(run: Run) -> None:
    folder, clients = stores.folder(), Clients(run)
    settings = sasl_settings("CLEAR") | sasl_settings("SEALED")
    settings |= of_listener("SEALED", stores.listeners(folder)["PKCS12"])
    settings |= of_listener("CLEAR", {"scram-sha-512.connections.max.reauth.ms": str(SESSION_MS)})
    broker, addresses, tools = start(run, {"CLEAR": "SASL_PLAINTEXT", "SEALED": "SASL_SSL"}, settings)
    for mechanism in ("SCRAM-SHA-256", "SCRAM-SHA-512"):
        tools.call("ConfigCommand", "--alter", "--user=ann", f"--add-config={mechanism}=[password=secret]")
    tools.call("ConfigCommand", "--alter", "--user=ann", "--add-config=producer_byte_rate=100000000")
    allow(tools, "ann")
    described = tools.call("ConfigCommand", "--describe", "--user=ann")
    check("SCRAM-SHA-512=iterations=4096" in described and "producer_byte_rate=1" in described, described)

    clear: tuple[Settings, Settings] = ({"security.protocol": "SASL_PLAINTEXT"},) * 2
    for mechanism in LOGIN_MODULES:
        clients.expect("served", addresses["CLEAR"], logging_in(clear, mechanism, "ann", "secret"))
        clients.expect(
            "served", addresses["SEALED"], logging_in(over_tls(folder, "SASL_SSL"), mechanism, "ann", "secret")
        )
        if mechanism != "OAUTHBEARER":
            clients.expect("rejected", addresses["CLEAR"], logging_in(clear, mechanism, "ann", "wrong"))
    clients.expect("served", addresses["CLEAR"], logging_in(clear, "SCRAM-SHA-512", "ann", "secret"), SESSION_MS + 1000)

    as_bo = logging_in(clear, "PLAIN", "bo", "secret")
    clients.expect("denied", addresses["CLEAR"], as_bo)
    if not run.on_kafka:
        remedy = re.search(r"To allow it: kafka-acls (.*User:bo.*)", broker.process.log.read_text())
        check(remedy, "the log gives the rule that would allow the request")
        tools.call("AclCommand", *shlex.split(remedy[1] if remedy else ""))
        check("User:bo" in tools.call("AclCommand", "--list", f"--topic={TOPIC}"), "Kafka's tool takes that rule")

        # Debian's librdkafka doubles its SCRAM nonce, which Kafka 4 refuses.
        options = [f"-X{key}={value}" for key, value in logging_in(clear, "SCRAM-SHA-256", "ann", "secret")[1].items()]
        listing = run.start("kcat", [*builds.debian("kcat"), "-L", "-m60", "-b", addresses["CLEAR"], *options]).finish()
        check(any(TOPIC in line for line in listing), "kcat logs in")


def printed_settings(run: Run) -> None:
    """The settings that `ottla --tls --user` prints are all that a client needs."""
    clients, broker = Clients(run), run.broker(flags=["--tls", "--user=ann:secret", f"--topic={TOPIC}"])
    broker.process.expect("  sasl.password")
    lines = [line.text.replace("NAME", "ann").replace("PASSWORD", "secret") for line in broker.process.lines]

    def section(library: str) -> Settings:
        own = takewhile(lambda line: line.startswith(" "), lines[lines.index(f"Settings for {library} clients") + 1 :])
        return dict(line.strip().split("=", 1) for line in own)

    clients.expect("served", broker.address, (section("Java"), section("librdkafka")))


SCENARIOS = [
    Scenario("mutual-tls", mutual_tls),
    Scenario("command-line-stores", command_line_stores, ottla_only=True),
    Scenario("sasl", sasl),
    Scenario("printed-settings", printed_settings, ottla_only=True),
]
