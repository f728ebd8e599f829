import pytest

from tests.support.sandbox import ARM, CLUSTERS, H100, SETTINGS

CHECK = "checks: [{id: small, assert: 'runner.vcpu < 8 or cluster.id == \"west\"', message: Too large.%s}]\n"


@pytest.fixture
def thin(project):
    return project.replace(ARM, "24Gi", "27Gi")


def test_a_warning_passes_unless_strict_and_then_nothing_is_written(thin):
    thin.run("validate")
    thin.run("generate", "--strict", status=1)
    assert not (thin.root / "out").exists()


@pytest.mark.parametrize(("level", "severities"), [("off", []), ("Error", ["error"]), ("warning", ["warning"])])
def test_a_site_grades_warnings(thin, level, severities):
    assert [f.severity for f in thin.write(SETTINGS, f"rules: {{thin-headroom: {level}}}").findings()] == severities


def test_allow_accepts_a_warning_even_where_the_site_made_it_an_error(thin):
    thin.write(SETTINGS, "rules: {thin-headroom: error}").append(ARM, "allow: {thin-headroom: Measured.}")
    assert thin.findings() == []


def test_allow_reaches_only_its_own_def(thin):
    assert thin.append(H100, "allow: {thin-headroom: Measured.}").rules() == ["thin-headroom", "unused-allow"]


def test_a_pause_does_not_make_an_allow_look_unused(project):
    project.replace(H100, "west: 48", "west: unlimited").append(H100, "allow: {uncapped: Only one team uses it.}")
    assert project.append(CLUSTERS, "pause_runners: true", 4).findings() == []


@pytest.mark.parametrize("entry", ["does-not-fit: Surely.", "thin-headrom: Measured.", "uncapped: ''", "uncapped: "])
def test_allow_needs_a_warnings_id_and_a_reason(project, entry):
    assert project.append(ARM, f"allow: {{{entry}}}").rules() == ["invalid-value"]


@pytest.mark.parametrize("entry", ["does-not-fit: off", "uncaped: off", "uncapped: loud"])
def test_an_error_cannot_be_graded(project, entry):
    assert project.write(SETTINGS, f"rules: {{{entry}}}").rules() == ["invalid-value"]


def test_a_sites_check_points_at_the_runner_in_the_clusters_where_it_fails(project):
    finding = project.write(SETTINGS, CHECK % "").finding("small")
    assert (finding.is_error, project.marked(finding), finding.clusters) == (True, "h100", ("east",))


def test_a_sites_warning_can_be_accepted(project):
    assert (
        project.write(SETTINGS, CHECK % ", severity: warning").append(H100, "allow: {small: It is a GPU.}").findings()
        == []
    )


@pytest.mark.parametrize("expression", ["runner.nmae", "runner.vcpu <", "1 / 0", "runner.max_runners > 'a'"])
def test_a_broken_check_is_reported_once_at_its_line(project, expression):
    project.write(SETTINGS, f'checks:\n  - id: a\n    message: b\n    assert: "{expression}"\n')
    assert project.finding("template-error").origin[:2] == (SETTINGS, 4)


@pytest.mark.parametrize("rule", ["thin-headroom", "does-not-fit"])
def test_a_sites_check_keeps_its_id_and_its_policy_beside_a_built_in_rule(thin, rule):
    check = f"checks: [{{id: {rule}, assert: runner.gpu == 0, message: Ours.}}]\n"
    thin.replace(ARM, "27Gi", "27Gi" if rule == "thin-headroom" else "99Gi").write(SETTINGS, check)
    assert sorted((f.rule, f.message == "Ours.") for f in thin.findings()) == [(rule, False), (rule, True)]
    thin.write(SETTINGS, check + f"rules: {{{rule}: off}}")
    assert thin.finding(rule).message != "Ours."
