"""Inputs unlike the rows of samples.py: text that never repeats, wide rows and long lines."""

from __future__ import annotations

import json
import random
import uuid

import samples
from samples import Format, Row

VOCABULARY = """
about account after again agreed already amount answer approved arrived asked because before
between billing booking branch broken called cancelled change checked claim closed could cover
damaged delayed deposit driver during early engineer every failed family first follow further
heating however includes invoice kitchen later leaking letter might missing monthly morning needs
never notice offered other outside parcel payment pending photos policy quote raised refund repair
replaced report second service should signed since still storm their through today twice under
until update urgent visit waiting water weekend which window without would
"""
WORDS = VOCABULARY.split()
AGENT = "Mozilla/5.0 (X11; Linux x86_64) AppleWebKit/537.36 Chrome/126.0.0.0 Safari/537.36"
WIDTH = 1200


def claims(table: list[Row]) -> list[Row]:
    """The same people in another schema, with ids, links and sentences that are all different."""
    rng = random.Random(2)

    def sentence(row: Row) -> str:
        words = " ".join(rng.choices(WORDS, k=rng.randint(6, 18))).capitalize()
        return f"{words}. Reach them on {row['phone']}." if rng.random() < 0.1 else f"{words}."

    return [
        {
            "claimId": str(uuid.UUID(int=rng.getrandbits(128))),
            "reference": row["order_number"],
            "policyHolder": f"{row['first_name']} {row['last_name']}",
            "contactEmail": row["email"],
            "mobile": row["phone"],
            "street": row["address"],
            "link": f"https://claims.example/{rng.choice(WORDS)}/{row['id']}",
            "excess": row["total"],
            "openedAt": f"{row['created_at']}.{rng.randrange(1000):03}Z".replace(" ", "T"),
            "summary": sentence(row),
        }
        for row in table
    ]


WEB_LOG = (
    "{openedAt} INFO [http-3] POST {link} status=200 ref={reference} request_id={claimId}\n"
    "{openedAt} WARN login failed for {contactEmail} from 203.0.113.7 after 3 attempts\n"
    f'10.0.4.1 - - [17/Mar/2024:10:12:33 +0000] "GET {{link}} HTTP/1.1" 200 5120 "-" "{AGENT}"\n'
    "{openedAt} DEBUG {summary}\n"
)


def wide(table: list[Row]) -> str:
    """Each row is a hundred of the table's, side by side."""
    count = WIDTH // len(table[0])
    names = [f"{name}_{number}" for number in range(count) for name in table[0]]
    cells = [str(value) for row in table for value in row.values()]
    cells += [""] * (-len(cells) % WIDTH)
    rows = (cells[start : start + WIDTH] for start in range(0, len(cells), WIDTH))
    return "".join(",".join(row) + "\n" for row in [names, *rows])


def one_line(table: list[Row]) -> str:
    return samples.lines(claims(table), "{summary} Wrote to {contactEmail} about {reference}. ")


FORMATS = (
    Format("JSON, another schema", lambda table: json.dumps({"claims": claims(table)})),
    Format("CSV, another schema", lambda table: samples.delimited(claims(table), ",")),
    Format("JSON inside a JSON string", lambda table: json.dumps({"body": json.dumps(table)})),
    Format("web server log", lambda table: samples.lines(claims(table), WEB_LOG)),
    Format(f"CSV of {WIDTH:,} columns", wide),
    Format("prose on one line", one_line),
)
