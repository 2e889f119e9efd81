// Plays OpenCode to our plugin: `node opencode_host.mjs PLUGIN VERSION FOLDER SESSION PROMPT`.
// In version 2, TERMINAL holds the variables of the session's terminal, as JSON.
// It sends the prompt, edits a.py, ends the run, and prints what the model would have been given.

import { readFileSync } from "node:fs"

const [file, version, directory, sessionID, text] = process.argv.slice(2)
const plugin = (await import(`data:text/javascript,${encodeURIComponent(readFileSync(file, "utf8"))}`)).default
const given = []

if (version === "1") {
  await plugin.setup({})
  const hooks = await plugin.server({ directory, client: { session: { get: async () => ({ data: {} }) } } })
  const info = { id: "msg_1", role: "user", sessionID, time: {} }
  const messages = [{ info, parts: [{ type: "text", text }] }]
  const result = { output: "Edited." }
  await hooks["chat.message"]({ sessionID }, { message: info, parts: messages[0].parts })
  await hooks["experimental.chat.messages.transform"]({}, { messages })
  await hooks["tool.execute.after"]({ sessionID, tool: "edit", args: { filePath: "a.py" } }, result)
  hooks.event({ event: { type: "session.idle", properties: { sessionID } } })
  await hooks.dispose()
  given.push(...messages[0].parts.map((part) => part.text), result.output)
} else {
  const hooks = {}
  const hook = async (name, run) => (hooks[name] = run)
  const session = { hook, get: async () => ({}) }
  const env = { ...process.env, BETTERDB_OFF: undefined, ...JSON.parse(process.env.TERMINAL ?? "{}") }
  const execute = async ({ command }) => (await hooks["create.before"]({ command, env }), process.exit(1)) // it ran
  const tool = { hook, list: async () => [{ id: "shell", execute }] }
  const host = { location: { directory }, session, tool, shell: { hook }, event: { subscribe: () => [] } }
  const close = await plugin.setup(host)
  const messages = [{ id: "msg_1", role: "user", content: [{ type: "text", text }] }]
  const result = { content: [{ type: "text", text: "Edited." }] }
  const call = { sessionID, tool: "edit", input: { path: "a.py" }, status: "completed", result }
  await hooks.prompt({ sessionID, messageID: "msg_1", prompt: { text } })
  await hooks.context({ sessionID, messages })
  await hooks["execute.after"](call)
  await close()
  given.push(...[...messages[0].content, ...call.result.content].map((part) => part.text))
}
console.log(given.join("\n"))
