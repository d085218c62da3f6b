import json
import shutil
import subprocess

import pytest

DOCUMENT = ' He said "{{.N}} é\tok"\n  user:\n'
DATA = {
    "N": 3,
    "Rate": 2.5,
    "Yes": True,
    "Empty": "",
    "Tags": ["a", "b", "c"],
    "User": {"Name": "Ana", "Team": {"Id": 7}},
    "People": [{"Name": "Bo", "Age": 30}, {"Name": "Cy", "Age": 41}],
}
PARTS = '{{define "sign"}}-- {{.Name}}{{end}}\n'
RULES = "Rules for {{.User.Name}}.\n"

# Each is followed by `{{.Text}}` and a line end.
CASES = {
    "  {{.User.Name}} {{ .User.Team.Id }} {{$.N}}\n": "  Ana 7 3\n",
    "{{.Tags}} {{.User}} {{.Rate}} {{.Yes}}": "[a b c] map[Name:Ana Team:map[Id:7]] 2.5 true",
    "a \n {{- .N -}} \t\n b {{-3}} {{- /* }} x */ -}} c{{/* y\n */}} d": "a3b -3c d",
    "{{if .Empty}}a{{else if eq .N 1 3}}b{{else}}c{{end}}{{if .Unset}}d{{end}}": "b",
    "{{with .User}}{{.Name}}{{$.N}}{{end}}{{with .Empty}}x{{else}}{{.N}}{{end}}": "Ana33",
    "{{range $i, $t := .Tags}}{{if $i}}, {{end}}{{$t}}{{.}}{{end}}": "aa, bb, cc",
    "{{range .People}}- {{.Name}} ({{.Age}})\n{{end}}": "- Bo (30)\n- Cy (41)\n",
    "{{range $k, $v := .User}}{{$k}};{{end}}{{range .Unset}}a{{else}}b{{end}}": "Name;Team;b",
    '{{range .Tags}}{{if eq . "a"}}{{continue}}{{end}}{{.}}{{break}}{{end}}': "b",
    "{{$n := 1}}{{if .Yes}}{{$n = 2}}{{$n := 3}}{{$n}}{{end}}{{$n}}": "32",
    "{{if $u := .User}}{{$u.Team.Id}}{{end}}{{with $t := .Tags}}{{len $t}}{{end}}": "73",
    '{{or .Empty .Unset "x"}} {{and .N .Rate}} {{not .N}} {{and 0 .Unset}}': "x 2.5 false 0",
    '{{lt .N 4}} {{ge .N 4}} {{ne .Empty "a"}} {{gt (len .Tags) 2}}': "true false true true",
    '{{(index .People 1).Name}} {{index .User "Team" "Id"}} {{slice .Tags 1}}': "Cy 7 [b c]",
    '{{len "é"}} {{slice "abcd" 1 3}} {{.Tags | len | printf "%03d"}}': "2 bc 003",
    '{{printf "%-4s|%5.2f|%v|%%|%.2s|%x" "a" .Rate .Yes "abc" 255}}': "a   | 2.50|true|%|ab|ff",
    '{{printf "%[2]s%[1]s" "a" "b"}}{{printf "%q" "é\\u0001\\u00a0\\n"}}': 'ba"é\\x01\\u00a0\\n"',
    '{{print 1 2 "a" 3 "b" "c"}}{{println 1 "a"}}': "1 2a3bc1 a\n",
    '{{html "<a \'b\'>"}} {{urlquery "a b&é"}}': "&lt;a &#39;b&#39;&gt; a+b%26%C3%A9",
    '{{"{{"}}{{`a\\n}}`}} }} { ': "{{a\\n}} }} { ",
    "{{1e6}} {{123456.0}} {{0.00001}} {{1.50}}": "1e+06 123456 1e-05 1.5",
    '{{define "x"}}<{{.}}>{{end}}{{template "x" .N}}{{block "y" .User}}{{.Name}}{{end}}': "<3>Ana",
    '{{template "rules.tmpl" .}}{{template "sign" .User}}': "Rules for Ana.\n-- Ana",
    "{{if $e := .Empty}}a{{else}}[{{$e}}]{{end}}": "[]",
    '{{$n := ""}}{{range .Tags}}{{$n = print $n .}}{{end}}{{$n}}': "abc",
    "{# a #}\\n'": "{# a #}\\n'",
    '{{block "z" .}}{{end}}{{define "z"}}late{{end}}': "late",
    "{{range .Tags}}{{.}}{{break}}{{else}}none{{end}}": "a",
    "{{.User.Name}}{{range $k, $v := .User}} {{$k}}{{end}}": "Ana Name Team",
    "{{if and\n  .Yes\n  .N}}a{{end}}": "a",
    "😀 é\u2028{{`😀`}}": "😀 é\u2028😀",
    "system:\nBe brief.\nuser:\n": "system:\nBe brief.\nuser:\n",
}

GO = """package main

import ("encoding/json"; "os"; "text/template")

func main() {
	var given struct{ Templates []string; Data map[string]any }
	decoder := json.NewDecoder(os.Stdin)
	decoder.UseNumber()
	decoder.Decode(&given)
	given.Data["N"], given.Data["Rate"] = 3, 2.5
	for _, text := range given.Templates {
		parsed := template.Must(template.New("p.tmpl").Parse(text))
		template.Must(parsed.ParseFiles("rules.tmpl", "parts.tmpl"))
		if err := parsed.Execute(os.Stdout, given.Data); err != nil { panic(err) }
		os.Stdout.WriteString("\\x00")
	}
}
"""


