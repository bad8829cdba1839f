// handoff's plugin for opencode. It relays and holds no policy.
import fs from "node:fs";
import * as shared from "../shared.mjs";

/**
 * @typedef {{agent: string, prompts: string, insertions: string, bareContinue: string}} OwnSettings
 * @typedef {import("../shared.mjs").Wiring & {own: OwnSettings}} Settings
 * @typedef {{info: {id: string, role: string}, parts: {type: string, text?: string}[]}} Message
 * @typedef {{after: string, ids: string[], text: string}} Insertion A text that follows the message `after`.
 *
 * @typedef {object} Standing Where the agent stands.
 * @property {string} lastCall The id of its last tool call.
 * @property {boolean} reported That call was a report, and it has read no message since.
 */

/** The least time between two signs of life, in milliseconds. */
const SIGN_OF_LIFE_GAP = 500;

/** @param {{directory: string}} context */
export default async function handoff({ directory }) {
  /** @type {Settings} */
  const settings = shared.readSettings();
  /** @type {Standing} */
  const standing = { lastCall: "", reported: false };
  return {
    /** @param {any} config */
    async config(config) {
      grantTools(config, settings);
      say("loaded");
    },
    tool: {
      ...coordinationTools(settings),
      [settings.report.name]: reportTool(settings.report, standing),
    },
    ...requestHooks(settings, standing),
    ...toolHooks(settings, standing, directory),
    event: eventHook(),
  };
}

/**
 * Adds a line to opencode's own stream.
 * @param {unknown} said
 * @param {string} [model]
 */
function say(said, model) {
  process.stdout.write(`${JSON.stringify({ type: "handoff", timestamp: Date.now(), said, model })}\n`);
}

/** @param {Message} message */
function textOf({ parts }) {
  return parts.map((part) => part.text ?? "").join("");
}

/**
 * Gives handoff's agent the rules that the user wrote for opencode's usual one, and then handoff's own.
 * @param {any} config
 * @param {Settings} settings
 */
function grantTools(config, { own, report, coordination }) {
  /** @type {Record<string, string>} */
  const ownRules = { task: "deny", question: "deny" };
  for (const { name } of [report, ...coordination]) {
    ownRules[name] = "allow";
  }
  const given = config.agent.build?.permission ?? {};
  const usersRules = Object.entries(typeof given === "string" ? { "*": given } : given);
  // The last rule that matches wins, so the order counts.
  const keptRules = usersRules.filter(([tool]) => !(tool in ownRules));
  config.agent[own.agent].permission = { ...Object.fromEntries(keptRules), ...ownRules };
}

/** @param {Settings} settings */
function coordinationTools({ coordination, relay }) {
  /** @type {Record<string, object>} */
  const tools = {};
  for (const { name, description, parameters } of coordination) {
    tools[name] = {
      description,
      args: parameters.properties,
      /** @param {unknown} input */
      async execute(input) {
        const { answer } = shared.ask(relay, { tool: name, input });
        if (answer.failed) {
          throw new Error(answer.text);
        }
        return answer.text;
      },
    };
  }
  return tools;
}

/**
 * @param {import("../shared.mjs").ToolSpec} spec
 * @param {Standing} standing
 */
function reportTool({ description, parameters }, standing) {
  const statuses = parameters.properties.status.enum;
  return {
    description,
    args: parameters.properties,
    /**
     * @param {{status: string, summary: unknown}} report
     * @param {{callID: string}} call
     */
    async execute(report, { callID }) {
      if (!statuses.includes(report.status) || typeof report.summary !== "string") {
        throw new Error(`Give a summary and one of these as status: ${statuses.join(", ")}.`);
      }
      standing.reported = callID === standing.lastCall;
      say({ reported: { id: callID, report } });
      return "Recorded.";
    },
  };
}

/**
 * What handoff says to the agent while it works. A plugin cannot add to the history in the middle of a run, so these
 * texts are kept in a file of their own, and put back in their places for each request.
 */
class Insertions {
  /** @param {string} path */
  constructor(path) {
    this.path = path;
    /** @type {Insertion[]} */
    this.all = JSON.parse(shared.readOptional(path) || "[]");
  }

  /** @param {Insertion} insertion */
  add(insertion) {
    this.all.push(insertion);
    const draft = `${this.path}.draft`;
    fs.writeFileSync(draft, JSON.stringify(this.all), { mode: 0o600 });
    fs.renameSync(draft, this.path);
  }

  /**
   * @param {Message[]} messages
   * @returns {Message[]}
   */
  mergeInto(messages) {
    const prompt = messages.findLast(({ info }) => info.role === "user");
    const merged = [];
    for (const message of messages) {
      merged.push(message);
      const texts = this.all.filter(({ after }) => after === message.info.id).map(({ text }) => text);
      if (texts.length > 0) {
        const info = { ...prompt?.info, id: `${message.info.id}-handoff`, role: "user" };
        merged.push({ info, parts: [{ type: "text", text: texts.join("\n\n") }] });
      }
    }
    return merged;
  }
}

