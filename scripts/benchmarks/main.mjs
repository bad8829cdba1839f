// The benchmarks. Run them with scripts/bench.
import { randomUUID } from "node:crypto";
import fs from "node:fs";

import { history } from "./history.mjs";
import { clone, medians, middle, ms, program, ready, row, run, scene, script, sh, time, timingScript } from "./measure.mjs";
import { queue } from "./queue.mjs";

const timedPi = program("timed-pi", `a=\${EPOCHREALTIME/./}; pi "$@"; echo $((\${EPOCHREALTIME/./} - a)) >${scene}/pi-time`);

/** The wrapper's own start, which is neither the runner's time nor Pi's. */
const wrapperCost = time(timedPi, { env: { "BASH_FUNC_pi%%": "() { :; }" } });

/** A run's wall time less Pi's, and Pi's.
 * @param {string} [cwd] @param {number} [times] @returns {{own: number, pi: number}} */
function timeRun(cwd, times = 31) {
  /** @type {number[]} */
  const pis = [];
  const [own] = medians(times, () => {
    const whole = Number(sh(timingScript("handoff bstack Job -q", 1), { cwd, env: { HANDOFF_PI_BIN: timedPi } }));
    pis.push(Number(fs.readFileSync(`${scene}/pi-time`, "utf8")) / 1000);
    return whole / 1000 - (pis.at(-1) ?? 0) - wrapperCost;
  });
  run(["handoff", "bstack", "--resume"], { cwd });
  return { own, pi: middle(pis) };
}

script(ready);
const oneTurn = timeRun(clone("small"));
/** @param {number} value @returns {string[]} */
const againstPi = (value) => [ms(value), `one-turn Pi run, ${ms(oneTurn.pi)}`, `${(oneTurn.pi / value).toFixed(0)}x faster`];

const share = (/** @type {{own: number, pi: number}} */ { own, pi }) => [ms(own), `Pi, ${ms(pi)}`, `${((100 * own) / pi).toFixed(1)}%`];

/** What a user waits for: a whole call, beside Pi alone on the same task. */
function wholeCall() {
  const cwd = clone("whole");
  script({ ...ready, when: "handoff_report" }, { text: "Done." });
  const commands = ["handoff bstack Job -q", "pi --mode json -p Job"];
  // Pi's own time varies by about as much as handoff adds, so this takes many rounds.
  const [ours, bare] = medians(201, ...commands.map((command) => () => Number(sh(timingScript(command, 1), { cwd })) / 1000));
  row("A whole one-turn call", ms(ours), `bare Pi, ${ms(bare)}`, `${((100 * (ours - bare)) / bare).toFixed(0)}% more`);
  script(ready);
}

function runner() {
  wholeCall();
  run(["handoff", "bstack", "Job", "--verify", "true"]);
  row("The runner's own time, one turn", ...share(oneTurn));
  const request = JSON.parse(sh(`tail -1 ${scene}/requests.jsonl`));
  const brief = request.messages[0].content.match(/<handoff>.*<\/handoff>/s)[0];
  const tool = JSON.stringify(request.tools.find((/** @type {any} */ it) => it.function.name === "handoff_report"));
  row("Added to each model request, with one check", `${brief.length + tool.length} characters`, "", "");
  const cwd = clone("dirty");
  sh("echo mine >>README.md", { cwd });
  script({ ...ready, when: "edited-2" }, { tools: [{ name: "bash", args: { command: "date +%N >new; echo edited-$((2))" } }] });
  row("The same with a snapshot and a patch, two turns", ...share(timeRun(cwd)));
}

const lines = (/** @type {object[]} */ events) => events.map((event) => `${JSON.stringify(event)}\n`).join("");

/** A stand-in for Pi that prints `megabytes` of events, nearly all small deltas, then notes its parent's peak memory.
 * @param {number} megabytes @returns {string} */
