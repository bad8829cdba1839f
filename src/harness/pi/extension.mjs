// handoff's extension for Pi. It relays and holds no policy. It has no imports, because Pi loads such a file fastest.
const { spawn, spawnSync } = process.getBuiltinModule("node:child_process");
const fs = process.getBuiltinModule("node:fs");

/**
 * @typedef {import("@earendil-works/pi-coding-agent").ExtensionAPI} Pi
 * @typedef {{name: string, description: string, parameters: any}} ToolSpec
 * @typedef {object} Wiring
 * @property {string} brief
 * @property {string[]} guard
 * @property {string[]} guardedTools
 * @property {string[]} relay
 * @property {ToolSpec[]} coordination
 * @property {string | null} askSocket
 * @property {ToolSpec} report
 * @property {string} reminder
 * @property {{mark: string, text: string}} silenced
 */

/** @typedef {Wiring & {own: {id: string, stamp: string, openingPrompt: string}}} Settings */

/** @param {Pi} pi */
export default function handoff(pi) {
  /** @type {Settings} */
  const settings = JSON.parse(fs.readFileSync(process.env.HANDOFF_SETTINGS ?? "", "utf8"));
  pi.registerFlag("handoff-guard", { type: "boolean", description: "Proves that handoff's guard is loaded" });
  pi.on("before_agent_start", ({ systemPromptOptions }) => {
    systemPromptOptions.sections.handoff = settings.brief;
  });
  guardTools(pi, settings);
  const delegation = coordinate(pi, settings);
  if (settings.askSocket) return attend(pi, settings, settings.askSocket);
  proveSession(pi, settings);
  takeReport(pi, settings, delegation);
  keepOnOffer(pi, [settings.report, ...settings.coordination]);
  explainFailures(pi, settings);
  // The kernel tells only the runner's own child of its death, and that may be a wrapper script.
  const parent = process.ppid;
  setInterval(() => process.ppid === parent || process.kill(process.pid, "SIGTERM"), 1000).unref();
}

/** @param {string} text @returns {{type: "text", text: string}[]} */
const content = (text) => [{ type: "text", text }];

/** @param {Pi} pi @param {Settings} settings */
function guardTools(pi, { guard, guardedTools }) {
  /** Gives the input as it may run. A hook that throws blocks the call, so every failure here is closed.
   * @param {string} tool @param {Record<string, unknown>} input @param {string} cwd */
  function approve(tool, input, cwd) {
    const question = JSON.stringify({ tool, input, cwd }, (_, value) => value?.toWellFormed?.() ?? value);
    const answer = spawnSync(guard[0], guard.slice(1), { input: question, encoding: "utf8", maxBuffer: Infinity });
    if (answer.status !== 0) throw new Error(`handoff's guard could not decide: ${answer.error ?? answer.stderr}`);
    const { block, command } = JSON.parse(answer.stdout);
    if (block) throw new Error(block);
    return { ...input, ...(command && { command }) };
  }
  pi.on("tool_call", ({ toolName, input }, { cwd }) => {
    if (!guardedTools.includes(toolName)) return;
    let approved = approve(toolName, { ...input }, cwd);
    // The user's extensions run later and may rewrite a command or a path, which is then judged again.
    for (const key of Object.keys(input).filter((name) => typeof approved[name] === "string")) {
      Object.defineProperty(input, key, {
        configurable: false,
        get: () => approved[key],
        set(value) {
          approved = approve(toolName, { ...approved, [key]: value }, cwd);
        },
      });
    }
  });
}

/** @param {Pi} pi @param {Settings} settings @returns {{halted: boolean}} */
function coordinate(pi, { relay, coordination }) {
  const state = { halted: false };
  for (const tool of coordination) {
    pi.registerTool({
      ...tool,
      label: tool.name,
      async execute(_id, input, signal) {
        const child = spawn(relay[0], relay.slice(1), { signal, stdio: ["pipe", "pipe", "ignore"] });
        // An abort or a failed start shows below, as an answer that never came.
        for (const emitter of [child, child.stdin]) emitter.on("error", () => {});
        child.stdin.end(JSON.stringify({ tool: tool.name, input }, (_, value) => value?.toWellFormed?.() ?? value));
        let answer = { text: "handoff gave no answer.", failed: true };
        for await (const line of process.getBuiltinModule("node:readline").createInterface({ input: child.stdout })) {
          const message = JSON.parse(line);
          if (message.answer) answer = message.answer;
          else pi.appendEntry("handoff", message);
          state.halted ||= "halted" in message;
        }
        if (answer.failed) throw new Error(answer.text);
        return { content: content(answer.text), details: {}, terminate: state.halted };
      },
    });
  }
  return state;
}

