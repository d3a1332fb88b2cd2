// Written by `handoff setup opencode`, which replaces any edit. `--undo` removes it.
import { execFile } from "node:child_process"

const { hook, server } = COMMANDS

function callHook(event) {
  return new Promise((resolve) => {
    const child = execFile(hook[0], hook.slice(1), (error, output) => resolve(error ? "" : output))
    child.stdin.on("error", () => {})
    child.stdin.end(JSON.stringify({ host: "opencode", ...event }))
  })
}

async function fetchSeed(sessionID) {
  const output = await callHook({ hook_event_name: "SessionStart", source: "compact", session_id: sessionID })
  try {
    return JSON.parse(output).hookSpecificOutput.additionalContext
  } catch {
    return ""
  }
}

export const Handoff = async () => {
  const seeds = new Map() // By the id of the summary that each goes with.
  return {
    config: async (config) => {
      if (server) config.mcp = { SERVER_NAME: { type: "local", command: server }, ...config.mcp }
    },

    "experimental.session.compacting": async ({ sessionID }) => {
      await callHook({ hook_event_name: "PreCompact", session_id: sessionID })
    },

    // The seed joins each request after a compaction, and is never saved in the session.
    "experimental.chat.messages.transform": async (_, { messages }) => {
      const summary = messages.findLast(({ info }) => info.summary === true && info.finish && !info.error)
      const request = messages.find(({ info }) => info.id === summary?.info.parentID)
      if (!request) return
      const { id, sessionID } = summary.info
      if (!seeds.has(id)) seeds.set(id, fetchSeed(sessionID))
      const text = await seeds.get(id)
      const part = { id: `prt_handoff_${id}`, sessionID, messageID: request.info.id, type: "text", synthetic: true }
      if (text) request.parts = [{ ...part, text }, ...request.parts.filter((other) => other.id !== part.id)]
    },
  }
}
