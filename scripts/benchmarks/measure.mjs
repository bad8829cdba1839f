// Timing commands in the scene that scripts/scene.sh made. The current folder is its repository.
import { spawnSync } from "node:child_process";
import fs from "node:fs";

/** @typedef {{cwd?: string, env?: Record<string, string>, input?: string, code?: number, discard?: boolean}} How */

export const scene = fs.realpathSync("..");

/** Runs a command, which must exit with the expected code.
 * @param {string[]} argv @param {How} [how] @returns {{ms: number, stdout: string}} */
export function run([file, ...args], { cwd, env, input, code = 0, discard } = {}) {
  const began = performance.now();
  const child = spawnSync(file, args, {
    cwd,
    input,
    env: { ...process.env, ...env },
    encoding: "utf8",
    maxBuffer: 1 << 30,
    stdio: ["pipe", discard ? "ignore" : "pipe", "pipe"],
  });
  const ms = performance.now() - began;
  if (child.status !== code) throw new Error(`${file} ${args.join(" ")}: exit ${child.status}\n${child.stderr}${child.stdout}`);
  return { ms, stdout: child.stdout };
}

/** @param {string} lines @param {How} [how] @returns {string} */
export const sh = (lines, how) => run(["bash", "-ec", lines], how).stdout.trim();

/** @param {number[]} samples @returns {number} */
export const middle = (samples) => samples.toSorted((a, b) => a - b)[samples.length >> 1];

/** The median of each kind of sample. The kinds take turns, so that a slow moment falls on all alike.
 * @param {number} times @param {(() => number)[]} kinds @returns {number[]} */
export function medians(times, ...kinds) {
  const rounds = Array.from({ length: times + 1 }, () => kinds.map((sample) => sample())).slice(1);
  return kinds.map((_, kind) => middle(rounds.map((round) => round[kind])));
}

/** Node takes about as long to start a program as the quickest commands take to run, so bash times those.
 * @param {string} command @param {number} [times] @returns {string} A script that prints the median in microseconds. */
export const timingScript = (command, times = 101) =>
  `for i in $(seq ${times}); do a=\${EPOCHREALTIME/./}; ${command} >/dev/null 2>&1 || :; echo $((\${EPOCHREALTIME/./} - a)); done |
   sort -n | sed -n ${(times + 1) >> 1}p`;

/** @param {string} command @param {How} [how] @param {number} [times] @returns {number} The median, in ms. */
export function time(command, how, times) {
  run(["bash", "-c", command], { ...how, discard: true });
  return Number(sh(timingScript(command, times), { ...how, code: 0 })) / 1000;
}

/** Sets the replies that the model chooses from, none of which is ever used up.
 * @param {object[]} replies */
export function script(...replies) {
  fs.writeFileSync(`${scene}/replies.jsonl`, replies.map((reply) => `${JSON.stringify({ ...reply, always: true })}\n`).join(""));
}

export const ready = { tools: [{ name: "handoff_report", args: { status: "ready", summary: "Done." } }] };

/** @param {string} name @param {string} body @returns {string} The path of a new bash program. */
export function program(name, body) {
  fs.writeFileSync(`${scene}/${name}`, `#!/bin/bash\n${body}\n`, { mode: 0o755 });
  return `${scene}/${name}`;
}

/** @param {string} name @returns {string} The path of a new clone of the scene's repository. */
export function clone(name) {
  sh(`git clone -q . ../${name}`);
  return `${scene}/${name}`;
}

/** @param {number} value @returns {string} */
export const ms = (value) => `${value.toFixed(value < 20 ? 1 : 0)} ms`;

/** @param {...string} cells */
export const row = (...cells) => console.log(`| ${cells.join(" | ")} |`);
