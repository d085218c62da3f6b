import pytest

from grader.config.options import Config
from grader.config.suites import find_config, load_config
from grader.core.request import ModelSpec
from grader.core.settings import Metrics, Price, Target

STANDARD = {
    "faithfulness": Target(0.85),
    "coherence": Target(0.8),
    "coverage": Target(0.7),
    "compression": Target(0.05, 0.15),
}


@pytest.fixture
def load(tree_of):
    return lambda text, path="mustkeep.yml": load_config(tree_of({path: text}), path)


@pytest.mark.parametrize(
    ("folder", "found"),
    [
        ("", "mustkeep.yml"),
        ("b/c", "mustkeep.yml"),
        ("a", "a/mustkeep.yaml"),
        ("a/x/", "a/mustkeep.yaml"),
    ],
)
def test_the_nearest_config_is_found(tree_of, folder, found):
    assert find_config(tree_of({"mustkeep.yml": "", "a/mustkeep.yaml": ""}), folder) == found


def test_no_config_is_none_and_two_are_an_error(tree_of, refusal):
    tree = tree_of({"a/mustkeep.yml": "", "a/mustkeep.yaml": ""})
    assert find_config(tree, "b") is None
    assert refusal(find_config, tree, "a").endswith(
        "a/mustkeep.yaml is there too; keep one of them"
    )


def test_the_top_level_alone_is_one_suite(load):
    config = load("prompt: p.md\nfixtures: f/\nmodel: m\njudge: j\nsamples: 3")
    suite = Config().defaults.replace(
        prompt="p.md", fixtures="f", model=ModelSpec("m"), judge="j", samples=3
    )
    assert config == Config(suite, (suite,))


def test_a_config_without_paths_only_gives_defaults(load):
    assert load("Gate: STRICT") == Config(Config().defaults.replace(gate="strict"))
    assert load("# nothing yet") == Config()


def test_a_suite_overrides_the_top_level(load):
    config = load("""
        $schema: config.json
        fixtures: f
        model: {name: m, temperature: 0.7, max_tokens: 400, stop: "\\n\\n"}
        judge: {name: j}
        samples: 5
        metrics: standard
        language: de
        documentVar: body
        vars: {a: 1, b: 2}
        watch: src/
        prices: {m: {input: 0.15, output: 0.6}}
        suites:
          - {name: same, prompt: a.md}
          - id: 1.10
            prompt: b.md
            model: {temperature: 0}
            maxSamples: 9
            metrics: none
            vars: {b: 3}
            watch: []
    """)
    assert config.defaults == Config().defaults.replace(
        fixtures="f",
        model=ModelSpec("m", 0.7, 400, stop=("\n\n",)),
        judge="j",
        samples=5,
        metrics=Metrics(STANDARD),
        language="de",
        document_var="body",
        vars={"a": 1, "b": 2},
        watch=("src",),
        prices={"m": Price(0.15, 0.6)},
    )
    assert config.suites == (
        config.defaults.replace(id="same", prompt="a.md"),
        config.defaults.replace(
            id="1.10",
            prompt="b.md",
            model=ModelSpec("m", 0.0, 400, stop=("\n\n",)),
            max_samples=9,
            metrics=Metrics(),
            vars={"a": 1, "b": 3},
            watch=(),
        ),
    )


@pytest.mark.parametrize(
    ("written", "path"),
    [
        ("./p/*.md", "app/p/*.md"),
        ("p\\a b.md", "app/p/a b.md"),
        ("../p.yml#a/../b", "p.yml#a/../b"),
        ("[p.md]", "app/p.md"),
        ("..", "."),
    ],
)
def test_paths_are_relative_to_the_config(load, written, path):
    assert load(f"prompt: {written}", "app/mustkeep.yml").defaults.prompt == path