function producer(megabytes) {
  const usage = { input: 800, output: 50, cacheRead: 200, cacheWrite: 0, cost: { total: 0 } };
  const deltas = Array.from({ length: 500 }, (_, at) => ({ type: "text_delta", contentIndex: 0, delta: ` word${at}` }));
  const message = { role: "assistant", content: [{ type: "text", text: deltas.map((it) => it.delta).join("") }], usage, stopReason: "stop" };
  const updates = deltas.map((assistantMessageEvent) => ({ type: "message_update", usage, assistantMessageEvent }));
  const turn = lines([{ type: "turn_start" }, ...updates, { type: "message_end", message }]);
  fs.writeFileSync(`${scene}/100mb`, turn.repeat(Math.ceil(1e8 / turn.length)));
  const call = { toolCallId: "1", toolName: "handoff_report" };
  const ending = [{ type: "tool_execution_start", ...call }, { type: "tool_execution_end", ...call, result: { details: ready.tools[0].args } }];
  return program(
    `producer-${megabytes}`,
    `[[ $7 ]] && head -1 "$7/session.jsonl"
    echo '{"type":"entry_appended","entry":{"type":"custom","customType":"handoff","data":{"guard-loaded":true}}}'
    cat ${`${scene}/100mb `.repeat(megabytes / 100)}
    printf '%s' '${lines([...ending, { type: "agent_settled" }])}'
    grep VmHWM /proc/$PPID/status >${scene}/peak`,
  );
}

const peak = () => `${(Number(fs.readFileSync(`${scene}/peak`, "utf8").replace(/\D/g, "")) / 1024).toFixed(1)} MiB`;

function stream() {
  const cwd = clone("stream");
  /** @param {string} pi @returns {number} */
  const through = (pi) => {
    sh("rm -rf .git/handoff/runs ../copy; sync", { cwd });
    return run(["handoff", "bstack", "Job"], { cwd, env: { HANDOFF_PI_BIN: pi } }).ms;
  };
  const small = producer(100);
  const [cat, jq, ours] = medians(
    21,
    () => (sh("rm -rf .git/handoff/runs; sync", { cwd }), run(["bash", "-c", `${small} | cat >${scene}/copy`]).ms),
    () => run(["jq", "-c", 'select(.type=="message_end")', `${scene}/100mb`], { discard: true }).ms,
    () => through(small),
  );
  row("Peak memory, 100 MB stream", peak(), "", "");
  row("A 100 MB stream, whole call", ms(ours), `jq, ${ms(jq)}`, `${(jq / ours).toFixed(0)}x faster`);
  row("The same", ms(ours), `cat to a file, ${ms(cat)}`, `${(ours / cat).toFixed(2)}x its time`);
  const large = through(producer(1000));
  row("A 1 GB stream, whole call", ms(large), `100 MB, ${ms(ours)}`, `${(large / ours).toFixed(1)}x its time`);
  row("Peak memory, 1 GB stream", peak(), "", "");
  const log = sh(`log=$(echo .git/handoff/runs/*/events.jsonl); rm $log.old; cat ${`${scene}/100mb `.repeat(10)} >$log; echo $log`, { cwd });
  const [read, plain] = ["handoff log", `cat ${log}`].map((command) => time(command, { cwd }, 3));
  row("`log` on a 1 GB log", ms(read), `cat, ${ms(plain)}`, `${(read / plain).toFixed(1)}x its time`);
  sh(`rm -rf ${cwd} ${scene}/copy ${scene}/100mb`);
}

/** Stores `count` more runs like the newest, with their index entries.
 * @param {string} cwd @param {number} count */
function multiplyRuns(cwd, count) {
  const runs = `${cwd}/.git/handoff/runs`;
  const [id] = fs.readdirSync(runs);
  const record = fs.readFileSync(`${runs}/${id}/run.json`, "utf8");
  for (let made = 0; made < count; made++) {
    const [copy, key] = [randomUUID(), `${cwd}/.git/handoff/index/${randomUUID()}`];
    for (const folder of [`${runs}/${copy}`, key]) fs.mkdirSync(folder);
    fs.writeFileSync(`${runs}/${copy}/run.json`, record.replaceAll(id, copy));
    fs.writeFileSync(`${key}/0_${copy}`, "");
  }
}

function state() {
  const [parked, busy] = [clone("parked"), clone("busy")];
  const tick = "handoff bstack Job --resume";
  script({ status: 429, body: { error: { message: "Monthly usage limit reached. Resets in 3 hours." } } });
  row("A parked tick", ...againstPi(time(tick, { cwd: parked, code: 75 })));
  multiplyRuns(parked, 10_000);
  row("A parked tick, 10,000 stored runs", ...againstPi(time(tick, { cwd: parked, code: 75 })));
  script(ready);
  sh(`${tick} --now`, { cwd: parked });
  row("A repeat, 10,000 stored runs", ...againstPi(time(tick, { cwd: parked })));
  row("`status --json`, 10,000 runs", ...againstPi(time("handoff status --json", { cwd: parked }, 7)));
  sh("for i in $(seq 50); do handoff bstack Job --branch b$i -q; done", { cwd: busy });
  multiplyRuns(busy, 950);
  row("`status --json`, 1,000 runs and 50 worktrees", ...againstPi(time("handoff status --json", { cwd: busy }, 21)));
  row("A repeat with `--branch`, 50 worktrees", ...againstPi(time(`${tick} --branch b7`, { cwd: busy })));
  const pruned = run(["handoff", "prune", "--older-than", "0", "--unfinished"], { cwd: parked, discard: true }).ms;
  row("`prune`, 10,000 runs", ms(pruned), "", "");
}

