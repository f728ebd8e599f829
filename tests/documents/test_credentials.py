import pytest

from fleetgen.documents.credentials import is_credential, is_example, masked
from fleetgen.documents.plain_credentials import literals_in
from fleetgen.documents.redaction import CREDENTIAL, redacted, shown

WORD = "Zq7madeUp4ThisTest"
KEY = f"-----BEGIN OPENSSH PRIVATE KEY-----\n{WORD}\nabcdefghijklmnop\n-----END OPENSSH PRIVATE KEY-----\n"


@pytest.mark.parametrize(
    "name",
    [
        *("REGISTRY_PASS", "MYSQL_PWD", "PGPASSWORD", "GH_PAT", "github_token", "apiKey", "AWS_SECRET_ACCESS_KEY"),
        *("APP_SECRET", "NPM_AUTH", "SIGNING_KEY", "githubConfigSecret.github_app_private_key", "--db-password"),
    ],
)
def test_a_value_is_known_by_its_name(name):
    assert is_credential(WORD, name)


@pytest.mark.parametrize(
    ("name", "value"),
    [
        *(("TOKENIZERS_PARALLELISM", "enabled"), ("GIT_ASKPASS", "askpass"), ("PASS_DEVICE_SPECS", "always")),
        *(("PWD", "/home/runner"), ("MAX_TOKEN", 4096), ("EOS_TOKEN", "<|endoftext|>"), ("USE_TOKEN", "disabled")),
        *(("GITHUB_TOKEN", "$(OTHER)"), ("DB_PASSWORD", "${password}"), ("API_KEY", "ref+vault://ci/key")),
        *(("githubConfigSecret", "github-app-2024"), ("secretKey", "github_token"), ("CACHE_KEY", "Linux-x64-v2")),
        *(("GPG_KEY", "A035C8C19219BA821ECEA86B64E628F8D684696D"), ("PUBLIC_KEY", WORD), ("key", WORD)),
        *(("agent-inject-secret-token", "secret/data/ci/github"), ("inject-file-token", "token.txt")),
        *(("checksum/secret", "0a1b2c3d" * 8), ("SSH_PRIVATE_KEY", ".ssh/id_ed25519"), ("PWD", "workspace")),
        *(("SSH_PRIVATE_KEY", r"C:\Users\Runner\key"), ("AWS_SECRET", "prod/CI/GitHubApp2024")),
        *(("DB_PASSWORD", "sm://ci/db"), ("DB_PASSWORD", "db@azurekeyvault"), ("DB_PASSWORD", "@@DB_PASSWORD@@")),
        *(("CACHE_KEY", "Linux-X64-node20modules"), ("REGISTRY", "https://a.example:4873?scope=@acme")),
    ],
)
def test_a_name_alone_is_not_enough(name, value):
    assert not is_credential(value, name)


@pytest.mark.parametrize(
    "text",
    [
        *(f"export X_PASSWORD={WORD}", f'DB_PASS="a b {WORD}"', f"password = '{WORD}'", f"token: {WORD}"),
        *(f"redis://:{WORD}@cache:6379", f"https://me:a@{WORD}@a.io/b", f"https://a.io/?a=b&token={WORD}", KEY),
        *(f"tool --password {WORD}", f"tool --api-key={WORD}", f"docker login -u me -p {WORD} a.io"),
        *(f"echo {WORD} | docker login --password-stdin", f"curl -u me:{WORD} a.io", f"Authorization: Bearer {WORD}"),
        *(f'{{"auths": {{"a.io": {{"auth":"{WORD}"}}}}}}', f"- name: DB_PASS\n  value: {WORD}", KEY[:60]),
        *(f"http://me:a/{WORD}@proxy:3128", f"mysql -u me -p{WORD}", f"sshpass -p{WORD} ssh a"),
    ],
)
def test_a_credential_inside_a_text_is_found_and_masked_whole(text):
    assert is_credential(text)
    assert (WORD in masked(text), len(masked(text))) == (False, len(text))


@pytest.mark.parametrize(
    "text",
    [
        'TOKEN=$(curl -X PUT -H "X-aws-ec2-metadata-token-ttl-seconds: 21600" "$URL")',
        'curl -H "X-aws-ec2-metadata-token: $TOKEN" -H "Authorization: Bearer ${TOKEN}" -u "me:$PW" a.io',
        'aws ecr get-login-password | docker login --username AWS --password-stdin "$REGISTRY"',
        'echo "$PW" | docker login --password-stdin; echo "no token: giving up"; token = read_token()',
        "git clone ssh://git@a.io:22/b.git; mkdir -p /opt/login; tool --token-file /run/token --token -",
        "vault login -method=aws -path=aws-ci; cosign sign --private-key cosign.key; gh auth --with-token 2>/dev/null",
        "tool --from-file=token=token.txt --set auth.existingPassword=db-secret; run docker://a:latest@sha256:00",
        'echo "Fetching token: attempt-1"\ntoken = args.token',
        "-----BEGIN CERTIFICATE-----\nMIIB\n-----END CERTIFICATE-----",
    ],
)
def test_ordinary_scripts_have_none(text):
    assert (is_credential(text), masked(text)) == (False, text)


@pytest.mark.parametrize(
    ("value", "expected"),
    [
        ("YOUR_TOKEN_HERE", True),
        ("github_PAT", True),
        ("ghp_" + "x" * 36, True),
        (KEY.replace(WORD, "..."), True),
        (WORD, False),
        (KEY, False),
    ],
)
def test_an_example_is_told_from_the_real_thing(value, expected):
    assert is_example(value, "github_token") == expected


@pytest.mark.parametrize("start", "-$/~%")
def test_a_password_may_start_as_a_reference_does(start):
    assert is_credential(f"{start}Zq7vKm2Xw9Rt4Lp8", "DB_PASSWORD")


@pytest.mark.parametrize(
    "data",
    [
        {"proxy": {"url": f"me:{WORD}@proxy:3128"}},
        {"annotations": {"checks": f'{{"dsn":"{WORD}"}}'}},
        {"sasUrl": f"https://a.example/b?sv=1&sig={WORD}"},
        {"extraEnv": [{"name": "A", "value": WORD}]},
        {"env": [{"name": f"A={WORD}"}, {"name": "B", "valueFrom": WORD}]},
        {"args": [{f'tool {WORD} -e "a': 'b"'}]},
        {"postRenderers": [{"patch": f"[{{op: add, value: {WORD}}}]"}]},
    ],
)
def test_what_may_hold_a_credential_is_not_shown_and_is_listed_when_copied(data):
    assert WORD not in repr(shown(data, "", (), with_literals=False))
    assert (listed := literals_in(data))
    assert WORD not in repr(listed)


def test_a_copied_file_is_listed_even_if_it_is_yaml():
    assert literals_in({"data": {"app.yaml": "a: b", "hook.yaml": "spec: {}"}}) == ["app.yaml"]


def test_a_config_maps_value_is_known_by_its_key():
    assert redacted({"data": {"registryPassword": WORD}}) == {"data": {"registryPassword": CREDENTIAL}}


def test_redaction_takes_whole_values_and_keeps_the_rest():
    data = {"env": [{"name": "DB_PASSWORD", "value": 9173546281937}], "args": ["--token", WORD, "-v"], "key": KEY}
    assert redacted(data | {"chart": f"oci://me:{WORD}@a.io/chart"}) == {
        "env": [{"name": "DB_PASSWORD", "value": CREDENTIAL}],
        "args": ["--token", CREDENTIAL, "-v"],
        "key": CREDENTIAL,
        "chart": f"oci://{CREDENTIAL}@a.io/chart",
    }
