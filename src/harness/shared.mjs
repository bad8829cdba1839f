// What the scripts of both harnesses need. It is pasted into each of them, so it may import nothing.
const { spawnSync } = process.getBuiltinModule("node:child_process");
const fs = process.getBuiltinModule("node:fs");

/**
 * @typedef {{name: string, description: string, parameters: any}} ToolSpec
 * @typedef {{id: string, prompt: string}} Mail
 *
 * @typedef {object} Wiring What the runner tells a script. `launch.rs` writes it.
 * @property {string} brief
 * @property {string[]} guard
 * @property {string[]} guardedTools
 * @property {string[]} relay
 * @property {ToolSpec[]} coordination
 * @property {string | null} askSocket
 * @property {string[]} mailboxes
 * @property {string[]} messagesSent
 * @property {ToolSpec} report
 * @property {string} reminder
 * @property {{toolEnded: string, conduct: string}} notices The files in which the runner leaves a text for the agent.
 */

/** @returns {any} */
function readSettings() {
  return JSON.parse(fs.readFileSync(process.env.HANDOFF_SETTINGS ?? "", "utf8"));
}

/**
 * Writes JSON that the runner can read, which rules out half of a surrogate pair.
 * @param {unknown} question
 */
function encode(question) {
  return JSON.stringify(question, (_key, value) => (typeof value === "string" ? value.toWellFormed() : value));
}

/**
 * Runs one of the runner's commands and gives its answer. It throws if there is none.
 * @param {string[]} argv
 * @param {unknown} question
 * @returns {any}
 */
function ask([program, ...args], question) {
  const answer = spawnSync(program, args, { input: encode(question), encoding: "utf8", maxBuffer: 1 << 28 });
  if (answer.status !== 0) {
    throw new Error(`handoff gave no answer: ${answer.error ?? answer.stderr}`);
  }
  return JSON.parse(answer.stdout);
}

/**
 * Gives a file's text, or "" if there is no such file.
 * @param {string} path
 */
function readOptional(path) {
  return fs.existsSync(path) ? fs.readFileSync(path, "utf8") : "";
}

/**
 * Like `readOptional`, but it also deletes the file.
 * @param {string} path
 */
function takeOptional(path) {
  const text = readOptional(path);
  if (text) {
    fs.rmSync(path, { force: true });
  }
  return text;
}

/** The messages that are sent to a live agent. The runner deletes each one once the session holds it. */
class Inbox {
  /** @param {Wiring} wiring */
  constructor({ mailboxes, messagesSent }) {
    this.folders = mailboxes;
    this.taken = new Set(messagesSent);
  }

  /** Gives the messages that have come since the last call as one text, oldest first, with their ids. */
  take() {
    const ids = [];
    const prompts = [];
    for (const { folder, name } of this.#files()) {
      const mail = this.#read(`${folder}/${name}`);
      if (mail && !this.taken.has(mail.id)) {
        this.taken.add(mail.id);
        ids.push(mail.id);
        prompts.push(mail.prompt);
      }
    }
    return { ids, text: prompts.join("\n\n") };
  }

  #files() {
    return this.folders
      .filter((folder) => fs.existsSync(folder))
      .flatMap((folder) => fs.readdirSync(folder).map((name) => ({ folder, name })))
      .filter(({ name }) => name.endsWith(".json") && !name.startsWith("."))
      .toSorted((first, second) => (first.name < second.name ? -1 : 1));
  }

  /**
   * A file that cannot be read is left to the runner, which says what is wrong with it.
   * @param {string} path
   * @returns {Mail | undefined}
   */
  #read(path) {
    try {
      const mail = JSON.parse(fs.readFileSync(path, "utf8"));
      return typeof mail.prompt === "string" ? mail : undefined;
    } catch {
      return undefined;
    }
  }
}

export { Inbox, ask, encode, readOptional, readSettings, takeOptional };