/** Refuses the prompt, before any model call, unless Pi opened the runner's own session file.
 * @param {Pi} pi @param {Settings} settings */
function proveSession(pi, { own }) {
  pi.on("input", (_event, { sessionManager }) => {
    const header = sessionManager.getHeader();
    return { action: header?.id === own.id && header.timestamp === own.stamp ? "continue" : "handled" };
  });
  pi.on("before_agent_start", () => pi.appendEntry("handoff", { "guard-loaded": true }));
}

/** @param {Pi} pi @param {Settings} settings @param {{halted: boolean}} delegation */
function takeReport(pi, { report, reminder }, delegation) {
  let [lastCall, reportCall, lastStop, reminded] = ["", "none", "", false];
  pi.registerTool({
    ...report,
    label: report.name,
    async execute(id, details) {
      reportCall = id;
      return { content: content("Recorded."), details, terminate: true };
    },
  });
  pi.on("tool_execution_start", ({ toolCallId }) => void (lastCall = toolCallId));
  pi.on("turn_end", ({ message }, context) => {
    if (message.role === "assistant") lastStop = message.stopReason;
    if (delegation.halted) context.abort();
  });
  pi.on("agent_before_settle", ({ entries }) => {
    if (reminded || delegation.halted || lastCall === reportCall || !["stop", "toolUse"].includes(lastStop)) return undefined;
    reminded = true;
    return {
      entries: [...entries, { type: "custom_message", customType: "handoff-reminder", content: reminder, display: true }],
      continue: true,
    };
  });
}

/** The user's extensions may pick the tools, as presets do, and know nothing of these.
 * @param {Pi} pi @param {ToolSpec[]} tools */
function keepOnOffer(pi, tools) {
  const restore = () => {
    const active = pi.getActiveTools();
    const hidden = tools.map(({ name }) => name).filter((name) => !active.includes(name));
    if (hidden.length > 0) pi.setActiveTools([...active, ...hidden]);
  };
  pi.on("before_agent_start", restore);
  pi.on("turn_end", restore);
}

/** @param {Pi} pi @param {Settings} settings */
function explainFailures(pi, { silenced }) {
  // Pi drops the headers that say when a limit lifts.
  pi.on("after_provider_response", ({ status, headers }) => {
    const timing = Object.entries(headers).filter(([name]) => /retry|reset|limit|codex/i.test(name));
    if (status >= 400 && timing.length > 0) pi.appendEntry("handoff", { headers: Object.fromEntries(timing) });
  });
  pi.on("tool_result", (result) =>
    fs.existsSync(silenced.mark) ? { content: [...result.content, ...content(silenced.text)], isError: true } : undefined,
  );
  pi.on("turn_end", () => fs.rmSync(silenced.mark, { force: true }));
}

/** At a desk: sends the opening prompt, and puts the guard's questions to the person.
 * @param {Pi} pi @param {Settings} settings @param {string} socket */
function attend(pi, { own }, socket) {
  const server = process.getBuiltinModule("node:net").createServer().unref();
  let dialogs = Promise.resolve();
  pi.on("session_start", (_event, { ui }) => {
    server.listen(`\0${socket}`).on("connection", (shim) => {
      const gone = new AbortController();
      shim.on("error", () => {}).on("close", () => gone.abort());
      process.getBuiltinModule("node:readline").createInterface({ input: shim }).once("line", (line) => {
        dialogs = dialogs.then(async () => {
          const { rule, command } = JSON.parse(line);
          const shown = command.replaceAll(/[^\P{Cc}\n]/gu, "?");
          shim.end((await ui.confirm(`Allow this ${rule} action?`, shown, { signal: gone.signal })) ? "yes\n" : "no\n");
        }).catch(() => void shim.destroy());
      });
    });
    const prompt = fs.readFileSync(own.openingPrompt, "utf8");
    fs.writeFileSync(own.openingPrompt, "");
    if (prompt) pi.sendUserMessage(prompt);
  });
  pi.on("session_shutdown", () => void server.close());
}
