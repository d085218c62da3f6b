"""Summarises two chunks at once, and merges them."""

import sys

from langchain_core.output_parsers import StrOutputParser
from langchain_core.prompts import ChatPromptTemplate

PART = "Summarise this part."
MERGE = "Merge these notes. Be brief."

if "anthropic" in sys.argv:
    from langchain_anthropic import ChatAnthropic

    model = ChatAnthropic(model="claude-haiku-4-5")
elif "gemini" in sys.argv:
    from langchain_google_genai import ChatGoogleGenerativeAI

    model = ChatGoogleGenerativeAI(model="gemini-2.5-flash")
elif "ollama" in sys.argv:
    from langchain_ollama import ChatOllama

    model = ChatOllama(model="llama3.2")
elif "azure" in sys.argv:
    from langchain_openai import AzureChatOpenAI

    model = AzureChatOpenAI(azure_deployment="gpt-5.4-mini", api_version="2024-10-21")
else:
    from langchain_openai import ChatOpenAI

    model = ChatOpenAI(model="gpt-5.4-mini")

prompt = ChatPromptTemplate([("system", "{rules}"), ("user", "<text>{text}</text>")])
chain = prompt | model | StrOutputParser()
document = sys.stdin.read()
cut = document.index(". ", len(document) // 3) + 1
notes = chain.batch([{"rules": PART, "text": part} for part in (document[:cut], document[cut:])])
merging = {"rules": MERGE, "text": "\n".join(notes)}
print("".join(chain.stream(merging)) if "stream" in sys.argv else chain.invoke(merging))
