# The MCP servers behind `gate mcp`. Copy this file to ~/.config/gate/servers.yaml, keep it
# private (chmod 600), and check it with `gate servers list`. docs/servers.md has every key.

servers: # `mcpServers:` works too, so an agent's JSON can be pasted in
  # The agent sees this server's tools as shop__execute_sql and so on.
  shop:
    command: npx
    args: [-y, "@bytebase/dbhub", --transport, stdio]
    env:
      DSN: ${SHOP_DSN} # or ${SHOP_DSN:-a default}
    dialect: postgres # how to read the SQL in its calls

  files:
    command: npx
    args: [-y, "@modelcontextprotocol/server-filesystem", "${HOME}/exports"]
    tools:
      deny: ["write_*", "edit_*", "move_*"] # neither listed nor callable

  # A remote server. With no Authorization header, sign in with `gate servers login crm`.
  crm:
    url: https://crm.example.com/mcp
    headers:
      Authorization: Bearer ${CRM_TOKEN}
    hash_values: true # so that the agent can pass a masked value back
    timeout: 120s # without a reply or progress
    enabled: false