/** What one more shell tool call adds to a whole call, in handoff and in bare Pi.
 * @param {string} cwd */
function toolCalls(cwd) {
  const many = 200;
  const ours = ["handoff", "bstack", "Job", "-q"];
  const bare = ["pi", "--mode", "json", "-p", "Job"];
  /** @param {string[]} argv @param {number} count @returns {() => number} */
  const sample = (argv, count) => () => {
    const tools = Array.from({ length: count }, () => ({ name: "bash", args: { command: "echo called-$((2))" } }));
    script({ ...(argv === ours ? ready : { text: "Done." }), when: "called-2" }, { tools });
    return run(argv, { cwd, discard: true }).ms;
  };
  const [oursOne, oursMany, bareOne, bareMany] = medians(21, sample(ours, 1), sample(ours, many + 1), sample(bare, 1), sample(bare, many + 1));
  const each = (oursMany - oursOne) / many;
  const own = (bareMany - bareOne) / many;
  row("A shell tool call", ms(each), `in bare Pi, ${ms(own)}`, `${((100 * (each - own)) / own).toFixed(0)}% more`);
}

function guard() {
  toolCalls(clone("tools"));
  const cwd = clone("guard");
  const both = `${timingScript("git status", 21)} >>../shimmed; ${timingScript(`command ${sh("command -v git")} status`, 21)} >>../plain`;
  const pair = `for round in $(seq 25); do ${both}; done`;
  script(ready);
  run(["handoff", "bstack", "Job", "--verify", `bash ${program("pair", pair)}`], { cwd });
  const [shimmed, plain] = ["shimmed", "plain"].map((name) => middle(sh(`cat ../${name}`).split("\n").map(Number)) / 1000);
  row("`git status` through the shim", ms(shimmed), `git, ${ms(plain)}`, `${ms(shimmed - plain)} more`);
  const command = "git add -A && git commit -m 'fix: no --force here' && git push -u origin HEAD:fix";
  fs.writeFileSync(`${scene}/hook`, JSON.stringify({ hook_event_name: "PreToolUse", tool_name: "Bash", cwd, tool_input: { command } }));
  const ours = time(`handoff guard check --role autopilot "${command}"`, { cwd });
  const peer = time(`cc-safety-net hook --claude-code <${scene}/hook`, { cwd }, 21);
  row("`guard check`", ms(ours), `cc-safety-net, ${ms(peer)}`, `${(peer / ours).toFixed(0)}x faster`);
  fs.writeFileSync(`${scene}/long`, `${command}\n`.repeat(1e6 / command.length));
  row("`guard check`, a 1 MB command", ms(time(`handoff guard check --role autopilot - <${scene}/long`, { cwd }, 5)), "", "");
}

function scale() {
  const cwd = clone("large");
  for (let at = 0; at < 100_000; at++) {
    if (at % 100 === 0) fs.mkdirSync(`${cwd}/d${at / 100}`);
    fs.writeFileSync(`${cwd}/d${Math.floor(at / 100)}/f${at}`, `${at}\n`.repeat(20));
  }
  sh("git add . && git -c gc.auto=0 commit -qm Large && git gc -q && sleep 1 && git status", { cwd });
  script(ready);
  const [clean, status] = [timeRun(cwd, 5).own, time("git status", { cwd }, 5)];
  row("The runner's own time, 100,000 files", ms(clean), `git status, ${ms(status)}`, `${(clean / status).toFixed(1)}x its time`);
  const edit = 'mark=$(date +%N); for file in d*0/*; do echo $mark >>$file; done; echo edited-$((2))';
  script({ ...ready, when: "edited-2" }, { tools: [{ name: "bash", args: { command: edit } }] });
  const changed = timeRun(cwd, 3).own;
  const [add] = medians(1, () => (sh(edit, { cwd }), run(["bash", "-c", "git add -A && git diff --cached"], { cwd, discard: true }).ms));
  row("The same, 10,000 changed before and by the agent", ms(changed), `git add and diff, ${ms(add)}`, `${(changed / add).toFixed(1)}x its time`);
}

