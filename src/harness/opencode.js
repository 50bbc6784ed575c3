// Written by `gate init`, which also upgrades it. It calls `gate hook`, in OpenCode 1 and 2.
import { spawnSync } from "node:child_process";

const gate = "gate";

// Throws if gate cannot answer, which stops the call.
function ask(event) {
  const run = spawnSync(gate, ["hook", "--format", "opencode"], {
    input: JSON.stringify(event),
    encoding: "utf8",
    maxBuffer: Infinity,
  });
  if (run.status !== 0) {
    throw new Error(`gate failed; run \`gate doctor\`. ${run.error?.message ?? run.stderr}`);
  }
  return run.stdout ? JSON.parse(run.stdout) : {};
}

function before(cwd, tool, input) {
  if (!/^(bash|shell|write|(multi)?edit|(apply_)?patch)$/.test(tool)) return;
  const answer = ask({ cwd, tool_name: tool, tool_input: input });
  if (answer.refusal) throw new Error(answer.refusal);
  if (answer.command) input.command = answer.command;
}

// The text to show in place of what a tool read, if any.
function after(cwd, tool, input, text) {
  if (tool !== "read" && tool !== "grep") return undefined;
  return ask({ cwd, tool_name: tool, tool_input: input, tool_response: text }).output;
}

export default {
  id: "gate",

  // OpenCode 1
  async server({ directory }) {
    return {
      "tool.execute.before": async (call, { args }) => before(directory, call.tool, args),
      "tool.execute.after": async (call, result) => {
        const text = after(directory, call.tool, call.args, result.output);
        if (text !== undefined) result.output = text;
      },
    };
  },

  // OpenCode 2. Version 1 calls this too, without tools.
  async setup({ tool, location }) {
    await tool?.hook("execute.before", async (call) => {
      before(location.directory, call.tool, call.input);
    });
    await tool?.hook("execute.after", async (call) => {
      if (!call.result) return;
      const shown = (call.result.content ?? []).map((part) => part.text ?? "").join("\n");
      const text = after(location.directory, call.tool, call.input, shown);
      if (text === undefined) return;
      call.result = { ...call.result, output: text, content: [{ type: "text", text }] };
    });
  },
};
