// BetterDB Memory's hooks for OpenCode 1 and 2. `betterdb install` writes this file, and `betterdb uninstall` removes it.
//
// It passes each event to the relay, in Claude Code's form. The brief and what a prompt recalls are added to each
// request as it goes to the model, so OpenCode neither shows nor stores them. No fault here may reach OpenCode.

import { spawn } from "node:child_process"
import { randomUUID } from "node:crypto"
import { readdirSync, statSync } from "node:fs"
import { homedir } from "node:os"
import { join, resolve } from "node:path"

const COMMAND = ""
const BACKSTOP_MS = 6000 // the relay keeps a much shorter deadline of its own
const SHELLS = ["bash", "shell"]
const EDITORS = ["edit", "multiedit", "write", "patch", "apply_patch"]
const RUN_ENDED = /^session\.(idle$|execution\.(succeeded|failed|interrupted)$)/

/** Run the relay in a conversation's environment, and return the text that it wants injected. */
function relay(event, env) {
  return new Promise((done) => {
    const child = spawn("/bin/sh", ["-c", COMMAND], { cwd: "/", env, stdio: ["pipe", "pipe", "ignore"] })
    const timer = setTimeout(() => (child.kill(), done("")), BACKSTOP_MS)
    let answer = ""
    child.stdout.setEncoding("utf8").on("data", (chunk) => (answer += chunk))
    child.on("error", () => done("")).on("close", () => (clearTimeout(timer), done(answer)))
    child.stdin.on("error", () => {}).end(JSON.stringify(event))
  })
    .then((answer) => JSON.parse(answer).hookSpecificOutput.additionalContext)
    .catch(() => "")
}

/** Return the database in use. Each release channel has its own, and ours has only just been written. */
function database() {
  const folder = join(process.env.XDG_DATA_HOME || join(homedir(), ".local/share"), "opencode")
  if (process.env.OPENCODE_DB) return resolve(folder, process.env.OPENCODE_DB)
  const changed = (name) => statSync(join(folder, name), { throwIfNoEntry: false })?.mtimeMs ?? 0
  const names = changed(".") ? readdirSync(folder).filter((name) => /^opencode.*\.db(-wal)?$/.test(name)) : []
  return join(folder, names.sort((a, b) => changed(b) - changed(a))[0]?.replace(/-wal$/, "") ?? "opencode.db")
}

/** Note on a prompt whether a script sent it, for the cases that OpenCode's own records get wrong. */
function mark(prompt, headless) {
  prompt.metadata = { ...prompt.metadata, betterdb: { headless } }
}

function safely(hook) {
  return async (...given) => {
    try {
      await hook(...given)
    } catch {}
  }
}

/** The conversations of one folder. `lookUp` gives a session's `parentID`, and `environmentOf` its variables. */
class Conversations {
  constructor(folder, lookUp, environmentOf) {
    this.folder = folder
    this.lookUp = lookUp
    this.environmentOf = environmentOf
    this.known = new Map()
    this.running = new Set()
  }

  async get(id) {
    if (!this.known.has(id)) {
      const parent = (await this.lookUp(id))?.parentID
      const top = parent ? (await this.get(parent)).top : id
      if (!this.known.has(id)) this.known.set(id, { top, env: undefined, start: "", brief: "", recalled: new Map() })
    }
    return this.known.get(id)
  }

  async send(id, name, fields = {}) {
    const { top } = await this.get(id)
    const origin = { session_id: top, transcript_path: join(database(), top), cwd: this.folder }
    const event = { hook_event_name: name, ...origin, ...(top === id ? {} : { agent_id: id }), ...fields }
    const answer = relay(event, this.known.get(top).env ?? (await this.environmentOf(top)))
    this.running.add(answer)
    return answer.finally(() => this.running.delete(answer))
  }

  /** Return a conversation, with its brief fetched if that is due. A start ends BETTERDB_OFF, so it needs a prompt. */
  async started(id) {
    const conversation = await this.get(id)
    const source = conversation.start
    if (source && conversation.env) {
      conversation.start = ""
      conversation.recalled.clear()
      conversation.brief = await this.send(id, "SessionStart", { source })
    }
    return conversation
  }

  /** Each prompt may come from another terminal. A subagent's only makes its id known. Return whether it began anew. */
  async prompted(id, messageID, prompt) {
    const conversation = await this.get(id)
    if (conversation.top !== id) return (await this.send(id, "UserPromptSubmit"), false)
    const [before, now] = [conversation.env, await this.environmentOf(id)]
    conversation.env = now
    // A conversation that is resumed starts anew too, since nothing that it was given was stored.
    const isNew = !before || before.BETTERDB_OFF !== now.BETTERDB_OFF
    if (isNew) conversation.start = "startup"
    await this.started(id)
    conversation.recalled.set(messageID, await this.send(id, "UserPromptSubmit", { prompt }))
    return isNew
  }

  /** Return the texts to add to the user's messages, by their index. Pass each one's id, and null for the others. */
  async additions(id, messageIDs) {
    const { brief, recalled } = await this.started(id)
    const first = messageIDs.findIndex((each) => each !== null)
    return messageIDs.map((each, at) => [at === first && brief, recalled.get(each)].filter(Boolean).join("\n"))
  }

