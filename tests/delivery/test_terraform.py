import pytest

from tests.support.foreign import CHART, TOKEN, VALUES, faults, linted, releases, write

pytestmark = pytest.mark.usefixtures("repository")
REQUIRED = 'githubConfigUrl = "https://github.com/a", githubConfigSecret = "app"'


def release(*lines, name='"build"'):
    body = "".join(f"  {line}\n" for line in (f"name = {name}", f'chart = "{CHART}"', *lines))
    return f'resource "helm_release" "runners" {{\n{body}}}\n'


def evaluated(expression, before=""):
    [found] = releases({"main.tf": before + release(f"values = [yamlencode({{ global = {expression} }})]")})
    return found.values.get("global")


@pytest.mark.parametrize(
    ("expression", "wanted"),
    [
        ("1 + 2 * (3 - 1)", 5),
        ("7 / 2", 3.5),
        ("-1 < 0 && !false", True),
        ('true || var.none == "a"', True),
        ('true ? "a" : var.none', "a"),
        ("[true ? 1 : false ? 2 : 3, false ? 1 : true ? 2 : 3, false ? 1 : false ? 2 : 3]", [1, 2, 3]),
        ('[toset(["b", "a", "b"]), [for k, v in toset(["a"]) : k]]', [["a", "b"], ["a"]]),
        (r'" a ${1} \"\u00e9\" $${b} %%{c} "', ' a 1 "é" ${b} %{c} '),
        ('"${[1]}"', [1]),
        ('"%{ for x in [1, 2] }${x}, %{ endfor }"', "1, 2, "),
        ('"%{ if 1 > 2 }a%{ else } b%{ endif }"', " b"),
        ('[for i, x in ["a", "b"] : "${i}${x}" if x != "a"]', ["1b"]),
        ("{ for k, v in { b = 1, a = 2 } : upper(k) => v + 1 }", {"A": 3, "B": 2}),
        ("[{ a = 1 }, { a = 2 }][*].a", [1, 2]),
        ('merge({ a = 1, b = 1 }, null, { "b" = 2 })', {"a": 1, "b": 2}),
        ("merge([{ a = 1 }, { b = 2 }]...)", {"a": 1, "b": 2}),
        ('[try({ a = 1 }.b, 2), lookup({ a = 1 }, "a", 3), can([1][1]), coalesce("", "c")]', [2, 1, False, "c"]),
        ('join("-", flatten([["a"], concat(["b"], compact([""]))]))', "a-b"),
        ('format("%s-%d", "a", 2)', "a-2"),
        ('yamldecode("a: [1, b]").a', [1, "b"]),
        ('"a ${indent(2, "b\\nc")}"', "a b\n  c"),
        ('[length(range(3)), element(["a", "b"], 3), keys({ b = 1, a = 1 })]', [3, "b", ["a", "b"]]),
        (
            "<<-E\n    a:\n      b ${1}\n    %{ for x in [2, 3] ~}\n${x}\n%{ endfor ~}\nE\n",
            "    a:\n      b 1\n    2\n3\n",
        ),
        ("<<-E\n    a:\n      b ${1}\n  E\n", "a:\n  b 1\n"),
    ],
)
def test_an_expression_gives_what_terraforms_docs_say(expression, wanted):
    assert evaluated(expression) == wanted


@pytest.mark.parametrize(
    "expression",
    [
        "var.none",
        "data.a.b.c",
        "md5(1)",
        "var.none ? 1 : 2",
        "1 / 0",
        "merge(var.none, {})",
        "local.a",
        'file("/etc/passwd")',
    ],
)
def test_what_the_files_do_not_say_is_not_known(expression):
    assert evaluated(expression, 'variable "none" {}\nlocals { a = local.a }\n').startswith("${")


def test_variables_come_from_defaults_then_files_then_the_command_line():
    declared = "".join(f'variable "{name}" {{ default = "default" }}\n' for name in "abc")
    files = {"main.tf": declared + release(name='"${var.a}-${var.b}-${var.c}"'), "terraform.tfvars": 'b = "f"\nc = "f"'}
    assert [found.name for found in releases(files, c="given")] == ["default-f-given"]


def test_each_call_of_a_module_is_a_release_with_its_own_values():
    module = (
        'variable "size" {}\nvariable "cap" {}\nresource "kubernetes_namespace" "ci" {\nmetadata { name = "ci" }\n}\n'
    )
    module += release(
        "namespace = kubernetes_namespace.ci.metadata[0].name",
        'values = [templatefile("${path.module}/v.yaml.tpl", { cap = var.cap })]',
        name="var.size",
    )
    caller = 'module "m" {\nsource = "../runners"\nfor_each = { a = 1, b = 2 }\nsize = each.key\ncap = each.value\n}\n'
    files = {"runners/main.tf": module, "runners/v.yaml.tpl": VALUES.replace("8", "${cap}"), "prod/main.tf": caller}
    found = [(one.name, one.namespace.data, one.values.get("maxRunners")) for one in releases(files)]
    assert found == [("a", "ci", 1), ("b", "ci", 2)]


def test_root_modules_are_clusters_of_their_own():
    files = {f"{name}/main.tf": release('namespace = "ci"', 'values = [file("../v.yaml")]') for name in "ab"}
    assert [found.cluster for found in releases(files | {"v.yaml": VALUES})] == ["a", "b"]


