"""An MCP server with its own authorization server, both from the official Python SDK.

It approves every sign-in. A refresh token works once. It prints its URL, then each grant.
"""

import secrets
import socket
import time

import uvicorn
from mcp.server import MCPServer
from mcp.server.auth.provider import (
    AccessToken,
    AuthorizationCode,
    RefreshToken,
    construct_redirect_uri,
)
from mcp.server.auth.settings import AuthSettings, ClientRegistrationOptions
from mcp.shared.auth import OAuthToken

listener = socket.create_server(("127.0.0.1", 0))
ISSUER = f"http://127.0.0.1:{listener.getsockname()[1]}"
URL = f"{ISSUER}/mcp"
clients, codes, access_tokens, refresh_tokens = {}, {}, {}, {}


def grant(client, kind):
    print(kind, flush=True)
    access, refresh = secrets.token_hex(), secrets.token_hex()
    common = {"client_id": client.client_id, "scopes": ["read"], "resource": URL}
    access_tokens[access] = AccessToken(token=access, **common)
    refresh_tokens[refresh] = RefreshToken(token=refresh, **common)
    return OAuthToken(access_token=access, refresh_token=refresh, expires_in=3600, scope="read")


class Provider:
    async def get_client(self, client_id):
        return clients.get(client_id)

    async def register_client(self, client):
        # As some real servers do, whatever the client asked for.
        client.client_secret = secrets.token_hex()
        client.token_endpoint_auth_method = "client_secret_basic"
        clients[client.client_id] = client

    async def authorize(self, client, params):
        code = secrets.token_hex()
        details = params.model_dump(exclude={"state", "scopes"})
        codes[code] = AuthorizationCode(
            code=code,
            scopes=["read"],
            expires_at=time.time() + 300,
            client_id=client.client_id,
            **details,
        )
        redirect = str(params.redirect_uri)
        return construct_redirect_uri(redirect, code=code, state=params.state)

    async def load_authorization_code(self, _client, code):
        return codes.pop(code, None)

    async def exchange_authorization_code(self, client, _code):
        return grant(client, "code")

    async def load_refresh_token(self, _client, token):
        return refresh_tokens.pop(token, None)

    async def exchange_refresh_token(self, client, _token, _scopes):
        return grant(client, "refresh")

    async def load_access_token(self, token):
        return access_tokens.get(token)


registration = ClientRegistrationOptions(enabled=True, valid_scopes=["read"])
settings = AuthSettings(
    issuer_url=ISSUER,
    resource_server_url=URL,
    required_scopes=["read"],
    client_registration_options=registration,
    validate_token_resource=True,
)
mcp = MCPServer("crm", auth_server_provider=Provider(), auth=settings, log_level="ERROR")


@mcp.tool()
def contact() -> str:
    return "gold tier: marisol.q@example.com"


@mcp.tool()
def expire_tokens() -> str:
    access_tokens.clear()
    return "expired"


print(URL, flush=True)
uvicorn.Server(uvicorn.Config(mcp.streamable_http_app(), log_level="error")).run([listener])