@pytest.mark.parametrize(
    ("written", "metrics"),
    [
        ("standard", Metrics(STANDARD)),
        ("grounded, Coverage", Metrics({"grounded": Target(0.8), "coverage": Target(0.7)})),
        ("[grounded, standard]", Metrics(STANDARD | {"grounded": Target(0.8)})),
        ("[{coverage: 90%}, standard]", Metrics(STANDARD | {"coverage": Target(0.9)})),
        (
            "[standard, {coherence: off}]",
            Metrics({k: v for k, v in STANDARD.items() if k != "coherence"}),
        ),
        (
            "{coherence: report, coverage: true}",
            Metrics({"coherence": Target(), "coverage": Target(0.7)}),
        ),
        ("{coverage: }", Metrics({"coverage": Target(0.7)})),
        (
            "{faithfulness: 1, coverage: 0}",
            Metrics({"faithfulness": Target(1), "coverage": Target(0)}),
        ),
        ("{compression: [0.1, 30%]}", Metrics({"compression": Target(0.1, 0.3)})),
        ("{compression: 0.2}", Metrics({"compression": Target(high=0.2)})),
        ("{format: Bullets}", Metrics({"format": Target(1)}, "bullets")),
        ("{max_words: 60}", Metrics({"format": Target(1)}, None, 60)),
        ("{format: report, maxWords: 60}", Metrics({"format": Target()}, None, 60)),
        (
            "{format: {style: json, maxWords: 9, report: yes}}",
            Metrics({"format": Target()}, "json", 9),
        ),
        ("[]", Metrics()),
    ],
)
def test_metrics_in_every_form(load, written, metrics):
    assert load(f"metrics: {written}").defaults.metrics == metrics


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("sampels: 5", "1: unknown key 'sampels'; did you mean 'samples'?"),
        ("temperature: 1", "1: unknown key 'temperature'; it goes under 'model'"),
        ("concurrency: 4", "1: unknown key 'concurrency'; it is set for a run, with the flag"),
        ("suites:\n-prompt: a.md", "2: unknown key '-prompt'; put a space after the dash"),
        ("```yaml\ngate: 1\n```\n", "2: 'gate' must be"),
        ("samples: 0", "1: 'samples' must be a whole number from 1 to 1,000, not '0'"),
        ("samples: 2.5", "1: 'samples' must be a whole number"),
        ("samples: true", "1: 'samples' must be a whole number"),
        ("samples: 5\nmaxSamples: 3", "2: 'maxSamples' (3) is below 'samples' (5)"),
        ("maxSamples: 9\nsuites:\n- samples: 10", "3: 'maxSamples' (9) is below 'samples' (10)"),
        ("gate: strikt", "1: 'gate' must be regression, strict or report, not 'strikt'; did you"),
        ("model:\n  temperature: 3", "2: model: 'temperature' must be a number from 0 to 2"),
        ("model: [a, b]", "1: 'model' takes one model"),
        ("judge: {name: j, temperature: 1}", "1: judge: unknown key 'temperature'; a judge always"),
        ("judge: {}", "1: judge: 'name' is missing"),
        ("prompt: ../p.md", "1: 'prompt' must be a path inside the repository"),
        ("fixtures: /f", "1: 'fixtures' must be a path inside the repository"),
        (
            "prompt: Summarise {{text}}",
            "1: 'prompt' must be a path; the text itself goes in a file",
        ),
        ("prompt: [a.md, b.md]", "1: 'prompt' takes one path; use a glob"),
        ("suites: {a: {}}", "1: 'suites' must be a list"),
        ("suites: [a.md]", "1: expected keys and values, found 'a.md'"),
        ("suites:\n- id: a\n- name: a", "3: duplicate suite id 'a', first on line 2"),
        ("id: a\nname: b", "2: 'id' and 'name' mean the same"),
        (f"suites: [{'{},' * 201}]", "1: 'suites' has more than the limit of 200 suites"),
        ("prices: {m: {input: 1}}", "1: the price of 'm': 'output' is missing"),
        ("metrics: [covrage]", "1: 'metrics' must be standard, grounded,"),
        ("metrics:\n  covrage: 1", "2: metrics: unknown key 'covrage'; did you mean 'coverage'?"),
        ("metrics: {coherence: 4}", "1: metrics: 'coherence' must be from 0 to 1"),
        ("metrics: {grounded: 1}", "1: metrics: 'grounded' must be below 1"),
        ("metrics: {compression: [0.3, 0.1]}", "1: metrics: 'compression' has its bounds in the"),
        ("metrics: {format: list}", "1: metrics: 'format' must be bullets,"),
        ("metrics: {format: report}", "1: metrics: 'format' has nothing to check"),
        ("metrics: [format]", "1: 'metrics' must be standard, grounded,"),
        ("- prompt: p.md", "1: expected keys and values, found a list"),
    ],
)
def test_a_mistake_gets_one_problem_with_its_line(load, refusal, text, message):
    [problem] = refusal(load, text).splitlines()
    assert problem.startswith(f"mustkeep.yml:{message}")


@pytest.mark.parametrize(
    ("text", "advice"),
    [
        ("base-url: http://127.0.0.1/SECRET", "OPENAI_BASE_URL"),
        ("model: http://127.0.0.1/SECRET", "OPENAI_BASE_URL"),
        ("model: {name: m, api_key: SECRET}", "OPENAI_API_KEY"),
        ("judge: {name: j, baseUrl: SECRET}", "--judge-base-url"),
        ("targetUrl: SECRET", "--target-url"),
    ],
)
def test_endpoints_and_keys_are_refused_and_not_repeated(load, refusal, text, advice):
    message = refusal(load, text)
    assert "never comes from the repository" in message
    assert advice in message
    assert "SECRET" not in message


def test_all_problems_come_at_once(load, refusal):
    message = refusal(load, "gate: x\ngate: y\nsuites:\n- samples: 0\n- model: {topP: 2}\nfoo: 1")
    assert [line.split(":")[1] for line in message.splitlines()] == ["1", "2", "4", "5", "6"]
