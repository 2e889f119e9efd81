"""The MCP adapter, through the official client."""

import asyncio

from mcp import Client, StdioServerParameters


def with_client(product, scenario):
    async def run():
        command, *arguments = product.command("mcp")
        async with Client(
            StdioServerParameters(command=command, args=arguments, env=product.env, cwd=product.folder)
        ) as client:

            async def call(tool, **given):
                result = await client.call_tool(tool, given)
                assert result.is_error or result.structured_content["text"] == result.content[0].text
                return "error: " * result.is_error + result.content[0].text

            await scenario(client, call)

    asyncio.run(run())