def files(template):
    return {"p.tmpl": template, "rules.tmpl": RULES, "parts.tmpl": PARTS}


@pytest.mark.parametrize(("template", "expected"), CASES.items())
def test_renders(prompts, template, expected):
    text = prompts.text(files(template + "{{.Text}}\n"), document=DOCUMENT, **DATA)
    assert text == f"{expected}{DOCUMENT}\n"


@pytest.mark.may_skip
@pytest.mark.skipif(not shutil.which("go"), reason="Go is not installed")
def test_go_itself_renders_the_same(tmp_path):
    for name, text in {**files(""), "main.go": GO}.items():
        (tmp_path / name).write_text(text)
    templates = [template + "{{.Text}}\n" for template in CASES]
    given = json.dumps({"Templates": templates, "Data": {**DATA, "Text": DOCUMENT}})
    output = subprocess.check_output(["go", "run", "main.go"], input=given.encode(), cwd=tmp_path)
    assert output.decode().split("\0")[:-1] == [f"{text}{DOCUMENT}\n" for text in CASES.values()]


@pytest.mark.parametrize(
    ("template", "variables", "expected"),
    [
        ("Sum up: {{.}}", {}, "Sum up: DOC"),
        ('Sum up: {{printf "%q" .}}', {}, 'Sum up: "DOC"'),
        ("{{.Post.Title}}: {{.Post.Body}}", {"Post.Title": "T"}, "T: DOC"),
        ("{{.Post.Title}}: {{.Post.Body}}", {"Post": {"Title": "T"}}, "T: DOC"),
        ("{{with .Post}}{{.Words}}{{end}}", {}, "DOC"),
        ("{{range .}}{{.By}}: {{.Text}};{{end}}", {"By": "Bo"}, "Bo: DOC;"),
        ("{{$mail := .Mail}}{{if .Short}}Be brief.{{end}}{{$mail}}", {}, "DOC"),
        ("{{range .Posts}}{{.By}}: {{.Text}};{{end}}", {"Posts.By": "Bo"}, "Bo: DOC;"),
        ('{{if eq .Lang "de"}}Kurz{{else}}Brief{{end}} {{.Mail}}', {}, "Brief DOC"),
        ('{{define "a"}}<{{template "b" .X}}>{{end}}\n{{define "b"}}{{.}}{{end}}', {}, "<DOC>"),
    ],
)
def test_finds_the_place_of_the_document_whatever_the_suffix(
    prompts, template, variables, expected
):
    assert prompts.text(template, **variables) == expected


@pytest.mark.parametrize(
    ("template", "expected"),
    [
        ("{{#tags}}{{.}} {{/tags}}{{text}}", "a DOC"),
        ('As {{"stack": .NET}} or {{...}}: {text}', 'As {"stack": .NET} or {...}: DOC'),
        ("{{ text.strip() }}", "DOC"),
    ],
)
def test_dots_of_other_syntaxes_are_not_go(prompts, template, expected):
    assert prompts.text(template, tags=["a"]) == expected


def test_only_the_files_that_it_calls_belong_to_the_prompt(prompts):
    prompt = prompts.load(files('{{template "sign" .}}'))
    assert prompt.files == ("p.tmpl", "parts.tmpl")


def test_a_definition_replaces_the_block_of_a_layout(prompts):
    main = '{{template "base.tmpl" .}}{{define "body"}}{{.Text}}{{end}}'
    assert (
        prompts.text({"a/p.tmpl": main, "a/base.tmpl": '<{{block "body" .}}x{{end}}>'}) == "<DOC>"
    )


@pytest.mark.parametrize(
    ("template", "expected"),
    [
        ("\n{{.Text | upper}}", "p.md:2: the function 'upper' is the application's own"),
        ('{{.Day.Format "2006"}}', "p.md:1: the method 'Day.Format' is the application's own"),
        ("{{.Text}}\n{{if .A}}\n", "p.md:2: this block has no {{end}}"),
        ("{{.Text}}\n\n{{end}}", "p.md:3: this {{end}} belongs to no block"),
        ("{{if .Text}}{{else}}{{else}}{{end}}", "p.md:1: this {{else}} belongs to no block"),
        ("{{.Text | }}", "p.md:1: a value is missing"),
        ("{{.Text}} {{.A", "p.md:1: this '{{' is not closed"),
        ("{{.Text}} {{}}", "p.md:1: a value is missing"),
        ("{{.Text}} {{(.A}}", "p.md:1: this '(' is not closed"),
        ('{{.Text}} {{"\\d"}}', "p.md:1: unexpected '\"\\d\"'"),
        ("{{.Text}} {{$x}}", "p.md:1: unexpected '$x'"),
        ("{{.Text}} {{lt 1 `a`}}", "p.md: the template fails: 'lt' does not work on [1, 'a']"),
        ("{{.Text}}{{if 1}}{{.Tone}}{{end}}", "p.md: the variable 'Tone' has no value"),
        ('{{template "x" .}}', "p.md:1: includes 'x.tmpl' or"),
        (
            '{{define "a"}}a{{end}}{{define "b"}}b{{end}}',
            "p.md: defines several templates; name one of #a, #b",
        ),
        ('{{.Text}}{{template "p.md" .}}', "p.md: is nested too deeply"),
        ("{{.Text}}{{range 999999999}}" + "x" * 999 + "{{end}}", "more than the limit"),
        ("{{$a := .Text}}{{range 99}}{{$a = print $a $a}}{{end}}", "more than the limit"),
    ],
)
def test_says_what_is_wrong(prompts, template, expected):
    assert expected in prompts.error(template)