/** Untracked data that nobody has told git to ignore. Each baseline is the same whole call in a clean clone. */
function untracked() {
  const [clean, large, crowded] = ["no-data", "large-data", "many-data"].map(clone);
  sh("head -c 2G /dev/urandom >data.bin", { cwd: large });
  for (let at = 0; at < 50_000; at++) {
    if (at % 1000 === 0) fs.mkdirSync(`${crowded}/data/d${at / 1000}`, { recursive: true });
    fs.writeFileSync(`${crowded}/data/d${Math.floor(at / 1000)}/f${at}`, `${at}\n`.repeat(20));
  }
  sh("sync");
  script(ready);
  const calls = [clean, large, crowded].map((cwd) => () => run(["handoff", "bstack", "Job", "-q"], { cwd }).ms);
  const [without, besideLarge, besideMany] = medians(11, ...calls);
  /** @param {number} value @returns {string[]} */
  const againstClean = (value) => [ms(value), `without, ${ms(without)}`, `${(value / without).toFixed(2)}x its time`];
  row("A whole call beside a 2 GB untracked file", ...againstClean(besideLarge));
  row("A whole call beside 50,000 untracked files", ...againstClean(besideMany));
  sh(`rm -rf ${large} ${crowded}`);
}

const notingPi = program("noting-pi", `echo \${EPOCHREALTIME/./} >${scene}/pi-start; exec pi "$@"`);

/** The time from the start of a call on `branch` to the start of its Pi. With a local base, nothing is fetched.
 * @param {string} cwd @param {string} branch @returns {number} */
function timeUntilPi(cwd, branch) {
  const call = `sync; echo \${EPOCHREALTIME/./}; handoff bstack Job --branch ${branch} --base main -q`;
  const began = Number(sh(call, { cwd, env: { HANDOFF_PI_BIN: notingPi } }));
  return (Number(fs.readFileSync(`${scene}/pi-start`, "utf8")) - began) / 1000;
}

/** @param {string} folder @param {number} count */
function fill(folder, count) {
  for (let at = 0; at < count; at++) {
    const parent = `${folder}/d${Math.floor(at / 10)}`;
    if (at % 10 === 0) fs.mkdirSync(parent, { recursive: true });
    fs.writeFileSync(`${parent}/f${at}.js`, `export const value = ${at};\n`.repeat(60));
  }
}

/** What a new worktree adds to a call, beside the time of `baseline`, which is given a new name each time.
 * @param {string} cwd @param {number} times @param {(name: string) => string} baseline @returns {number[]} */
function timeNewWorktree(cwd, times, baseline) {
  const [fresh, existing, plain] = medians(
    times,
    () => timeUntilPi(cwd, randomUUID()),
    () => timeUntilPi(cwd, "existing"),
    () => (sh("sync"), run(["bash", "-c", baseline(randomUUID())], { cwd }).ms),
  );
  sh(`rm -rf ${cwd} ${cwd}.*`);
  return [fresh - existing, plain];
}

function worktree() {
  script(ready);
  const project = clone("project");
  fill(`${project}/src`, 10_000);
  sh("echo .env >.gitignore && touch .env && git add . && git -c gc.auto=0 commit -qm Sources && git gc -q", { cwd: project });
  const [made, added] = timeNewWorktree(project, 7, (name) => `git worktree add -q -b ${name} ${project}.${name}`);
  row("Making a worktree of 10,000 files", ms(made), `git worktree add, ${ms(added)}`, `${(made / added).toFixed(2)}x its time`);

  const installed = clone("installed");
  sh("echo node_modules | tee .gitignore >.worktreeinclude && git add . && git commit -qm Ignore", { cwd: installed });
  fill(`${installed}/node_modules`, 50_000);
  const [copied, plain] = timeNewWorktree(installed, 3, (name) => `cp -a node_modules ${installed}.${name}`);
  row("A worktree with a 50,000-file `node_modules`", ms(copied), `cp -a, ${ms(plain)}`, `${(copied / plain).toFixed(2)}x its time`);
}

row("Work", "handoff", "Baseline", "Ratio");
row("---", "---", "---", "---");
const asked = process.argv.slice(2);
const groups = { run: runner, guard, queue: () => queue(againstPi), state, history, scale, stream, untracked, worktree };
for (const [name, group] of Object.entries(groups)) {
  if (asked.length === 0 || asked.includes(name)) await group();
}
