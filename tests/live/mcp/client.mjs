// An agent built on the official TypeScript SDK. It takes the steps on stdin through `gate mcp`,
// answers every question, and prints what it saw.
//
//   node client.mjs FOLDER_WITH_THE_SDK old|new
import { readFileSync } from "node:fs";
import { createRequire } from "node:module";

const [folder, era] = process.argv.slice(2);
const require = createRequire(`${folder}/`);
const { Client } = require("@modelcontextprotocol/client");
const { StdioClientTransport } = require("@modelcontextprotocol/client/stdio");

const seen = { questions: [], progress: [], results: [] };
const client = new Client(
  { name: "typescript", version: "1" },
  {
    capabilities: { elicitation: { form: {} }, sampling: {}, roots: {} },
    versionNegotiation: { mode: era === "new" ? { pin: "2026-07-28" } : "legacy" },
  },
);
const answers = {
  "elicitation/create": { action: "accept", content: { name: "widget" } },
  "sampling/createMessage": { role: "assistant", model: "m", content: { type: "text", text: "sampled" } },
  "roots/list": { roots: [{ uri: "file:///shop", name: "shop-root" }] },
};
for (const [method, answer] of Object.entries(answers)) {
  client.setRequestHandler(method, (request) => {
    seen.questions.push(request.params ?? {});
    return answer;
  });
}
await client.connect(new StdioClientTransport({ command: "gate", args: ["mcp"] }));
seen.version = client.getNegotiatedProtocolVersion();
seen.tools = (await client.listTools()).tools.map((tool) => tool.name);
seen.resources = (await client.listResources()).resources.map((resource) => resource.uri);

const onprogress = ({ progress }) => seen.progress.push(progress);
const take = {
  tool: (name, args) => client.callTool({ name, arguments: args }, { onprogress }),
  prompt: (name, args) => client.getPrompt({ name, arguments: args }),
  resource: (uri) => client.readResource({ uri }),
  complete: (name, argument) => client.complete({ ref: { type: "ref/prompt", name }, argument }),
  link: () => client.readResource({ uri: seen.results.at(-1).content.find((block) => block.uri).uri }),
};
for (const [kind, ...rest] of JSON.parse(readFileSync(0, "utf8"))) {
  seen.results.push(await take[kind](...rest));
}
await client.close();
console.log(JSON.stringify(seen));
