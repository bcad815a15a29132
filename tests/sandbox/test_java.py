import ssl
from pathlib import Path

import certifi

from flowkeeper.sandbox.java import java_variables
from flowkeeper.sandbox.network import Allowance
from tests.support.shell import shell_in

SHOW = """
import java.net.*;
import java.security.KeyStore;
import javax.net.ssl.*;

class Show {
    public static void main(String[] arguments) throws Exception {
        for (String url : new String[] {"https://mirror.example", "http://localhost:8080"})
            System.out.println(ProxySelector.getDefault().select(new URI(url)).get(0).type());
        TrustManagerFactory trust = TrustManagerFactory.getInstance("PKIX");
        trust.init((KeyStore) null);
        System.out.println(((X509TrustManager) trust.getTrustManagers()[0]).getAcceptedIssuers().length);
    }
}
"""


def test_java_takes_the_sandboxs_proxy_and_the_hosts_certificates(tmp_path, monkeypatch):
    system = ssl.create_default_context(cafile=certifi.where()).get_ca_certs(binary_form=True)
    (tmp_path / "company.pem").write_text("".join(map(ssl.DER_cert_to_PEM_cert, system[:2])))
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "company.pem"))
    (tmp_path / "Show.java").write_text(SHOW)

    with shell_in(tmp_path, Allowance(frozenset())) as shell:
        done = shell.run("java -XX:TieredStopAtLevel=1 Show.java", split_errors=True)

    assert done.output.split() == ["HTTP", "DIRECT", "2"]


def test_java_keeps_out_of_the_users_home_where_there_is_no_isolation(tmp_path):
    with shell_in(tmp_path, sandbox="none") as shell:
        home = shell.run("printf %s $HOME").output
        settings = shell.run("java -XshowSettings:properties -version").output

    assert home != str(Path.home())
    assert f"user.home = {home}\n" in settings


def test_a_sandbox_with_no_network_tells_java_nothing(tmp_path):
    with shell_in(tmp_path) as shell:
        assert shell.run("echo ${JAVA_TOOL_OPTIONS-unset}").output == "unset\n"


def test_the_operators_own_options_have_the_last_word():
    env = {"HTTPS_PROXY": "proxy.example:3128", "JAVA_TOOL_OPTIONS": "-Xmx1g", "NO_PROXY": ".inner.example"}

    options = java_variables(None, env, isolated=True)["JAVA_TOOL_OPTIONS"]

    assert options.startswith('"-Dhttps.proxyHost=proxy.example" "-Dhttps.proxyPort=3128"')
    assert "|*.inner.example" in options
    assert options.endswith(" -Xmx1g")


def test_every_jdk_is_named_by_its_version_and_the_chosen_one_goes_first(tmp_path, monkeypatch):
    older, chosen = tmp_path / "me/.sdkman/candidates/java/8.0.1", tmp_path / "opt/jdk"
    for jdk, version in ((older, "1.8.0_1"), (chosen, "21.0.2")):
        (jdk / "bin").mkdir(parents=True)
        (jdk / "release").write_text(f'JAVA_VERSION="{version}"\n')
        (jdk / "bin/javac").write_text(f"#!/bin/sh\necho {version}\n")
        (jdk / "bin/javac").chmod(0o755)
    monkeypatch.setenv("HOME", str(tmp_path / "me"))
    monkeypatch.setenv("JAVA_HOME", str(chosen))

    with shell_in(tmp_path / "opt") as shell:
        done = shell.run("javac; $JAVA_HOME_21/bin/javac; $JAVA_HOME_8/bin/javac")

    assert done.output.split() == ["21.0.2", "21.0.2", "1.8.0_1"]
