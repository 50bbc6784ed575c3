"""Generated rows, about 40% of whose cells are personal, in each format that gate reads."""

from __future__ import annotations

import csv
import io
import json
import random
from collections.abc import Callable
from dataclasses import dataclass
from xml.sax.saxutils import escape

Row = dict[str, str | int | float]

# Every personal value holds one of these, and every row has the marker once.
PLANTED = ("Qarn", "Vexl", "@mail.example", "+1 415-555-", "Larkspur")
MARKER = "ORD-"
SYLLABLES = ("a", "el", "is", "or", "un", "ya", "eth", "ima", "olo", "ine")
NOTES = (
    "Gift wrap every order",
    "Left at the depot after a second attempt",
    "Asked for an invoice in the next billing cycle",
    "Refund approved by the support team",
    "Prefers delivery on weekdays",
)


def rows(count: int, seed: int = 1) -> list[Row]:
    rng = random.Random(seed)

    def row(number: int) -> Row:
        first = "Qarn" + "".join(rng.choices(SYLLABLES, k=2))
        last = "Vexl" + "".join(rng.choices(SYLLABLES, k=3))
        day = f"2024-{rng.randint(1, 12):02}-{rng.randint(1, 28):02}"
        return {
            "id": 100_000 + number,
            "first_name": first,
            "last_name": last,
            "email": f"u{rng.randrange(10**6)}@mail.example",
            "phone": f"+1 415-555-{rng.randrange(10**4):04}",
            "address": f"{rng.randint(1, 999)} Larkspur Road",
            "status": rng.choice(["active", "dormant", "closed"]),
            "order_number": f"{MARKER}{rng.randrange(10**6):06}",
            "total": rng.randrange(100, 500_000) / 100,
            "quantity": rng.randint(1, 40),
            "created_at": f"{day} {rng.randint(1, 23):02}:{rng.randrange(60):02}:00",
            "notes": rng.choice(NOTES),
        }

    return [row(number) for number in range(count)]


def delimited(table: list[Row], delimiter: str) -> str:
    out = io.StringIO()
    writer = csv.writer(out, delimiter=delimiter, lineterminator="\n")
    writer.writerows([list(table[0]), *(row.values() for row in table)])
    return out.getvalue()


def padded(table: list[Row]) -> list[list[str]]:
    lines = [list(table[0]), *([str(value) for value in row.values()] for row in table)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    return [[cell.ljust(width) for cell, width in zip(line, widths, strict=True)] for line in lines]


def psql(table: list[Row]) -> str:
    header, *body = padded(table)
    rule = "+".join("-" * (len(name) + 2) for name in header)
    lines = [f" {' | '.join(header)} ", rule, *(f" {' | '.join(line)}".rstrip() for line in body)]
    return "\n".join([*lines, f"({len(table)} rows)", ""])


def box(table: list[Row]) -> str:
    header, *body = padded(table)

    def rule(left: str, middle: str, right: str) -> str:
        return left + middle.join("─" * (len(name) + 2) for name in header) + right

    first, *rest = (f"│ {' │ '.join(line)} │" for line in [header, *body])
    return "\n".join([rule(*"┌┬┐"), first, rule(*"├┼┤"), *rest, rule(*"└┴┘"), ""])


def columns(table: list[Row]) -> str:
    header, *body = padded(table)
    rule = ["-" * len(name) for name in header]
    return "".join("  ".join(line) + "\n" for line in [header, rule, *body])


def records(table: list[Row], title: str, field: str) -> str:
    return "".join(
        title.format(number) + "".join(field.format(*item) for item in row.items())
        for number, row in enumerate(table, 1)
    )


def xml(table: list[Row]) -> str:
    escaped: list[Row] = [{key: escape(str(value)) for key, value in row.items()} for row in table]
    body = records(escaped, "</row><row>\n", "  <{0}>{1}</{0}>\n").removeprefix("</row>")
    return f"<rows>\n{body}</row></rows>\n"


def inserts(table: list[Row]) -> str:
    head = f"INSERT INTO customers ({', '.join(table[0])}) VALUES"
    return "".join(f"{head} {tuple(row.values())!r};\n" for row in table)


def lines(table: list[Row], template: str) -> str:
    return "".join(template.format_map(row) for row in table)


LOG = (
    "{created_at} INFO order {order_number} for {email} is {status}, total {total}\n"
    "{created_at} DEBUG worker {quantity} called {phone} about ticket {id}. {notes}\n"
)
RUSSIAN = "Заказ {order_number} передан в доставку, уведомление отправлено на {email} вечером.\n"


@dataclass(frozen=True)
class Format:
    name: str
    write: Callable[[list[Row]], str]


FORMATS = (
    Format("JSON", lambda table: json.dumps(table, separators=(",", ":"))),
    Format("JSON, indented", lambda table: json.dumps(table, indent=2)),
    Format("JSON Lines", lambda table: "".join(json.dumps(row) + "\n" for row in table)),
    Format("Python repr", repr),
    Format("CSV", lambda table: delimited(table, ",")),
    Format("psql table", psql),
    Format("log text", lambda table: lines(table, LOG)),
    Format("TSV", lambda table: delimited(table, "\t")),
    Format("psql -At", lambda table: delimited(table, "|").partition("\n")[2]),
    Format("box", box),
    Format("aligned columns", columns),
    Format("psql -x", lambda table: records(table, "-[ RECORD {} ]-+----\n", "{:12} | {}\n")),
    Format("mysql \\G", lambda table: records(table, "*** {}. row ***\n", "{:>12}: {}\n")),
    Format("YAML", lambda table: records(table, "- n: {}\n", "  {}: {}\n")),
    Format("XML", xml),
    Format("INSERT dump", inserts),
    Format("Russian prose", lambda table: lines(table, RUSSIAN)),
)


def sized(form: Format, size: int) -> tuple[bytes, int]:
    """About `size` bytes in this format, and the number of rows in them."""
    count = max(1, size * 200 // len(form.write(rows(200)).encode()))
    return form.write(rows(count)).encode(), count


def check(output: bytes, count: int, what: str) -> None:
    """Fast and wrong is a failure."""
    leaked = [value for value in PLANTED if value.encode() in output]
    arrived = output.count(MARKER.encode())
    if leaked or arrived != count:
        raise SystemExit(f"{what}: leaked {leaked}; {arrived} of {count} rows arrived")