  /** Return what to add to the result of an edit or a command. */
  async used(id, tool, input, output, exitCode) {
    if (SHELLS.includes(tool) && typeof exitCode === "number") {
      const call = { tool_name: "Bash", tool_input: { command: input.command }, tool_response: { output, exitCode } }
      return this.send(id, "PostToolUse", call)
    }
    if (!EDITORS.includes(tool)) return ""
    const edit = { file_path: input.filePath ?? input.path, command: input.patchText }
    return this.send(id, "PostToolUse", { tool_name: "Edit", tool_input: edit, tool_response: {} })
  }

  async heard(type, id) {
    if (!this.known.has(id)) return
    if (type === "session.compacted" || type === "session.compaction.ended") this.known.get(id).start = "compact"
    else if (RUN_ENDED.test(type)) await this.send(id, "Stop")
  }

  async close() {
    await Promise.all(this.running) // or a late Stop would open the conversation again
    const own = [...this.known].filter(([id, { top }]) => id === top)
    await Promise.all(own.map(([id]) => this.send(id, "SessionEnd")))
  }
}

async function version1({ client, directory }) {
  const lookUp = async (id) => (await client.session.get({ path: { id } })).data
  const conversations = new Conversations(directory, lookUp, () => process.env)
  const command = process.argv.find((word) => ["run", "serve", "web"].includes(word))
  return {
    "chat.message": safely(async ({ sessionID }, { message, parts }) => {
      const typed = parts.filter((part) => part.type === "text" && !part.synthetic)
      if (typed.length && (!command || command === "run")) mark(typed[0], command === "run")
      const isNew = await conversations.prompted(sessionID, message.id, typed.map((part) => part.text).join("\n"))
      if (isNew) message.time.created = Date.now() // or it would lie in the off time that its start has just ended
    }),
    "experimental.chat.messages.transform": safely(async (_, { messages }) => {
      const ids = messages.map(({ info }) => (info.role === "user" ? info.id : null))
      for (const [at, text] of (await conversations.additions(messages[0].info.sessionID, ids)).entries()) {
        const { info, parts } = messages[at]
        const part = { type: "text", text, synthetic: true, messageID: info.id, sessionID: info.sessionID }
        if (text) messages[at] = { info, parts: [...parts, part] }
      }
    }),
    "tool.execute.after": safely(async ({ sessionID, tool, args }, result) => {
      const text = await conversations.used(sessionID, tool, args, result.output, result.metadata?.exit)
      if (text) result.output += `\n\n${text}`
    }),
    "experimental.session.compacting": safely(({ sessionID }) => conversations.send(sessionID, "PreCompact")),
    event: safely(({ event }) => conversations.heard(event.type, event.properties?.sessionID)),
    dispose: safely(() => conversations.close()),
  }
}

/**
 * Return a function that gives a session's environment.
 *
 * Version 2 runs plugins in one service for all terminals. Each terminal hands its variables to its session, and a
 * plugin sees them only when a command is about to start. So ask for one, and call it off at that point: nothing is
 * run, recorded or put to the user.
 */
async function environments(shell, tool) {
  const found = new Map()
  await shell.hook("create.before", ({ command, env }) => {
    if (!found.has(command)) return
    found.set(command, env)
    throw new Error("BetterDB Memory only reads the environment")
  })
  return async (sessionID) => {
    const command = `: ${randomUUID()}`
    found.set(command, process.env)
    await safely(async () => {
      const { execute } = (await tool.list()).find(({ id }) => SHELLS.includes(id))
      await execute({ command }, { sessionID, signal: AbortSignal.timeout(BACKSTOP_MS), progress: async () => {} })
    })()
    const env = found.get(command)
    found.delete(command)
    return env
  }
}

async function version2({ location, session, shell, tool, event }) {
  if (!session?.hook) return // version 1 calls this too
  const lookUp = (sessionID) => session.get({ sessionID })
  const conversations = new Conversations(location.directory, lookUp, await environments(shell, tool))
  await session.hook(
    "prompt",
    safely((given) => {
      const { sessionID, messageID, prompt } = given
      if (process.env.OPENCODE_CLIENT === "acp") mark(given, false) // an editor's prompts look like those of `run`
      return conversations.prompted(sessionID, messageID, prompt.text)
    }),
  )
  await session.hook(
    "context",
    safely(async ({ sessionID, messages }) => {
      const ids = messages.map(({ role, id }) => (role === "user" ? id : null))
      for (const [at, text] of (await conversations.additions(sessionID, ids)).entries()) {
        if (text) messages[at] = { ...messages[at], content: [...messages[at].content, { type: "text", text }] }
      }
    }),
  )
  await session.hook(
    "compaction",
    safely(({ sessionID }) => conversations.send(sessionID, "PreCompact")),
  )
  await tool.hook(
    "execute.after",
    safely(async (call) => {
      if (call.status !== "completed") return
      const { content = [], output, metadata } = call.result
      const text = await conversations.used(call.sessionID, call.tool, call.input, output?.output, metadata?.exit)
      const parts = typeof content === "string" ? [{ type: "text", text: content }] : content
      if (text) call.result = { ...call.result, content: [...parts, { type: "text", text }] }
    }),
  )
  const listening = new AbortController()
  const hear = safely(({ type, data }) => conversations.heard(type, data?.sessionID))
  safely(async () => {
    for await (const each of event.subscribe({ signal: listening.signal })) hear(each)
  })()
  return safely(() => (listening.abort(), conversations.close()))
}

export default { id: "betterdb-memory", server: version1, setup: version2 }
