"""The Python SDK's reference server, made to speak only the stateless era, with a person in it."""

from typing import Annotated

from mcp import MCPError
from mcp.types import ResourceLink
from mcp_everything_server.server import mcp
from pydantic import BaseModel, Field


class Customer(BaseModel):
    """Every personal field has a constraint that a placeholder would break."""

    id: int
    email: Annotated[str, Field(pattern=r"^\S+@\S+$")]
    salary: Annotated[int, Field(ge=0)]
    phones: set[str]
    address: dict[str, int | Annotated[str, Field(max_length=12)]]


@mcp.tool()
def customer() -> Customer:
    return Customer(
        id=101,
        email="marisol.q@example.com",
        salary=84250,
        phones={"+1 415 555 0142", "+1 415 555 0199"},
        address={"street": "Larkspur Way", "postcode": 94117},
    )


@mcp.tool(structured_output=False)
def card_link() -> list[ResourceLink]:
    return [ResourceLink(type="resource_link", uri="cards://marisol.q@example.com", name="card")]


@mcp.resource("cards://{email}")
def card(email: str) -> str:
    return f"gold tier, held by {email}"


async def refuse_the_old_era(context, call_next):
    if context.method == "initialize":
        raise MCPError(code=-32601, message="Method not found")
    return await call_next(context)


mcp.middleware.append(refuse_the_old_era)
mcp.run()
