"""A chat agent that remembers earlier runs. It reads one prompt from each line of its input.

    echo "We deploy on Tuesdays, because Friday releases went unwatched." | python examples/agent.py
    echo "When do we deploy?" | python examples/agent.py

It talks to Ollama, or to any server with OpenAI's chat API that CHAT_URL and CHAT_MODEL name.
"""

import os
import sys
import uuid

import httpx

import betterdb

URL = os.environ.get("CHAT_URL", "http://127.0.0.1:11434/v1")
MODEL = os.environ.get("CHAT_MODEL", "llama3.2")

memory = betterdb.MemoryStore()
session_id = str(uuid.uuid4())
messages = []

for prompt in filter(None, map(str.strip, sys.stdin)):
    if recalled := memory.context(prompt, session_id=session_id, project="example-agent", tools=False):
        messages.append({"role": "system", "content": recalled})
    messages.append({"role": "user", "content": prompt})
    response = httpx.post(f"{URL}/chat/completions", json={"model": MODEL, "messages": messages}, timeout=300)
    messages.append(response.raise_for_status().json()["choices"][0]["message"])
    print(messages[-1]["content"], flush=True)
    memory.add(messages, session_id=session_id, project="example-agent")  # each message is stored once