def test_a_release_that_is_switched_off_is_neither_counted_nor_unread():
    result = linted({"main.tf": release("count = 0")})
    assert (result.installed, result.findings) == ([], [])


def test_a_finding_points_at_the_line_that_set_the_value():
    locals_ = "locals {\n  floor = 9\n}\n"
    template = {"v.tpl": VALUES + "%{ if floor > 0 ~}\nminRunners: ${floor}\nmaxRuners: 1\n%{ endif ~}\n"}
    files = template | {"main.tf": locals_ + release('values = [templatefile("v.tpl", { floor = local.floor })]')}
    assert faults(files) == [("min-above-max", "main.tf", "floor = 9"), ("unknown-key", "v.tpl", "maxRuners: 1")]


def test_a_misspelt_key_is_found_although_its_value_is_not_known():
    setting = 'set = [{ name = "maxRuners", value = data.a.b.c }]'
    assert faults({"main.tf": release(f"values = [yamlencode({{ {REQUIRED} }})]", setting)}) == [
        ("unknown-key", "main.tf", setting)
    ]


def test_set_goes_over_values_and_has_helms_types():
    blocks = 'dynamic "set" {\nfor_each = { a = "1" }\ncontent {\nname = "global.${set.key}"\nvalue = set.value\n}\n}'
    text = 'set {\nname = "global.b"\nvalue = "1"\ntype = "string"\n}'
    listed = 'set_list {\nname = "global.c"\nvalue = ["x", "y"]\n}'
    [found] = releases({"main.tf": release(blocks, text, listed, "values = [yamlencode({ global = { a = 0 } })]")})
    assert found.values.get("global") == {"a": 1, "b": "1", "c": ["x", "y"]}


def test_a_guessed_branch_is_checked_and_keeps_an_import_from_passing(repository):
    write({"v.tpl": VALUES + "%{ if a }\nminRuners: 9\n%{ endif }\n"})
    files = {"main.tf": release('values = [templatefile("v.tpl", { a = data.a.b.c })]')}
    assert [name for name, _, _ in faults(files)] == ["unknown-key"]
    assert "worked out only at deployment" in repository.call("import", ".", "--cluster", "c", status=1).stdout


def test_a_credential_is_a_finding_and_no_line_is_quoted(repository):
    write({"main.tf": release(f'values = [yamlencode({{ {REQUIRED}, x-a = {{ password = "{TOKEN}" }} }})]')})
    done = repository.call("lint", status=1)
    assert "plain-credential" in done.stdout
    assert TOKEN[4:] not in done.stdout + done.stderr


@pytest.mark.parametrize(
    "growth",
    [
        '"${local.aN}${local.aN}"',
        "[local.aN, local.aN]",
        "{ a = local.aN, b = local.aN }",
        "[for x in range(9) : local.aN]",
    ],
)
def test_values_that_double_again_and_again_are_refused(growth):
    chain = "".join(f"a{n + 1} = {growth.replace('N', str(n))}\n" for n in range(40))
    files = {"main.tf": f'locals {{\na0 = "a"\n{chain}}}\n' + release("values = [yamlencode({ global = local.a40 })]")}
    assert [name for name, _, _ in faults(files)] == ["input-limit"]


def test_any_value_that_is_not_known_can_be_given_by_the_name_that_it_is_listed_under():
    files = {"main.tf": release("values = [yamlencode({ global = [data.a.b.c, md5(1)] })]")}
    assert releases(files)[0].values.get("global") == ["${data.a.b.c}", "${line-4}"]
    assert releases(files, **{"data.a.b.c": "8", "line-4": "a"})[0].values.get("global") == [8, "a"]


@pytest.mark.parametrize(
    ("kind", "default", "wanted"),
    [
        ("number", '"3"', 3),
        ("list(string)", "[1, true]", ["1", "true"]),
        ("set(string)", '["b", "a", "b"]', ["a", "b"]),
        ("map(object({ a = optional(number, 2), b = optional(string) }))", "{ x = {} }", {"x": {"a": 2}}),
    ],
)
def test_a_variable_has_its_type(kind, default, wanted):
    assert evaluated("var.a", f'variable "a" {{\ntype = {kind}\ndefault = {default}\n}}\n') == wanted


@pytest.mark.parametrize(
    ("file", "text", "name"),
    [("terraform.tfvars.json", '{"a": "json"}', "json"), ("envs/prod.tfvars", 'a = "prod"', "${var.a}")],
)
def test_a_file_of_variables_is_never_passed_over(file, text, name):
    files = {"main.tf": 'variable "a" { default = "default" }\n' + release(name="var.a"), file: text}
    assert [found.name for found in releases(files)] == [name]


def test_what_a_provider_computes_is_not_known_and_not_absent():
    assert evaluated('try(a.b.id, "fallback")', 'resource "a" "b" {}\n').startswith("${")


def test_a_comma_in_set_starts_another_assignment_and_a_sensitive_value_is_not_kept():
    lines = (
        'set = [{ name = "global.a", value = "1,global.b=2" }]',
        'set_sensitive = [{ name = "global.c", value = "x" }]',
    )
    assert releases({"main.tf": release(*lines)})[0].values.get("global") == {"a": 1, "b": 2, "c": "${line-5}"}


def test_an_override_file_is_not_known():
    files = {"main.tf": release(), "override.tf": 'resource "helm_release" "runners" {\nnamespace = "b"\n}\n'}
    assert [unknown.cause for unknown in releases(files)[0].unread] == ["the changes of an override file"]
