// handoff's plugin for opencode. It relays and holds no policy.
import { spawnSync } from "node:child_process";
import fs from "node:fs";

/**
 * @typedef {{info: {role: string}, parts: {type: string, text?: string}[]}} Message
 * @typedef {import("../pi/extension.mjs").Wiring & {own: {agent: string, ledger: string, bareContinue: string}}} Settings
 */

/** Adds a line to opencode's own stream.
 * @param {unknown} said @param {string} [model] */
const say = (said, model) => void process.stdout.write(`${JSON.stringify({ type: "handoff", said, model })}\n`);

/** @param {string[]} argv @param {unknown} question @returns {any} */
function ask([program, ...args], question) {
  const input = JSON.stringify(question, (_, value) => value?.toWellFormed?.() ?? value);
  const answer = spawnSync(program, args, { input, encoding: "utf8", maxBuffer: 1 << 28 });
  if (answer.status !== 0) throw new Error(`handoff could not decide: ${answer.error ?? answer.stderr}`);
  return JSON.parse(answer.stdout);
}

/** @param {Message} message @returns {string} */
const textOf = ({ parts }) => parts.map((part) => part.text ?? "").join("");

/** @param {{directory: string}} context */
export default async function handoff({ directory }) {
  /** @type {Settings} */
  const settings = JSON.parse(fs.readFileSync(process.env.HANDOFF_SETTINGS ?? "", "utf8"));
  const { report, silenced, own } = settings;
  let [lastCall, reportCall, undelivered, lastSign] = ["", "none", false, 0];

  const coordination = settings.coordination.map(({ name, description, parameters }) => {
    /** @param {unknown} input */
    const execute = async (input) => ask(settings.relay, { tool: name, input }).answer.text;
    return [name, { description, args: parameters.properties, execute }];
  });

  return {
    /** @param {any} config */
    async config(config) {
      config.agent[own.agent].permission = { task: "deny", question: "deny" };
      say("loaded");
    },

    tool: {
      ...Object.fromEntries(coordination),
      [report.name]: {
        description: report.description,
        args: report.parameters.properties,
        /** @param {{status: string, summary: unknown}} args @param {{callID: string}} call */
        async execute(args, { callID }) {
          const statuses = report.parameters.properties.status.enum;
          if (!statuses.includes(args.status) || typeof args.summary !== "string") {
            throw new Error(`Give a summary and one of these as status: ${statuses.join(", ")}.`);
          }
          reportCall = callID;
          say({ reported: { id: callID, report: args } });
          return "Recorded.";
        },
      },
    },

    /** @param {unknown} _input @param {Message} message */
    async "chat.message"(_input, message) {
      undelivered = textOf(message) !== own.bareContinue;
      say({ prompt: textOf(message) });
    },

    /** @param {unknown} _input @param {{system: string[]}} output */
    async "experimental.chat.system.transform"(_input, { system }) {
      system.push(settings.brief);
    },

    /** Leaves out each bare "continue" that got no answer, so that failed ticks cost no tokens later.
     * @param {unknown} _input @param {{messages: Message[]}} output */
    async "experimental.chat.messages.transform"(_input, { messages }) {
      const said = messages.filter(({ parts }) => parts.length > 0);
      const kept = said.filter((message, at) => textOf(message) !== own.bareContinue || said[at + 1]?.info.role !== "user");
      messages.splice(0, messages.length, ...kept);
    },

    /** Runs before each model request.
     * @param {{sessionID: string, model: {providerID: string, id: string}}} request */
    async "chat.params"({ sessionID, model }) {
      if (undelivered) fs.appendFileSync(own.ledger, `${sessionID}\n`);
      undelivered = false;
      fs.rmSync(silenced.mark, { force: true });
      if (lastCall !== reportCall) return say({ turn: { session: sessionID } }, `${model.providerID}/${model.id}`);
      // No tool can end a run here, so the request that would follow the report waits until the runner stops opencode.
      say("done");
      return new Promise(() => {});
    },

    /** Throwing blocks the call.
     * @param {{tool: string, callID: string}} call @param {{args: any}} output */
    async "tool.execute.before"({ tool, callID }, output) {
      lastCall = callID;
      say({ "tool-started": { id: callID, name: tool, seconds: output.args?.timeout / 1000 } });
      if (!settings.guardedTools.includes(tool)) return;
      const { block, command } = ask(settings.guard, { tool, input: output.args, cwd: directory });
      if (block) throw new Error(block);
      // Frozen, so that no later plugin can change what was approved.
      Object.freeze(Object.assign(output.args, command ? { command } : {}));
      Object.freeze(output);
    },

    /** @param {unknown} _call @param {{output: string}} result */
    async "tool.execute.after"(_call, result) {
      if (fs.existsSync(silenced.mark)) result.output += `\n${silenced.text}`;
    },

    /** @param {{event: {type: string, properties: any}}} happened */
    async event({ event: { type, properties } }) {
      if (properties?.status?.type === "retry") {
        const { message, attempt, next } = properties.status;
        say({ retry: { message, attempt, seconds: Math.max(0, Math.round((next - Date.now()) / 1000)) } });
      } else if (type.startsWith("message.part") && Date.now() - lastSign > 500) {
        // opencode prints nothing while a reply or a tool's output streams.
        lastSign = Date.now();
        say("alive");
      }
    },
  };
}
