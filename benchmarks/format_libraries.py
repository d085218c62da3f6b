"""Renders cases with the library that owns their format. `benchmarks.formats` runs this file with
an interpreter that has the library, and passes the cases on standard input."""

import asyncio
import json
import os
import sys
from pathlib import Path


def langchain(path, values):
    from langchain_core.load import loads
    from langchain_core.prompts import load_prompt

    text = path.read_text()
    prompt = loads(text) if text.startswith('{"lc"') else load_prompt(path)
    for message in prompt.invoke(values).to_messages():
        parts = message.content if isinstance(message.content, list) else []
        content = "\n".join(part["text"] for part in parts) or message.content
        yield getattr(message, "role", message.type), content


def prompty1(path, values):
    import prompty

    messages = prompty.prepare(prompty.load(str(path)), values)
    if isinstance(messages, str):  # the completion API
        return [("user", messages)]
    return [(message["role"], message["content"]) for message in messages]


def prompty2(path, values):
    import prompty

    return [(each.role, each.text) for each in prompty.prepare(prompty.load(str(path)), values)]


def kernel(path, values):
    from semantic_kernel import Kernel
    from semantic_kernel.contents import ChatHistory
    from semantic_kernel.functions import KernelArguments, KernelFunctionFromPrompt

    if path.suffix == ".yaml":
        function = KernelFunctionFromPrompt.from_yaml(path.read_text())
    elif Path("config.json").exists():
        function = KernelFunctionFromPrompt.from_directory(str(path.parent))
    else:
        function = KernelFunctionFromPrompt("summarise", prompt=path.read_text())
    arguments = KernelArguments(**values)
    function.update_arguments_with_defaults(arguments)
    rendered = asyncio.run(function.prompt_template.render(Kernel(), arguments))
    return [(each.role.value, each.content) for each in ChatHistory.from_rendered_prompt(rendered)]


def dotprompt(path, values):
    from dotpromptz import DataArgument, Dotprompt

    partials = {each.stem[1:]: each.read_text() for each in Path().glob("_*.prompt")}
    rendering = Dotprompt(partials=partials).render(path.read_text(), DataArgument(input=values))
    for message in asyncio.run(rendering).messages:
        yield message.role.value, "".join(part.text for part in message.content)


def main():
    render = {f.__name__: f for f in (langchain, prompty1, prompty2, kernel, dotprompt)}[
        sys.argv[1]
    ]
    results = []
    for name, values in json.load(sys.stdin):
        os.chdir(Path(name).parent)
        try:
            results.append(list(render(Path(name), values)))
        except ImportError:
            raise
        except Exception as error:
            results.append(f"{type(error).__name__}: {error}")
    print(json.dumps(results))


if __name__ == "__main__":
    main()
