// Briefs OpenCode's subagents. `subagent-reuse uninstall --client opencode` removes this file.
// OpenCode 1 calls `server`, and OpenCode 2 calls `setup`.
import { execFile } from "node:child_process"

const SETUP = {}
const HOOK_MS = 2000
const LOOKUP_MS = 1000
const MAX_DEPTH = 16
const OUR_TOOLS = "subagent-reuse_"
const DENY_ALL = [[{ permission: "read", pattern: "*", action: "deny" }]]

// Return the result of some work, or undefined if the work fails or takes too long.
const within = (ms, work) => {
  let timer
  const late = new Promise((resolve) => (timer = setTimeout(resolve, ms)))
  return Promise.race([work.catch(() => {}), late]).finally(() => clearTimeout(timer))
}

const runHook = (event) =>
  new Promise((resolve) => {
    const [program, ...words] = SETUP.command
    const options = { cwd: event.cwd, timeout: HOOK_MS, killSignal: "SIGKILL", windowsHide: true }
    const child = execFile(program, words, options, (error, output) => resolve(error ? "" : output))
    child.stdin.on("error", () => {})
    child.stdin.end(JSON.stringify(event))
  }).then((output) => JSON.parse(output).addition)

// Return a session, then its ancestors.
const ancestry = async (api, id) => {
  const sessions = []
  for (; id && sessions.length < MAX_DEPTH; id = sessions.at(-1).parentID) {
    sessions.push(await api.session(id))
  }
  return sessions
}

// Return the permission rules of each of some agents, as they apply in a session.
const rulesOf = async (api, session, names) => {
  const agents = await api.agents()
  return names.flatMap((name) => [agents[name], [...agents[name], ...session.rules]])
}

// Return the text to add, if there is any. `readers` names the agents that will see the text.
// This never throws, so that a spawn always goes ahead.
const briefing = async (api, sessionID, event, readers) => {
  const sessions = await within(LOOKUP_MS, ancestry(api, sessionID))
  const isSubagent = sessions?.length > 1
  if (!sessions || (event.kind === "prompt" && isSubagent)) return
  const [session] = sessions
  const rules = (await within(LOOKUP_MS, rulesOf(api, session, readers(session)))) ?? DENY_ALL
  const origin = { session: sessions.at(-1).id, caller: isSubagent ? sessionID : "", cwd: api.cwd }
  const addition = await within(HOOK_MS, runHook({ ...event, ...origin, rules }))
  return typeof addition === "string" ? addition : undefined
}

const isForReading = (rule) => ["read", "*"].includes(rule.permission)
const deniesReading = (rule) => isForReading(rule) && rule.action === "deny"

// The server obeys the rules that all agents share, but is not told which agent is calling.
const refuseRestrictedAgent = async (api, sessionID, name) => {
  const [session, agents] = [await api.session(sessionID), await api.agents()]
  const rules = [...agents[name ?? session.agent], ...session.rules]
  // A rule for all files overrides every rule before it.
  const start = rules.findLastIndex((rule) => isForReading(rule) && rule.pattern === "*")
  const isShared = ({ pattern }) =>
    Object.values(agents).every((own) => own.filter(deniesReading).some((r) => r.pattern === pattern))
  if (!rules.slice(Math.max(start, 0)).filter(deniesReading).every(isShared)) {
    throw new Error("subagent-reuse's tools are closed to an agent with `read` deny rules of its own.")
  }
}

const server = async ({ client, directory }) => {
  const api = {
    cwd: directory,
    session: async (id) => {
      const { data } = await client.session.get({ path: { id } })
      return { ...data, rules: data.permission ?? [] }
    },
    agents: async () => {
      const { data } = await client.app.agents()
      return Object.fromEntries(data.map((agent) => [agent.name, agent.permission]))
    },
  }

  const onTool = async ({ tool, sessionID, callID }, { args }) => {
    if (tool.startsWith(OUR_TOOLS)) await refuseRestrictedAgent(api, sessionID)
    if (tool !== "task" || typeof args?.prompt !== "string") return
    const event = {
      kind: "task",
      text: args.prompt,
      call_id: callID,
      agent_type: args.subagent_type,
      description: args.description,
      resumes: args.task_id ?? "",
    }
    // The caller's history keeps the addition, so the caller's rules count too.
    const readers = (caller) => [args.subagent_type, caller.agent]
    const addition = await briefing(api, sessionID, event, readers)
    if (addition) args.prompt += `\n\n${addition}`
  }

  const onPrompt = async ({ sessionID }, { message, parts }) => {
    const typed = parts.filter((part) => part.type === "text" && !part.synthetic)
    if (!SETUP.prompts || !typed.length) return
    const event = { kind: "prompt", text: typed.map((part) => part.text).join("\n") }
    const text = await briefing(api, sessionID, event, () => [message.agent])
    const id = `${parts.at(-1).id}b` // Parts are kept in the order of their ids.
    if (text) parts.push({ id, sessionID, messageID: message.id, type: "text", text, synthetic: true })
  }

  return { "tool.execute.before": onTool, "chat.message": onPrompt }
}

const setup = async (context) => {
  if (!context.tool) return // OpenCode 1 calls this too, with a context that has no hooks.
  const asVersion1 = (rules = []) =>
    rules.map((rule) => ({ permission: rule.action, pattern: rule.resource, action: rule.effect }))
  const api = {
    cwd: context.location.directory,
    session: async (sessionID) => {
      const session = await context.session.get({ sessionID })
      return { ...session, rules: asVersion1(session.permissions) }
    },
    agents: async () => {
      const { data } = await context.agent.list()
      return Object.fromEntries(data.map((agent) => [agent.id, asVersion1(agent.permissions)]))
    },
  }

  const onTool = async (call) => {
    const { tool, sessionID, input } = call
    if (tool.startsWith(OUR_TOOLS)) await refuseRestrictedAgent(api, sessionID, call.agent)
    if (tool !== "subagent" || typeof input?.prompt !== "string") return
    const event = {
      kind: "task",
      text: input.prompt,
      call_id: call.id,
      agent_type: input.agent,
      description: input.description,
      resumes: input.sessionID ?? "",
    }
    const addition = await briefing(api, sessionID, event, () => [input.agent])
    if (addition) call.input = { ...input, prompt: `${input.prompt}\n\n${addition}` }
  }

  const onPrompt = async ({ sessionID, prompt }) => {
    // A session names no agent until the user picks one. The default agent is listed first.
    const [usual] = Object.keys((await within(LOOKUP_MS, api.agents())) ?? {})
    const event = { kind: "prompt", text: prompt.text }
    const text = await briefing(api, sessionID, event, (session) => [session.agent ?? usual])
    if (text) await within(LOOKUP_MS, context.session.synthetic({ sessionID, text, resume: false }))
  }

  await context.tool.hook("execute.before", onTool)
  if (SETUP.prompts) await context.session.hook("prompt", onPrompt)
}

export default { id: "subagent-reuse", server, setup }
