"""The twin of client.mjs on the official Python SDK: client.py old|new."""

import json
import sys

import anyio
from mcp import Client, StdioServerParameters, types

seen = {"questions": [], "progress": [], "results": []}


def plain(model):
    return model.model_dump(mode="json", by_alias=True, exclude_none=True)


async def elicit(_context, params):
    seen["questions"].append(plain(params))
    return types.ElicitResult(action="accept", content={"name": "widget"})


async def sample(_context, params):
    seen["questions"].append(plain(params))
    content = types.TextContent(type="text", text="sampled")
    return types.CreateMessageResult(role="assistant", model="m", content=content)


async def list_roots(_context):
    return types.ListRootsResult(roots=[types.Root(uri="file:///shop", name="shop-root")])


async def note_progress(progress, _total, _message):
    seen["progress"].append(progress)


async def take(client, kind, name=None, arguments=None):
    if kind == "tool":
        return await client.call_tool(name, arguments, progress_callback=note_progress)
    if kind == "prompt":
        return await client.get_prompt(name, arguments)
    if kind == "complete":
        return await client.complete(types.PromptReference(type="ref/prompt", name=name), arguments)
    if kind == "link":
        name = next(block["uri"] for block in seen["results"][-1]["content"] if "uri" in block)
    return await client.read_resource(name)


async def main():
    async with Client(
        StdioServerParameters(command="gate", args=["mcp"]),
        mode="auto" if sys.argv[1] == "new" else "legacy",
        elicitation_callback=elicit,
        sampling_callback=sample,
        list_roots_callback=list_roots,
    ) as client:
        seen["version"] = client.protocol_version
        seen["tools"] = [tool.name for tool in (await client.list_tools()).tools]
        seen["resources"] = [str(one.uri) for one in (await client.list_resources()).resources]
        for step in json.load(sys.stdin):
            seen["results"].append(plain(await take(client, *step)))
    print(json.dumps(seen))


anyio.run(main)
