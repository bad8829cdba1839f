// Usage: node schema.mjs PACKAGES QUERIES EXCHANGES. Validates each query in the folder QUERIES against GitHub's schema,
// and prints their names. Then executes each recorded request over the data that it got, which must come out the same.
import { deepStrictEqual } from "node:assert";
import { readdirSync, readFileSync } from "node:fs";
import { createRequire } from "node:module";

const [packages, queries, exchanges] = process.argv.slice(2);
const { buildClientSchema, executeSync, parse, validate } = createRequire(packages)("graphql");

/** @param {string} path @returns {string} */
const read = (path) => readFileSync(path, "utf8");

const schema = buildClientSchema(JSON.parse(read(`${packages}node_modules/@octokit/graphql-schema/schema.json`)));

const names = readdirSync(queries).toSorted();
for (const name of names) deepStrictEqual(validate(schema, parse(read(`${queries}/${name}`))), []);
console.log(names.join(" "));

/** The answers carry a type's name only where the query asked for it. @param {Record<string, unknown>} value */
const typeResolver = (value) =>
  value["__typename"] ?? (value.entries ? "Tree" : value.comments ? "PullRequestReviewThread" : "Commit");

/** @type {(source: Record<string, unknown>, args: unknown, context: unknown, info: {path: {key: string}}) => unknown} */
const fieldResolver = (source, _args, _context, info) => source[info.path.key];

for (const { query, variables, data } of JSON.parse(read(exchanges))) {
  const request = { schema, document: parse(query), variableValues: variables, rootValue: data };
  deepStrictEqual(JSON.parse(JSON.stringify(executeSync({ ...request, typeResolver, fieldResolver }))), { data });
}