/**
 * Leaves out each bare "continue" that got no answer, so that failed ticks cost no tokens later.
 * @param {Message[]} messages
 * @param {string} bareContinue
 */
function withoutBarrenPrompts(messages, bareContinue) {
  const spoken = messages.filter(({ parts }) => parts.length > 0);
  return spoken.filter((message, index) => textOf(message) !== bareContinue || spoken[index + 1]?.info.role !== "user");
}

/**
 * The hooks that shape each model request.
 * @param {Settings} settings
 * @param {Standing} standing
 */
function requestHooks(settings, standing) {
  const { own } = settings;
  const inbox = new shared.Inbox(settings);
  const insertions = new Insertions(own.insertions);
  let promptIsUnrecorded = false;
  let isCompacting = false;

  /** @param {string} after The id of the last message in the history. */
  function insertNews(after) {
    const notice = shared.takeOptional(settings.notices.conduct);
    if (notice) {
      insertions.add({ after, ids: [], text: notice });
      say({ prompt: notice });
    }
    const mail = inbox.take();
    if (mail.ids.length > 0) {
      standing.reported = false;
      say({ mail: mail.text });
      insertions.add({ after, ...mail });
    }
  }

  return {
    /**
     * @param {unknown} _input
     * @param {Message} message
     */
    async "chat.message"(_input, message) {
      promptIsUnrecorded = textOf(message) !== own.bareContinue;
      say({ prompt: textOf(message) });
    },

    /**
     * @param {unknown} _input
     * @param {{system: string[]}} output
     */
    async "experimental.chat.system.transform"(_input, { system }) {
      system.push(settings.brief);
    },

    /** The next request only sums up the history, so it is no place for news. */
    async "experimental.session.compacting"() {
      isCompacting = true;
    },

    /**
     * @param {unknown} _input
     * @param {{messages: Message[]}} output
     */
    async "experimental.chat.messages.transform"(_input, { messages }) {
      const last = messages.at(-1);
      if (last && !isCompacting) {
        insertNews(last.info.id);
      }
      isCompacting = false;
      const history = withoutBarrenPrompts(insertions.mergeInto(messages), own.bareContinue);
      messages.splice(0, messages.length, ...history);
    },

    /**
     * This is the last hook before each model request.
     * @param {{sessionID: string, model: {providerID: string, id: string}}} request
     */
    async "chat.params"({ sessionID, model }) {
      if (promptIsUnrecorded) {
        fs.appendFileSync(own.prompts, `${sessionID}\n`);
        promptIsUnrecorded = false;
      }
      shared.takeOptional(settings.notices.toolEnded);
      if (standing.reported) {
        // No tool can end a run here, so the request that would follow the report waits until the runner stops opencode.
        say("done");
        await new Promise(() => {});
      }
      say({ turn: { session: sessionID } }, `${model.providerID}/${model.id}`);
    },
  };
}

/**
 * The hooks around each tool call.
 * @param {Settings} settings
 * @param {Standing} standing
 * @param {string} cwd
 */
function toolHooks({ guard, guardedTools, notices }, standing, cwd) {
  return {
    /**
     * Throwing here blocks the call.
     * @param {{tool: string, callID: string}} call
     * @param {{args: any}} output
     */
    async "tool.execute.before"({ tool, callID }, output) {
      standing.lastCall = callID;
      standing.reported = false;
      say({ "tool-started": { id: callID, name: tool, args: output.args } });
      if (!guardedTools.includes(tool)) {
        return;
      }
      const { block, command } = shared.ask(guard, { tool, input: output.args, cwd });
      if (block) {
        throw new Error(block);
      }
      if (command) {
        output.args.command = command;
      }
      // No later plugin may change what was approved.
      Object.freeze(output.args);
      Object.freeze(output);
    },

    /**
     * @param {unknown} _call
     * @param {{output: string}} result
     */
    async "tool.execute.after"(_call, result) {
      const reason = shared.readOptional(notices.toolEnded);
      if (reason) {
        result.output += `\n${reason}`;
      }
    },
  };
}

/** Tells the runner of retries and of streaming, during which opencode itself prints nothing. */
function eventHook() {
  let lastSign = 0;
  /** @param {{event: {type: string, properties: any}}} happened */
  return async ({ event: { type, properties } }) => {
    const now = Date.now();
    if (properties?.status?.type === "retry") {
      const { message, attempt, next } = properties.status;
      const seconds = Math.max(0, Math.round((next - now) / 1000));
      say({ retry: { message, attempt, seconds } });
    } else if (type.startsWith("message.part") && now - lastSign > SIGN_OF_LIFE_GAP) {
      lastSign = now;
      say("alive");
    }
  };
}
