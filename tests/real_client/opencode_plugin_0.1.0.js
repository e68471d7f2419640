// Briefs OpenCode's subagents. `subagent-reuse uninstall --client opencode` removes this file.
// Whatever goes wrong here, the call goes ahead as it was.
import { execFile } from "node:child_process"

const SETUP = {}
const PATIENCE_MS = 2000
const LOOKUP_MS = 1000
const MOST_DEPTH = 16

const ask = (event) =>
  new Promise((resolve) => {
    const [program, ...words] = SETUP.command
    const options = { cwd: event.cwd, timeout: PATIENCE_MS, killSignal: "SIGKILL", windowsHide: true }
    const child = execFile(program, words, options, (error, output) => resolve(error ? "" : output))
    child.stdin.on("error", () => {})
    child.stdin.end(JSON.stringify(event))
  })

const within = (ms, work) => {
  let timer
  const late = new Promise((resolve) => (timer = setTimeout(resolve, ms)))
  return Promise.race([work.catch(() => {}), late]).finally(() => clearTimeout(timer))
}

export const SubagentReuse = async ({ client, directory, worktree }) => {
  // The session, then its ancestors.
  const lineOf = async (id) => {
    const line = []
    for (; id && line.length < MOST_DEPTH; id = line.at(-1).parentID) {
      line.push((await client.session.get({ path: { id } })).data)
    }
    return line
  }

  // Without the rules of every agent that will see a briefing, it has no outlines.
  const rulesOf = async (session, names) => {
    const agents = (await client.app.agents()).data
    const own = (name) => agents.find((agent) => agent.name === name).permission
    return names.flatMap((name) => [own(name), [...own(name), ...(session.permission ?? [])]])
  }

  const briefing = async (sessionID, event, readers) => {
    const line = await within(LOOKUP_MS, lineOf(sessionID))
    if (!line || (event.kind === "prompt" && line.length > 1)) return
    const rules = await within(LOOKUP_MS, rulesOf(line[0], readers(line[0])))
    const caller = line.length > 1 ? sessionID : ""
    const known = { session: line.at(-1).id, caller, cwd: directory, worktree, rules }
    const { addition } = JSON.parse((await within(PATIENCE_MS, ask({ ...event, ...known }))) || "{}")
    return typeof addition === "string" && addition
  }

  const onTool = async ({ tool, sessionID, callID }, { args }) => {
    if (tool !== "task" || typeof args.prompt !== "string") return
    const event = {
      kind: "task",
      text: args.prompt,
      call_id: callID,
      agent_type: args.subagent_type,
      description: args.description,
      resumes: args.task_id ?? "",
    }
    // The caller's history keeps the addition, so its rules count too.
    const addition = await briefing(sessionID, event, (own) => [args.subagent_type, own.agent])
    if (addition) args.prompt += `\n\n${addition}`
  }

  const onPrompt = async ({ sessionID }, { message, parts }) => {
    const typed = parts.filter((part) => part.type === "text" && !part.synthetic)
    if (!SETUP.prompts || !typed.length) return
    const event = { kind: "prompt", text: typed.map((part) => part.text).join("\n") }
    const text = await briefing(sessionID, event, () => [message.agent])
    const id = `${parts.at(-1).id}b` // Parts are kept in the order of their ids.
    if (text) parts.push({ id, sessionID, messageID: message.id, type: "text", text, synthetic: true })
  }

  return {
    "tool.execute.before": (input, output) => onTool(input, output).catch(() => {}),
    "chat.message": (input, output) => onPrompt(input, output).catch(() => {}),
  }
}
